"""Edit a causal graph by clicking on it."""

from collections.abc import Hashable, Iterable
from typing import Any

import ipywidgets as ui
import networkx as nx
import traitlets
from traitlets import Enum, Instance, Tuple, validate

from .. import checks, graphs
from ..alarms import Scenario
from ..graphs import Edge
from ..network import MAX_TYPES
from . import diagrams
from .drawing import WIDTH, Drawing, beside, stacked
from .panel import Panel

TOOLS = {
    "add or remove": "Click a cause and then its effect, or an arrow, or a cell, to add or remove that edge.",
    "reverse": "Click an arrow or a cell to turn that edge round.",
    "pin": "Click an edge to require it, or an absent one to forbid it. Click again to free it.",
}
VIEWS = {"graph view": "graph", "matrix view": "matrix", "both views": "both"}


class GraphEditor(Panel):
    """A DAG to edit. A scenario gives a truth to colour it against; a bare graph gives none.

    Editing starts from `graph`, or else from the scenario's or the bare graph. `learned` adds that preset.

    >>> editor = GraphEditor(Scenario.small())
    >>> editor.reverse("ETH_LOS", "LTI")
    >>> graphs.compare_graphs(editor.graph, editor.truth).shd
    2
    """

    graph = Instance(nx.DiGraph)  # frozen: assign a new one, or use the methods
    required = Tuple(read_only=True)  # (cause, effect) pairs, for `Discovery`
    forbidden = Tuple(read_only=True)
    tool = Enum(list(TOOLS), "add or remove").tag(draw=True)
    view = Enum(list(VIEWS.values()), "both").tag(draw=True)
    selected = traitlets.Any(None).tag(draw=True)  # the cause, between the two clicks that make a pair
    _cycle = Tuple().tag(draw=True)  # the edges of the last one refused

    def __init__(
        self,
        scenario_or_graph: Scenario | nx.DiGraph,
        graph: nx.DiGraph | None = None,
        learned: nx.DiGraph | None = None,
    ) -> None:
        given, self.truth = scenario_or_graph, None
        if isinstance(given, Scenario):
            given = self.truth = given.graph
        graphs.check_dag(given, "an editor's first argument, unless it is a Scenario,")
        checks.whole("the number of alarm types", len(given), 1, MAX_TYPES)
        self.types = graphs.causal_order(given)
        super().__init__(
            graph=given if graph is None else graph, view="both" if len(given) <= 30 else "matrix"
        )
        self.presets = {
            "start" if self.truth is None else "true": self._checked(given),
            "empty": nx.DiGraph(),
            "random": graphs.random_dag(self.types, len(given.edges) or len(given) - 1),
            **({} if learned is None else {"learned": self._checked(learned)}),
            "reversed": given.reverse(),
        }
        self._history: list[tuple[nx.DiGraph, tuple, tuple]] = [(self.graph, (), ())]
        self.observe(self._record, ["graph", "required", "forbidden"])
        self.show(
            ui.HBox([ui.Label("click to"), self.control("tool", ui.ToggleButtons, "", options=list(TOOLS))]),
            self.button("Undo", self.undo, "undo"),
            ui.HBox([ui.Label("load"), *map(self._preset_button, self.presets)]),
            self.control("view", ui.Dropdown, "", options=list(VIEWS.items())),
        )

    def add(self, cause: Hashable, effect: Hashable) -> None:
        """Add an edge. One that would close a cycle is refused with a ValueError, and the cycle is drawn."""
        self.graph = self._with(self.graph.copy(), cause, effect)

    def remove(self, cause: Hashable, effect: Hashable) -> None:
        self.graph = self._without(cause, effect)

    def reverse(self, cause: Hashable, effect: Hashable) -> None:
        self.graph = self._with(self._without(cause, effect), effect, cause)

    def pin(self, cause: Hashable, effect: Hashable, how: str | None = None) -> None:
        """Make an edge "required", "forbidden" or "free", adding or removing it to match.

        With no `how`, pin it as it stands, or free it if it is pinned. A later edit lifts a pin that it breaks.
        """
        edge, graph = (cause, effect), self.graph.copy()
        self._check_pair(cause, effect)
        checks.one_of("how", how, (None, "required", "forbidden", "free"))
        if how is None:
            as_it_stands = "required" if edge in graph.edges else "forbidden"
            how = "free" if edge in self.required + self.forbidden else as_it_stands
        if how == "required":
            self._with(graph, cause, effect)
        elif how == "forbidden":
            graph.remove_edges_from([edge])
        self._set(
            graph,
            {*self.required, edge} if how == "required" else set(self.required) - {edge},
            {*self.forbidden, edge} if how == "forbidden" else set(self.forbidden) - {edge},
        )

    def preset(self, name: str) -> None:
        """Load one of `presets`: "true" ("start" for a bare graph), "empty", "random", "learned" or "reversed"."""
        checks.one_of("the preset", name, self.presets)
        self.graph = self.presets[name]

    def undo(self) -> None:
        """Take back the last edit, pin or preset."""
        if len(self._history) > 1:
            self._history.pop()
        self._set(*self._history[-1])

    def click(self, *target: Any) -> None:
        names = [self.types[k] for k in target[1:]]
        if len(names) == 1:
            if self.selected is None:
                self._cycle, self.selected = (), names[0]
                return
            names.insert(0, self.selected)
        cause, effect = names
        self._cycle, self.selected = (), None
        if cause == effect:
            return
        if self.tool == "pin":
            self.pin(cause, effect)
        elif self.tool == "reverse":
            self.reverse(*((effect, cause) if self.graph.has_edge(effect, cause) else (cause, effect)))
        else:
            (self.remove if self.graph.has_edge(cause, effect) else self.add)(cause, effect)

    @property
    def hint(self) -> str:  # type: ignore[override]
        return TOOLS[self.tool] if self.selected is None else f"Now click the effect of {self.selected}."

    def draw(self, room: float = WIDTH) -> Drawing:
        extra = {"required": self.required, "forbidden": self.forbidden, "refused cycle": self._cycle}
        kinds = diagrams.sort_edges(self.graph, self.truth)
        kinds |= {kind: edges for kind, edges in extra.items() if edges}
        width, parts = room / 2 - 8 if self.view == "both" else room, []
        if self.view != "matrix":
            frame = self.graph if self.truth is None else self.truth
            parts.append(diagrams.layered(frame, kinds, width, self.types, self.selected))
        if self.view != "graph":
            parts.append(diagrams.matrix(self.types, kinds, width, "pair"))
        key = diagrams.key(kinds, room, self.view != "matrix", self.view != "graph")
        return stacked(diagrams.score("Your graph", self.graph, self.truth), beside(*parts), key, gap=4)

    def _preset_button(self, name: str) -> ui.Button:
        button = self.button(name, lambda: self.preset(name), tooltip=f"Load the {name} graph")
        button.layout.width = "auto"
        return button

    @validate("graph")
    def _validate(self, proposal: Any) -> nx.DiGraph:
        return self._checked(proposal.value)

    def _checked(self, graph: nx.DiGraph) -> nx.DiGraph:
        graphs.check_dag(graph)
        graphs.check_names(graph, self.types)
        copy = nx.empty_graph(self.types, nx.DiGraph)
        copy.add_edges_from(graph.edges)
        return nx.freeze(copy)

    def _check_pair(self, cause: Hashable, effect: Hashable) -> None:
        graphs.check_names([cause, effect], self.types)
        if cause == effect:
            raise ValueError(f"{cause} cannot cause itself")

    def _with(self, graph: nx.DiGraph, cause: Hashable, effect: Hashable) -> nx.DiGraph:
        self._check_pair(cause, effect)
        if nx.has_path(graph, effect, cause):
            cycle = [cause, *nx.shortest_path(graph, effect, cause)]
            self._cycle = tuple(nx.utils.pairwise(cycle))
            with self.reporting():
                raise ValueError(f"Refused, because it would close a cycle: {' → '.join(map(str, cycle))}")
        graph.add_edge(cause, effect)
        return graph

    def _without(self, cause: Hashable, effect: Hashable) -> nx.DiGraph:
        self._check_pair(cause, effect)
        if not self.graph.has_edge(cause, effect):
            raise ValueError(f"there is no edge {cause} → {effect}")
        graph = self.graph.copy()
        graph.remove_edge(cause, effect)
        return graph

    def _set(self, graph: nx.DiGraph, required: Iterable[Edge], forbidden: Iterable[Edge]) -> None:
        with self.hold_trait_notifications():
            self.graph = graph
            self.set_trait("required", tuple(sorted(required, key=str)))
            self.set_trait("forbidden", tuple(sorted(forbidden, key=str)))

    def _record(self, change: Any) -> None:
        """After any change: lift the pins that it broke, remember it for `undo`, and redraw."""
        edges = self.graph.edges
        required, forbidden = edges & set(self.required), set(self.forbidden) - edges
        if len(required) + len(forbidden) < len(self.required + self.forbidden):
            return self._set(self.graph, required, forbidden)
        graph, *pins = self._history[-1]
        if (graph.edges, *pins) != (edges, self.required, self.forbidden):
            self._history.append((self.graph, self.required, self.forbidden))
        self._cycle = ()
        self.refresh()


class EditorPanel(Panel):
    """A panel whose picture includes `editor.draw(room)`, so that an edit and its result share one screen."""

    editor: GraphEditor

    @property
    def hint(self) -> str:  # type: ignore[override]
        return self.editor.hint

    def show(self, *controls: ui.Widget) -> None:
        editor = self.editor
        if editor.view == "both" and len(editor.types) > diagrams.FEW:
            editor.view = "matrix"  # there is room for only one
        editor.observe(self.refresh, ["graph", "required", "forbidden", *editor.trait_names(draw=True)])
        super().show(*controls)
        self.children = [self.controls, editor.controls, self.canvas]

    def click(self, *target: Any) -> None:
        with self.editor.together():
            self.editor.click(*target)


def linked(scenario: Scenario, editor: GraphEditor | None) -> GraphEditor | None:
    """Refuse an editor that does not have the scenario's alarm types."""
    types = set(Scenario.checked(scenario).network.types)
    if not isinstance(editor, GraphEditor | None):
        raise TypeError(f"editor must be a GraphEditor, not {type(editor).__name__}")
    if editor and (odd := types ^ set(editor.types)):
        raise ValueError(f"the editor and the scenario differ in these types: {sorted(odd, key=str)[:20]}")
    return editor
