"""The evidence behind a learned graph: ATT, which orients edges, and BIC, which prunes them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import ipywidgets as ui
import networkx as nx
import numpy as np
import pandas as pd
import traitlets
from traitlets import Enum, Float, Int, validate

from .. import graphs
from ..alarms import Scenario, policies
from ..discovery import ATT, Penalty, prune
from ..discovery.att import LEVEL
from ..discovery.learner import ESTIMATORS
from ..experiments import Recording, record
from ..network import Network
from ..plots.style import BLUE, GREY, RED
from . import charts, diagrams
from .drawing import MUTED, WIDTH, Drawing, Path, Text, beside, fitted, line, stacked
from .panel import Panel

MOST_REPAIRS = 4000  # on the sliders
PENALTIES = np.logspace(-2, 3, 11).tolist()
HALF = WIDTH / 2 - 8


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


class ATTExplorer(Panel):
    """What random repairs show about each pair of types, beside what the order of the log suggests.

    >>> explorer = ATTExplorer(Scenario.small())
    >>> before = explorer.att.effect
    >>> explorer.noise = 500
    >>> bool((explorer.att.effect == before).all())
    True
    """

    repairs = Int(1000, min=1, max=100_000).tag(draw=True)
    threshold = Float(LEVEL, min=0, max=1).tag(
        draw=True
    )  # the share of false discoveries that the test allows
    noise = Float(0, min=0).tag(draw=True)  # the scenario's `timestamp_noise`
    estimator = Enum(list(ESTIMATORS), "clearing").tag(draw=True)
    cause = traitlets.Any().tag(draw=True)  # the type whose intervals are shown
    hint = "Click a row of the left matrix to see that cause's intervals."

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.types = scenario, graphs.causal_order(Scenario.checked(scenario).graph)
        self._evidence = lru_cache(32)(self._gather)
        super().__init__(noise=scenario.timestamp_noise, cause=self.types[0])
        loudest = max(20 * scenario.step_time, self.noise)
        self.show(
            _repairs_slider(self),
            self.control(
                "threshold", ui.FloatLogSlider, "threshold", min=-8, max=0, step=0.5, readout_format=".1g"
            ),
            self.control(
                "noise", ui.FloatSlider, "clock noise", max=loudest, step=loudest / 40, readout_format=".0f"
            ),
            self.control("estimator", ui.Dropdown, "ATT", options=list(ESTIMATORS)),
        )

    @property
    def att(self) -> ATT:
        return self._evidence(self.repairs, self.noise)[0][self.estimator]

    @property
    def graph(self) -> nx.DiGraph:
        """The pairs that pass the test. A loose threshold can let in a cycle."""
        return graphs.from_matrix(self.att.significant(self.threshold), self.att.types)

    @property
    def time_order(self) -> pd.DataFrame:
        """How often each row's type is logged before each column's."""
        return self.scenario.network.table(self._evidence(self.repairs, self.noise)[1])

    def click(self, *target: Any) -> None:
        self.cause = self.types[target[1]]

    def draw(self) -> Drawing:
        return stacked(beside(self._effects(), self._order()), self._intervals())

    @validate("cause")
    def _validate(self, proposal: Any) -> Any:
        graphs.check_names([proposal.value], self.types)
        return proposal.value

    def _gather(self, repairs: int, noise: float) -> tuple[dict[str, ATT], np.ndarray]:
        seen = _random_repairs(replace(self.scenario, timestamp_noise=noise), repairs)
        estimates = {name: estimate(seen.transitions) for name, estimate in ESTIMATORS.items()}
        return estimates, time_order(seen.log, self.scenario.network)

    def _effects(self) -> Drawing:
        att, found, truth = self.att, self.graph, self.scenario.graph
        sizes, halves = (
            np.abs(att.effect) * ~np.eye(len(att.types), dtype=bool),
            att.interval()[1] - att.effect,
        )
        shares, shades = sizes / (sizes.max() or 1), {}
        for i, j in np.argwhere(
            (shares > 0.05) | (len(att.types) <= 6) & ~np.eye(len(att.types), dtype=bool)
        ):
            words = f"{att.effect[i, j]:z.2f}\n± {halves[i, j]:.2f}"
            shades[att.types[i], att.types[j]] = GREY, 0.6 * shares[i, j], words
        pairs = diagrams.sort_edges(found, nx.transitive_closure_dag(truth))
        kinds = {"ancestor found": pairs["right"], "missed": pairs["missing"], "false": pairs["false"]}
        right, wrong = (sum(found.has_edge(*edge) for edge in g.edges) for g in (truth, truth.reverse()))
        return stacked(
            charts.heading("ATT", f"of {len(truth.edges)} true edges: {right} right, {wrong} backwards"),
            diagrams.matrix(self.types, kinds, HALF, "cause", shades, self.cause),
            diagrams.key(kinds, HALF, lines=False),
            charts.note("Does repairing the cause lower the effect? Greyer: by more."),
            gap=2,
        )

    def _order(self) -> Drawing:
        order, index = self._evidence(self.repairs, self.noise)[1], self.scenario.network.types.index
        shares = {(i, j): order[index(i), index(j)] for i, j in self.scenario.graph.edges}
        kinds = {
            "right": [edge for edge in shares if shares[edge] > 0.5],
            "backwards": [edge for edge in shares if shares[edge] < 0.5],
            "tied": [edge for edge in shares if shares[edge] == 0.5],
        }
        shades = {
            edge: (GREY, 1.2 * abs(share - 0.5), f"{share:.0%}\nfirst") for edge, share in shares.items()
        }
        counts = f"{len(kinds['right'])} right, {len(kinds['backwards'])} backwards"
        return stacked(
            charts.heading("Time order", f"of {len(shares)} true edges: {counts}"),
            diagrams.matrix(self.types, kinds, HALF, None, shades),
            diagrams.key(kinds, HALF, lines=False),
            charts.note("Is the cause usually logged before the effect? Greyer: more one-sided."),
            gap=2,
        )

    def _intervals(self) -> Drawing:
        att, i = self.att, self.att.types.index(self.cause)
        (low, high), found = (side[i] for side in att.interval()), att.significant(self.threshold)[i]
        title = f"Repairing {fitted(self.cause, 200)}"
        if not np.isfinite(low).all():
            return Drawing(WIDTH, 220).place(charts.heading(title, "too few repairs of it for an interval"))
        others = [att.types.index(name) for name in self.types if name != self.cause]
        drawing = Drawing(WIDTH, 220).place(
            charts.heading(title, f"its {self.estimator} ATT on each type, with 95% intervals")
        )
        to_y, ticks = charts.axis([0, *low[others], *high[others]], 140, 30)
        charts.rule(drawing, ticks, WIDTH)
        drawing.add(Path(line([(36, to_y(0)), (WIDTH, to_y(0))]), stroke=MUTED))
        pitch = (WIDTH - 60) / max(len(others), 1)
        for k, j in enumerate(others):
            x, name = 60 + (k + 0.5) * pitch, fitted(att.types[j], 115, 10)
            drawing.add(*charts.whisker((x, to_y(low[j])), (x, to_y(high[j])), BLUE if found[j] else GREY, 2))
            drawing.add(
                *[diagrams.mark("edge", x, to_y(att.effect[i, j]), min(6, pitch / 2))] * bool(found[j])
            )
            angle = 0 if pitch > 115 else 35 if pitch > 20 else 90
            drawing.add(Text(x, 150, name, min(10, pitch), anchor="end" if angle else "middle", angle=angle))
        drawing.height -= 55 * (pitch > 115)
        key = {
            "passes the test": [diagrams.mark("edge", 18, 9, 6)],
            "does not": charts.whisker((18, 2), (18, 16), GREY, 2),
        }
        return drawing.place(charts.legend(key, 230), WIDTH - 230)


class PruningExplorer(Panel):
    """BIC pruning of the ancestor pairs that ATT finds in 4,000 random repairs, fitted to `repairs` of them.

    >>> explorer = PruningExplorer(Scenario.small())
    >>> explorer.penalty = 1e6
    >>> explorer.graph.number_of_edges()
    0
    """

    penalty = Float(1, min=0).tag(draw=True)  # `Penalty.scale`: 1 is the default price of a rate
    repairs = Int(1000, min=1, max=MOST_REPAIRS).tag(draw=True)
    extended = traitlets.Bool(True).tag(draw=True)  # False gives the paper's plain BIC
    hint = "The penalty is the price of an edge. Too low a price lets false edges stay; too high a one loses true ones."

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._steps = scenario, _random_repairs(scenario, MOST_REPAIRS).transitions
        # An episode's first steps are its quietest, so a small sample is drawn from all of them.
        self._steps = self._steps[np.random.default_rng(0).permutation(MOST_REPAIRS)]
        self.candidates = ESTIMATORS["clearing"](self._steps).ancestors()
        self._excitations = lru_cache(4)(lambda repairs: self._steps[:repairs].excitations())
        self._pruned: dict[tuple[int, bool], dict[float, np.ndarray]] = {}
        super().__init__()
        self.show(
            self.control(
                "penalty", ui.FloatLogSlider, "penalty ×", min=-2, max=3, step=0.1, readout_format=".2r"
            ),
            _repairs_slider(self),
            self.control("extended", ui.Checkbox, "extended BIC", indent=False),
        )

    @property
    def graph(self) -> nx.DiGraph:
        """The edges that survive."""
        return graphs.from_matrix(self._prune(self.penalty), self.scenario.network.types)

    def pending(self) -> Sequence[Callable[[], object]]:
        return [partial(self._prune, scale) for scale in PENALTIES if scale not in self._tried]

    def draw(self) -> Drawing:
        graph, truth = self.graph, self.scenario.graph
        true = graphs.to_matrix(truth, self.scenario.network.types)
        scales = sorted(scale for scale in self._tried if PENALTIES[0] <= scale <= PENALTIES[-1])
        false, missing = ([(side & (self._tried[s] != true)).sum() for s in scales] for side in (~true, true))
        curves = [
            charts.Curve([PENALTIES[0], PENALTIES[-1]], [0, 0], GREY, width=0.5),
            charts.Curve(scales, false, RED, "dashed"),
            charts.Curve(scales, missing, MUTED, "dotted", 2.5),
        ]
        marker = float(np.clip(self.penalty, PENALTIES[0], PENALTIES[-1]))
        mistakes = stacked(
            charts.chart(
                "Wrong edges at each penalty",
                "penalty, as a multiple of the usual",
                curves,
                (HALF, 250 if len(truth) <= diagrams.FEW else 400),
                marker,
                log=True,
            ),
            charts.legend(
                {"false": charts.stroke(RED, "dashed"), "missing": charts.stroke(MUTED, "dotted")}, HALF
            ),
            diagrams.score("Before pruning", self.candidates, truth),
        )
        return beside(diagrams.against("Pruned", graph, truth, HALF), mistakes)

    @property
    def _tried(self) -> dict[float, np.ndarray]:
        return self._pruned.setdefault((self.repairs, self.extended), {})

    def _prune(self, scale: float) -> np.ndarray:
        if scale not in (tried := self._tried):
            penalty = Penalty(scale) if self.extended else Penalty(scale, extended=0)
            candidates = graphs.to_matrix(self.candidates, self.scenario.network.types)
            tried[scale] = prune(self._excitations(self.repairs), candidates, penalty=penalty).edges
        return tried[scale]


def _random_repairs(scenario: Scenario, repairs: int) -> Recording:
    return record(scenario, policies.random(), repairs)


def _repairs_slider(panel: Panel) -> ui.Widget:
    stops = {"min": 1, "max": np.log10(MOST_REPAIRS), "step": 0.1}
    return panel.control("repairs", ui.FloatLogSlider, "repairs", readout_format=".0f", **stops)
