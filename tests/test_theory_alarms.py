"""The tiny alarm MDP, and what edits to its graph cost."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from causalmask import graphs, masks, theory

POWER, BOARD, LINK, CLOCK = "POWER_ALM", "BD_STATUS", "ETH_LOS", "LTI"
STORM = theory.AlarmMDP()


def edited(add=(), remove=()):
    graph = graphs.small()
    graph.remove_edges_from(remove)
    graph.add_edges_from(add)
    return graph


def test_transitions_match_a_simulation_of_the_rules():
    rng, graph, runs = np.random.default_rng(0), graphs.small(), 20_000
    for state, action in np.ndindex(STORM.states, STORM.actions):
        active, repaired = set(np.array(STORM.types)[STORM.active[state]]), STORM.types[action]
        if repaired in active:
            active -= {repaired} | nx.descendants(graph.subgraph(active), repaired)
        after = np.zeros((runs, 4), bool)
        for j, name in enumerate(STORM.types):
            chances = [0.2 if name == POWER else 0.05] + [0.5 for i in graph.pred[name] if i in active]
            after[:, j] = (name in active) | (rng.random((runs, len(chances))) < chances).any(1)
        seen = np.bincount(after @ [8, 4, 2, 1], minlength=16) / runs
        assert_allclose(STORM.transitions[state, action], seen, atol=0.015)
        assert_allclose(STORM.rewards[state, action], 1 - after.mean(), atol=0.01)


@pytest.mark.parametrize(
    ("rule", "allowed"),
    [(masks.root_candidates, [1, 0, 0, 1]), (masks.top_k(2), [1, 1, 0, 0]), (masks.active, [1, 1, 0, 1])],
)
def test_masks_come_from_the_librarys_rules(rule, allowed):
    state = STORM.labels.index(f"{POWER} + {BOARD} + {CLOCK}")
    assert STORM.mask(STORM.graph, rule)[state].tolist() == allowed


@pytest.mark.parametrize("gamma", [0, 0.5, 0.9, 0.99])
def test_forbidding_the_right_repair_costs_and_allowing_more_does_not(gamma):
    storm = theory.AlarmMDP(gamma=gamma)
    assert_allclose(theory.mask_cost(storm, storm.mask(storm.graph))["regret"].left, 0, atol=1e-9)
    assert storm.compare(edited([(BOARD, POWER)], [(POWER, BOARD)]), optimised=True).gap > 0.01
    for edge in storm.graph.edges:
        assert storm.compare(edited(remove=[edge])).gap > 1e-3
        assert_allclose(storm.compare(edited(remove=[edge]), optimised=True).gap, 0, atol=1e-9)


def test_a_false_edge_can_beat_the_truth_before_training():
    assert STORM.compare(edited(add=[(POWER, CLOCK)])).gap < -0.01


@pytest.mark.parametrize("graph", [nx.empty_graph(1, nx.DiGraph), graphs.random_dag(6, 8)])
def test_other_graphs(graph):
    storm = theory.AlarmMDP(graph)
    assert storm.states == len(storm.labels) == 2 ** len(graph)
    assert storm.compare(graph).gap == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.AlarmMDP(graphs.table_e2()), "number of alarm types"),
        (lambda: theory.AlarmMDP(spread=1.5), "spread"),
        (lambda: STORM.mask(edited(add=[(CLOCK, POWER)])), "cycle"),
        (lambda: STORM.mask(edited(add=[(CLOCK, "FAN")])), "FAN"),
        (lambda: STORM.mask(STORM.graph, lambda *given: masks.active(*given) / 2), "neither 0 nor 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
