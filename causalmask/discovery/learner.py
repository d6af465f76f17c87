"""The online learner: orient by ATT, choose the candidates, and prune by BIC."""

from collections.abc import Collection

import networkx as nx
import numpy as np

from .. import graphs, masks
from ..network import Network
from .att import ATT, ESTIMATORS
from .exploring import Explorer
from .pruning import prune
from .settings import Discovery
from .transitions import Transitions

# An effect that clears in this share of its trials is not ruled out: every control may be a cause.
OFTEN = 0.25
JUDGED = 1000  # alarm-steps of a cause, after which a starting edge that has not shown itself is dropped
CROWDED = 50  # devices within two links, on average, past which so wide a hop is slow to fit and says little


class Learner:
    """Learns a graph from the steps it is shown. It knows the network, and nothing of the simulator.

    Its matrices are (types, types), with `[cause, effect]` true for a pair.
    """

    def __init__(
        self, network: Network, settings: Discovery | None = None, start: nx.DiGraph | None = None
    ) -> None:
        self.network, self.settings = network, settings or Discovery()
        settings = self.settings
        if start is None:
            start = nx.DiGraph() if isinstance(settings.start, str) else settings.start
        self.required, self.forbidden = self._pairs(settings.required), self._pairs(settings.forbidden)
        self.start = graphs.to_matrix(start, network.types) & ~self.forbidden
        self._adopt(self.start + 2 * self.required)
        self.att: ATT | None = None
        # η goes to whole episodes of experiments or, as in the paper, to steps that skip the mask.
        self.explorer = Explorer(network, settings.eta * settings.aimed)
        self.eta = settings.eta * (not settings.aimed)
        self._steps: list[Transitions] = []

    @property
    def repairs(self) -> np.ndarray:
        """(types,): how often each has been repaired."""
        return self.explorer.repairs

    def add(self, steps: Transitions) -> None:
        self._steps.append(steps)
        self.explorer.add(steps)

    def update(self) -> nx.DiGraph:
        """Learn the graph afresh, from all the steps so far."""
        if self._steps:
            steps = Transitions.join(self._steps)
            ancestors = self.orient(steps)
            candidates = self.candidates(steps, ancestors)
            edges = self.prune(steps, candidates, ancestors)
            self._adopt(2 * edges + self.believed(edges, ancestors))
        return self.graph

    def orient(self, steps: Transitions) -> np.ndarray:
        """Theorem B1: the ancestors that repairs have proved, with the required edges."""
        strength, estimator = np.zeros(self.start.shape), self.settings.att
        if estimator is not None:
            self.att = (ESTIMATORS[estimator] if isinstance(estimator, str) else estimator)(steps)
            if not isinstance(self.att, ATT) or tuple(self.att.types) != self.network.types:
                raise TypeError(f"an estimator must return an ATT over steps.network.types, not {self.att!r}")
            strength = self.att.strength(self.settings.level)
        return graphs.closure(graphs.strongest_dag(strength + self.required * (strength.max() + 1)))

    def candidates(self, steps: Transitions, ancestors: np.ndarray) -> np.ndarray:
        """The pairs that may be edges. The paper takes the ancestors; we add what is not yet ruled out."""
        ruled_out = np.zeros_like(ancestors)
        if self.att is not None:
            cleared = steps.treated @ (steps.by_type(steps.cleared) > 0)
            ruled_out = (self.att.trials >= self.settings.trials) & (cleared <= OFTEN * self.att.trials)
        return (ancestors | self.start | ~ruled_out) & ~ancestors.T & ~self.forbidden

    def prune(self, steps: Transitions, candidates: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
        """Theorem B2: the candidates that pay for themselves, and whatever a proved ancestry still needs."""
        if self.settings.penalty is None:
            return ancestors & ~self.forbidden
        crowded = (self.network.near.sum(axis=1) ** 2).mean() > CROWDED
        data = steps.excitations(min(self.settings.max_hop, 2) if crowded else self.settings.max_hop)
        edges = prune(data, candidates, self.required, self.settings.penalty, ancestors).edges
        return keep_ancestry(edges, ancestors) & ~self.forbidden

    def believed(self, edges: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
        """The starting edges that cannot be judged yet: not found reversed, and with a cause seldom seen.

        They stand, unless the start has so far proved wrong more often than right.
        """
        judged = self.start & (ancestors.T | (self.explorer.seen >= JUDGED)[:, None])
        return self.start & ~judged & ((self.start & edges).sum() >= (judged & ~edges).sum())

    def experiment(
        self, observations: np.ndarray, actions: np.ndarray, ended: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The agent's actions, with the explorer's in the envs that it has taken over; and which those are."""
        counts, actions = self.network.counts(observations), actions.copy()
        if (testing := self.explorer.testing(counts, ended)).any():
            roots = masks.root_candidates(observations[testing], self.graph, self.network)
            actions[testing] = self.explorer.choose(counts[testing], roots, self._reach, rng)
        return actions, testing

    def _adopt(self, strength: np.ndarray) -> None:
        edges = graphs.strongest_dag(strength)
        self.graph = graphs.from_matrix(edges, self.network.types)
        self._reach = graphs.closure(edges) | np.eye(len(edges), dtype=bool)

    def _pairs(self, edges: Collection[graphs.Edge]) -> np.ndarray:
        types = self.network.types
        graphs.check_names({name for edge in edges for name in edge}, types)
        pairs = np.zeros((len(types), len(types)), bool)
        for cause, effect in edges:
            pairs[types.index(cause), types.index(effect)] = True
        return pairs


def keep_ancestry(edges: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
    """`edges`, mended so that a path leads from each proved ancestor to its descendants.

    A repair has shown that the path exists, so pruning may choose its route but may not cut it. Where no
    route is left, the pairs with no proved type between them come back as edges.
    """
    edges = edges & graphs.strongest_dag(2 * ancestors + edges)
    nearest = ancestors & (np.linalg.matrix_power(ancestors.astype(np.float32), 2) == 0)
    return edges | nearest & ~graphs.closure(edges)
