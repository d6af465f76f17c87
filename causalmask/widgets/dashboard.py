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
from traitlets import Bool, Dict, Enum, Float, Int, Tuple

from .. import checks, graphs
from ..alarms import Scenario, policies
from ..discovery import Discovery
from ..experiments import train
from ..plots import charts, diagrams
from ..plots.curves import LABELS, RULES
from ..plots.drawing import DASHES, Drawing, Path, beside, box, counted, stacked
from ..plots.style import MUTED, PALETTE, PAPER
from ..runs import Run
from .editor import EditorPanel, GraphEditor, editor_for
from .panel import HALF, WIDTH, Choice, Control, together
from .trials import Trial, results, scoreboard, unplayed

SOURCES = ("learned", "none", "edited, then learned", "edited, fixed")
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
    shown = Choice(None, lambda self: [*self.runs, None]).tag(draw=True)  # the run whose graph is drawn
    replay = Float(1, min=0, max=1).tag(draw=True)  # how far through that run
    training = Bool(False, read_only=True).tag(draw=True)

    # What the Train button does.
    agent = Enum(["ppo", "sac", "dqn", "d3qn"], "ppo").tag(draw=True)
    source = Enum(SOURCES, "learned").tag(draw=True)  # of the graph
    eta = Float(Discovery.eta, min=0, max=1).tag(draw=True)
    steps = Int(4000, min=1).tag(draw=True)

    def __init__(self, scenario: Scenario, editor: GraphEditor | None = None) -> None:
        self.scenario, editor = scenario, editor_for(scenario, editor)
        self._rules = {
            "most blame, true graph": Trial(scenario, policies.most_blame(scenario.graph)),
            "oldest first": Trial(scenario, policies.oldest_first()),
        }
        self._trials: dict[str, Trial] = {}
        self._goal, self._stopping, self._in_cell = 0, False, False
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
            self._begin(keywords, in_cell=True)
            return self._train(label, keywords)

    def resume(self, label: str | None = None, steps: int | None = None) -> Run:
        """Train a run further: by default the one `shown`, for the `steps` of the slider."""
        checks.one_of("the run", label := label or self.shown, list(self.runs))
        return self.train(label, resume=self.runs[label], steps=steps or self.steps)

    def start(self, label: str | None = None) -> None:
        """Train in the background, so that the kernel can hear Stop: a new run or, given its label, an old one."""
        keywords = {"resume": self.runs[label], "steps": self.steps} if label else self.settings
        self._begin(keywords, in_cell=False)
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
        state = "Stopping…" if self._stopping else f"Training to step {self._goal:,}…"
        return state if self.training else self.editor.hint

    def controls(self) -> list[Control]:
        idle = not self.training
        deaf = self.training and self._in_cell  # a kernel that runs a cell may hear no click until it ends
        return [
            self.button("Train", self.start, idle),
            Control("interrupt", "Stop") if deaf else self.button("Stop", self.stop, self.training),
            self.button("Train further", lambda: self.start(self.shown), idle and bool(self.shown)),
            self.menu("agent", "agent"),
            self.menu("source", "graph"),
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
        return [] if self.training else unplayed([*self._trials.values(), *self._rules.values()])

    def draw(self) -> Drawing:
        looks = dict(zip(self.runs, zip(cycle(PALETTE[:6]), cycle(DASHES)), strict=False))
        top = Drawing(height=TOP).place(self.editor.draw(HALF, TOP)).place(self._graph(), WIDTH - HALF)
        return stacked(top, self._charts(looks), self._table(looks), gap=4)

    def _graph(self) -> Drawing:
        """The shown run's graph at the step being replayed, with its pins."""
        run = self.runs.get(self.shown)
        step = round(self.replay * run.steps) if run else 0
        if not run or not (known := [graph for since, graph in run.graphs if since <= step]):
            return charts.heading("No graph", "in this run" if run else "yet: press Train")
        return diagrams.against(f"Step {step:,}", known[-1], self.scenario.graph, HALF, TOP, **_pins(run))

    def _charts(self, looks: dict[str, Any]) -> Drawing:
        runs = {label: run for label, run in self.runs.items() if label not in self.hidden}
        span = max([self._goal * self.training, *(run.steps for run in runs.values())]) or self.steps
        marker = self.replay * self.runs[self.shown].steps if self.shown and self.replay < 1 else None
        points, panes = {label: _points(run, span) for label, run in runs.items()}, []
        for name, best in {"reward": max, "steps": min, "alarms": min, "f1": max}.items():
            curves = [charts.Curve(*points[label][name], *looks[label]) for label in runs]
            # Where the curves end decides the scale, so that one bad run cannot flatten the others.
            ends = [np.median(curve.y[len(curve.y) // 2 :]) for curve in curves if len(curve.y)]
            for rule, trial in self._rules.items():
                if name != "f1" and len(trial.steps):
                    level = getattr(trial, name).mean()
                    curves.insert(0, charts.Curve([0, span], [level, level], *RULES[rule], 1))
            values = np.hstack([0, name == "f1", *(curve.y for curve in curves)])
            scale, size = charts.near(values, best(ends or values)), (WIDTH / 4, 124)
            panes.append(charts.chart(LABELS[name], "training steps", curves, size, [0, span], scale, marker))
        return beside(*panes, gap=0)

    def _table(self, looks: dict[str, Any]) -> Drawing:
        """The newest run first. Its box hides it, and the rest of its row shows its graph."""
        labels, rows, marks = [*reversed(self.runs)], {}, charts.heading("Runs", "evaluated on fresh storms")
        for k, label in enumerate(labels, 1):
            trial, y = self._trials.get(label), charts.middle(k)
            steps = counted(self.runs[label].steps, "step")
            rows[f"{label}: {steps}"] = trial.score if trial else (None, None)
            switch = Path(box(2, y - 6, 12, 12, 2), PAPER if label in self.hidden else looks[label][0], MUTED)
            marks.group(click=["hide", label], tip="Hide or show this run's curves.").add(switch)
            band = Path(box(48, y - 8, WIDTH - 48, 16, 3), MUTED, opacity=0.15 * (label == self.shown))
            marks.group(click=["show", label], tip=f"Show the graph of {label}.").add(band)
        rows |= {rule: trial.score for rule, trial in self._rules.items()}
        lines = [looks[label] for label in labels] + [RULES[rule] for rule in self._rules]
        for k, look in enumerate(lines, 1):
            marks.place(Drawing().add(*charts.stroke(*look)), 20, k * charts.ROW)
        return Drawing().place(scoreboard(rows, WIDTH - 52, [colour for colour, _ in lines]), 52).place(marks)

    def _begin(self, keywords: dict[str, Any], in_cell: bool) -> None:
        if self.training:
            raise ValueError("A run is training: stop it, or wait for it to end.")
        checks.whole("steps", steps := keywords.get("steps", 12_000))
        self._goal, self._stopping = steps + getattr(keywords.get("resume"), "steps", 0), False
        self._in_cell = in_cell
        self.set_trait("training", True)

    def _train(self, label: str | None, keywords: dict[str, Any]) -> Run:
        name = label if label in self.runs and keywords.get("resume") is self.runs[label] else ""
        due = 0.0  # when to draw next

        def keep(run: Run) -> None:
            nonlocal name, due
            name, began = name or self._label(label, run), time.thread_time()
            with together():
                self.set_trait("runs", self.runs | {name: run})
                if not due:
                    self._trials.pop(name, None)
                    self.shown, self.replay = name, 1
            due = time.monotonic() + (time.thread_time() - began) / DRAWING_SHARE

        def watch(run: Run) -> None:
            if time.monotonic() >= due:
                keep(run)
            if callback := keywords.get("callback"):
                callback(run)
            if self._stopping:
                raise StopIteration

        _training.add(self)
        try:
            keep(run := train(self.scenario, **{"progress": False, **keywords, "callback": watch}))
            self._trials[name] = Trial(self.scenario, run.policy)
        finally:
            _training.discard(self)
            self.set_trait("training", False)
        self.renew_still()
        return run

    def _label(self, label: str | None, run: Run) -> str:
        """The user's label, or a number and the settings; never one that is in use."""
        found, start = run.discovery, run.discovery.start if run.discovery else run.graph
        how = "no graph" if run.graph is None else "learned graph" if found or run.learner else "fixed graph"
        words = [f"{len(self.runs) + 1}. {type(run.agent).__name__}", how]
        if isinstance(start, nx.DiGraph):
            shd = graphs.compare_graphs(start, self.scenario.graph).shd
            words.append(f"from SHD {shd}" if found else f"SHD {shd}")
        words += [f"η = {found.eta:g}"] if found else []
        words += [counted(pins, "pin")] if (pins := sum(map(len, _pins(run).values()))) else []
        label = str(label or ", ".join(words))
        names = (f"{label} ({k})" if k > 1 else label for k in range(1, len(self.runs) + 2))
        return next(name for name in names if name not in self.runs)


def _stop_all(*_: object) -> None:
    for dashboard in list(_training):
        dashboard.stop()


def _pins(run: Run) -> dict[str, Any]:
    return {name: edges for name in ("required", "forbidden") if (edges := getattr(run.discovery, name, ()))}


def _points(run: Run, span: int) -> dict[str, tuple[Any, Any]]:
    """The x and y of each curve, less the learner's own experiments. A graph's score holds until the next."""
    episodes, scores = run.episodes, run.scores
    means = episodes[episodes.testing == 0].groupby(episodes.step * POINTS // (span + 1)).mean()
    step, f1 = (scores[name].to_numpy(float).repeat(2) for name in ("step", "f1"))
    held = np.append(step, run.steps)[1:], f1
    return {name: (means.step.to_numpy(), means[name].to_numpy()) for name in means} | {"f1": held}
