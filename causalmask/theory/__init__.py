"""The value-gap bound of Appendix B.2, and sharper results, computed exactly on tabular MDPs.

>>> table(chain(examples.fork()))[["left", "right"]].round(2).loc["Eq. B4":]
        left  right
Eq. B4  20.0   20.0
Eq. B6  20.0   20.0
Eq. B8  20.0  110.0
"""

from . import examples
from .alarms import AlarmMDP
from .bound import Bound, table
from .cost import mask_cost, wrongly_forbidden
from .generate import random_pairs, survey
from .mdp import MDP
from .pair import Pair, compare, compare_optimised, total_variation
from .paper import as_printed, chain
from .sharp import gap_by_state, gap_interval, mask_tv, sharper

__all__ = [
    "MDP",
    "AlarmMDP",
    "Bound",
    "Pair",
    "as_printed",
    "chain",
    "compare",
    "compare_optimised",
    "examples",
    "gap_by_state",
    "gap_interval",
    "mask_cost",
    "mask_tv",
    "random_pairs",
    "sharper",
    "survey",
    "table",
    "total_variation",
    "wrongly_forbidden",
]
