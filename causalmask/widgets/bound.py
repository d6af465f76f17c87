"""The exact price of a wrong mask, against each bound on it."""

from collections.abc import Collection, Hashable
from typing import Any

import ipywidgets as ui
import networkx as nx
import numpy as np
from traitlets import Bool, Float, Tuple

from .. import checks, graphs, theory
from ..alarms import Scenario
from ..plots.style import BLUE, GREY, INK, ORANGE, RED
from . import charts, diagrams
from .drawing import MUTED, PAPER, Drawing, Path, Text, beside, box, dot, fitted, line, stacked
from .editor import GraphEditor
from .panel import Panel

MAX_TYPES = 5  # the table has a row for every set of types
SHOWN = {"Eq. B8": ORANGE, "Eq. B6": ORANGE, "Eq. B4": ORANGE} | dict.fromkeys(
    ["trivial", "coupling", "span"], GREY
)


class BoundExplorer(Panel):
    """A mask on `theory.AlarmMDP(graph)`: from the editor's graph, and then with single bits flipped.

    >>> explorer = BoundExplorer()
    >>> explorer.editor.reverse("POWER_ALM", "BD_STATUS")
    >>> bool(0 < explorer.pair.gap < explorer.bounds["Eq. B8"].right)
    True
    """

    gamma = Float(0.9, min=0, max=0.9999).tag(draw=True)
    optimised = Bool(False).tag(draw=True)  # the best policy under each mask, in place of the uniform one
    flips = Tuple(read_only=True).tag(draw=True)  # (state, action) numbers; an edit to the graph clears them
    hint = "Edit the graph above, or click a cell below to allow or forbid that repair in that state."

    def __init__(self, graph: nx.DiGraph | None = None) -> None:
        self._storm = theory.AlarmMDP(graph)
        checks.whole("the number of alarm types", len(self._storm.types), 1, MAX_TYPES)
        self.editor = GraphEditor(Scenario.from_graph(self._storm.graph))
        self.editor.observe(lambda _: self.reset(), "graph")
        super().__init__()
        self.show(
            self.control("gamma", ui.FloatSlider, "discount γ", max=0.99, step=0.01),
            self.control("optimised", ui.Checkbox, "optimise the policies", indent=False),
            self.button("Clear flips", self.reset, "eraser"),
            editor=self.editor,
        )

    @property
    def mask(self) -> np.ndarray:
        """(states, actions): what the edited graph allows, after the flips."""
        mask = self._storm.mask(self.editor.graph)
        for cell in self.flips:
            mask[cell] ^= True
        return mask

    @property
    def pair(self) -> theory.Pair:
        """The true graph's policy beside this mask's."""
        storm = theory.AlarmMDP(self._storm.graph, self.gamma)
        compare = theory.compare_optimised if self.optimised else theory.compare
        return compare(storm, storm.mask(storm.graph), self.mask)

    @property
    def bounds(self) -> dict[str, theory.Bound]:
        return _bounds(self.pair)

    def flip(self, active: Collection[Hashable], repair: Hashable) -> None:
        """Allow or forbid one repair, in the state where exactly the `active` types have an alarm."""
        types = self._storm.types
        graphs.check_names([*active, repair], types)
        self.click(self._storm.active.tolist().index([name in active for name in types]), types.index(repair))

    def reset(self) -> None:
        """Take back every flip."""
        self.set_trait("flips", ())

    def click(self, *target: Any) -> None:
        state, action = target
        if np.flatnonzero(self.mask[state]).tolist() == [action]:
            raise ValueError("A mask must allow some repair in every state: allow another one first.")
        self.set_trait("flips", tuple(sorted({*self.flips} ^ {(state, action)})))

    def draw(self) -> Drawing:
        pair = self.pair
        return beside(self._table(pair), _ladder(pair), gap=24)

    def _table(self, pair: theory.Pair) -> Drawing:
        storm, shares = self._storm, theory.gap_by_state(pair)
        size, most = len(storm.types), max(np.abs(shares).max(), 1e-6)
        drawing = Drawing(430, 88 + 17 * len(shares))
        lefts = [0, 26 * size + 20, 52 * size + 50]
        for left, title in zip(lefts, ["State", "Your mask", "Part of the gap"], strict=True):
            drawing.place(charts.heading(title), left)
        for k, name in enumerate(storm.types):
            drawing.add(*(Text(x + 26 * k + 10, 80, fitted(name, 80, 10), 10, angle=45) for x in lefts[:2]))
        for s, share in enumerate(shares):
            y = 96 + 17 * s
            drawing.add(Path(box(0, y - 8.5, 430, 17), GREY, opacity=0.1 * (s % 2)))
            for a, name in enumerate(storm.types):
                drawing.add(_lamp(26 * a + 12, y, storm.active[s, a]))
                x = lefts[1] + 26 * a + 12
                cell = drawing.group(click=[s, a], tip=f"repair {name} in state {storm.labels[s]}")
                cell.add(Path(box(x - 12, y - 7.5, 24, 15, 3), PAPER, GREY, 0.6))
                if kind := _KINDS.get((pair.true_mask[s, a], pair.mask[s, a])):
                    cell.add(diagrams.mark(kind, x, y, 7))
            if abs(share) > 1e-9:
                drawing.add(
                    Path(box(lefts[2] + 48, y - 5, 60 * abs(share) / most, 10), RED if share > 0 else BLUE)
                )
                drawing.add(Text(lefts[2], y, f"{share:+.3f}", 11))
        key = {"active": [_lamp(18, 9, True)]} | {
            words: [diagrams.mark(kind, 18, 9, 7)]
            for kind, words in [
                ("right", "allowed"),
                ("false", "wrongly forbidden"),
                ("missing", "wrongly allowed"),
            ]
        }
        return stacked(drawing, charts.legend(key, 500), gap=2)


# The sign for a repair, by whether the true mask and the user's allow it.
_KINDS = {(True, True): "right", (True, False): "false", (False, True): "missing"}


def _lamp(x: float, y: float, active: bool) -> Path:
    return Path(dot(x, y, 5 if active else 1), ORANGE if active else GREY)


def _bounds(pair: theory.Pair) -> dict[str, theory.Bound]:
    every = theory.chain(pair) | theory.sharper(pair)
    return {name: every[name] for name in SHOWN}


def _ladder(pair: theory.Pair) -> Drawing:
    """The size of the gap under each bound on it, on a log scale."""
    gap, bounds = abs(float(pair.gap)), _bounds(pair)
    rows = [(name, float(bound.right), SHOWN[name]) for name, bound in bounds.items()] + [
        ("true |gap|", gap, BLUE)
    ]
    drawing = Drawing(410, 350).place(
        charts.heading("The gap and its bounds", f"gap {float(pair.gap):+z.3f}")
    )
    to_x, ticks = charts.axis([1e-3, 1e4], 76, 400, log=True)
    for x, words in ticks.items():
        drawing.add(
            Path(line([(x, 30), (x, 316)]), stroke=GREY, opacity=0.3),
            Text(x, 326, words, 10, MUTED, "middle"),
        )
    for k, (name, value, colour) in enumerate(rows):
        y, times = 58 + 40 * k, f"   ({value / gap:,.1f} × the gap)" if gap > 1e-9 and name in bounds else ""
        drawing.add(Text(0, y, name, bold=name not in bounds), Text(80, y - 15, f"{value:,.3f}{times}", 11))
        drawing.add(Path(box(76, y - 6, to_x(max(value, 1e-9)) - 76, 13), colour))
    x = to_x(max(gap, 1e-9))
    drawing.add(*(Path(line([(x, y - 8), (x, y + 9)]), "none", INK, 2) for y in range(58, 300, 40)))
    drawing.add(Text(238, 342, "discounted return (log scale)", 11, MUTED, "middle"))
    key = {"the paper's (Eq.)": ORANGE, "others": GREY}
    samples = {words: [Path(box(4, 3, 20, 12), colour)] for words, colour in key.items()}
    return stacked(
        drawing, charts.legend(samples | {"the gap": [Path(line([(18, 1), (18, 17)]), "none", INK, 2)]}, 410)
    )
