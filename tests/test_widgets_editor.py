import json
from xml.etree import ElementTree

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm
from causalmask.widgets import GraphEditor

SMALL = cm.Scenario.small()
POWER, BOARD, LINK, CLOCK = TYPES = cm.graphs.causal_order(SMALL.graph)
NAMES = st.sampled_from(TYPES)
EDITS = st.one_of(
    st.tuples(st.sampled_from(["add", "remove", "reverse", "pin"]), NAMES, NAMES),
    st.tuples(st.just("pin"), NAMES, NAMES, st.sampled_from(["required", "forbidden", "free"])),
    st.tuples(st.just("preset"), st.sampled_from(["true", "empty", "random", "reversed"])),
)


def state(editor):
    return set(editor.graph.edges), editor.required, editor.forbidden


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(EDITS, max_size=15))
def test_any_edits_leave_a_dag_that_obeys_its_pins_and_undo_retraces_them(edits):
    editor = GraphEditor(SMALL)
    states = [state(editor)]
    for method, *arguments in edits:
        try:
            getattr(editor, method)(*arguments)
        except ValueError:
            assert state(editor) == states[-1]
        edges, required, forbidden = now = state(editor)
        assert nx.is_directed_acyclic_graph(editor.graph)
        assert set(required) <= edges and not set(forbidden) & edges
        states += [now] * (now != states[-1])
    for earlier in [*states[-2::-1], states[0]]:
        editor.undo()
        assert state(editor) == earlier


def test_edits_are_scored_against_the_truth():
    editor = GraphEditor(SMALL)
    editor.remove(POWER, LINK)
    editor.reverse(LINK, CLOCK)
    editor.add(POWER, CLOCK)
    assert set(editor.graph.edges) == {(POWER, BOARD), (BOARD, LINK), (CLOCK, LINK), (POWER, CLOCK)}
    assert all(words in editor.frame["svg"] for words in ["F1 0.500", "SHD 4", "false (2)", "missing (2)"])


def test_a_bare_graph_has_no_truth_and_is_left_alone():
    graph = nx.path_graph(3, nx.DiGraph)
    editor = GraphEditor(graph, learned=nx.DiGraph([(2, 0)]))
    editor.preset("learned")
    assert list(editor.graph.edges) == [(2, 0)] and len(editor.graph) == 3
    assert list(graph.edges) == [(0, 1), (1, 2)] and "F1" not in editor.frame["svg"]
    with pytest.raises(ValueError, match="'start'"):
        editor.preset("true")


def test_a_reversal_that_would_close_a_cycle_is_refused_and_shown():
    editor = GraphEditor(SMALL)
    with pytest.raises(ValueError, match=f"{LINK} → {POWER} → {BOARD} → {LINK}"):
        editor.reverse(POWER, LINK)
    assert editor.graph.edges == SMALL.graph.edges
    assert "cycle" in editor.error and "refused cycle (3)" in editor.frame["svg"]
    editor.remove(POWER, LINK)
    assert not editor.error and "refused" not in editor.frame["svg"]


def test_the_graph_and_the_pins_go_into_train():
    editor = GraphEditor(SMALL)
    editor.pin(POWER, CLOCK, "required")
    editor.pin(POWER, BOARD, "forbidden")
    fixed = cm.train(SMALL, graph=editor.graph, steps=50, progress=False)
    assert fixed.graph.edges == editor.graph.edges
    pins = cm.Discovery(required=editor.required, forbidden=editor.forbidden)
    learned = cm.train(SMALL, graph=pins, steps=500, progress=False).graph
    assert learned.has_edge(POWER, CLOCK) and not learned.has_edge(POWER, BOARD)


def discovered():
    graph = nx.DiGraph(decay=3.0)
    graph.add_node("a", tested=True)
    graph.add_edge("a", "b", basis="test", stability=1.0, strength=0.5)
    graph.add_edge("b", "c", basis="time order", stability=0.4)
    graph.add_edge("a", "c", basis="time order", stability=0.8)
    return graph


def arrows(editor):
    tips = (group.get("data-tip") for group in ElementTree.fromstring(editor.frame["svg"]).iter("g"))
    return {json.loads(tip) for tip in tips if tip}


def test_every_attribute_survives_the_editor():
    editor = GraphEditor(graph := discovered())
    assert nx.utils.graphs_equal(editor.graph, graph)
    editor.preset("empty")
    for edge in graph.edges:
        editor.add(*edge)
    assert nx.utils.graphs_equal(editor.graph, graph)
    editor.reverse("b", "c")
    assert editor.graph.edges["c", "b"] == {}  # the evidence was for the other direction


def test_a_discovered_graph_gives_the_same_triage_through_the_editor():
    log, topology = cm.record(SMALL, cm.policies.random(), 300).log, SMALL.network.topology
    editor = GraphEditor(graph := cm.discover(log, topology, progress=False))
    assert cm.triage(log, editor.graph, topology).equals(cm.triage(log, graph, topology))
    assert arrows(editor) and all("time order" in tip for tip in arrows(editor))


def test_the_filters_change_the_picture_and_not_the_graph():
    editor = GraphEditor(discovered())
    assert arrows(editor) == {"a → b: test, 100%", "b → c: time order, 40%", "a → c: time order, 80%"}
    editor.evidence, editor.stability = "time order", 0.6
    assert arrows(editor) == {"a → c: time order, 80%"} and len(editor.graph.edges) == 3


def test_each_edit_is_put_in_words_with_any_pin_that_it_lifts():
    editor = GraphEditor(nx.DiGraph(["ab"]))
    assert ">1 edge<" in editor.frame["svg"]
    editor.pin("a", "b")
    assert editor.hint == "Required a → b."
    editor.click("pair", 0, 1)
    assert editor.hint == "Removed a → b. Lifted the pin on a → b."
    editor.click("type", 0)
    editor.undo()
    assert editor.selected is None and editor.hint == "Undone. Added a → b. Required a → b."
    editor.preset("reversed")
    assert editor.hint == "Reversed a → b. Lifted the pin on a → b."


def test_a_large_graph_shows_one_type_and_follows_an_edit():
    editor = GraphEditor(graph := cm.graphs.table_e2())
    editor.click("type", editor.types.index("LTI"))
    near = [*graph.in_edges("LTI"), *graph.out_edges("LTI")]
    assert arrows(editor) == {f"{cause} → {effect}: edge" for cause, effect in near}
    editor.remove(POWER, BOARD)
    assert editor.focused == POWER and f"{POWER} → {BOARD}: just changed" in arrows(editor)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: GraphEditor("graph"), "nx.DiGraph"),
        (lambda: GraphEditor(nx.DiGraph(["ab", "ba"])), "cycle"),
        (lambda: GraphEditor(nx.DiGraph()), "number of alarm types"),
        (lambda: GraphEditor(SMALL, nx.DiGraph(["ab"])), "unknown alarm types"),
        (lambda: GraphEditor(SMALL).add(POWER, "typo"), "typo"),
        (lambda: GraphEditor(SMALL).add(POWER, POWER), "itself"),
        (lambda: GraphEditor(SMALL).remove(POWER, CLOCK), "no edge"),
    ],
)
def test_bad_input_is_named(attempt, words):
    with pytest.raises((TypeError, ValueError), match=words):
        attempt()
