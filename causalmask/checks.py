"""Checks on arguments, with messages that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np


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


def function(name: str, value: object) -> None:
    """Refuse anything but a function or None."""
    if not (value is None or callable(value)):
        raise TypeError(f"{name} must be a function, not {type(value).__name__}")


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse anything but one of `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def mask(weights: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Refuse a mask of the wrong shape, or with a weight outside [0, 1]."""
    weights = np.asarray(weights)
    if weights.shape != shape:
        raise ValueError(f"a mask must have shape (batch, actions) = {shape}, not {weights.shape}")
    if weights.dtype != bool and not (weights.min() >= 0 and weights.max() <= 1):
        raise ValueError(f"mask weights must lie in [0, 1], not {weights.min()} to {weights.max()}")
    return weights
