"""The evidence behind a learned graph: ATT, which orients edges, and BIC, which prunes them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from traitlets import Bool, Enum, Float, Int

from .. import graphs
from ..alarms import Scenario, policies
from ..discovery import ATT, Penalty, Transitions, prune
from ..discovery.att import ESTIMATORS, LEVEL
from ..experiments import record
from ..network import Network
from ..plots import charts, diagrams
from ..plots.drawing import Drawing, counted, fitted, stacked
from ..plots.style import BLUE, GREY
from ..seeds import stream
from .panel import HALF, WIDTH, Choice, Control, Panel, StormPanel

REPAIRS = [10, 20, 30, 50, 100, 200, 300, 500, 1000, 2000, 3000, 4000]  # the stops of the sliders
LEVELS = [1e-8, 1e-6, 1e-4, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]
PENALTIES = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]
THIRD = WIDTH / 3


def time_order(log: pd.DataFrame, network: Network) -> np.ndarray:
    """`[i, j]`: how often an episode's first alarm of i on a device starts before its first of j there or next door.

    Pairs that never meet, or always tie, get ½.
    """
    device = pd.Index(network.devices, tupleize_cols=False).get_indexer(log.device)
    kind = pd.Index(network.types, tupleize_cols=False).get_indexer(log.type)
    first = np.full((log.episode.max() + 1, network.n_devices, network.n_types), np.nan)
    np.fmin.at(first, (log.episode, device, kind), log.start)
    here, there = network.near.nonzero()
    before = np.zeros((network.n_types, network.n_types))
    for starts in first:
        before += (starts[here, :, None] < starts[there, None, :]).sum(axis=0)
    return np.divide(before, before + before.T, out=np.full(before.shape, 0.5), where=before != before.T)


class ATTExplorer(StormPanel):
    """What random repairs show about each pair of types, beside what the order of the log suggests.

    >>> explorer = ATTExplorer(Scenario.small())
    >>> before = explorer.att.effect
    >>> explorer.noise = 500
    >>> bool((explorer.att.effect == before).all())
    True
    """

    repairs = Int(1000, min=1, max=100_000).tag(draw=True)
    threshold = Float(LEVEL, min=0, max=1).tag(draw=True)  # the share of false discoveries allowed
    noise = Float(0, min=0).tag(draw=True)  # the scenario's `timestamp_noise`
    estimator = Enum(list(ESTIMATORS), "clearing").tag(draw=True)
    cause = Choice(None, lambda self: self.types).tag(draw=True)  # the type whose intervals are shown
    hint = "Click a row, or its name, to see that cause's intervals."

    def __init__(self, scenario: Scenario) -> None:
        self.use(scenario)
        self.types, self._loudest = graphs.causal_order(scenario.graph), 20 * scenario.step_time
        self._steps = lru_cache(4)(_random_repairs)
        self._atts, self._orders = lru_cache(32)(self._att), lru_cache(32)(self._order)
        super().__init__(noise=scenario.timestamp_noise, cause=max(self.types, key=scenario.graph.out_degree))

    @property
    def att(self) -> ATT:
        return self._atts(self.scenario, self.repairs, self.estimator)

    @property
    def graph(self) -> nx.DiGraph:
        """The pairs that pass the test. A loose threshold can let in a cycle."""
        return graphs.from_matrix(self.att.significant(self.threshold), self.att.types)

    @property
    def time_order(self) -> pd.DataFrame:
        """How often each row's type is logged before each column's."""
        return self.scenario.network.table(self._orders(self.scenario, self.repairs, self.noise))

    def click(self, *target: Any) -> None:
        self.cause = self.types[target[1]]

    def controls(self) -> list[Control]:
        return [
            self.menu("storm", "storm"),
            self.slider("repairs", "repairs", REPAIRS),
            self.slider("threshold", "threshold", LEVELS),
            self.slider("noise", "clock noise", [self._loudest * k / 40 for k in range(41)]),
            self.menu("estimator", "estimator"),
        ]

    def draw(self) -> Drawing:
        return self._effects().place(self._watched(), THIRD).place(self._intervals(), 2 * THIRD)

    def _att(self, scenario: Scenario, repairs: int, estimator: str) -> ATT:
        return ESTIMATORS[estimator](self._steps(scenario, max(repairs, REPAIRS[-1]))[:repairs])

    def _order(self, scenario: Scenario, repairs: int, noise: float) -> np.ndarray:
        log = record(replace(scenario, timestamp_noise=noise), policies.random(), repairs).log
        return time_order(log, scenario.network)

    def _effects(self) -> Drawing:
        att, found, truth = self.att, self.graph, self.scenario.graph
        sizes = np.abs(att.effect) * ~np.eye(len(att.types), dtype=bool)
        shares = sizes / (sizes.max() or 1)
        shades = {
            (att.types[i], att.types[j]): (GREY, 0.6 * shares[i, j], f"{att.effect[i, j]:z.2f}")
            for i, j in np.argwhere(shares >= 0.05 * (len(sizes) > diagrams.FEW))
        }
        pairs = diagrams.sort_edges(found, nx.transitive_closure_dag(truth))
        kinds = {"ancestor found": pairs["right"], "missed": pairs["missing"], "false": pairs["false"]}
        counts = [sum(found.has_edge(*edge) for edge in graph.edges) for graph in (truth, truth.reverse())]
        return self._pane("ATT", "Does repairing the cause lower the effect?", counts, kinds, shades)

    def _watched(self) -> Drawing:
        order, index = self.time_order.to_numpy(), self.scenario.network.types.index
        shares = {(i, j): order[index(i), index(j)] for i, j in self.scenario.graph.edges}
        signs = {"right": 1, "backwards": -1, "tied": 0}
        kinds = {kind: [e for e in shares if np.sign(shares[e] - 0.5) == signs[kind]] for kind in signs}
        shades = {edge: (GREY, 1.2 * abs(share - 0.5), f"{share:.0%}") for edge, share in shares.items()}
        counts = [len(kinds["right"]), len(kinds["backwards"])]
        return self._pane("Time order", "How often is the cause logged first?", counts, kinds, shades)

    def _pane(self, title: str, question: str, counts: list[int], kinds: Any, shades: Any) -> Drawing:
        edges = counted(len(self.scenario.graph.edges), "true edge")
        return stacked(
            charts.heading(title, "greyer: stronger"),
            charts.note(question, f"Of {edges}: {counts[0]} right, {counts[1]} backwards."),
            diagrams.matrix(self.types, kinds, THIRD - 10, 350, "cause", shades, self.cause),
            diagrams.key(kinds, THIRD - 10),
            gap=4,
        )

    def _intervals(self) -> Drawing:
        att, i = self.att, self.att.types.index(self.cause)
        halves, found = (att.interval()[1] - att.effect)[i], att.significant(self.threshold)[i]
        title = charts.heading(f"Repairing {fitted(self.cause, 180)}")
        if not np.isfinite(halves).all():
            return stacked(title, charts.note("Too few repairs of it for an interval."), gap=4)
        others = [j for j in np.argsort(att.effect[i]) if j != i][:20]  # the largest falls
        rows = {str(att.types[j]): (att.effect[i, j], halves[j]) for j in others}
        bars = charts.bars("ATT", rows, THIRD, [BLUE if found[j] else GREY for j in others])
        return stacked(title, charts.note("95% intervals. Blue passes the test."), bars, gap=4)


class PruningExplorer(Panel):
    """BIC pruning of the ancestor pairs that ATT finds in 4,000 random repairs, fitted to `repairs` of them.

    >>> explorer = PruningExplorer(Scenario.small())
    >>> explorer.penalty = 1e6
    >>> explorer.graph.number_of_edges()
    0
    """

    penalty = Float(1, min=0).tag(draw=True)  # `Penalty.scale`: 1 is the default price of a rate
    repairs = Int(300, min=1, max=REPAIRS[-1]).tag(draw=True)
    among = Enum(["ancestors", "all pairs"], "ancestors").tag(draw=True)  # the candidates
    extended = Bool(True).tag(draw=True)  # False gives the paper's plain BIC
    hint = "The penalty is the price of an edge. Too low a price lets false edges stay; too high a one loses true ones."

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._steps = scenario, _random_repairs(scenario, REPAIRS[-1])
        self._ancestors = ESTIMATORS["clearing"](self._steps).ancestors()
        self._excitations = lru_cache(4)(lambda repairs: self._steps[:repairs].excitations())
        self._pruned: dict[tuple, dict[float, np.ndarray]] = {}
        super().__init__()

    @property
    def candidates(self) -> nx.DiGraph:
        every = nx.complete_graph(self._ancestors, nx.DiGraph)
        return self._ancestors if self.among == "ancestors" else every

    @property
    def graph(self) -> nx.DiGraph:
        """The edges that survive."""
        return graphs.from_matrix(self._prune(self.penalty), self.scenario.network.types)

    def controls(self) -> list[Control]:
        return [
            self.slider("penalty", "penalty", [0.0, *PENALTIES]),
            self.slider("repairs", "repairs", REPAIRS),
            self.menu("among", "candidates"),
            self.switch("extended", "extended BIC"),
        ]

    def pending(self) -> Sequence[Callable[[], object]]:
        return [partial(self._prune, scale) for scale in PENALTIES if scale not in self._tried]

    def draw(self) -> Drawing:
        graph, truth = self.graph, self.scenario.graph
        true = graphs.to_matrix(truth, self.scenario.network.types)
        scales = sorted(scale for scale in self._tried if PENALTIES[0] <= scale <= PENALTIES[-1])
        side = []
        for kind, among in ("false", ~true), ("missing", true):
            counts = [(among & (self._tried[scale] != true)).sum() for scale in scales]
            curves = [charts.Curve(scales, counts, *diagrams.LOOKS[kind][:2])]
            title, label = f"{kind.title()} edges at each penalty", "penalty, as a multiple of the usual"
            size, up = (HALF, 200), [0, 4, *counts]
            side.append(charts.chart(title, label, curves, size, PENALTIES, up, self.penalty, log=True))
        side.append(diagrams.score("Before pruning", self.candidates, truth))
        return diagrams.against("Pruned", graph, truth, HALF, 446).place(stacked(*side), WIDTH - HALF)

    @property
    def _tried(self) -> dict[float, np.ndarray]:
        return self._pruned.setdefault((self.repairs, self.extended, self.among), {})

    def _prune(self, scale: float) -> np.ndarray:
        if scale not in (tried := self._tried):
            penalty = Penalty(scale) if self.extended else Penalty(scale, extended=0)
            candidates = nx.to_numpy_array(self.candidates, self.scenario.network.types) > 0
            tried[scale] = prune(self._excitations(self.repairs), candidates, penalty=penalty).edges
        return tried[scale]


def _random_repairs(scenario: Scenario, repairs: int) -> Transitions:
    """Shuffled, so that the first n are a fair sample that holds every smaller one. An episode's first are quietest."""
    steps = record(scenario, policies.random(), repairs).transitions
    return steps[stream(0, "sample of repairs").permutation(repairs)]
