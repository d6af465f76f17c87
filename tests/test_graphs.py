"""Graphs and networks, against NetworkX and counts made by hand."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import causalmask as cm
from causalmask import graphs
from causalmask.arrays import draw, expand

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
matrices = st.integers(1, 7).flatmap(lambda n: arrays(bool, (n, n)))
dags = st.builds(graphs.random_dag, st.just(7), st.integers(0, 21), st.integers(0, 1000))


def test_table_e2_is_the_papers_dag():
    graph = graphs.table_e2()
    assert (len(graph), graph.number_of_edges()) == (18, 94)
    assert nx.is_directed_acyclic_graph(graph)
    assert set(graphs.small()) <= set(graph)


def test_ancestors_alone_score_0_855_on_table_e2():
    truth = graphs.table_e2()
    assert cm.compare_graphs(nx.transitive_closure(truth), truth).f1 == pytest.approx(0.855, abs=5e-4)


@seeded
@given(st.integers(0, 21), st.integers(0, 1000))
def test_a_random_dag_has_the_edges_asked_for(edges, seed):
    graph = graphs.random_dag(7, edges, seed)
    assert nx.is_directed_acyclic_graph(graph)
    assert (len(graph), graph.number_of_edges()) == (7, edges)
    assert set(graph.edges) == set(graphs.random_dag(7, edges, seed).edges)


@seeded
@given(dags, st.permutations(graphs.numbered(7)))
def test_a_matrix_has_causes_on_its_rows(graph, types):
    matrix = graphs.to_matrix(graph, types)
    assert matrix.tolist() == [[graph.has_edge(i, j) for j in types] for i in types]
    assert set(graphs.from_matrix(matrix, types).edges) == set(graph.edges)


def test_a_matrix_follows_edits_to_its_graph():
    graph = nx.DiGraph(["ab"])
    assert graphs.to_matrix(graph, "abc").sum() == 1
    graph.add_edge("b", "c", weight=0)
    assert graphs.to_matrix(graph, "abc").sum() == 2


@seeded
@given(matrices)
def test_closure_agrees_with_networkx(matrix):
    expected = nx.transitive_closure(nx.from_numpy_array(matrix, create_using=nx.DiGraph))
    assert set(map(tuple, np.argwhere(graphs.closure(matrix)))) == set(expected.edges)


@seeded
@given(dags)
def test_causal_order_puts_causes_first(graph):
    order = graphs.causal_order(graph)
    assert sorted(order) == sorted(graph)
    assert all(order.index(cause) < order.index(effect) for cause, effect in graph.edges)


@seeded
@given(matrices, st.integers(0, 1000))
def test_the_strongest_dag_drops_only_the_weakest_edge_of_a_cycle(pairs, seed):
    strength = pairs * np.random.default_rng(seed).uniform(1, 2, pairs.shape)
    kept = graphs.strongest_dag(strength)
    assert not (kept & ~pairs).any()
    assert nx.is_directed_acyclic_graph(graphs.from_matrix(kept, range(len(kept))))
    for i, j in np.argwhere(pairs & ~kept):
        assert nx.has_path(graphs.from_matrix(kept & (strength > strength[i, j]), range(len(kept))), j, i)


def test_a_comparison_counted_by_hand():
    score = cm.compare_graphs(nx.DiGraph(["ab", "bc", "dc"]), nx.DiGraph(["ab", "bc", "cd", "ad"]))
    assert (score.precision, score.recall, score.f1) == pytest.approx((2 / 3, 2 / 4, 4 / 7))
    assert (score.shd, score.accuracy) == (3, 13 / 16)


def test_comparisons_at_the_extremes():
    empty, edge = nx.DiGraph(), nx.DiGraph(["ab"])
    assert cm.compare_graphs(empty, empty).f1 == 1
    assert cm.compare_graphs(empty, edge).f1 == cm.compare_graphs(edge, empty).f1 == 0
    assert cm.compare_graphs(edge.reverse(), edge).shd == 2
    assert cm.compare_graphs(nx.DiGraph(["ab", "ba"]), edge).recall == 1


@seeded
@given(dags, dags)
def test_a_comparison_agrees_with_the_confusion_matrix(estimate, truth):
    found, true = (nx.to_numpy_array(graph, sorted(truth), bool) for graph in (estimate, truth))
    score = cm.compare_graphs(estimate, truth)
    assert score.shd == (found != true).sum()
    assert score.accuracy == pytest.approx((found == true).mean())
    if (found & true).any():
        assert 2 / score.f1 == pytest.approx((found.sum() + true.sum()) / (found & true).sum())


def test_hop_weights_on_a_star_with_a_repeated_link_and_a_lone_device():
    network = cm.Network(("x",), "habz", ("ha", "hb", "bh", "aa"))
    same, linked = (w.toarray() for w in network.hops)
    assert np.array_equal(same, np.eye(4))
    assert linked.tolist() == [[0, 0.5, 0.5, 0], [0.5, 0, 0, 0], [0.5, 0, 0, 0], [0, 0, 0, 0]]


def test_sites_and_observations_round_trip():
    network = cm.Network(("power", ("a", 1), 7), ("hub", "mast"))
    assert [network.site(*network.names(site)) for site in range(6)] == list(range(6))
    observation = network.observe(np.arange(6), 10 * np.arange(6))
    assert observation[:4].tolist() == [0, 0, 10, 1]
    assert np.array_equal(network.ages(observation), 10 * network.counts(observation))


@seeded
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 4))))
def test_expand_agrees_with_a_loop(ranges):
    owner, index = expand(*np.array(ranges, int).reshape(-1, 2).T)
    expected = [(k, start + n) for k, (start, size) in enumerate(ranges) for n in range(size)]
    assert list(zip(owner, index, strict=True)) == expected


def test_draw_is_in_proportion_to_the_weights():
    drawn = draw(np.tile([1.0, 0, 3, 6], (20_000, 1)), np.random.default_rng(0))
    assert np.bincount(drawn) / len(drawn) == pytest.approx([0.1, 0, 0.3, 0.6], abs=0.012)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: graphs.check_dag(nx.DiGraph(["ab", "bc", "ca"])), ValueError, "cycle: a -> b -> c -> a"),
        (lambda: graphs.to_matrix(nx.DiGraph(["aa"]), "a"), ValueError, "cycle: a -> a"),
        (lambda: graphs.to_matrix(nx.Graph(["ab"]), "ab"), TypeError, "nx.DiGraph"),
        (lambda: graphs.to_matrix(nx.DiGraph(["az"]), "ab"), ValueError, r"unknown alarm types \['z'\]"),
        (lambda: graphs.random_dag(3, 4), ValueError, "edges must be a whole number from 0 to 3"),
        (lambda: graphs.random_dag("aab", 1), ValueError, "same name"),
        (lambda: cm.compare_graphs(np.eye(2), nx.DiGraph()), TypeError, "ndarray"),
        (lambda: cm.compare_graphs(nx.DiGraph([(0, 1)]), nx.DiGraph(["ab"])), ValueError, "unknown alarm"),
        (lambda: cm.Network(("a", "a")), ValueError, "same name"),
        (lambda: cm.Network(()), ValueError, "number of alarm types"),
        (lambda: cm.Network("a", "u", ("uv",)), ValueError, r"unknown devices: \['v'\]"),
        (lambda: cm.Network("a").site("mast", "a"), ValueError, "unknown device 'mast'"),
        (lambda: cm.Network("ab").names(-1), ValueError, "site must be a whole number from 0 to 1"),
        (lambda: cm.Network("ab").counts(np.zeros(3)), ValueError, "has 4 numbers"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_count_of_types_may_be_a_numpy_integer():
    assert graphs.random_dag(np.int64(5), 4).edges == graphs.random_dag(5, 4).edges
