"""Index arithmetic on flat arrays that hold many short lists."""

import numpy as np


def expand(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every index of the ranges `[start, start + size)`, each beside the number of its range.

    >>> owner, index = expand(np.array([5, 0]), np.array([2, 1]))
    >>> owner.tolist(), index.tolist()
    ([0, 0, 1], [5, 6, 0])
    """
    owner = np.arange(len(sizes)).repeat(sizes)
    return owner, np.arange(len(owner)) + (starts + sizes - sizes.cumsum())[owner]


def draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row of `weights` (rows, columns), with chances in proportion to them."""
    rows, columns = np.divmod(np.flatnonzero(weights > 0), weights.shape[1])
    # The first to ring of some exponential clocks wins in proportion to its rate.
    order = np.lexsort((rng.standard_exponential(len(rows)) / weights[rows, columns], rows))
    return columns[order[rows.searchsorted(np.arange(len(weights)))]]
