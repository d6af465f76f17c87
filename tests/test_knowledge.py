"""Test repairs: what they settle, which to make, and answers that cannot all be true."""

import networkx as nx
import numpy as np
import pytest
from hawkes_logs import branching_log
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm

CHAIN = nx.DiGraph(["ab", "bc", "de"])
LOG = branching_log(CHAIN, arrivals=30)


def answers(truth, names):
    return {name: nx.descendants(truth, name) for name in names}


def test_a_test_turns_the_edges_that_time_order_got_backwards():
    log = branching_log(CHAIN, decay=1)
    log["start"] += log["type"].map({"a": 12, "b": 6}).fillna(0)
    assert {("b", "a"), ("c", "b")} <= set(cm.discover(log).edges)
    graph = cm.discover(log, tested={"b": ["c"]})
    assert nx.descendants(graph, "b") == {"c"} and not graph.has_edge("b", "a")
    assert graph.edges["b", "c"]["basis"] == "test"
    assert graph.edges["d", "e"]["basis"] == "time order"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sets(st.sampled_from(cm.graphs.numbered(6))))
def test_the_graph_agrees_with_every_answer_whatever_the_log_says(seed, names):
    log = branching_log(cm.graphs.random_dag(6, 6, seed), arrivals=10)
    tested = answers(cm.graphs.random_dag(6, 7, seed + 1), names)
    graph = cm.discover(log, tested=tested)
    assert nx.is_directed_acyclic_graph(graph)
    assert answers(graph, names) == tested
    assert all(basis == "test" for i, j, basis in graph.edges(data="basis") if {i, j} & names)
    assert sorted(cm.what_to_test(graph)) == sorted(set(graph) - names)


def test_testing_every_type_adds_no_short_cuts():
    chain = nx.path_graph(8, nx.DiGraph)
    assert set(cm.discover(branching_log(chain), tested=answers(chain, chain)).edges) == set(chain.edges)


def test_a_pin_either_way_is_the_basis():
    graph = cm.discover(LOG, required=[("a", "b")], forbidden=[("e", "d")])
    assert nx.get_edge_attributes(graph, "basis") == {
        ("a", "b"): "pin",
        ("b", "c"): "time order",
        ("d", "e"): "pin",
    }


def test_an_answer_may_name_the_repaired_type_and_spell_names_otherwise():
    assert nx.descendants(cm.discover(LOG, tested={"A": ["a", "B", "c"]}), "a") == {"b", "c"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tested": {"a": ["b"], "b": ["a"]}}, "'[ab]' cleared '[ab]', and repairing '[ab]' cleared '[ab]'$"),
        (
            {"tested": {"a": ["b"], "b": ["c"]}},
            "'a' cleared 'b', .* 'b' cleared 'c', but repairing 'a' did not",
        ),
        ({"tested": {"a": ["b"]}, "required": [("b", "c")]}, "'b' -> 'c' contradicts the test of 'a'"),
        ({"tested": {"a": ["b"]}, "required": [("b", "a")]}, "'b' -> 'a' contradicts the test of 'a'"),
        (
            {"tested": {"a": ["b"]}, "forbidden": [("a", "b")]},
            "'a' cleared 'b', but every way there is forbidden",
        ),
        ({"tested": {"a": ["z"]}}, r"unknown alarm types \['z'\]"),
        ({"tested": {"z": []}}, r"unknown alarm types \['z'\]"),
        ({"tested": {"a": "b"}}, "a list of the types that cleared"),
        ({"tested": ["a"]}, "must map each repaired type"),
    ],
)
def test_impossible_answers_are_refused_by_name(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cm.discover(LOG, **given)


def test_the_hub_of_the_unsettled_edges_is_tested_first():
    graph = nx.DiGraph(["ab", "ac", "ad", "ef", "fg"])
    assert cm.what_to_test(graph)[:2] == ["a", "f"]
    nx.set_edge_attributes(graph, dict.fromkeys(graph.edges("a"), "pin"), "basis")
    assert cm.what_to_test(graph)[0] == "f"


def test_chosen_tests_beat_random_ones():
    lead = []
    for seed in range(4):
        truth, rng = cm.graphs.random_dag(10, 12, seed), np.random.default_rng(seed)
        log = branching_log(truth, arrivals=30, decay=1, seed=seed)
        log["start"] += log["type"].map(dict(zip(truth, rng.uniform(0, 4, 10), strict=True)))
        names = []
        for _ in range(2):
            names.append(cm.what_to_test(cm.discover(log, tested=answers(truth, names)))[0])
        choices = [names, *(rng.permutation(truth)[:2].tolist() for _ in range(3))]
        f1 = [cm.compare_graphs(cm.discover(log, tested=answers(truth, some)), truth).f1 for some in choices]
        lead.append(f1[0] - np.mean(f1[1:]))
    assert np.mean(lead) > 0.03
