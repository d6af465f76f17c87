"""Orient by intervention (Theorem B1): if repairing type i moves type j, then i is an ancestor of j.

The average treatment effect on the treated is Eq. B1,

    ATT[i, j] = E[ count of j after repairing i − count of j had nothing been repaired | i was repaired ]

Only the first count is ever seen, so each estimator here has its own stand-in for the second.
"""

from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy import sparse, special

from .. import checks, graphs
from .transitions import Transitions

LEVEL = 0.01  # the share of false discoveries that the test allows
MAX_DELAY = 3  # steps
SUSPECT = 0.25  # a type whose p falls below this may be an ancestor, and so makes a poor control


@dataclass(frozen=True, repr=False)
class ATT:
    """Estimates for every pair, as (types, types) arrays of `[cause, effect]`. A repair that helps is negative."""

    types: tuple
    effect: np.ndarray
    error: np.ndarray  # the standard error; infinite with fewer than two repairs
    p: np.ndarray  # the chance of so large a fall if the repair had no effect
    trials: np.ndarray  # repairs of the cause made while the effect was active on that or a linked device

    def __repr__(self) -> str:
        return f"ATT({len(self.types)} types, {self.significant().sum()} significant pairs)"

    def interval(self, confidence: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        checks.number("confidence", confidence, 0, 1)
        width = special.ndtri((1 + confidence) / 2) * self.error
        return self.effect - width, self.effect + width

    def significant(self, level: float = LEVEL) -> np.ndarray:
        """The pairs that Benjamini and Hochberg's test finds, with false discoveries held to `level`."""
        return self.strength(level) > 0

    def strength(self, level: float = LEVEL) -> np.ndarray:
        """The weight of evidence, −log p, for each significant pair; 0 for the others."""
        return _strength(self.p, level)

    def ancestors(self, level: float = LEVEL) -> nx.DiGraph:
        """The significant pairs, closed transitively. The weakest evidence gives way in a cycle."""
        return graphs.from_matrix(graphs.closure(graphs.strongest_dag(self.strength(level))), self.types)


def count_att(steps: Transitions) -> ATT:
    """Eq. B1: the change in each type's count, less the change expected with no repair.

    With no repair, every alarm stays unless it clears by itself, and new ones come at a rate that is
    linear in the alarms present. That rate is fitted by least squares to what each step left active.
    """
    _, natural = _compare_clearing(_checked(steps), steps.treated)
    reach = [w.sum(axis=1) for w in steps.network.hops]

    def regressors(counts: sparse.csr_array) -> np.ndarray:
        return np.column_stack([steps.elapsed, *(steps.by_type(counts, weights) for weights in reach)])

    actual, untouched = regressors(steps.kept), regressors(steps.before - steps.before * natural)
    raised = steps.by_type(steps.raised)
    solver = actual @ np.linalg.pinv(actual.T @ actual, hermitian=True)
    model = solver.T @ raised
    births = untouched @ model
    expected = births - steps.by_type(steps.before * natural)
    effect, error = _mean(steps.treated, steps.by_type(steps.after - steps.before) - expected)

    # A rare type may be raised in none of the repairs. Its spread then reads 0, but is at least Poisson's.
    repairs = steps.treated.sum(axis=1)[:, None]
    error = np.maximum(error, np.sqrt(np.maximum(steps.treated @ births, 0)) / np.maximum(repairs, 1))
    # The model is itself an estimate, and its error does not average away.
    leverage = (steps.treated @ untouched / np.maximum(repairs, 1)) @ solver.T
    error = np.sqrt(error**2 + leverage**2 @ (raised - actual @ model) ** 2)
    p = special.stdtr(np.maximum(repairs - 1, 1), effect / np.maximum(error, 1e-9))
    return ATT(steps.network.types, effect, error, p, steps.trials)


def clearing_att(steps: Transitions) -> ATT:
    """Our less noisy part of Eq. B1: the alarms that cleared, less those expected to clear by themselves."""
    treated = _delayed(_checked(steps))
    p, natural = _compare_clearing(steps, treated)
    effect, error = _mean(treated, steps.by_type(steps.others * natural - steps.cleared))
    return ATT(steps.network.types, effect, error, p, steps.trials)


def _strength(p: np.ndarray, level: float) -> np.ndarray:
    checks.number("level", level, 0, 1)
    tested = ~np.eye(len(p), dtype=bool)
    rising = np.sort(p[tested])
    passing = rising[rising < level * np.arange(1, len(rising) + 1) / max(len(rising), 1)]
    return (tested & (p <= passing.max(initial=-1))) * -np.log(np.maximum(p, 1e-300))


def _checked(steps: Transitions) -> Transitions:
    if not isinstance(steps, Transitions):
        raise TypeError(f"ATT needs Transitions, such as recording.transitions, not {type(steps).__name__}")
    if not len(steps):
        raise ValueError("ATT needs at least one step")
    return steps


def _delayed(steps: Transitions) -> sparse.csr_array:
    """(types, steps): each repair, moved to the step in which its descendants clear.

    That is the delay at which the type repaired says most about which types clear. Mostly it is 0.
    """
    present, cleared = (steps.by_type(x.sign()) for x in (steps.others, steps.cleared))
    rate, delays = cleared.sum(axis=0) / np.maximum(present.sum(axis=0), 1), [steps.treated]
    for _ in range(MAX_DELAY):
        delays.append(delays[-1] @ steps.follows)
    return max(delays, key=lambda treated: special.kl_div(treated @ cleared, treated @ present * rate).sum())


def _compare_clearing(steps: Transitions, treated: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Test whether each site clears more often under repairs of type i than under repairs that cannot reach it.

    At first every other repair serves as the control, which can only hide effects. Each ancestor, found
    or suspected, leaves the controls, and the test is repeated. Without the suspects, two ancestors that
    are both repaired often would hide each other. Returns p, and each site's natural rate of clearing.
    """
    network = steps.network
    shape, same = (network.n_types, network.n_devices, network.n_types), np.eye(network.n_types, dtype=bool)
    seen, hits = ((treated @ x.sign()).toarray().reshape(shape) for x in (steps.others, steps.cleared))
    all_seen, all_hits = ((x > 0).sum(axis=0).reshape(shape[1:]) for x in (steps.others, steps.cleared))
    observed, found = hits.sum(axis=1), np.zeros_like(same)
    while True:
        out = found[:, None]
        control_seen, control_hits = all_seen - (seen * out).sum(axis=0), all_hits - (hits * out).sum(axis=0)
        pool_seen, pool_hits = control_seen + seen * out, control_hits + hits * out
        # With no effect, a site's clearings fall at random among its steps. The binomial tail bounds that law's.
        expected = (pool_hits * seen / np.maximum(pool_seen, 1)).sum(axis=1)
        total = (pool_hits * (seen > 0)).sum(axis=1)
        p = special.bdtrc(observed - 1, total.astype(int), np.minimum(expected / np.maximum(total, 1), 1))
        suspects = graphs.closure(graphs.strongest_dag(_strength(p, LEVEL))) | (p < SUSPECT) & ~same
        if not (more := suspects & ~found).any():
            return p, (control_hits / np.maximum(control_seen, 1)).ravel()
        found |= more


def _mean(treated: sparse.csr_array, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of `outcome` (steps, types) over the repairs of each type, and its standard error."""
    n = treated.sum(axis=1)[:, None]
    mean = treated @ outcome / np.maximum(n, 1)
    variance = np.maximum(treated @ outcome**2 - n * mean**2, 0) / np.maximum(n * (n - 1), 1)
    return mean, np.where(n > 1, np.sqrt(variance), np.inf)


ESTIMATORS = {"clearing": clearing_att, "count": count_att}
