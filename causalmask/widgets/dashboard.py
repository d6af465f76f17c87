"""Watch an agent and its graph learn, and compare runs."""

import time
from collections.abc import Callable
from itertools import cycle
from typing import Any

import ipywidgets as ui
import networkx as nx
import numpy as np
from IPython.display import DisplayHandle, display
from traitlets import Dict, Enum, Float, Int, Unicode, validate

from .. import checks
from ..alarms import Scenario, policies
from ..discovery import Discovery
from ..experiments import Run, evaluate, train
from ..plots.style import INK, PALETTE
from . import charts, diagrams
from .drawing import DASHES, MUTED, WIDTH, Drawing, beside, fitted, stacked
from .editor import GraphEditor, linked
from .panel import Panel

AGENTS = ("ppo", "sac", "dqn", "d3qn")
SOURCES = ("learned", "none", "edited, then learned", "edited, fixed")
TITLES = {
    "reward": "Return",
    "steps": "Repairs an episode",
    "alarms": "Active alarms",
    "f1": "F1 of the graph",
}
POINTS = 24  # on a curve: each is the mean of the episodes that ended in its stretch of steps
DRAWING_SHARE = 0.015  # of the training time


class TrainingDashboard(Panel):
    """Live learning curves, beside the graph as it is learned. With an `editor`, it can train on that graph.

    >>> dashboard = TrainingDashboard(Scenario.small())
    >>> run = dashboard.train("plain", graph=None, steps=200)
    >>> list(dashboard.runs)
    ['plain']
    """

    runs = Dict(read_only=True).tag(draw=True)  # label -> Run, oldest first
    shown = Unicode(None, allow_none=True).tag(draw=True)  # the label of the run whose graph is drawn
    replay = Float(1, min=0, max=1).tag(draw=True)  # how far through that run

    # What the Train button does.
    agent = Enum(AGENTS, "ppo")
    source = Enum(SOURCES, "learned")  # of the graph
    eta = Float(Discovery.eta, min=0, max=1)
    steps = Int(4000, min=1)
    hint = "Press Train: each run is drawn over the last. Then slide replay to watch its graph being learned."

    def __init__(self, scenario: Scenario, editor: GraphEditor | None = None) -> None:
        self.scenario, self.editor = scenario, linked(scenario, editor)
        rules = {
            "oldest first": policies.oldest_first(),
            "most blame, true graph": policies.most_blame(scenario.graph),
        }
        self._rules = {name: evaluate(scenario, rule, 256).mean() for name, rule in rules.items()}
        self._span, self._training = self.steps, False
        self._output: DisplayHandle | None = None
        super().__init__()
        self._chooser = self.control("shown", ui.Dropdown, "graph of")
        self._sources = SOURCES if editor else SOURCES[:2]
        eta = self.control("eta", ui.FloatSlider, "explore η", max=1, step=0.05)
        ui.dlink((self, "source"), (eta, "disabled"), lambda source: "learned" not in source)
        self.show(
            self.button("Train", lambda: self._train(None, self.settings), "play", button_style="primary"),
            self.control("agent", ui.Dropdown, "", options=AGENTS),
            self.control("source", ui.Dropdown, "graph", options=self._sources),
            eta,
            self.control("steps", ui.IntSlider, "steps", min=500, max=20_000, step=500),
            self._chooser,
            self.control("replay", ui.FloatSlider, "replay", max=1, step=0.005, readout_format=".0%"),
            self.button("Clear runs", self.clear, "eraser"),
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The controls as keywords of `train`. The editor's pins hold in any graph that is learned."""
        editor, graph = self.editor, Discovery(eta=self.eta)
        if editor:
            start = editor.graph if self.source == "edited, then learned" else "empty"
            graph = Discovery(start, editor.required, editor.forbidden, eta=self.eta)
        chosen = {"none": None, "edited, fixed": editor and editor.graph}.get(self.source, graph)
        return {"agent": self.agent, "graph": chosen, "steps": self.steps}

    def train(self, label: str | None = None, **keywords: Any) -> Run:
        """`causalmask.train(scenario, **keywords)`, drawn as it goes. The controls play no part."""
        with self.reporting():
            run = self._train(label, keywords)
        if self._output:
            self._output.update(self._repr_mimebundle_(), raw=True)
        return run

    def clear(self) -> None:
        """Forget every run."""
        self._chooser.options, self.shown = (), None
        self.set_trait("runs", {})

    def draw(self) -> Drawing:
        run = self.runs.get(self.shown or "")
        step = round(self.replay * run.steps) if run else 0
        span = max([self._span * (self._training or not self.runs), *(r.steps for r in self.runs.values())])
        looks = dict(zip(self.runs, zip(cycle(PALETTE[:6]), cycle(DASHES)), strict=False))
        floors = dict(zip(self._rules, [(MUTED, "dashed", 1), (INK, "dotted", 1)], strict=True))
        learned, panes = {label: _curves(run, span) for label, run in self.runs.items()}, []
        for name, title in TITLES.items():
            if name == "f1":
                curves = [charts.Curve([0, span], [1, 1], MUTED, width=0.5)]
            else:
                curves = [
                    charts.Curve([0, span], [row[name]] * 2, *floors[rule])
                    for rule, row in self._rules.items()
                ]
            curves += [charts.Curve(*learned[label][name], *looks[label]) for label in self.runs]
            marker = step if self.replay < 1 else None
            panes.append(charts.chart(title, "training steps", curves, (240, 180), marker, include=[0]))
        key = {fitted(label, 400): charts.stroke(*look) for label, look in (looks | floors).items()}
        left = stacked(beside(*panes[:2], gap=4), beside(*panes[2:], gap=4), charts.legend(key, 484))
        known = [graph for since, graph in run.graphs if since <= step] if run else []
        title = f"Step {step:,}" if known else "No graph"
        graph = known[-1] if known else nx.DiGraph()
        return beside(left, diagrams.against(title, graph, self.scenario.graph, WIDTH - 500))

    def _ipython_display_(self) -> None:
        """Keep a handle on the output, so that later training can bring its still picture up to date."""
        self._output = display(self._repr_mimebundle_(), raw=True, display_id=True)

    @validate("shown", "source")
    def _validate(self, proposal: Any) -> str:
        choices = [*self.runs, None] if proposal.trait.name == "shown" else self._sources
        checks.one_of(proposal.trait.name, proposal.value, choices)
        return proposal.value

    def _train(self, label: str | None, keywords: dict[str, Any]) -> Run:
        callback: Callable[[Run], object] | None = keywords.get("callback")
        name, due = None, 0.0

        def keep(run: Run) -> None:
            nonlocal name, due
            began = time.perf_counter()
            with self.together():
                name = name or self._unused(label or _describe(run))
                self.set_trait("runs", self.runs | {name: run})
                # A plain agent has no graph to show, so the last one stays.
                shown = name if run.graphs else self.shown or name
                self._chooser.options = list(self.runs)
                self.shown, self._chooser.value, self.replay = shown, shown, 1
            due = began + (time.perf_counter() - began) / DRAWING_SHARE

        def watch(run: Run) -> None:
            if time.perf_counter() >= due:
                keep(run)
            if callback:
                callback(run)

        self._span, self._training = keywords.get("steps", 12_000), True
        keywords = {"progress": False, **keywords, "callback": watch}
        try:
            run = train(self.scenario, **keywords)
        finally:
            self._training = False
        keep(run)
        return run

    def _unused(self, label: str) -> str:
        names = (f"{label} ({k})" if k > 1 else str(label) for k in range(1, len(self.runs) + 2))
        return next(name for name in names if name not in self.runs)


def _describe(run: Run) -> str:
    how = (
        f"learned graph, η = {run.discovery.eta:g}"
        if run.discovery
        else "fixed graph"
        if run.graphs
        else "no graph"
    )
    return f"{type(run.agent).__name__}, {how}"


def _curves(run: Run, span: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The x and y of each of `TITLES`. The graph's score holds until the next graph."""
    episodes = {name: column.to_numpy() for name, column in run.episodes.items()}
    _, stretch, sizes = np.unique(
        episodes["step"] * POINTS // (span + 1), return_inverse=True, return_counts=True
    )
    means = {name: np.bincount(stretch, column) / sizes for name, column in episodes.items()}
    scores = run.scores
    held = (
        np.append(scores.step.to_numpy(float).repeat(2), run.steps)[1:],
        scores.f1.to_numpy(float).repeat(2),
    )
    return {name: (means["step"], column) for name, column in means.items()} | {"f1": held}
