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
    assert all(words in editor.canvas.svg for words in ["F1 0.500", "SHD 4", "false (2)", "missing (2)"])


def test_a_bare_graph_has_no_truth_and_is_left_alone():
    graph = nx.path_graph(3, nx.DiGraph)
    editor = GraphEditor(graph, learned=nx.DiGraph([(2, 0)]))
    editor.preset("learned")
    assert list(editor.graph.edges) == [(2, 0)] and len(editor.graph) == 3
    assert list(graph.edges) == [(0, 1), (1, 2)] and "F1" not in editor.canvas.svg
    with pytest.raises(ValueError, match="'start'"):
        editor.preset("true")


def test_a_reversal_that_would_close_a_cycle_is_refused_and_shown():
    editor = GraphEditor(SMALL)
    with pytest.raises(ValueError, match=f"{LINK} → {POWER} → {BOARD} → {LINK}"):
        editor.reverse(POWER, LINK)
    assert editor.graph.edges == SMALL.graph.edges
    assert "cycle" in editor.error and "refused cycle (3)" in editor.canvas.svg
    editor.remove(POWER, LINK)
    assert not editor.error and "refused" not in editor.canvas.svg


def test_the_graph_and_the_pins_go_into_train():
    editor = GraphEditor(SMALL)
    editor.pin(POWER, CLOCK, "required")
    editor.pin(POWER, BOARD, "forbidden")
    fixed = cm.train(SMALL, graph=editor.graph, steps=50, progress=False)
    assert fixed.graph.edges == editor.graph.edges
    pins = cm.Discovery(required=editor.required, forbidden=editor.forbidden)
    learned = cm.train(SMALL, graph=pins, steps=500, progress=False).graph
    assert learned.has_edge(POWER, CLOCK) and not learned.has_edge(POWER, BOARD)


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
