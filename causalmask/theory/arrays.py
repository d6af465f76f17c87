"""Checks on tabular arrays, with errors that name the array and the state at fault.

Each check takes the array's own axes and their sizes, such as ``state=3, action=2``. Any axes
in front of those index a batch of MDPs.
"""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def refuse(bad: NDArray[np.bool_] | np.bool_, problem: str, *axes: str) -> None:
    """Raise a ValueError that locates the first true entry of `bad`, if there is one."""
    if not bad.any():
        return
    index = [int(k) for k in np.argwhere(bad)[0]]
    batch, own = index[: bad.ndim - len(axes)], index[bad.ndim - len(axes) :]
    place = ", ".join(f"{axis.replace('_', ' ')} {k}" for axis, k in zip(axes, own, strict=True))
    raise ValueError(problem + (f" at {place}" if place else "") + (f" in MDP {batch}" if batch else ""))


def numbers(name: str, values: ArrayLike) -> Floats:
    """A read-only float copy, so that nothing can change an array after it is checked."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    array.flags.writeable = False
    return array


def finite(name: str, values: ArrayLike, **axes: int) -> Floats:
    """An array that ends in the given axes and has no NaN or infinity."""
    array = numbers(name, values)
    if array.shape[-len(axes) :] != tuple(axes.values()):
        wanted = ", ".join(f"{axis}={size}" for axis, size in axes.items())
        raise ValueError(f"{name} must have shape (..., {wanted}), not {array.shape}")
    refuse(~np.isfinite(array), f"{name} is NaN or infinite", *axes)
    return array


def distribution(name: str, values: ArrayLike, **axes: int) -> Floats:
    """Probabilities along the last axis."""
    array = finite(name, values, **axes)
    refuse(array < 0, f"{name} is negative", *axes)
    total = array.sum(-1)
    refuse(abs(total - 1) > 1e-6, f"{name} does not sum to 1", *list(axes)[:-1])
    # The rounding of float32 input would otherwise grow by 1/(1-gamma) and break tight bounds.
    return numbers(name, array / total[..., None])


def allowed(name: str, values: ArrayLike, **axes: int) -> Bools:
    """A mask of zeros and ones that leaves every state an action."""
    array = finite(name, values, **axes)
    refuse((array != 0) & (array != 1), f"{name} is neither 0 nor 1", *axes)
    refuse(array.sum(-1) == 0, f"{name} allows no action", *list(axes)[:-1])
    return array == 1


def batch_shape(**batches: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that the named batch shapes broadcast to."""
    try:
        return np.broadcast_shapes(*batches.values())
    except ValueError as error:
        shapes = ", ".join(f"{name} {shape}" for name, shape in batches.items())
        raise ValueError(f"the batch shapes do not match: {shapes}") from error


def discount(gamma: object) -> float:
    """A discount under which every return is finite."""
    if not (isinstance(gamma, Real) and 0 <= float(gamma) < 1):
        raise ValueError(f"gamma must be a number in [0, 1), not {gamma!r}")
    return float(gamma)
