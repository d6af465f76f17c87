"""Edit a causal graph by clicking on it."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import networkx as nx
import traitlets
from traitlets import Enum, Float, Instance, Tuple, Unicode, validate

from .. import checks, graphs
from ..alarms import Scenario
from ..network import MAX_TYPES
from ..plots import diagrams
from ..plots.drawing import Drawing, beside, counted, stacked
from .panel import WIDTH, Choice, Control, Panel, together

TOOLS = {
    "add or remove": "to add or remove that edge",
    "reverse": "to turn that edge round",
    "pin": "to require that edge, or forbid it if it is absent; again to free it",
}
PINS = ("required", "forbidden")


class GraphEditor(Panel):
    """A DAG to edit. A scenario gives a truth to colour it against; a bare graph gives none.

    Editing starts from `graph`, or else from the scenario's or the bare graph. `learned` adds that preset.

    >>> editor = GraphEditor(Scenario.small())
    >>> editor.reverse("ETH_LOS", "LTI")
    >>> editor.change
    'Reversed ETH_LOS → LTI.'
    """

    graph = Instance(nx.DiGraph).tag(draw=True, undo=True)  # frozen: assign a new one, or use the methods
    required = Tuple(read_only=True).tag(draw=True, undo=True)  # (cause, effect) pairs, for `Discovery`
    forbidden = Tuple(read_only=True).tag(draw=True, undo=True)
    change = Unicode(read_only=True).tag(draw=True)  # the last edit, in words
    tool = Enum(list(TOOLS), "add or remove").tag(draw=True)
    view = Enum(["graph", "matrix", "both"], "both").tag(draw=True)
    selected = traitlets.Any(None).tag(draw=True)  # the cause, between the two clicks that make a pair
    focused = Choice(None, lambda self: self._names).tag(draw=True)  # the one type that a large graph shows
    evidence = Enum(["any", *graphs.BASES], "any").tag(draw=True)  # these two filter the picture
    stability = Float(0, min=0, max=1).tag(draw=True)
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
        self.types, self._few = graphs.causal_order(given), len(given) <= diagrams.FEW
        self._names = sorted(self.types, key=str)
        self.graph, self.focused = given if graph is None else graph, max(self.types, key=given.out_degree)
        self._start, self._changed = self.graph, set[graphs.Edge]()
        random = graphs.random_dag(self.types, len(given.edges) or len(given) - 1)
        self.presets = {
            "start" if self.truth is None else "true": self._checked(given),
            "empty": self._bare([]),
            "random": self._bare(list(random.edges)),
            **({} if learned is None else {"learned": self._checked(learned)}),
            "reversed": self._bare([edge[::-1] for edge in given.edges]),
        }
        self._history = [self._state()]
        self.observe(self._record, self.trait_names(undo=True))
        self.observe(lambda _: self.set_trait("change", ""), "tool")  # make room for how to use it
        super().__init__()

    def add(self, cause: Hashable, effect: Hashable) -> None:
        """Add an edge. One that would close a cycle is refused with a ValueError, and the cycle is drawn."""
        self._set(graph=self._with(self.graph.copy(), cause, effect))

    def remove(self, cause: Hashable, effect: Hashable) -> None:
        self._set(graph=self._without(cause, effect))

    def reverse(self, cause: Hashable, effect: Hashable) -> None:
        self._set(graph=self._with(self._without(cause, effect), effect, cause))

    def pin(self, cause: Hashable, effect: Hashable, how: str | None = None) -> None:
        """Make an edge "required", "forbidden" or "free", adding or removing it to match.

        With no `how`, pin it as it stands, or free it if it is pinned. A later edit lifts a pin that it breaks.
        """
        edge, graph = (cause, effect), self.graph.copy()
        self._check_pair(cause, effect)
        checks.one_of("how", how, (None, *PINS, "free"))
        if how is None:
            as_it_stands = "required" if edge in graph.edges else "forbidden"
            how = "free" if edge in self.required + self.forbidden else as_it_stands
        if how == "required":
            self._with(graph, cause, effect)
        elif how == "forbidden":
            graph.remove_edges_from([edge])
        pins = {name: {*getattr(self, name)} - {edge} for name in PINS}
        pins.get(how, set()).add(edge)
        self._set(graph=graph, **{name: tuple(sorted(edges, key=str)) for name, edges in pins.items()})

    def preset(self, name: str) -> None:
        """Load one of `presets`: "true" ("start" for a bare graph), "empty", "random", "learned" or "reversed"."""
        checks.one_of("the preset", name, self.presets)
        self._set(graph=self.presets[name])

    def undo(self) -> None:
        """Take back the last edit, pin or preset."""
        with together():
            self.selected = None
            if len(self._history) > 1:
                before = self._history.pop()
                self._set(**self._history[-1])
                self._tell(before, "Undone. ")

    def click(self, *target: Any) -> None:
        names, first = [self.types[k] for k in target[1:]], self.selected
        self._cycle, self.selected = (), None
        if len(names) == 2:
            self._apply_tool(*names)
        elif not self._few:
            self.focused = names[0]
        elif first is None:
            self.selected = names[0]
        else:
            self._apply_tool(first, *names)

    def _apply_tool(self, cause: Hashable, effect: Hashable) -> None:
        if cause == effect:
            self.focused = cause
        elif self.tool == "pin":
            self.pin(cause, effect)
        elif self.tool == "reverse":
            self.reverse(*((effect, cause) if self.graph.has_edge(effect, cause) else (cause, effect)))
        else:
            (self.remove if self.graph.has_edge(cause, effect) else self.add)(cause, effect)

    @property
    def hint(self) -> str:  # type: ignore[override]
        if self.selected is not None:
            return f"Now click the effect of {self.selected}."
        if self._few:
            return self.change or f"Click a cause and then its effect, an arrow or a cell {TOOLS[self.tool]}."
        return self.change or f"Click an arrow or a cell {TOOLS[self.tool]}. Click a name to go there."

    def controls(self) -> list[Control]:
        controls = [self.menu("tool", "click to"), self.button("Undo", self.undo)]
        controls += [self.picker("load", list(self.presets), self.preset), self.menu("view", "view")]
        if not self._few:
            edit = partial(self._apply_tool, self.focused)
            controls += [self.menu("focused", "type"), self.picker("edge to", self._names, edit)]
        if any("basis" in data for graph in (self.graph, self._start) for data in graph.edges.values()):
            controls.append(self.menu("evidence", "evidence"))
            controls.append(self.slider("stability", "stability", [k / 5 for k in range(6)]))
        return controls

    def draw(self, width: float = WIDTH, height: float = 460) -> Drawing:
        kinds = diagrams.sort_edges(self.graph, self.truth)
        if self.evidence != "any" or self.stability:
            kinds = {kind: {e: self.graph.edges[e] for e in kinds[kind] if self._passes(e)} for kind in kinds}
        extra = {"required": self.required, "forbidden": self.forbidden, "refused cycle": self._cycle}
        kinds |= {kind: edges for kind, edges in extra.items() if edges}
        key = diagrams.key(kinds, width, self.view != "matrix", self.view != "graph")
        kinds = {"just changed": self._changed, **kinds}
        room, parts = (width / 2 - 8 if self.view == "both" else width, height - key.height - 26), []
        if self.view != "matrix" and self._few:
            parts.append(diagrams.layered(self.truth or self.graph, kinds, *room, self.types, self.selected))
        elif self.view != "matrix":
            parts.append(diagrams.about(self.focused, kinds, *room, self.types))
        if self.view != "graph":
            row = None if self._few else self.focused
            parts.append(diagrams.matrix(self.types, kinds, *room, "pair", row=row))
        return stacked(diagrams.score("Your graph", self.graph, self.truth), beside(*parts), key, gap=4)

    def _passes(self, edge: graphs.Edge) -> bool:
        data = self.graph.edges.get(edge)
        wanted = data is not None and self.evidence in ("any", data.get("basis"))
        return wanted and data.get("stability", 1) >= self.stability

    @validate("graph")
    def _validate(self, proposal: Any) -> nx.DiGraph:
        return self._checked(proposal.value)

    def _checked(self, graph: nx.DiGraph) -> nx.DiGraph:
        graphs.check_dag(graph)
        graphs.check_names(graph, self.types)
        return nx.freeze(nx.compose(nx.empty_graph(self.types, nx.DiGraph), nx.DiGraph(graph)))

    def _bare(self, edges: list[graphs.Edge]) -> nx.DiGraph:
        """A graph of these edges, with what is known of the types and of the graph as a whole."""
        return nx.compose(nx.create_empty_copy(self._start), nx.DiGraph(edges))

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
        if not graph.has_edge(cause, effect):  # one that is put back regains its evidence
            graph.add_edges_from([(cause, effect, self._start.get_edge_data(cause, effect, {}))])
        return graph

    def _without(self, cause: Hashable, effect: Hashable) -> nx.DiGraph:
        self._check_pair(cause, effect)
        if not self.graph.has_edge(cause, effect):
            raise ValueError(f"there is no edge {cause} → {effect}")
        graph = self.graph.copy()
        graph.remove_edge(cause, effect)
        return graph

    def _state(self) -> dict[str, Any]:
        return self.trait_values(undo=True) | {"edges": set(self.graph.edges)}

    def _set(self, edges: object = None, **state: Any) -> None:
        with together(), self.hold_trait_notifications():
            for name, value in state.items():
                self.set_trait(name, value)

    def _broken(self) -> dict[str, Any]:
        """The new value of each trait that the graph has outdated: here, the pins."""
        required = tuple(edge for edge in self.required if edge in self.graph.edges)
        forbidden = tuple(edge for edge in self.forbidden if edge not in self.graph.edges)
        return {"required": required, "forbidden": forbidden}

    def _record(self, change: Any) -> None:
        """After any change: lift the pins that it broke, remember it for `undo`, and say what it was."""
        before, now, mended = self._history[-1], self._state(), self._broken()
        self._cycle, self.selected = (), None
        if now | mended != now:
            self._set(**mended)
        elif now | {"graph": None} != before | {"graph": None}:
            self._history.append(now)
            self._tell(before)

    def _tell(self, before: dict[str, Any], words: str = "") -> None:
        old, new = before["edges"], set(self.graph.edges)
        turned = {(i, j) for i, j in old - new if (j, i) in new}
        pins = {*self.required, *self.forbidden}
        changes = {
            "Reversed": turned,
            "Removed": old - new - turned,
            "Added": new - old - {edge[::-1] for edge in turned},
            "Required": {*self.required} - {*before["required"]},
            "Forbade": {*self.forbidden} - {*before["forbidden"]},
            "Lifted the pin on": {*before["required"], *before["forbidden"]} - pins,
        }
        for verb, edges in changes.items():
            if edges:
                named = " and ".join(sorted(f"{cause} → {effect}" for cause, effect in edges))
                words += f"{verb} {named if len(edges) <= 2 else counted(len(edges), 'edge')}. "
        touched = set().union(old ^ new, *changes.values())
        self._changed = touched if len(touched) <= 4 else set()
        if self._changed and not any(self.focused in edge for edge in touched):
            self.focused = min(touched, key=str)[0]
        self.set_trait("change", words.strip())


class EditorPanel(Panel):
    """A panel whose picture includes `editor.draw(width, height)`, so that an edit and its result share a screen."""

    def __init__(self, editor: GraphEditor, **traits: Any) -> None:
        self.editor = editor
        if editor.view == "both" and len(editor.types) > diagrams.FEW:
            editor.view = "graph"  # there is room for only one
        super().__init__(**traits)
        editor.observe(self.refresh, editor.trait_names(draw=True))

    @property
    def hint(self) -> str:  # type: ignore[override]
        return self.editor.hint

    def controls(self) -> list[Control]:
        return [Control("break"), *self.editor.controls()]

    def click(self, *target: Any) -> None:
        self.editor.click(*target)


def editor_for(scenario: Scenario, editor: GraphEditor | None) -> GraphEditor:
    """A new editor, or this one if it has the scenario's alarm types."""
    types = set(Scenario.checked(scenario).network.types)
    if not isinstance(editor, GraphEditor | None):
        raise TypeError(f"editor must be a GraphEditor, not {type(editor).__name__}")
    if editor and (odd := types ^ set(editor.types)):
        raise ValueError(f"the editor and the scenario differ in these types: {sorted(odd, key=str)[:20]}")
    return editor or GraphEditor(scenario)
