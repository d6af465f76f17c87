"""Base policy × mask = causal policy, for a graph that is being edited."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import ipywidgets as ui
import networkx as nx
import numpy as np
import pandas as pd
from traitlets import Int, Unicode, validate

from .. import checks, graphs, masks
from ..alarms import Scenario, Simulator
from ..arrays import draw
from ..experiments import CausalPolicy, evaluate
from ..plots.style import BLUE, GREY, INK, RED
from . import charts
from .drawing import MUTED, WIDTH, Drawing, Path, Text, beside, box, fitted, stacked
from .editor import EditorPanel, GraphEditor, linked
from .storm import root_sites

BATCH, BATCHES = 32, 8  # episodes played between two pictures, and how often
MAX_ROWS = 30
SIDE = 310  # the width of the scores


class Setting(NamedTuple):
    """All that a causal policy depends on, and so the key to its results."""

    edges: frozenset[graphs.Edge]
    rule: str | None  # None for no mask
    k: int | None
    base: str


class MaskExplorer(EditorPanel):
    """An editor, the mask that its graph gives in one state, and how that mask plays.

    `base` is a trained plain agent's `run.policy`, and `rules` adds named mask rules of your own.

    >>> explorer = MaskExplorer(Scenario.small())
    >>> explorer.editor.preset("empty")
    >>> bool(explorer.results.reward["your graph"] == explorer.results.reward["no mask"])
    True
    """

    rule = Unicode("root candidates").tag(draw=True)  # or "top-K", or one of yours
    k = Int(2, min=1).tag(draw=True)
    base = Unicode("uniform").tag(draw=True)  # or "trained"
    state = Int(0, min=0, max=BATCH - 1).tag(draw=True)  # which start state to show

    def __init__(
        self,
        scenario: Scenario,
        editor: GraphEditor | None = None,
        base: CausalPolicy | None = None,
        rules: Mapping[str, masks.Rule] | None = None,
    ) -> None:
        self.scenario, self.editor = scenario, linked(scenario, editor) or GraphEditor(scenario)
        if base is not None and (not hasattr(base, "probabilities") or base.graph is not None):
            raise ValueError("base must not depend on a graph: use train(scenario, graph=None).policy")
        self._trained, self._starts = base, Simulator(scenario, BATCH, 0)
        self._rules: dict[str, masks.Rule] = {
            "root candidates": masks.root_candidates,
            "top-K": masks.top_k(1),
            **(rules or {}),
        }
        self._options = {"rule": list(self._rules), "base": ["uniform"] + ["trained"] * (base is not None)}
        self._played: dict[Setting, list[pd.DataFrame]] = {}
        super().__init__(base=self._options["base"][-1])
        k = self.control("k", ui.IntSlider, "K", min=1, max=max(min(scenario.network.n_types, 20), 2))
        ui.dlink((self, "rule"), (k, "disabled"), lambda rule: rule != "top-K")
        self.show(
            self.control("rule", ui.Dropdown, "mask rule", options=self._options["rule"]),
            k,
            self.control("base", ui.Dropdown, "base policy", options=self._options["base"]),
            self.control("state", ui.IntSlider, "start state", max=BATCH - 1),
        )

    @property
    def results(self) -> pd.DataFrame:
        """The mean return `reward` and repairs `steps` of each row, with the half-widths of 95% intervals."""
        self.finish()
        rows = {name: np.ravel(self._summary(setting)) for name, setting in self._settings().items()}
        return pd.DataFrame.from_dict(rows, "index", columns=["reward", "reward ±", "steps", "steps ±"])

    @property
    def table(self) -> pd.DataFrame:
        """A row for each alarm of the state: device, type, count, base, mask, policy, root and why."""
        network, graph, setting = self.scenario.network, self.editor.graph, self._settings()["your graph"]
        observation = self._starts.observe(np.arange(BATCH) == self.state)
        counts, base = network.counts(observation)[0], self._base(setting, observation)[0]
        asked = self._rule(setting)(observation, graph, network)
        weights = masks.apply(lambda *_: asked, observation, graph, network)[0].astype(float)
        policy, roots = masks.causal_policy(weights, base), root_sites(self._starts, self.state)
        reasons, rows = self._reasons(observation), []
        for site in np.flatnonzero(counts).tolist():
            verdict = "allowed" if weights[site] == 1 else "held back" if weights[site] else "masked"
            why = f"{verdict}: {reasons[site]}"
            if policy[site] > 0 == np.asarray(asked)[0, site]:
                why = "let through: the rule would leave the policy no repair"
            numbers = int(counts[site]), base[site], weights[site], policy[site]
            rows.append((*network.names(site), *numbers, site in roots, why))
        rows.sort(key=lambda row: self.editor.types.index(row[1]))
        return pd.DataFrame(
            rows, columns=["device", "type", "count", "base", "mask", "policy", "root", "why"]
        )

    def pending(self) -> Sequence[Callable[[], object]]:
        done = {setting: len(self._played.get(setting, [])) for setting in self._settings().values()}
        return [partial(self._play, s, k) for s, k in sorted(done.items(), key=itemgetter(1)) if k < BATCHES]

    def draw(self) -> Drawing:
        table = self.table
        allowed, lost = (table["mask"] > 0).sum(), (table.root & (table["mask"] == 0)).sum()
        verdict = f"your mask allows {allowed} of {len(table)} repairs"
        verdict += f", and hides {lost} of {table.root.sum()} root causes" * bool(lost)
        top = Drawing().place(self.editor.draw(WIDTH - SIDE - 20)).place(self._scores(), WIDTH - SIDE)
        return stacked(
            top, stacked(charts.heading(f"Start state {self.state}", verdict), _sum(table)), gap=14
        )

    def _scores(self) -> Drawing:
        settings = self._settings()
        columns = zip(*map(self._summary, settings.values()), strict=True)
        episodes = BATCH * len(self._played.get(settings["your graph"], []))
        names, titles = (
            charts.labels(list(settings), 76),
            ["return (higher is better)", "repairs (fewer is better)"],
        )
        boards = (
            beside(names, charts.bars(title, rows, [BLUE, GREY, GREY], SIDE - 82), gap=6)
            for title, rows in zip(titles, columns, strict=True)
        )
        note = charts.note("The same start states; 95% intervals.")
        return stacked(charts.heading("How it plays", f"over {episodes} episodes"), *boards, note, gap=6)

    @validate("rule", "base")
    def _validate(self, proposal: Any) -> str:
        checks.one_of(proposal.trait.name, proposal.value, self._options[proposal.trait.name])
        return proposal.value

    def _settings(self) -> dict[str, Setting]:
        yours = Setting(
            frozenset(self.editor.graph.edges), self.rule, self.k if self.rule == "top-K" else None, self.base
        )
        true = yours._replace(edges=frozenset(self.scenario.graph.edges))
        return {
            "your graph": yours,
            "true graph": true,
            "no mask": Setting(frozenset(), None, None, self.base),
        }

    def _rule(self, setting: Setting) -> masks.Rule:
        if setting.k:
            return masks.top_k(setting.k)
        return masks.active if setting.rule is None else self._rules[setting.rule]

    def _base(self, setting: Setting, observations: np.ndarray) -> np.ndarray:
        if self._trained and setting.base == "trained":
            return self._trained.probabilities(observations)
        alarmed = masks.active(observations, None, self.scenario.network)
        return alarmed / alarmed.sum(axis=1, keepdims=True, dtype=np.float32)

    def _play(self, setting: Setting, batch: int) -> None:
        rule, graph = self._rule(setting), nx.empty_graph(self.editor.types, nx.DiGraph)
        graph.add_edges_from(sorted(setting.edges, key=str))

        def policy(observations: np.ndarray, network: Any, rng: np.random.Generator) -> np.ndarray:
            weights = masks.apply(rule, observations, graph, network)
            return draw(masks.causal_policy(weights, self._base(setting, observations)), rng)

        # JupyterLab may ask for a batch from another thread while a cell plays the same one.
        played = evaluate(self.scenario, policy, BATCH, seed=batch)
        self._played.setdefault(setting, [])[batch : batch + 1] = [played]

    def _summary(self, setting: Setting) -> list[Any]:
        """The mean and half-interval of the return, then of the repairs; None until a batch is played."""
        if not (batches := self._played.get(setting)):
            return [None, None]
        return [charts.estimate(np.concatenate([b[name] for b in batches])) for name in ("reward", "steps")]

    def _reasons(self, observation: np.ndarray) -> dict[int, str]:
        """For each active site, the fact that the rule goes by."""
        network, graph = self.scenario.network, self.editor.graph
        alarms, causes, effects = masks.explanations(observation, graph, network)
        names = {site: network.names(site) for site in alarms.tolist()}
        if self.rule == "top-K":
            below = {kind: len(nx.descendants(graph, kind)) for _, kind in names.values()}
            ahead = {kind: sum(n > below[kind] for n in below.values()) for kind in below}
            return {
                site: f"ranks {ahead[kind] + 1} by descendants (it has {below[kind]}), and K is {self.k}"
                for site, (_, kind) in names.items()
            }
        if self.rule != "root candidates":
            return dict.fromkeys(names, f"by your rule, {self.rule}")
        reasons = dict.fromkeys(names, "no cause of it is active on this or a linked device")
        for k in np.unique(effects):
            (device, kind), *others = (names[site] for site in alarms[causes[effects == k]])
            more = f" (+{len(others)} more)" * bool(others)
            reasons[alarms[k]] = f"its cause {kind} is active on device {device}{more}"
        return reasons


def _sum(table: pd.DataFrame) -> Drawing:
    """The table as a sum that reads across: base × mask = policy."""
    shown, most = table.head(MAX_ROWS), table[["base", "policy"]].max(axis=None)
    drawing = Drawing(WIDTH, 22 + 18 * len(shown))
    titles = {
        14: "alarm",
        160: "device",
        222: "base policy",
        330: "×  mask",
        392: "=  causal policy",
        520: "why",
    }
    drawing.add(*(Text(x, 8, title, 11, MUTED) for x, title in titles.items()))
    for k, row in enumerate(shown.itertuples()):
        y, ink = 28 + 18 * k, INK if row.mask or row.root else MUTED
        group = drawing.group(tip=f"{row.type} ×{row.count} on {row.device}, {row.why}")
        tint, depth = (RED, 1) if row.root and not row.mask else (BLUE, row.mask)
        group.add(Path(box(0, y - 9, WIDTH, 17, 3), tint, opacity=0.15 * depth))
        cells = {1: "★" * row.root, 14: fitted(row.type, 142, 11), 160: fitted(row.device, 58, 11)}
        cells |= {344: f"{row.mask:.2g}", 520: fitted(row.why, 400, 11)}
        for x, value, colour in (222, row.base, GREY), (406, row.policy, BLUE):
            group.add(Path(box(x + 30, y - 5, 72 * value / most, 10), colour))
            cells[x] = f"{value:.2f}"
        group.add(*(Text(x, y, words, 11, ink) for x, words in cells.items()))
    key: dict[str, list] = {
        "a real root cause, which the agent cannot see": [Text(18, 9, "★", 11, anchor="middle")],
        "allowed": [Path(box(0, 2, 24, 14, 3), BLUE, opacity=0.15)],
        "a masked root cause": [Path(box(0, 2, 24, 14, 3), RED, opacity=0.15), Text(7, 9, "★", 11)],
    }
    if len(table) > MAX_ROWS:
        key[f"{len(table) - MAX_ROWS} more rows are in .table"] = []
    return stacked(drawing, charts.legend(key, WIDTH), gap=0)
