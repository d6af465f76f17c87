"""Exploring by the episode. A good policy ends storms before their far edges act, and never tests a symptom.

So while much is unknown, the learner takes the first part of some episodes over. It spares the root
causes and whatever it has seen too little of, so that these can show what they raise.
"""

import numpy as np

from ..network import Network
from .transitions import Transitions

WELL_SEEN = 5000  # alarm-steps in which even Table E1's weakest edge, over a link, acts about ten times
WELL_TESTED = 30  # repairs of a type that are enough for its ATT
PATIENCE = 50  # steps that an experiment lasts, which leaves half an episode to clear up in
LARGE = 300  # alarms at which it ends sooner: in such a storm, anything could have raised anything


class Explorer:
    """Counts what has been seen and tested, and chooses the experiments."""

    def __init__(self, network: Network, eta: float) -> None:
        self.network, self.eta = network, eta
        self.seen, self.repairs = np.zeros((2, network.n_types))
        self._left: np.ndarray | None = None  # for each env, the steps left of its experiment

    def add(self, steps: Transitions) -> None:
        n_types, before, after = self.network.n_types, steps.before, steps.after
        hit = before.indices == steps.repaired.repeat(np.diff(before.indptr))
        self.repairs += np.bincount(before.indices[hit] % n_types, minlength=n_types)
        self.seen += np.bincount(after.indices % n_types, after.data, n_types)

    @property
    def share(self) -> float:
        """Of the envs that run experiments: η at first, and 0 once every type is well seen and well tested."""
        known = np.minimum(self.seen / WELL_SEEN, self.repairs / WELL_TESTED).clip(max=1)
        return self.eta * float(np.sqrt(1 - known.mean()))  # the root keeps the last few types in view

    def testing(self, counts: np.ndarray, ended: np.ndarray) -> np.ndarray:
        """(envs,): which are in an experiment this step. One begins only with an episode."""
        envs = len(counts)
        begin = PATIENCE * (np.arange(envs) + 0.5 < self.share * envs)
        go_on = begin if self._left is None else (self._left - 1) * (counts.sum(axis=1) <= LARGE)
        self._left = np.where(ended, begin, go_on).clip(0)
        return (self._left > 0) & ~ended

    def choose(
        self, counts: np.ndarray, roots: np.ndarray, reach: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """In each state, repair a symptom that needs testing, or that is well seen and only clouds the view.

        With none, wait, by repairing a quiet site. `reach[i, j]` says that type i is j or an ancestor of j.
        """
        spared = reach @ (self.seen < WELL_SEEN) & (self.repairs >= WELL_TESTED)
        states, sites = np.nonzero((counts > 0) & ~roots)
        kinds = sites % self.network.n_types
        order = np.lexsort((rng.random(len(sites)), self.repairs[kinds]))[::-1]
        order = order[~spared[kinds[order]]]
        actions = counts.argmin(axis=1)
        actions[states[order]] = sites[order]  # the last one written, of the type repaired least, stays
        return actions
