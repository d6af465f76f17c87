"""An inequality with both of its sides computed, and a table of several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .arrays import Bools, Floats
from .mdp import MDP

ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Bound:
    """The claim `left <= right`, for one case or an array of cases.

    `scale` is the natural size of the two sides. A difference below 1e-9 of it is rounding, so
    the verdict does not depend on the unit of reward.
    """

    left: Floats
    right: Floats
    scale: Floats | float = 1.0

    def __repr__(self) -> str:
        left, right, slack = (
            np.array2string(np.asarray(side), precision=4, threshold=4)
            for side in (self.left, self.right, self.slack)
        )
        return f"Bound(left={left}, right={right}, slack={slack})"

    @property
    def holds(self) -> Bools:
        """Whether the claim is true, in each case."""
        return np.asarray(self.left <= self.right + ROUNDING * self.scale)

    @property
    def slack(self) -> Floats:
        """right / left, which is 1 where the bound is attained. NaN unless left is positive."""
        positive = self.left > ROUNDING * self.scale
        return np.asarray(self.right / np.where(positive, self.left, np.nan))


def value_bound(mdp: MDP, left: Floats, right: Floats) -> Bound:
    """A bound on returns, whose natural size is Rmax / (1 - gamma)."""
    return Bound(*np.broadcast_arrays(left, right, mdp.max_reward * mdp.horizon))


def join(bounds: Sequence[Bound]) -> Bound:
    """The cases of several bounds, laid end to end."""
    sides = [np.reshape(np.broadcast_arrays(b.left, b.right, b.scale), (3, -1)) for b in bounds]
    return Bound(*np.concatenate(sides, axis=1))


def table(bounds: Mapping[str, Bound]) -> pd.DataFrame:
    """A row per bound: its left side, right side and slack, and the number of violations.

    Over many cases the first three are medians, each taken alone.
    """
    rows = {
        name: {
            "left": np.median(bound.left),
            "right": np.median(bound.right),
            "slack": pd.Series(bound.slack.ravel()).dropna().median(),
            "violations": int((~bound.holds).sum()),
        }
        for name, bound in bounds.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index")
