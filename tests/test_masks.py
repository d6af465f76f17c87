"""Masks and blame, against versions written as plain loops over named sites."""

from functools import cache

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm
from causalmask import masks

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
RULES = [masks.active, masks.root_candidates, masks.top_k(2), masks.blame]


@st.composite
def cases(draw):
    """Three observations, a graph and a network."""
    n_types, n_devices, seed = (draw(st.integers(1, most)) for most in (6, 4, 1000))
    graph = cm.graphs.random_dag(n_types, draw(st.integers(0, n_types * (n_types - 1) // 2)), seed)
    topology = nx.gnp_random_graph(n_devices, 0.5, seed)
    network = cm.Network(tuple(graph), tuple(topology), tuple(topology.edges))
    rng = np.random.default_rng(seed)
    counts = rng.poisson(0.8, (3, network.n_sites))
    counts[np.arange(3), rng.integers(network.n_sites, size=3)] += 1
    return network.observe(counts, counts * rng.random(counts.shape)), graph, network


def named(values, network):
    return {network.names(site): values[site] for site in np.flatnonzero(values)}


def possible_causes(observation, graph, network):
    alarms, topology = named(network.counts(observation), network), network.topology
    return {
        (v, j): [(u, i) for u, i in alarms if graph.has_edge(i, j) and (u == v or topology.has_edge(u, v))]
        for v, j in alarms
    }


@seeded
@given(cases())
def test_root_candidates_are_the_alarms_that_nothing_explains(case):
    observations, graph, network = case
    for observation, mask in zip(observations, masks.root_candidates(*case), strict=True):
        causes = possible_causes(observation, graph, network)
        assert set(named(mask, network)) == {site for site in causes if not causes[site]} != set()


@seeded
@given(cases(), st.integers(1, 8))
def test_top_k_keeps_a_type_unless_k_active_types_outrank_it(case, k):
    observations, graph, network = case
    rank = {kind: len(nx.descendants(graph, kind)) for kind in graph}
    for observation, mask in zip(observations, masks.top_k(k)(*case), strict=True):
        alarms = named(network.counts(observation), network)
        kinds = {kind for _, kind in alarms}
        expected = {(v, j) for v, j in alarms if sum(rank[i] > rank[j] for i in kinds) < k}
        assert set(named(mask, network)) == expected


def recursive_blame(observation, graph, network):
    own, causes = named(network.counts(observation), network), possible_causes(observation, graph, network)

    @cache
    def blame(site):
        return own[site] + sum(blame(other) / len(causes[other]) for other in own if site in causes[other])

    return {site: blame(site) for site in own}


@seeded
@given(cases())
def test_blame_agrees_with_its_recursive_definition(case):
    observations, graph, network = case
    for observation, blame in zip(observations, masks.blame(*case), strict=True):
        assert named(blame, network) == pytest.approx(recursive_blame(observation, graph, network), rel=1e-5)


@seeded
@given(cases())
def test_the_root_candidates_share_the_blame_for_every_alarm(case):
    observations, _, network = case
    shared = (masks.blame(*case) * masks.root_candidates(*case)).sum(axis=1)
    assert shared == pytest.approx(network.counts(observations).sum(axis=1), rel=1e-5)


@seeded
@given(cases(), st.integers(0, 1000))
def test_renaming_and_reordering_change_nothing(case, seed):
    observations, graph, network = case
    rng = np.random.default_rng(seed)
    kinds, devices = rng.permutation(network.n_types), rng.permutation(network.n_devices)
    names = {network.types[k]: f"type {place}" for place, k in enumerate(kinds)}
    shuffled = cm.Network(tuple(names.values()), tuple(devices.tolist()), network.links)
    sites = (devices[:, None] * network.n_types + kinds).ravel()
    moved = shuffled.observe(network.counts(observations)[:, sites])
    for rule in RULES:
        assert np.allclose(rule(moved, nx.relabel_nodes(graph, names), shuffled), rule(*case)[:, sites])


@seeded
@given(cases())
def test_one_observation_is_masked_as_in_a_batch(case):
    observations, graph, network = case
    for rule in RULES:
        assert np.array_equal(rule(observations[1], graph, network), rule(*case)[1])


@seeded
@given(cases())
def test_an_empty_graph_masks_nothing(case):
    observations, _, network = case
    counts = network.counts(observations)
    for rule in (masks.root_candidates, masks.top_k(1)):
        assert np.array_equal(rule(observations, nx.DiGraph(), network), counts > 0)
    assert np.array_equal(masks.blame(observations, nx.DiGraph(), network), counts)


def test_a_mask_never_comes_back_empty():
    network, graph = cm.Network("abc"), nx.DiGraph(["ab"])
    observations = network.observe(np.array([[1, 2, 0], [0, 0, 0]]))
    only_c = masks.apply(lambda *_: np.array([[0, 0, 0.5]] * 2), observations, graph, network)
    assert only_c.tolist() == [[1, 1, 0], [0, 0, 0.5]]
    for rule in (masks.root_candidates, masks.top_k(1)):
        assert masks.apply(rule, observations, graph, network).any(axis=1).all()


def test_the_causal_policy_is_renormalised_and_falls_back_to_its_base():
    policy = masks.causal_policy(np.array([[1, 0.5, 0], [0, 0, 0]]), np.array([0.2, 0.4, 0.4]))
    assert policy == pytest.approx(np.array([[0.5, 0.5, 0], [0.2, 0.4, 0.4]]))


@pytest.mark.parametrize("k", [0, -1, 2.5, True])
def test_k_must_be_a_positive_whole_number(k):
    with pytest.raises(ValueError, match="K must be a whole number"):
        masks.top_k(k)


@pytest.mark.parametrize(
    ("rule", "edges", "message"),
    [
        (lambda *_: np.ones(2), [], "must have shape"),
        (lambda *_: np.array([[1, 2]]), [], r"lie in \[0, 1\]"),
        (lambda *_: np.array([[1, np.nan]]), [], r"lie in \[0, 1\]"),
        (masks.root_candidates, ["ab", "ba"], "cycle"),
        (masks.top_k(1), ["az"], "unknown alarm types"),
    ],
)
def test_bad_rules_and_graphs_are_named(rule, edges, message):
    with pytest.raises(ValueError, match=message):
        masks.apply(rule, np.ones((1, 4)), nx.DiGraph(edges), cm.Network("ab"))
