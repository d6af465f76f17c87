"""Base policy × mask = causal policy, for a graph that is being edited."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from traitlets import Int

from .. import graphs, masks
from ..alarms import Scenario, Simulator
from ..arrays import draw
from ..plots import charts
from ..plots.drawing import Drawing, Path, box, counted, stacked
from ..plots.style import BLUE, GREY, INK, RED, SKY
from .editor import EditorPanel, GraphEditor, editor_for
from .panel import WIDTH, Choice, Control, together
from .trials import Trial, results, scoreboard, unplayed

STATES = 128  # start states on which two masks are compared
ROWS, SIDE = 9, 400  # of the table; and the width of the scores


class Setting(NamedTuple):
    """All that a causal policy depends on, and so the key to its results."""

    edges: frozenset[graphs.Edge]
    rule: str | None  # None for no mask
    k: int | None
    base: str


class MaskExplorer(EditorPanel):
    """An editor, what each edit does to the mask and to the return, and the mask in one state.

    `base` is a trained plain agent's `run.policy`, and `rules` adds named mask rules of your own.

    >>> explorer = MaskExplorer(Scenario.small())
    >>> explorer.editor.preset("empty")
    >>> bool(explorer.results.reward["your graph"] == explorer.results.reward["no mask"])
    True
    """

    rule = Choice("root candidates", lambda self: [*self._rules, "top-K"]).tag(draw=True)
    k = Int(2, min=1).tag(draw=True)
    base = Choice("uniform", lambda self: ["uniform", "trained"][: 2 if self._trained else 1]).tag(draw=True)
    state = Int(0, min=0, max=STATES - 1).tag(draw=True)  # which start state to show

    def __init__(
        self,
        scenario: Scenario,
        editor: GraphEditor | None = None,
        base: Any = None,
        rules: Mapping[str, masks.Rule] | None = None,
    ) -> None:
        self.scenario, self.editor = scenario, editor_for(scenario, editor)
        if base is not None and (not hasattr(base, "probabilities") or base.graph is not None):
            raise ValueError("base must not depend on a graph: use train(scenario, graph=None).policy")
        self._trained, self._rules = base, {"root candidates": masks.root_candidates, **(rules or {})}
        self.base = "trained" if base else "uniform"

        starts = Simulator(scenario, STATES, 0)
        roots = starts.alarms[starts.alarms["parent"] == np.arange(len(starts.alarms))]
        self._starts, self._roots = starts.observe(), np.zeros((STATES, scenario.network.n_sites), bool)
        self._roots[roots["episode"], roots["site"]] = True
        self._weights = lru_cache(4)(lambda setting: self._mask(setting)(self._starts))
        self._trial = cache(self._new_trial)
        self._before = self._now = self._sound = self._setting()  # the last is one whose rule did not fail
        self.observe(self._compare, ["rule", "k", "base"])
        self.editor.observe(self._compare, "graph")
        super().__init__(self.editor)

    @property
    def results(self) -> pd.DataFrame:
        """The mean return `reward` and repairs `steps` of each row, with the half-widths of 95% intervals."""
        self.finish()
        return results(self._trials()).drop("before", errors="ignore")

    @property
    def effect(self) -> pd.Series:
        """Of the last change: the share of `states` whose mask differs, the root causes `hidden`, and the `reward`."""
        self.finish()
        names = ["states", "hidden", "hidden before", "reward", "reward ±"]
        return pd.Series([self._differs().any(axis=1).mean(), *self._hidden(), *(self._gain() or ())], names)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each alarm of the state: device, type, count, base, mask, policy, root, why and the mask before."""
        network, observation = self.scenario.network, self._starts[[self.state]]
        counts, base = network.counts(observation)[0], self._base(self._now, observation)[0]
        asked = np.asarray(self._rule(self._now)(observation, self.editor.graph, network))[0]
        weights, before = (self._weights(s)[self.state].astype(float) for s in (self._now, self._before))
        policy, reasons, rows = masks.causal_policy(weights, base), self._reasons(observation), []
        for site in np.flatnonzero(counts).tolist():
            why = f"{'allowed' if weights[site] == 1 else 'held back' if weights[site] else 'masked'}: {reasons[site]}"
            if policy[site] > 0 == asked[site]:
                why = "let through: the rule would leave the policy no repair"
            numbers = int(counts[site]), base[site], weights[site], policy[site]
            rows.append((*network.names(site), *numbers, self._roots[self.state, site], why, before[site]))
        rows.sort(key=lambda row: self.editor.types.index(row[1]))
        columns = ["device", "type", "count", "base", "mask", "policy", "root", "why", "before"]
        return pd.DataFrame(rows, columns=columns)

    def controls(self) -> list[Control]:
        return [
            self.menu("rule", "mask rule"),
            self.slider("k", "K", range(1, min(len(self.editor.types), 20) + 1), self.rule == "top-K"),
            self.menu("base", "base policy"),
            self.slider("state", "start state", range(STATES)),
            *super().controls(),
        ]

    def pending(self) -> Sequence[Callable[[], object]]:
        return unplayed(self._trials().values())

    def draw(self) -> Drawing:
        trials = self._trials()
        title = charts.heading("How it plays", f"{len(trials['your graph'].steps)} episodes, 95% intervals")
        scores = scoreboard({name: trial.score for name, trial in trials.items()}, SIDE)
        side = stacked(self._changes(), title, scores)
        top = Drawing(height=268).place(self.editor.draw(WIDTH - SIDE - 20, 268)).place(side, WIDTH - SIDE)
        return stacked(top, self._sum(), gap=4)

    def _changes(self) -> Drawing:
        (hidden, before), changed = self._hidden(), self._differs().any(axis=1)
        lines = [f"The mask hides {hidden} of the {self._roots.sum()} root causes in {STATES} states."]
        if self._before == self._now:
            return stacked(charts.heading("What changed", "nothing yet"), charts.note(*lines, "", ""), gap=2)
        lines = [
            f"The mask differs in {changed.mean():.0%} of {STATES} start states.",
            f"It hides {hidden} of their {self._roots.sum()} root causes; before, {before}.",
            f"Change in return, from the same starts: {charts.plus_minus(self._gain(), '+')}",
        ]
        what = "your graph" if self._before.edges != self._now.edges else "the rule or the base policy"
        return stacked(charts.heading("What changed", what), charts.note(*lines, colour=INK), gap=2)

    def _sum(self) -> Drawing:
        """The table as a sum that reads across: base × mask = policy. The rows that matter most come first."""
        every = list(self.table.itertuples())
        shown = sorted(every, key=lambda row: (row.mask == row.before, not row.root, not row.mask))[:ROWS]
        most, marks = max(max(row.base, row.policy) for row in every), Drawing()
        cells = [["", "★ root cause", "device", "base policy", "× mask", "= causal policy", "why"]]
        for k, row in enumerate(shown, 1):
            y, was = charts.middle(k), f" (was {row.before:.2g})" * (row.mask != row.before)
            numbers = f"{row.base:.2f}", f"{row.mask:.2g}{was}", f"{row.policy:.2f}"
            cells.append(["★" * row.root, str(row.type), str(row.device), *numbers, row.why])
            tint, depth = (RED, 1) if row.root and not row.mask else (BLUE, row.mask)
            marks.add(Path(box(0, y - 8, WIDTH, 16, 3), tint, opacity=0.15 * depth))
            marks.add(*[Path(box(296, y - 7.5, 76, 15, 3), "none", SKY, 2)] * bool(was))
            for x, value, colour in (244, row.base, GREY), (410, row.policy, BLUE):
                marks.add(Path(box(x, y - 5, 48 * value / most, 10), colour))
        allowed, lost = sum(row.mask > 0 for row in every), sum(row.root and not row.mask for row in every)
        verdict = f"your mask allows {allowed} of {counted(len(every), 'repair')}"
        if lost:
            verdict += f", and hides {lost} of {counted(sum(row.root for row in every), 'root cause')}"
        verdict += f"; {len(every) - ROWS} more are in .table" * (len(every) > ROWS)
        marks.place(charts.table(cells, [1, 14, 150, 214, 300, 380, 478], WIDTH))
        return stacked(charts.heading(f"Start state {self.state}", verdict), marks, gap=0)

    def _compare(self, change: object) -> None:
        """Note the setting that has just been left, and go to a state that shows the difference."""
        if (setting := self._setting()) != self._now:
            with self.reporting(), together():
                self.refresh()
                self._before, self._now = self._sound, setting
                differs, self._sound = self._differs(), setting
                telling = 1 * differs.any(axis=1) + (differs & self._roots).any(axis=1)
                if telling[self.state] < telling.max():
                    self.state = int(telling.argmax())

    def _setting(self) -> Setting:
        k = self.k if self.rule == "top-K" else None
        return Setting(frozenset(self.editor.graph.edges), self.rule, k, self.base)

    def _differs(self) -> np.ndarray:
        return self._weights(self._now) != self._weights(self._before)

    def _hidden(self) -> list[int]:
        return [int((self._weights(s)[self._roots] == 0).sum()) for s in (self._now, self._before)]

    def _gain(self) -> charts.Estimate | None:
        now, before = self._trial(self._now).reward, self._trial(self._before).reward
        return charts.estimate(now[: len(before)] - before[: len(now)])

    def _trials(self) -> dict[str, Trial]:
        settings = {"your graph": self._now} | ({} if self._before == self._now else {"before": self._before})
        settings["true graph"] = self._now._replace(edges=frozenset(self.scenario.graph.edges))
        settings["no mask"] = Setting(frozenset(), None, None, self.base)
        return {name: self._trial(setting) for name, setting in settings.items()}

    def _rule(self, setting: Setting) -> masks.Rule:
        return masks.top_k(setting.k) if setting.k else self._rules.get(setting.rule or "", masks.active)

    def _mask(self, setting: Setting) -> Callable[[np.ndarray], np.ndarray]:
        rule, graph = self._rule(setting), nx.empty_graph(self.editor.types, nx.DiGraph)
        graph.add_edges_from(sorted(setting.edges, key=str))
        return lambda observations: masks.apply(rule, observations, graph, self.scenario.network)

    def _base(self, setting: Setting, observations: np.ndarray) -> np.ndarray:
        if self._trained and setting.base == "trained":
            return self._trained.probabilities(observations)
        alarmed = masks.active(observations, None, self.scenario.network)
        return alarmed / alarmed.sum(axis=1, keepdims=True, dtype=np.float32)

    def _new_trial(self, setting: Setting) -> Trial:
        mask, base = self._mask(setting), partial(self._base, setting)
        return Trial(self.scenario, lambda x, _, rng: draw(masks.causal_policy(mask(x), base(x)), rng))

    def _reasons(self, observation: np.ndarray) -> dict[int, str]:
        """For each active site, the fact that the rule goes by."""
        network, graph = self.scenario.network, self.editor.graph
        alarms, causes, effects = masks.explanations(observation, graph, network)
        names = {site: network.names(site) for site in alarms.tolist()}
        if self.rule == "top-K":
            below = {kind: len(nx.descendants(graph, kind)) for kind in {kind for _, kind in names.values()}}
            ahead = {kind: sum(n > below[kind] for n in below.values()) for kind in below}
            return {
                site: f"ranks {ahead[kind] + 1} by descendants (it has {below[kind]}), and K is {self.k}"
                for site, (_, kind) in names.items()
            }
        if self.rule != "root candidates":
            return dict.fromkeys(names, f"by your rule, {self.rule}")
        reasons = dict.fromkeys(names, "no cause of it is on here or next door")
        for k in np.unique(effects):
            # A cause that the last edit brought in is the one to name.
            found = [names[site] for site in alarms[causes[effects == k]]]
            device, kind = min(found, key=lambda name: (name[1], names[alarms[k]][1]) in self._before.edges)
            more = f" (+{len(found) - 1} more)" if found[1:] else ""
            reasons[alarms[k]] = f"its cause {kind} is on at {device}{more}"
        return reasons
