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
from .editor import EditorPanel, GraphEditor

MAX_TYPES = 5  # the table has a row for every set of types
SHOWN = {"Eq. B8": ORANGE, "Eq. B6": ORANGE, "Eq. B4": ORANGE} | dict.fromkeys(
    ["trivial", "coupling", "span"], GREY
)


class BoundExplorer(EditorPanel):
    """A mask on `theory.AlarmMDP(graph)`: from the editor's graph, and then with single bits flipped.

    >>> explorer = BoundExplorer()
    >>> explorer.editor.reverse("POWER_ALM", "BD_STATUS")
    >>> bool(0 < explorer.pair.gap < explorer.bounds["Eq. B8"].right)
    True
    """

    gamma = Float(0.9, min=0, max=0.9999).tag(draw=True)
    optimised = Bool(False).tag(draw=True)  # the best policy under each mask, in place of the uniform one
    flips = Tuple(read_only=True).tag(draw=True)  # (state, action) numbers; an edit to the graph clears them

    def __init__(self, graph: nx.DiGraph | None = None) -> None:
        self._storm = theory.AlarmMDP(graph)
        checks.whole("the number of alarm types", len(self._storm.types), 1, MAX_TYPES)
        bare = self._storm.graph.copy()
        for *_, rates_and_hops in bare.edges(data=True):
            rates_and_hops.clear()  # they may not suit one device
        self.editor = GraphEditor(Scenario.from_graph(bare))
        self.editor.observe(lambda _: self.reset(), "graph")
        super().__init__()
        self.show(
            self.control("gamma", ui.FloatSlider, "discount γ", max=0.99, step=0.01),
            self.control("optimised", ui.Checkbox, "optimise the policies", indent=False),
            self.button("Clear flips", self.reset, "eraser"),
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
        if isinstance(target[0], str):
            return super().click(*target)
        state, action = target
        if np.flatnonzero(self.mask[state]).tolist() == [action]:
            raise ValueError("A mask must allow some repair in every state: allow another one first.")
        self.set_trait("flips", tuple(sorted({*self.flips} ^ {(state, action)})))

    def draw(self) -> Drawing:
        pair = self.pair
        return beside(stacked(self.editor.draw(450), _ladder(pair), gap=12), self._table(pair), gap=30)

    def _table(self, pair: theory.Pair) -> Drawing:
        storm, shares = self._storm, theory.gap_by_state(pair)
        size, most = len(storm.types), max(np.abs(shares).max(), 1e-6)
        pitch = 24 if size < MAX_TYPES else 17
        drawing = Drawing(420, 88 + pitch * len(shares))
        lefts = [0, 26 * max(size, 4) + 20, 52 * max(size, 4) + 50]
        for left, title in zip(lefts, ["Active types", "Your mask", "Part of the gap"], strict=True):
            drawing.place(charts.heading(title), left)
        for k, name in enumerate(storm.types):
            drawing.add(*(Text(x + 26 * k + 10, 80, fitted(name, 80, 10), 10, angle=45) for x in lefts[:2]))
        for s, share in enumerate(shares):
            y = 98 + pitch * s
            drawing.add(Path(box(0, y - pitch / 2, 420, pitch), GREY, opacity=0.1 * (s % 2)))
            for a, name in enumerate(storm.types):
                drawing.add(_lamp(26 * a + 12, y, storm.active[s, a]))
                x = lefts[1] + 26 * a + 12
                cell = drawing.group(click=[s, a], tip=f"repair {name} in state {storm.labels[s]}")
                cell.add(Path(box(x - 12, y - pitch / 2 + 1, 24, pitch - 2, 3), PAPER, GREY, 0.6))
                if kind := _KINDS.get((pair.true_mask[s, a], pair.mask[s, a])):
                    cell.add(diagrams.mark(kind, x, y, 7))
            if abs(share) > 1e-9:
                drawing.add(
                    Path(box(lefts[2] + 48, y - 5, 60 * abs(share) / most, 10), RED if share > 0 else BLUE)
                )
                drawing.add(Text(lefts[2], y, f"{share:+.3f}", 11))
        key = {
            words: [diagrams.mark(kind, 18, 9, 7)]
            for kind, words in [
                ("right", "allowed"),
                ("false", "wrongly forbidden"),
                ("missing", "wrongly allowed"),
            ]
        }
        how = charts.note("Click a cell of the mask to allow or forbid that repair in that state.")
        return stacked(drawing, charts.legend(key, 420), how, gap=2)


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
    drawing = Drawing(450, 232).place(
        charts.heading("The gap and its bounds", f"gap {float(pair.gap):+z.3f}")
    )
    drawing.add(Text(380, 28, "bound", 11, MUTED, "end"), Text(450, 28, "slack", 11, MUTED, "end"))
    to_x, ticks = charts.axis([1e-3, 1e4], 76, 310, log=True)
    for x, words in ticks.items():
        drawing.add(
            Path(line([(x, 34), (x, 196)]), stroke=GREY, opacity=0.3),
            Text(x, 206, words, 10, MUTED, "middle"),
        )
    for k, (name, value, colour) in enumerate(rows):
        y, slack = 48 + 22 * k, f"{value / gap:,.1f}" if gap > 1e-9 and name in bounds else ""
        drawing.add(Text(0, y, name, bold=name not in bounds))
        drawing.add(Path(box(76, y - 7, to_x(max(value, 1e-9)) - 76, 14), colour))
        drawing.add(
            Text(380, y, f"{value:,.{3 if value < 100 else 0}f}", anchor="end"),
            Text(450, y, slack, anchor="end"),
        )
    x = to_x(max(gap, 1e-9))
    drawing.add(Path(line([(x, 34), (x, 196)]), "none", INK, 1.5))
    drawing.add(Text(193, 222, "discounted return (log scale)", 11, MUTED, "middle"))
    key = {"the paper's (Eq.)": ORANGE, "others": GREY}
    samples = {words: [Path(box(4, 3, 20, 12), colour)] for words, colour in key.items()}
    samples["the gap"] = [Path(line([(18, 1), (18, 17)]), "none", INK, 1.5)]
    return stacked(drawing, charts.legend(samples, 450), gap=2)
