"""Edit a graph, watch an agent and its graph learn, and compare runs."""

import signal
import time
from collections.abc import Callable, Sequence
from itertools import cycle
from threading import Thread
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from IPython import get_ipython
from traitlets import Bool, Dict, Enum, Float, Int, Tuple, Unicode, validate

from .. import checks
from ..alarms import Scenario, policies
from ..discovery import Discovery
from ..experiments import train
from ..plots import charts, diagrams
from ..plots.curves import LABELS
from ..plots.drawing import DASHES, MUTED, PAPER, Drawing, Path, beside, box, counted, stacked
from ..plots.style import INK, PALETTE
from ..runs import Run
from .editor import EditorPanel, GraphEditor, editor_for
from .panel import WIDTH, Control, together
from .trials import Trial, estimate, results

AGENTS = ("ppo", "sac", "dqn", "d3qn")
SOURCES = ("learned", "none", "edited, then learned", "edited, fixed")
RULES = {"oldest first": (MUTED, "dashed", 1), "most blame, true graph": (INK, "dotted", 1)}
POINTS = 24  # on a curve: each is the mean of the episodes that ended in its stretch of steps
DRAWING_SHARE = 0.03  # of the training time
TOP = 250  # the height of the two graphs

_training: set["TrainingDashboard"] = set()


class TrainingDashboard(EditorPanel):
    """An editor, the graph that a run has learned so far, live learning curves, and a table of runs.

    >>> dashboard = TrainingDashboard(Scenario.small())
    >>> run = dashboard.train("plain", graph=None, steps=200)
    >>> list(dashboard.results.index)
    ['plain']
    """

    runs = Dict(read_only=True).tag(draw=True)  # label -> Run, oldest first
    hidden = Tuple().tag(draw=True)  # the labels of runs left off the curves
    shown = Unicode(None, allow_none=True).tag(draw=True)  # the label of the run whose graph is drawn
    replay = Float(1, min=0, max=1).tag(draw=True)  # how far through that run
    training = Bool(False, read_only=True).tag(draw=True)

    # What the Train button does.
    agent = Enum(AGENTS, "ppo").tag(draw=True)
    source = Enum(SOURCES, "learned").tag(draw=True)  # of the graph
    eta = Float(Discovery.eta, min=0, max=1).tag(draw=True)
    steps = Int(4000, min=1).tag(draw=True)

    def __init__(self, scenario: Scenario, editor: GraphEditor | None = None) -> None:
        self.scenario, editor = scenario, editor_for(scenario, editor)
        if editor.view == "both":
            editor.view = "graph"
        rules = policies.oldest_first(), policies.most_blame(scenario.graph)
        self._rules = {name: Trial(scenario, rule) for name, rule in zip(RULES, rules, strict=True)}
        self._trials: dict[str, Trial] = {}
        self._goal, self._stopping = 0, False
        super().__init__(editor)

    @property
    def settings(self) -> dict[str, Any]:
        """The controls as keywords of `train`. The editor's pins hold in any graph that is learned."""
        start = self.editor.graph if self.source == "edited, then learned" else "empty"
        learned = Discovery(start, self.editor.required, self.editor.forbidden, eta=self.eta)
        graph = {"none": None, "edited, fixed": self.editor.graph}.get(self.source, learned)
        return {"agent": self.agent, "graph": graph, "steps": self.steps}

    @property
    def results(self) -> pd.DataFrame:
        """Each finished run's evaluated return `reward` and repairs `steps`, with the half-widths of 95% intervals."""
        self.finish()
        return results(self._trials)

    def train(self, label: str | None = None, **keywords: Any) -> Run:
        """`causalmask.train(scenario, **keywords)`, drawn as it goes. The controls play no part."""
        with self.reporting():
            self._begin(keywords)
            return self._train(label, keywords)

    def resume(self, label: str | None = None, steps: int | None = None) -> Run:
        """Train a run further: by default the one `shown`, for the `steps` of the slider."""
        checks.one_of("the run", label := label or self.shown or "", list(self.runs))
        return self.train(label, resume=self.runs[label], steps=steps or self.steps)

    def start(self, further: bool = False) -> None:
        """What Train and Train further do: train in the background, so that the kernel can hear Stop."""
        label = self.shown if further else None
        keywords = {"resume": self.runs[label], "steps": self.steps} if label else self.settings
        self._begin(keywords)
        if kernel := getattr(get_ipython(), "kernel", None):
            # An idle kernel ignores interrupts. Only its main loop, between cells, can change that.
            kernel.io_loop.add_callback(signal.signal, signal.SIGINT, _stop_all)
        Thread(target=self.attempt, args=[lambda: self._train(label, keywords)], daemon=True).start()

    def stop(self) -> None:
        """End the training at its next report, and keep the run so far."""
        self._stopping = True

    def clear(self) -> None:
        """Forget every run."""
        with together():
            self._trials, self.shown, self.hidden = {}, None, ()
            self.set_trait("runs", {})

    @property
    def hint(self) -> str:  # type: ignore[override]
        if not self.training:
            return self.editor.hint
        return (
            "Stopping…" if self._stopping else f"Training to step {self._goal:,}… Stop keeps the run so far."
        )

    def controls(self) -> list[Control]:
        idle = not self.training
        return [
            self.button("Train", self.start, idle),
            self.button("Stop", self.stop, self.training),
            self.button("Train further", lambda: self.start(further=True), idle and bool(self.shown)),
            self.menu("agent", "agent", AGENTS),
            self.menu("source", "graph", SOURCES),
            self.slider("steps", "steps", range(500, 20_001, 500)),
            self.button("Clear runs", self.clear, idle),
            Control("break"),
            self.slider("eta", "explore η", [k / 20 for k in range(21)], "learned" in self.source),
            self.slider("replay", "replay", [k / 100 for k in range(101)], bool(self.shown)),
            *super().controls(),
        ]

    def click(self, *target: Any) -> None:
        if target[0] == "hide":
            self.hidden = tuple({*self.hidden} ^ {target[1]})
        elif target[0] == "show":
            self.shown = target[1]
        else:
            super().click(*target)

    def pending(self) -> Sequence[Callable[[], object]]:
        return [
            t.play for t in (*self._trials.values(), *self._rules.values()) if not (t.done or self.training)
        ]

    def draw(self) -> Drawing:
        looks = dict(zip(self.runs, zip(cycle(PALETTE[:6]), cycle(DASHES)), strict=False))
        top = (
            Drawing(height=TOP)
            .place(self.editor.draw(WIDTH / 2 - 10, TOP))
            .place(self._graph(), WIDTH / 2 + 10)
        )
        return stacked(top, self._charts(looks), self._table(looks), gap=4)

    def _graph(self) -> Drawing:
        """The shown run's graph at the step being replayed, with its pins."""
        run, truth = self.runs.get(self.shown or ""), self.scenario.graph
        step = round(self.replay * run.steps) if run else 0
        if not run or not (known := [graph for since, graph in run.graphs if since <= step]):
            return charts.heading("No graph", "in this run" if run else "yet: press Train")
        pins = {
            name: edges for name in ("required", "forbidden") if (edges := getattr(run.discovery, name, ()))
        }
        picture = diagrams.whole(
            truth, diagrams.sort_edges(known[-1], truth) | pins, WIDTH / 2 - 10, TOP - 22
        )
        return stacked(diagrams.score(f"Step {step:,}", known[-1], truth), picture, gap=4)

    def _charts(self, looks: dict[str, Any]) -> Drawing:
        runs = {label: run for label, run in self.runs.items() if label not in self.hidden}
        span = max([self._goal * self.training, *(run.steps for run in runs.values())]) or self.steps
        marker = self.replay * self.runs[self.shown].steps if self.shown and self.replay < 1 else None
        points, panes = {label: _points(run, span) for label, run in runs.items()}, []
        for name in ("reward", "steps", "alarms", "f1"):
            curves, scale = [charts.Curve(*points[label][name], *looks[label]) for label in runs], [0.0, 1.0]
            levels = {
                r: getattr(t, name).mean() for r, t in self._rules.items() if name != "f1" and len(t.steps)
            }
            if name != "f1":
                scale = _scale(
                    [np.asarray(curve.y) for curve in curves], list(levels.values()), name == "reward"
                )
            flat = [charts.Curve([0, span], [y, y], *RULES[rule]) for rule, y in levels.items()]
            lines = [charts.Curve([0, span], [scale[0]] * 2, width=0), *flat, *curves]
            panes.append(
                charts.chart(LABELS[name], "training steps", lines, (WIDTH / 4, 124), marker, scale=scale)
            )
        return beside(*panes, gap=0)

    def _table(self, looks: dict[str, Any]) -> Drawing:
        """The newest run first. Its box hides it, and the rest of its row shows its graph."""
        cells, marks = [["run (click to see its graph)", "steps", "evaluated return", "repairs"]], Drawing()
        for k, label in enumerate([*reversed(self.runs), *RULES], 1):
            rule, y = k > len(self.runs), charts.middle(k)
            trial = (self._rules if rule else self._trials).get(label)
            scores = [charts.plus_minus(estimate(x)) for x in (trial.reward, trial.steps)] if trial else []
            cells.append(
                [label, "" if rule else f"{self.runs[label].steps:,}", *(scores or ["training…", ""])]
            )
            marks.place(Drawing().add(*charts.stroke(*(RULES if rule else looks)[label])), 20, y - 9)
            if not rule:
                switch = Path(
                    box(2, y - 6, 12, 12, 2), PAPER if label in self.hidden else looks[label][0], MUTED
                )
                marks.group(click=["hide", label], tip="hide or show its curves").add(switch)
                band = Path(box(48, y - 8, WIDTH - 48, 16, 3), MUTED, opacity=0.15 * (label == self.shown))
                marks.group(click=["show", label], tip=label).add(band)
        return charts.table(cells, [52, 560, 630, 760], WIDTH).place(marks)

    @validate("shown")
    def _validate(self, proposal: Any) -> str:
        checks.one_of("shown", proposal.value, [*self.runs, None])
        return proposal.value

    def _begin(self, keywords: dict[str, Any]) -> None:
        if self.training:
            raise ValueError("A run is training: stop it, or wait for it to end.")
        checks.whole("steps", steps := keywords.get("steps", 12_000))
        self._goal, self._stopping = steps + getattr(keywords.get("resume"), "steps", 0), False
        self.set_trait("training", True)

    def _train(self, label: str | None, keywords: dict[str, Any]) -> Run:
        further = label in self.runs and keywords.get("resume") is self.runs[label]
        name, due = label if further else None, 0.0

        def keep(run: Run) -> str:
            nonlocal name, due
            began = time.thread_time()
            with together():
                if not due:
                    name = name or self._label(label, run)
                self.set_trait("runs", self.runs | {name: run})
                self._trials.pop(name or "", None)
                if not due:
                    self.shown, self.replay = name, 1
            due = time.monotonic() + (time.thread_time() - began) / DRAWING_SHARE
            return name or ""

        def watch(run: Run) -> None:
            if time.monotonic() >= due:
                keep(run)
            if callback := keywords.get("callback"):
                callback(run)
            if self._stopping:
                raise StopIteration

        _training.add(self)
        try:
            run = train(self.scenario, **{"progress": False, **keywords, "callback": watch})
            self._trials[keep(run)] = Trial(self.scenario, run.policy)
        finally:
            _training.discard(self)
            self.set_trait("training", False)
        if self._output:
            self._output.update(self._still_bundle(), raw=True)
        return run

    def _label(self, label: str | None, run: Run) -> str:
        """The user's label, or a number and the settings; never one that is in use."""
        how, found = "no graph", run.discovery
        if run.graphs:
            graph = found.start if found else run.graph
            start = (
                f"SHD {len(set(graph.edges) ^ set(self.scenario.graph.edges))}"
                if isinstance(graph, nx.DiGraph)
                else ""
            )
            how = (
                f"learned graph{f' (from {start})' * bool(start)}, η = {found.eta:g}"
                if found
                else f"fixed graph ({start})"
            )
        if found and (pins := len(found.required) + len(found.forbidden)):
            how += f", {counted(pins, 'pin')}"
        label = str(label or f"{len(self.runs) + 1}. {type(run.agent).__name__}, {how}")
        names = (f"{label} ({k})" if k > 1 else label for k in range(1, len(self.runs) + 2))
        return next(name for name in names if name not in self.runs)


def _stop_all(*_: object) -> None:
    for dashboard in list(_training):
        dashboard.stop()


def _points(run: Run, span: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The x and y of each curve. The graph's score holds until the next graph."""
    episodes, scores = {name: column.to_numpy() for name, column in run.episodes.items()}, run.scores
    episodes = {name: column[episodes["testing"] == 0] for name, column in episodes.items()}
    _, stretch, sizes = np.unique(
        episodes["step"] * POINTS // (span + 1), return_inverse=True, return_counts=True
    )
    means = {name: np.bincount(stretch, column) / sizes for name, column in episodes.items()}
    held = (
        np.append(scores.step.to_numpy(float).repeat(2), run.steps)[1:],
        scores.f1.to_numpy(float).repeat(2),
    )
    return {name: (means["step"], column) for name, column in means.items()} | {"f1": held}


def _scale(curves: list[np.ndarray], levels: list[float], higher: bool) -> list[float]:
    """The range of the values near where the best curve ends, so that a bad run cannot flatten the others."""
    ends = [float(np.median(y[len(y) // 2 :])) for y in curves if len(y)] or levels or [1]
    best, values = (max if higher else min)(ends), np.hstack([0, levels, *curves])
    near = values[np.abs(values - best) <= 3 * max(abs(best), 1)]
    return [near.min(), near.max()]
