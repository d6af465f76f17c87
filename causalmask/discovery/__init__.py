"""Learning the causal graph: orientation by ATT, then pruning by BIC."""

from .att import ATT, clearing_att, count_att
from .hawkes import Excitation, Fit, fit
from .learner import Learner
from .pruning import Penalty, Pruned, prune
from .settings import Discovery
from .transitions import Transitions
