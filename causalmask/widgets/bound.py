"""The exact price of a wrong mask, against each bound on it."""

from collections.abc import Collection, Hashable
from typing import Any

import networkx as nx
import numpy as np
from traitlets import Bool, Float, Tuple, link

from .. import checks, graphs, theory
from ..alarms import Scenario
from ..plots import charts, diagrams
from ..plots.drawing import Drawing, Path, Text, beside, box, stacked
from ..plots.style import BLUE, GREY, ORANGE, RED
from ..plots.theory import mask_kinds
from .editor import EditorPanel, GraphEditor
from .panel import Control

MAX_TYPES = 5  # the table has a row for every set of types
PAPERS, OTHERS = ["Eq. B8", "Eq. B6", "Eq. B4"], ["trivial", "coupling", "span"]


class _FlipEditor(GraphEditor):
    """An editor that also holds the flipped bits, so that one Undo serves both. A change of edges clears them."""

    flips = Tuple().tag(draw=True, undo=True)

    def _broken(self) -> dict[str, Any]:
        same = set(self.graph.edges) == self._history[-1]["edges"]
        return super()._broken() | {"flips": self.flips if same else ()}


class BoundExplorer(EditorPanel):
    """A mask on `theory.AlarmMDP(graph)`: from the editor's graph, and then with single bits flipped.

    >>> explorer = BoundExplorer()
    >>> explorer.editor.reverse("POWER_ALM", "BD_STATUS")
    >>> bool(0 < explorer.pair.gap < explorer.bounds["Eq. B8"].right)
    True
    """

    editor: _FlipEditor
    gamma = Float(0.9, min=0, max=0.9999).tag(draw=True)
    optimised = Bool(False).tag(draw=True)  # the best policy under each mask, in place of the uniform one
    flips = Tuple()  # (state, action) numbers

    def __init__(self, graph: nx.DiGraph | None = None) -> None:
        self._storm = theory.AlarmMDP(graph)
        checks.whole("the number of alarm types", len(self._storm.types), 1, MAX_TYPES)
        bare = self._storm.graph.copy()
        for *_, rates_and_hops in bare.edges(data=True):
            rates_and_hops.clear()  # they may not suit one device
        super().__init__(_FlipEditor(Scenario.from_graph(bare)))
        link((self.editor, "flips"), (self, "flips"))

    @property
    def mask(self) -> np.ndarray:
        """(states, actions): what the edited graph allows, after the flips."""
        mask = self._storm.mask(self.editor.graph)
        for cell in self.editor.flips:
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
        state = self._storm.active.tolist().index([name in active for name in types])
        self.click("bit", state, types.index(repair))

    def reset(self) -> None:
        """Take back every flip."""
        self.flips = ()

    def click(self, *target: Any) -> None:
        if target[0] != "bit":
            return super().click(*target)
        _, state, action = target
        if np.flatnonzero(self.mask[state]).tolist() == [action]:
            raise ValueError("A mask must allow some repair in every state: allow another one first.")
        self.flips = tuple(sorted({*self.flips} ^ {(state, action)}))

    def controls(self) -> list[Control]:
        return [
            self.slider("gamma", "discount γ", [k / 100 for k in range(100)]),
            self.switch("optimised", "optimise the policies"),
            self.button("Clear flips", self.reset),
            *super().controls(),
        ]

    def draw(self) -> Drawing:
        pair = self.pair
        left = Drawing(450).place(stacked(self.editor.draw(450, 250), _ladder(pair), gap=16))
        return beside(left, self._table(pair), gap=10)

    def _table(self, pair: theory.Pair) -> Drawing:
        """A row for each state: its alarms, the mask's bits, and its part of the gap."""
        states, types, shares = self._storm.labels, self._storm.types, theory.gap_by_state(pair)
        lamps = {"active": [(states[s], types[a]) for s, a in np.argwhere(self._storm.active)]}
        kinds = mask_kinds(pair, states, types)
        table = diagrams.matrix(states, lamps, 160, 400, columns=types, titles=("", "state: what is on"))
        mask = diagrams.matrix(states, kinds, 160, 400, "bit", columns=types, titles=("", "repair"))
        cells: Any = mask.parts[-1][2]
        table.place(mask, 150).add(Text(310, mask.height - cells.height - 10, "part of the gap", 11))
        for s in np.flatnonzero(np.abs(shares) > 1e-9):
            y, share = mask.height - cells.height * (1 - (s + 0.5) / len(states)), shares[s]
            bar = box(358, y - 4, 56 * abs(share) / np.abs(shares).max(), 8)
            table.add(Text(310, y, f"{share:+.3f}", 11), Path(bar, RED if share > 0 else BLUE))
        title = Drawing(420).place(charts.heading("Your mask", "click a repair to allow or forbid it"))
        return stacked(title, table, diagrams.key(kinds, 420), gap=4)


def _bounds(pair: theory.Pair) -> dict[str, theory.Bound]:
    every = theory.chain(pair) | theory.sharper(pair)
    return {name: every[name] for name in PAPERS + OTHERS}


def _ladder(pair: theory.Pair) -> Drawing:
    """The size of the gap under each bound on it, on a log scale that holds them all."""
    gap = abs(float(pair.gap))
    sizes = {name: float(bound.right) for name, bound in _bounds(pair).items()} | {"true |gap|": gap}
    slack = ["slack", *(f"{size / gap:,.1f}" if gap > 1e-9 else "" for size in sizes.values())]
    rows, colours = {name: (size, 0) for name, size in sizes.items()}, [ORANGE] * 3 + [GREY] * 3 + [BLUE]
    bars = charts.bars("size", rows, 430, colours, slack, [1e-3, max(1, *sizes.values()) * 1.01], log=True)
    title = charts.heading("The gap and its bounds", f"gap {float(pair.gap):+z.3f}")
    return stacked(title, bars, charts.note("Orange: the paper's. The scale is logarithmic."), gap=2)
