"""An alarm storm small enough to solve exactly, so that an edit to a graph has an exact price."""

from itertools import compress, product

import networkx as nx
import numpy as np

from .. import checks, graphs, masks
from ..network import Network
from .arrays import Bools
from .mdp import MDP
from .pair import Pair, compare, compare_optimised

MAX_TYPES = 10


class AlarmMDP(MDP):
    """One device, on which each alarm type is either active or quiet.

    A state is the set of active types, and action i repairs `types[i]`. In one step:

    1. The repair clears its type, and every type that it reaches along edges between active types.
    2. Each type still active raises each of its effects with probability `spread`. A type with no cause
       also starts by itself with probability `arrival`, and any other with probability `stray`.
    3. The reward is the expected share of types that are then quiet.

    The first state is uniform over those with an alarm, and the process never ends. Unlike the simulator,
    a state does not record which alarm raised which: an active cause always takes its effects with it.

    Attributes:
        graph: the true graph, by default `graphs.small()`.
        types: the alarm types in causal order.
        active: (S, A), which types are active in each state. State 0 is the quiet one.

    >>> storm = AlarmMDP()
    >>> storm.compare(nx.DiGraph(), optimised=True).gap.round(9) == 0
    np.True_
    """

    def __init__(
        self,
        graph: nx.DiGraph | None = None,
        gamma: float = 0.9,
        spread: float = 0.5,
        arrival: float = 0.2,
        stray: float = 0.05,
    ) -> None:
        graph = graphs.small() if graph is None else graph
        self.types = tuple(graphs.causal_order(graph))
        size = len(self.types)
        checks.whole("the number of alarm types", size, most=MAX_TYPES)
        for name, chance in [("spread", spread), ("arrival", arrival), ("stray", stray)]:
            checks.number(name, chance, 0, 1)
        self.graph, self.network = graph.copy(), Network(self.types)
        self.active = np.array(list(product([False, True], repeat=size)))

        edges = graphs.to_matrix(graph, self.types)
        live_edges = edges & self.active[:, :, None] & self.active[:, None, :]
        left = self.active[:, None] & ~(graphs.closure(live_edges) | np.eye(size, dtype=bool))
        alone = np.where(edges.any(axis=0), stray, arrival)
        quiet = ~left * (1 - alone) * (1 - spread) ** (left @ edges.astype(int))  # (S, A, type)

        # Given the repair, the types change independently.
        transitions = np.ones((len(self.active), size, len(self.active)))
        for j in range(size):
            transitions *= np.where(self.active[:, j], 1 - quiet[..., j, None], quiet[..., j, None])
        stormy = self.active.any(axis=1)
        super().__init__(transitions, quiet.mean(-1), stormy / stormy.sum(), gamma)

    @property
    def labels(self) -> list[str]:
        """A name for each state, such as "POWER_ALM + LTI"."""
        return [" + ".join(map(str, compress(self.types, row))) or "quiet" for row in self.active]

    def mask(self, graph: nx.DiGraph, rule: masks.Rule = masks.root_candidates) -> Bools:
        """(S, A): the repairs that a mask rule allows in each state, if it believes `graph`."""
        observations = self.network.observe(self.active, ages=self.active)
        return self.check_mask(masks.apply(rule, observations, graph, self.network))

    def compare(
        self, graph: nx.DiGraph, rule: masks.Rule = masks.root_candidates, optimised: bool = False
    ) -> Pair:
        """The true graph's mask against this graph's, under a uniform base policy or the best policies."""
        build = compare_optimised if optimised else compare
        return build(self, self.mask(self.graph, rule), self.mask(graph, rule))
