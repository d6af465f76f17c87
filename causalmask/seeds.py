"""One seed, many uses. Two uses that shared a stream would draw the same numbers, and leak into each other."""

import numpy as np

from . import checks


def stream(seed: int, use: str) -> np.random.Generator:
    """The random numbers of one named use of a seed.

    >>> stream(0, "graph").random() == stream(0, "graph").random() != stream(0, "scenario").random()
    True
    """
    checks.whole("seed", seed, 0)
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=tuple(use.encode())))


def derive(seed: int, use: str) -> int:
    """A seed of its own for one use, to hand to an env or to another library."""
    return int(stream(seed, use).integers(2**31))
