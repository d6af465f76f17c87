"""Checks on arguments, with messages that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")


def number(name: str, value: object, least: float = 0.0, most: float = math.inf) -> None:
    """Refuse anything but a finite number from `least` to `most`."""
    if not (isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most):
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be a finite number {span}, not {value!r}")


def positive(name: str, value: object) -> None:
    """Refuse anything but a finite number above 0."""
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}")


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse anything but one of `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
