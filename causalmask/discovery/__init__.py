"""Learning the causal graph: orientation by ATT, then pruning by BIC."""

from .att import ATT, clearing_att, count_att
from .hawkes import Excitation, Fit, fit
from .learner import Discovery, Learner
from .passive import discover
from .pruning import Penalty, Pruned, prune
from .storms import triage
from .transitions import Transitions

__all__ = [
    "ATT",
    "Discovery",
    "Excitation",
    "Fit",
    "Learner",
    "Penalty",
    "Pruned",
    "Transitions",
    "clearing_att",
    "count_att",
    "discover",
    "fit",
    "prune",
    "triage",
]
