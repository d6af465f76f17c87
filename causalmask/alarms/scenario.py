"""A scenario: the hidden truth of one alarm network, and the constants of the game played on it."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

from .. import checks, graphs
from ..network import Network
from ..seeds import stream

ROOT_TYPES = ("HARD_BAD", "POWER_ALM", "BD_STATUS", "RADIO_RSL_LOW", "MW_BER_SD")
MAX_RATE = 1e9
# The slower of two real logs spreads in about 30 s. If a repair takes two minutes, that is a quarter of a step,
# and Table E1's mean edge is about 100 times slower.
FAST = 100.0


@dataclass(frozen=True, eq=False)
class Scenario:
    """Build one with `topology`, `cascade`, `trees`, `topology_free`, `from_graph` or `small`.

    Each takes the settings below as keywords, and `dataclasses.replace` changes them afterwards.

    >>> Scenario.topology(seed=0)
    Scenario(18 types, 94 edges, 50 devices)
    """

    graph: nx.DiGraph  # the truth; each edge has a `rate` α and the `hop` at which it acts
    network: Network
    spontaneous: np.ndarray  # (types,) μ: weights which type arrives
    roots: np.ndarray  # (sites,) where root causes arrive
    transient: np.ndarray  # (sites,) where alarms clear by themselves

    step_time: float = 50.0
    timestamp_noise: float = 0.0  # standard deviation of the error on each recorded start
    root_chance: float = 0.2  # of a new root cause, each step
    stray_chance: float = 0.056  # of a stray alarm of another type, each step
    transient_time: float = 10.0  # both the least life of a transient alarm and the mean of its draw
    start_roots: int = 5
    start_alarms: int = 20  # the warm-up lasts until this many alarms are active,
    warm_up_steps: int = 40  # or for this many steps
    step_cost: float = 0.01  # the reward at step t loses t times this
    max_steps: int = 100
    max_alarms: int = 1000

    # The kind of storm. The paper's is slow, and its alarms pile up.
    speed: float = 1.0  # multiplies every edge's rate
    latched: bool = False  # whether a site is just on or off, with at most one alarm

    # Ways to break what the method assumes.
    rain: float = 0.0  # the chance each step that a hidden cause raises all `rain_types` on some device
    rain_types: tuple[Hashable, ...] = ()  # by default, the types that cause nothing
    repair_failure: float = 0.0  # the chance that a repair does nothing
    clear_delay: float = 0.0  # in steps: how long after a repair its descendants clear
    max_hop: int = 2  # as in Table E1, which counts hop 0. `from_graph` draws each edge's hop below it

    def __post_init__(self) -> None:
        graphs.to_matrix(self.graph, self.network.types)
        object.__setattr__(self, "rain_types", tuple(self.rain_types))
        graphs.check_names(self.rain_types, self.network.types)
        checks.whole("max_hop", self.max_hop, 1, 10)
        checks.one_of("latched", self.latched, (False, True))
        checks.number("speed", self.speed, 0, MAX_RATE)
        for cause, effect, edge in self.graph.edges(data=True):
            checks.number(f"the rate of {cause} -> {effect}", edge.get("rate"), 0, MAX_RATE)
            checks.whole(f"the hop of {cause} -> {effect}", edge.get("hop"), 0, len(self.hops) - 1)
        for name in ("step_time", "transient_time"):
            checks.positive(name, getattr(self, name))
        for name in ("timestamp_noise", "step_cost", "clear_delay"):
            checks.number(name, getattr(self, name))
        for name in ("root_chance", "stray_chance", "rain", "repair_failure"):
            checks.number(name, getattr(self, name), 0, 1)
        for name in ("start_roots", "start_alarms", "max_steps", "max_alarms"):
            checks.whole(name, getattr(self, name), 1, 100_000)
        checks.whole("warm_up_steps", self.warm_up_steps, 0, 10_000)
        sites = self.network.n_sites
        for name, size in {"spontaneous": self.network.n_types, "roots": sites, "transient": sites}.items():
            if (shape := np.shape(getattr(self, name))) != (size,):
                raise ValueError(f"{name} must have shape ({size},), not {shape}")
        if (self.roots & self.transient).any():
            raise ValueError("a root-cause site is never transient: an episode could end before it began")
        if not (self.spontaneous > 0).all() or not self.roots.any():
            raise ValueError(
                "a scenario needs a root-cause site, and a spontaneous rate above 0 for each type"
            )
        # The simulator's tables are cached, so an edit to the graph would go unnoticed.
        object.__setattr__(self, "graph", nx.freeze(self.graph.copy()))

    def __repr__(self) -> str:
        shown = ("latched", "speed", "timestamp_noise", "rain", "repair_failure", "clear_delay", "max_hop")
        changed = [f", {n}={getattr(self, n)}" for n in shown if getattr(self, n) != getattr(Scenario, n)]
        edges, network = self.graph.number_of_edges(), self.network
        return (
            f"Scenario({network.n_types} types, {edges} edges, {network.n_devices} devices{''.join(changed)})"
        )

    @staticmethod
    def checked(scenario: object) -> "Scenario":
        """Refuse anything but a scenario."""
        if not isinstance(scenario, Scenario):
            raise TypeError(f"scenario must be a Scenario, such as Scenario.topology(), not {scenario!r}")
        return scenario

    def same_as(self, other: "Scenario") -> bool:
        """Whether two scenarios are one world, however each was made or loaded."""
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return all(
            nx.utils.graphs_equal(a, b) if isinstance(a, nx.Graph) else np.all(a == b) for a, b in pairs
        )

    def fast(self) -> "Scenario":
        """This network with `cascade`'s kind of storm: latched alarms that spread faster than a repair."""
        return replace(self, latched=True, speed=FAST)

    def slow(self) -> "Scenario":
        """This network with the paper's kind of storm."""
        return replace(self, latched=False, speed=1.0)

    @cached_property
    def hops(self) -> list[sparse.csr_array]:
        return self.network.weights(self.max_hop)

    @cached_property
    def rates(self) -> sparse.csr_array:
        """(sites, sites): α[i, j] · W[u, v], the rate at which an alarm at (u, i) raises more at (v, j)."""
        network, index = self.network, {name: k for k, name in enumerate(self.network.types)}
        alpha = np.zeros((len(self.hops), network.n_types, network.n_types))
        for cause, effect, edge in self.graph.edges(data=True):
            alpha[edge["hop"], index[cause], index[effect]] = edge["rate"] * self.speed
        terms = [sparse.kron(w, sparse.csr_array(a), "csr") for w, a in zip(self.hops, alpha, strict=True)]
        return sparse.csr_array(sum(terms), dtype=float)

    @cached_property
    def depths(self) -> np.ndarray:
        """(types,): each type's layer in the graph, so that causes come before their effects."""
        depth = {name: k for k, layer in enumerate(graphs.layers(self.graph)) for name in layer}
        return np.array([depth.get(name, 0) for name in self.network.types])

    @cached_property
    def wet(self) -> np.ndarray:
        """The numbers of the types that rain raises."""
        names = self.rain_types or [name for name, effects in self.graph.out_degree if not effects]
        return np.flatnonzero([name in names for name in self.network.types])

    @cached_property
    def arrivals(self) -> tuple[np.ndarray, np.ndarray]:
        """Two (sites,) arrays: the chance in each step that a root cause, or a stray alarm, arrives."""
        roots = self.roots.reshape(self.network.n_devices, -1)
        away = ~roots.any(axis=1)
        strays = np.outer(away | ~away.any(), ~roots.any(axis=0))

        def spread(chance: float, where: np.ndarray) -> np.ndarray:
            weights = (where * self.spontaneous / np.maximum(where.sum(axis=0), 1)).ravel()
            return chance * weights / (weights.sum() or 1)

        return spread(self.root_chance, roots), spread(self.stray_chance, strays)

    @classmethod
    def from_graph(
        cls,
        graph: nx.DiGraph,
        topology: nx.Graph | None = None,
        seed: int | np.random.Generator = 0,
        *,
        root_types: Sequence[Hashable] | None = None,
        root_devices: int = 10,
        rate_range: tuple[float, float] = (0.0001, 0.0013),
        spontaneous_range: tuple[float, float] = (0.0005, 0.0008),
        transient_share: float = 0.1,
        **settings: Any,
    ) -> "Scenario":
        """Any DAG, on any undirected graph of devices, or on one device.

        An edge keeps its `rate` and `hop` where it has them; otherwise they are drawn. Root causes
        are of the `root_types` (the graph's sources), on the `root_devices` best-connected devices.
        """
        graphs.check_dag(graph)
        if not isinstance(topology, nx.Graph | None):
            raise TypeError(f"topology must be an nx.Graph of devices, not {type(topology).__name__}")
        checks.whole("root_devices", root_devices)
        checks.number("transient_share", transient_share, 0, 1)
        for name, span in {"rate_range": rate_range, "spontaneous_range": spontaneous_range}.items():
            if np.shape(span) != (2,) or not 0 <= span[0] <= span[1] <= MAX_RATE:
                raise ValueError(f"{name} must be (lowest, highest), from 0 to {MAX_RATE:g}, not {span!r}")
        rng = seed if isinstance(seed, np.random.Generator) else stream(seed, "scenario")
        topology = nx.empty_graph(1) if topology is None else nx.Graph(topology)
        # In causal order, every tie between indices would leak the true graph.
        names = sorted(graph, key=str)
        types = tuple(names[k] for k in rng.permutation(len(names)))
        network = Network(types, tuple(topology), tuple(topology.edges))

        checks.whole("max_hop", max_hop := settings.get("max_hop", cls.max_hop), 1, 10)
        hops = len(network.weights(max_hop))
        truth = nx.empty_graph(types, nx.DiGraph)
        for i, j in np.argwhere(graphs.to_matrix(graph, types)):
            drawn = {"rate": rng.uniform(*rate_range), "hop": int(rng.integers(hops))}
            given = graph.edges[types[i], types[j]]
            truth.add_edge(types[i], types[j], **{key: given.get(key, drawn[key]) for key in drawn})

        root_types = [t for t in types if not graph.in_degree(t)] if root_types is None else root_types
        graphs.check_names(root_types, types)
        hubs = np.argsort(-network.near.sum(axis=1), kind="stable")[:root_devices]
        roots = np.outer(np.isin(range(network.n_devices), hubs), [t in root_types for t in types]).ravel()
        others = rng.permutation(np.flatnonzero(~roots))
        transient = np.isin(range(network.n_sites), others[: math.floor(transient_share * network.n_sites)])
        return cls(truth, network, rng.uniform(*spontaneous_range, len(types)), roots, transient, **settings)

    @classmethod
    def topology(
        cls, seed: int = 0, timestamp_noise: float = 0.0, devices: int = 50, **settings: Any
    ) -> "Scenario":
        """The paper's main scenario: Table E2's graph on 50 devices (Table E1)."""
        defaults: dict[str, Any] = {"root_types": ROOT_TYPES, "timestamp_noise": timestamp_noise}
        return cls.from_graph(
            graphs.table_e2(), random_topology(devices, seed), _draws(seed), **defaults | settings
        )

    @classmethod
    def cascade(cls, seed: int = 0, timestamp_noise: float = 30.0, **settings: Any) -> "Scenario":
        """Ours: `topology` with storms as real logs show them, and with root causes of any type.

        Alarms are latched and spread faster than a repair, and the clocks are too rough to order them.
        """
        defaults: dict[str, Any] = {"latched": True, "speed": FAST, "root_types": list(graphs.table_e2())}
        return cls.topology(seed, timestamp_noise, **defaults | settings)

    @classmethod
    def trees(cls, seed: int = 0, timestamp_noise: float = 30.0, **settings: Any) -> "Scenario":
        """Ours: `cascade` without the clues that a watcher lives on. Its graph is Table E2 thinned to five trees.

        Only the paper's five root types arrive by themselves. Every other type has one cause, on its own device.
        """
        whole, rng = graphs.table_e2(), stream(seed, "trees")
        graph = nx.empty_graph(whole, nx.DiGraph)
        for effect in whole:
            if effect not in ROOT_TYPES:
                graph.add_edge(str(rng.choice(sorted(whole.predecessors(effect)))), effect, hop=0)
        defaults: dict[str, Any] = {
            "latched": True,
            "speed": FAST,
            "stray_chance": 0.0,
            "timestamp_noise": timestamp_noise,
        }
        return cls.from_graph(graph, random_topology(50, seed), seed, **defaults | settings)

    @classmethod
    def topology_free(cls, seed: int = 0, timestamp_noise: float = 0.0, **settings: Any) -> "Scenario":
        """Appendix C: 100 types and 150 random edges on one device. The 20 sources are the root causes."""
        rng = _draws(seed, 1)
        names = rng.permutation(graphs.numbered(100)).tolist()
        graph = nx.empty_graph(names, nx.DiGraph)
        graph.add_edges_from((names[rng.integers(j)], names[j]) for j in range(20, 100))
        while graph.number_of_edges() < 150:
            i, j = sorted(rng.choice(100, 2, replace=False))
            if j >= 20:
                graph.add_edge(names[i], names[j])
        defaults: dict[str, Any] = {
            "rate_range": (0.00015, 0.0025),
            "step_time": 100.0,
            "timestamp_noise": timestamp_noise,
        }
        return cls.from_graph(graph, None, _draws(seed), **defaults | settings)

    @classmethod
    def small(cls, seed: int = 0, timestamp_noise: float = 0.0, **settings: Any) -> "Scenario":
        """The course's running example: `graphs.small()` on three devices in a line."""
        graph = graphs.small()
        nx.set_edge_attributes(graph, 0.004, "rate")
        nx.set_edge_attributes(graph, 0, "hop")
        graph.edges["BD_STATUS", "ETH_LOS"].update(rate=0.006, hop=1)
        defaults: dict[str, Any] = {
            "root_types": ("POWER_ALM", "BD_STATUS"),
            "start_alarms": 8,
            "transient_share": 0.0,
            "timestamp_noise": timestamp_noise,
        }
        return cls.from_graph(
            graph, nx.path_graph(["west", "hub", "east"]), _draws(seed), **defaults | settings
        )


def random_topology(devices: int, seed: int = 0) -> nx.Graph:
    """A random tree over `devices` devices, with one more link where there is room for it."""
    checks.whole("devices", devices, 1, 100_000)
    rng = _draws(seed, 2)
    topology = nx.random_labeled_tree(devices, seed=int(rng.integers(2**32)))
    while devices > 2 and topology.number_of_edges() < devices:
        topology.add_edge(*rng.choice(devices, 2, replace=False).tolist())
    return topology


def _draws(seed: int, part: int = 0) -> np.random.Generator:
    """A stream for each part of a named scenario. These are fixed, so a saved policy can meet its world again."""
    checks.whole("seed", seed, 0)
    return np.random.default_rng([seed, part])
