"""Causal graphs over named alarm types, and how far one is from another.

A graph is an `nx.DiGraph` whose edges point from cause to effect. As a matrix, `[i, j]` is true
when type i causes type j.
"""

import csv
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

import networkx as nx
import numpy as np

from . import checks
from .seeds import stream

Edge = tuple[Hashable, Hashable]
BASES = ["test", "pin", "time order"]  # what the direction of a discovered edge can rest on


def table_e2() -> nx.DiGraph:
    """The 18 alarm types and 94 edges of a real microwave network: Table E2 of the paper."""
    _, *edges = csv.reader((files("causalmask") / "data/table_e2.csv").read_text("utf-8").splitlines())
    return nx.DiGraph(map(tuple, edges))


def small() -> nx.DiGraph:
    """The course's running example: a chain of four types from Table E2, with one short cut."""
    graph = nx.path_graph(["POWER_ALM", "BD_STATUS", "ETH_LOS", "LTI"], nx.DiGraph)
    graph.add_edge("POWER_ALM", "ETH_LOS")
    return graph


def random_dag(types: int | Sequence[Hashable], edges: int, seed: int = 0) -> nx.DiGraph:
    """A DAG with `edges` random edges along a random order of `types` (names, or how many)."""
    names = list(types) if isinstance(types, Iterable) else numbered(types)
    if len(set(names)) < len(names):
        raise ValueError("two types have the same name")
    causes, effects = np.triu_indices(len(names), 1)
    checks.whole("edges", edges, 0, len(causes))
    rng = stream(seed, "random graph")
    order, chosen = rng.permutation(len(names)), rng.choice(len(causes), edges, replace=False)
    matrix = np.zeros((len(names), len(names)), bool)
    matrix[order[causes[chosen]], order[effects[chosen]]] = True
    return from_matrix(matrix, names)


def numbered(count: int) -> list[str]:
    """Names for types that have none: A00, A01 and so on."""
    checks.whole("the number of types", count)
    return [f"A{k:02}" for k in range(count)]


def check_dag(graph: nx.DiGraph, name: str = "the graph") -> None:
    """Refuse anything but a directed graph with no cycle."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise TypeError(f"{name} must be an nx.DiGraph from cause to effect, not {type(graph).__name__}")
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [cause for cause, _ in nx.find_cycle(graph)]
        raise ValueError(f"{name} has a cycle: {' -> '.join(map(str, [*cycle, cycle[0]]))}")


def check_names(names: Iterable[Hashable], types: Sequence[Hashable]) -> None:
    """Refuse names that are not among `types`."""
    known = set(types)
    if unknown := [name for name in names if name not in known]:
        more = " and more" if len(types) > 20 else ""
        raise ValueError(f"unknown alarm types {unknown[:20]}: the types are {list(types)[:20]}{more}")


def to_matrix(graph: nx.DiGraph, types: Sequence[Hashable]) -> np.ndarray:
    """A DAG as a read-only (types, types) matrix. Types that the graph leaves out have no edges."""
    if not isinstance(graph, nx.DiGraph):
        check_dag(graph)
    return _to_matrix(tuple((cause, tuple(effects)) for cause, effects in graph.adjacency()), tuple(types))


@lru_cache(maxsize=32)  # mask rules ask for the same graph at every step
def _to_matrix(lists: tuple[tuple[Hashable, tuple], ...], types: tuple[Hashable, ...]) -> np.ndarray:
    graph = nx.from_dict_of_lists(dict(lists), nx.DiGraph)
    check_dag(graph)
    check_names(graph, types)
    graph.add_nodes_from(types)
    matrix = nx.to_numpy_array(graph, types) > 0
    matrix.flags.writeable = False
    return matrix


def from_matrix(matrix: np.ndarray, types: Sequence[Hashable]) -> nx.DiGraph:
    """The graph with an edge wherever `matrix[cause, effect]` is not zero."""
    graph = nx.DiGraph()
    graph.add_nodes_from(types)
    graph.add_edges_from((types[i], types[j]) for i, j in np.argwhere(matrix))
    return graph


def closure(matrix: np.ndarray) -> np.ndarray:
    """`[i, j]` is true when a path leads from i to j: when i is an ancestor of j."""
    reach = matrix.astype(np.float32)
    while not np.array_equal(longer := np.minimum(reach + reach @ reach, 1), reach):
        reach = longer
    return reach > 0


def layers(graph: nx.DiGraph) -> list[list[Hashable]]:
    """The types in groups, each caused only by earlier groups."""
    check_dag(graph)
    return [sorted(layer, key=str) for layer in nx.topological_generations(graph)]


def causal_order(graph: nx.DiGraph) -> list[Hashable]:
    """The types, with every cause before its effects."""
    return [name for layer in layers(graph) for name in layer]


def strongest_dag(strength: np.ndarray) -> np.ndarray:
    """Keep the pairs of positive strength, strongest first, leaving out any that would close a cycle."""
    kept, reach = np.zeros(strength.shape, bool), np.eye(len(strength), dtype=bool)
    pairs = np.argwhere(strength > 0)
    for i, j in pairs[np.argsort(-strength[strength > 0], kind="stable")]:
        if not reach[j, i]:
            kept[i, j] = True
            reach[reach[:, i]] |= reach[j]
    return kept


@dataclass(frozen=True)
class Comparison:
    """An estimated graph against the truth. SHD is false plus missing edges: a reversal counts twice."""

    f1: float
    precision: float
    recall: float
    accuracy: float
    shd: int

    def __repr__(self) -> str:
        return f"F1 {self.f1:.3f}, precision {self.precision:.3f}, recall {self.recall:.3f}, SHD {self.shd}"


def compare_graphs(estimate: nx.DiGraph, truth: nx.DiGraph) -> Comparison:
    """Score the directed edges of `estimate`. Accuracy is over all types² cells, as in Table C1.

    >>> compare_graphs(nx.DiGraph(["ab", "cb"]), nx.DiGraph(["ab", "bc"]))
    F1 0.500, precision 0.500, recall 0.500, SHD 2
    """
    if not (isinstance(estimate, nx.DiGraph) and isinstance(truth, nx.DiGraph)):
        raise TypeError(f"expected two nx.DiGraphs, not {type(estimate).__name__} and {type(truth).__name__}")
    if len(estimate) and len(truth) and not any(name in truth for name in estimate):
        check_names(estimate, list(truth))
    found, true = set(estimate.edges), set(truth.edges)
    right, shd = len(found & true), len(found ^ true)
    return Comparison(
        f1=2 * right / (2 * right + shd) if found or true else 1.0,
        precision=right / len(found) if found else float(not true),
        recall=right / len(true) if true else 1.0,
        accuracy=1 - shd / max(len({*estimate, *truth}), 1) ** 2,
        shd=shd,
    )
