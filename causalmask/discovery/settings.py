"""The settings of the online learner."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx

from .. import checks, graphs
from .att import ATT, ESTIMATORS, LEVEL
from .pruning import Penalty
from .transitions import Transitions


@dataclass(frozen=True)
class Discovery:
    """How the graph is learned. The defaults are ours; `Discovery.paper()` has the paper's."""

    start: nx.DiGraph | str = "empty"  # or "random", "passive" (fitted to a log), or your own DAG
    required: Collection[graphs.Edge] = ()  # (cause, effect) pairs that no evidence removes
    forbidden: Collection[graphs.Edge] = ()  # and pairs that no evidence adds
    att: str | Callable[[Transitions], ATT] | None = "clearing"  # or "count" (Eq. B1), your own, or None
    level: float = LEVEL  # of the test for an effect
    trials: int = 100  # a pair that shows no effect in this many trials is ruled out
    penalty: Penalty | None = field(default_factory=Penalty)  # None: every ancestor is a parent
    eta: float = 0.75  # η, the share of steps that explore, until little is unknown
    aimed: bool = True  # whether they are whole episodes of experiments; if not, they skip the mask, for ever
    passive_steps: int = 500  # the length of the log behind a passive start
    max_hop: int = 3  # the hops that an edge may act at, counting hop 0; Table E1 has 2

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
        if not (self.att is None or callable(self.att)):
            checks.one_of("att", self.att, ESTIMATORS)
        if self.att is None and self.penalty is None:
            raise ValueError("with neither an ATT nor a penalty, nothing would find an edge")
        checks.whole("max_hop", self.max_hop, 1, 10)
        checks.number("level", self.level, 0, 1)
        checks.number("eta", self.eta, 0, 1)
        checks.whole("trials", self.trials)
        checks.whole("passive_steps", self.passive_steps)

    @classmethod
    def paper(cls, **changes: Any) -> "Discovery":
        """Eq. B1, plain BIC, and exploration that just skips the mask."""
        return replace(
            cls(att="count", penalty=Penalty(extended=0), eta=0.3, aimed=False, max_hop=2), **changes
        )
