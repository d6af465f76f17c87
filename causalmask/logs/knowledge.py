"""What test repairs and pinned edges say about a graph, and which test to make next."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import permutations

import networkx as nx
import numpy as np

from .. import graphs
from .labels import match


class Knowledge:
    """Tests and pins as (types, types) masks, checked against one another."""

    def __init__(
        self,
        types: tuple,
        tested: Mapping[Hashable, Collection[Hashable]],
        required: Collection[graphs.Edge],
        forbidden: Collection[graphs.Edge],
    ) -> None:
        if not isinstance(tested, Mapping) or not all(map(_is_list, tested.values())):
            raise TypeError(
                f"tested must map each repaired type to a list of the types that cleared, not {tested!r}"
            )
        self.types, self.tested = types, sorted(set(numbers(tested, types)))
        self.required, self.forbidden = edge_mask(required, types), edge_mask(forbidden, types)
        self.cleared = edge_mask([(i, j) for i in tested for j in tested[i]], types)
        np.fill_diagonal(self.cleared, False)
        graphs.check_dag(graphs.from_matrix(self.required, types), "the set of required edges")
        for i, j in np.argwhere(self.required & self.forbidden):
            raise ValueError(f"{types[i]!r} -> {types[j]!r} is both required and forbidden")
        for i, j in permutations(self.tested, 2):
            if self.cleared[i, j] and (missing := self.cleared[j] & ~self.cleared[i]).any():
                k = i if missing[i] else missing.argmax()
                raise ValueError(
                    f"the tests contradict each other: repairing {types[i]!r} cleared {types[j]!r}, and repairing "
                    f"{types[j]!r} cleared {types[k]!r}"
                    + f", but repairing {types[i]!r} did not"
                    * int(k != i)
                )
        self.refuted = self.cleared.T.copy()
        for i in self.tested:
            # All that lies downstream of a repair clears, so no edge leads out of what cleared.
            went = self.cleared[i] | (np.arange(len(types)) == i)
            self.refuted |= np.outer(went, ~went)
            for j, k in np.argwhere(self.refuted & self.required & (went[:, None] | went)):
                raise ValueError(
                    f"the required edge {types[j]!r} -> {types[k]!r} contradicts the test of {types[i]!r}"
                )
        self.allowed = ~(self.refuted | self.forbidden | np.eye(len(types), dtype=bool))

    def basis(self, i: int, j: int) -> str:
        """What the direction of i → j rests on."""
        pinned = self.required[i, j] or self.forbidden[j, i]
        return "test" if self.refuted[j, i] else "pin" if pinned else "time order"

    def complete(self, edges: np.ndarray) -> np.ndarray:
        """`edges`, and a path from each tested type to all that it cleared, where the log shows none."""
        edges = edges.copy()
        for i in sorted(self.tested, key=lambda i: self.cleared[i].sum()):
            while (lost := self.cleared[i] & ~(reach := graphs.closure(edges))[i]).any():
                links = self.allowed & np.outer(reach[i] | (np.arange(len(edges)) == i), lost) & ~reach.T
                if not links.any():
                    names = self.types[i], self.types[lost.argmax()]
                    raise ValueError(
                        "repairing {!r} cleared {!r}, but every way there is forbidden".format(*names)
                    )
                # Straight from the tested type if it may be, and to the type that brings most others along.
                worth = links * (1 + (reach & lost).sum(axis=1))
                worth[i] *= len(edges)
                edges.flat[worth.argmax()] = True
        return edges


def what_to_test(graph: nx.DiGraph) -> list[Hashable]:
    """The types not yet tested, with the one whose test repair would settle most first.

    A test settles whether its type lies upstream of each other type, and which way its edges point. So a
    type scores 1 for each type that it may yet clear, and 1 for each edge that rests on time order alone,
    unless a type earlier in the list would settle that edge.

    >>> what_to_test(nx.DiGraph(["ab", "bc", "cd", "ce"]))[:2]
    ['c', 'b']
    """
    graphs.check_dag(graph)
    answers = {name: nx.descendants(graph, name) for name, tested in graph.nodes(data="tested") if tested}
    known = Knowledge(tuple(graph), answers, (), ())
    unknown = dict(zip(graph, known.allowed.sum(axis=1), strict=True))
    weight = dict(graph.degree(weight="gain"))  # to break ties by the data, and not by the names
    doubts = nx.Graph(graph)
    doubts.remove_edges_from((i, j) for i, j, basis in graph.edges(data="basis") if basis in ("test", "pin"))
    doubts.remove_nodes_from(answers)
    order = []
    while doubts:
        order.append(max(doubts, key=lambda name: (unknown[name] + len(doubts[name]), weight[name])))
        doubts.remove_node(order[-1])
    return order


def numbers(names: Iterable[Hashable], types: tuple) -> list[int]:
    """The position of each name, which may be spelt otherwise than in the log."""
    known = match(names := list(names), types)
    graphs.check_names(dict.fromkeys(name for name in names if name not in known), types)
    return [types.index(known[name]) for name in names]


def edge_mask(edges: Collection[graphs.Edge], types: tuple) -> np.ndarray:
    """(types, types): the listed pairs."""
    edges = list(edges)
    if not all(_is_list(edge) and len(edge) == 2 for edge in edges):
        raise ValueError(f"expected a list of (cause, effect) pairs, not {edges!r}")
    mask, ends = (
        np.zeros((len(types), len(types)), bool),
        numbers([name for edge in edges for name in edge], types),
    )
    mask[ends[::2], ends[1::2]] = True
    return mask


def _is_list(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)
