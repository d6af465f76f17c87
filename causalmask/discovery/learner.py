"""The online learner: act, orient by ATT, prune by BIC, and act again on the better graph."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx
import numpy as np

from .. import checks, graphs
from ..network import Network
from .att import ATT, LEVEL, clearing_att, count_att
from .pruning import Penalty, prune
from .transitions import Transitions

ESTIMATORS = {"clearing": clearing_att, "count": count_att}


@dataclass(frozen=True)
class Discovery:
    """How the graph is learned. The defaults are ours; `Discovery.paper()` has the paper's."""

    start: nx.DiGraph | str = "empty"  # or "random", "passive" (fitted to a log), or your own DAG
    required: Collection[graphs.Edge] = ()  # (cause, effect) pairs that no evidence removes
    forbidden: Collection[graphs.Edge] = ()  # and pairs that no evidence adds
    att: str = "clearing"  # or "count", which is Eq. B1
    level: float = LEVEL  # of the test for an effect
    trials: int = 100  # a pair that shows no effect in this many trials is ruled out
    penalty: Penalty | None = field(default_factory=Penalty)  # None: every ancestor is a parent
    eta: float = 0.15  # η, the share of steps that explore outside the causal mask
    aimed: bool = True  # whether those steps go to the types with least evidence, or just skip the mask
    passive_steps: int = 500  # the length of the log behind a passive start

    def __post_init__(self) -> None:
        if isinstance(self.start, str):
            checks.one_of("start", self.start, ("empty", "random", "passive"))
        else:
            graphs.check_dag(self.start, "the starting graph")
        for name in ("required", "forbidden"):
            edges = tuple(getattr(self, name))
            if any(isinstance(edge, str) or len(edge) != 2 for edge in edges):
                raise ValueError(f"{name} must list (cause, effect) pairs, not {edges!r}")
            object.__setattr__(self, name, tuple(sorted(map(tuple, edges), key=str)))
        graphs.check_dag(nx.DiGraph(list(self.required)), "the set of required edges")
        if both := set(self.required) & set(self.forbidden):
            raise ValueError(f"edges are both required and forbidden: {sorted(both, key=str)}")
        if not isinstance(self.penalty, Penalty | None):
            raise TypeError(f"penalty must be a Penalty, or None for no pruning, not {self.penalty!r}")
        checks.one_of("att", self.att, ESTIMATORS)
        checks.number("level", self.level, 0, 1)
        checks.number("eta", self.eta, 0, 1)
        checks.whole("trials", self.trials)
        checks.whole("passive_steps", self.passive_steps)

    @classmethod
    def paper(cls, **changes: Any) -> "Discovery":
        """Eq. B1, plain BIC, and exploration that just skips the mask."""
        return replace(cls(att="count", penalty=Penalty(extended=0), eta=0.3, aimed=False), **changes)


class Learner:
    """Learns a graph from the steps it is shown. It knows the network, and nothing of the simulator."""

    def __init__(
        self, network: Network, settings: Discovery | None = None, start: nx.DiGraph | None = None
    ) -> None:
        self.network, self.settings = network, settings or Discovery()
        if start is None:
            start = nx.DiGraph() if isinstance(self.settings.start, str) else self.settings.start
        self.required, self.forbidden = (
            self._pairs(self.settings.required),
            self._pairs(self.settings.forbidden),
        )
        self.start = graphs.to_matrix(start, network.types) & ~self.forbidden
        self.graph = graphs.from_matrix(graphs.strongest_dag(self.start + 2 * self.required), network.types)
        self.att: ATT | None = None
        self.eta = self.settings.eta
        self.repairs = np.zeros(network.n_types)
        self._steps: list[Transitions] = []

    def add(self, steps: Transitions) -> None:
        self._steps.append(steps)
        self.repairs += np.bincount(steps.repaired % self.network.n_types, minlength=self.network.n_types)

    def update(self) -> nx.DiGraph:
        """Orient and prune afresh, from all the steps so far."""
        settings = self.settings
        self._steps = [steps := Transitions.join(self._steps)]
        self.att = ESTIMATORS[settings.att](steps)
        strength = self.att.strength(settings.level)
        ancestors = graphs.closure(graphs.strongest_dag(strength + self.required * (strength.max() + 1)))
        # Where the effect often goes, finding no ATT may only mean that every control was a cause as well.
        went = steps.treated @ (steps.by_type(steps.cleared) > 0)
        untested = ((self.att.trials < settings.trials) | (4 * went > self.att.trials)) & ~ancestors.T
        edges = ancestors & ~self.forbidden
        if settings.penalty is not None:
            candidates = (ancestors | untested | self.start & ~ancestors.T) & ~self.forbidden
            edges = prune(steps.excitations(), candidates, self.required, settings.penalty, ancestors).edges
        believed = self._believed(steps, edges, ancestors)
        self.graph = graphs.from_matrix(graphs.strongest_dag(2 * edges + believed), self.network.types)
        return self.graph

    def wanted(self, sites: np.ndarray) -> np.ndarray:
        """Which of one state's active `sites` an exploring step may repair."""
        repairs = self.repairs[sites % self.network.n_types]
        return (repairs == repairs.min()) | (not self.settings.aimed)

    def _believed(self, steps: Transitions, edges: np.ndarray, ancestors: np.ndarray) -> np.ndarray:
        """The starting edges that cannot be judged yet: not found reversed, and with a cause seldom seen.

        They stand, unless the start has proved mostly wrong wherever it could be judged.
        """
        seen = (steps.by_type(steps.kept) > 0).sum(axis=0) >= self.settings.trials
        judged = self.start & (ancestors.T | seen[:, None])
        return self.start & ~judged & (4 * (judged & edges).sum() >= judged.sum())

    def _pairs(self, edges: Collection[graphs.Edge]) -> np.ndarray:
        types = self.network.types
        graphs.check_names({name for edge in edges for name in edge}, types)
        pairs = np.zeros((len(types), len(types)), bool)
        for cause, effect in edges:
            pairs[types.index(cause), types.index(effect)] = True
        return pairs
