"""The online learner in both kinds of storm, and in worlds that break its assumptions."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import causalmask as cm
from causalmask.discovery import Discovery, Excitation, Learner, clearing_att, exploring, fit
from causalmask.discovery.learner import keep_ancestry


def train(scenario, steps, **discovery):
    return cm.train(scenario, graph=Discovery(**discovery), steps=steps, progress=False)


def f1(run):
    return run.scores.f1.iloc[-1]


def repairs(scenario, graph):
    return cm.evaluate(scenario, cm.policies.most_blame(graph), 30).steps.mean()


def test_the_latched_fit_is_the_best_fit_to_on_and_off():
    rng, terms = np.random.default_rng(0), np.arange(3)
    x = (rng.random((4000, 3)) < 0.4) * 1.0
    on = rng.poisson(0.1 + x @ [2, 0.5, 0]) > 0
    data = Excitation(
        x[on], np.ones(on.sum()), np.zeros(on.sum(), int), terms, 0 * terms, x.sum(axis=0), 4000, latched=True
    )

    def loss(theta):
        intensity = theta[0] + x @ theta[1:]
        return -np.where(on, np.log(1 - np.exp(-intensity)), -intensity).sum()

    ours, theirs = fit(data), optimize.minimize(loss, np.ones(4), bounds=[(1e-9, None)] * 4)
    assert ours.log_likelihood == pytest.approx(-theirs.fun, abs=1e-2)
    assert ours.rates == pytest.approx([2, 0.5, 0], abs=0.15)


def test_the_rates_of_a_latched_world_are_recovered():
    scenario = cm.Scenario.small(latched=True, speed=2)
    steps, types = cm.record(scenario, cm.policies.random(), 8000).transitions, scenario.network.types
    data = steps.excitations()[effect := types.index("LTI")]
    rates = fit(data, data.causes != effect).rates
    assert rates[types.index("ETH_LOS")] == pytest.approx(2 * 0.004 * 50, rel=0.15)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(0, 15), st.integers(0, 15))
def test_pruning_keeps_every_proved_ancestry_and_makes_no_cycle(seed, proved, found):
    ancestors = nx.transitive_closure(cm.graphs.random_dag(6, proved, seed))
    edges = cm.graphs.random_dag(6, found, seed + 1)
    types = list(edges)
    kept = cm.graphs.from_matrix(
        keep_ancestry(*(cm.graphs.to_matrix(g, types) for g in (edges, ancestors))), types
    )
    assert nx.is_directed_acyclic_graph(kept) and all(nx.has_path(kept, *pair) for pair in ancestors.edges)
    assert kept.edges - edges.edges <= set(nx.transitive_reduction(ancestors).edges)


def test_no_penalty_is_high_enough_to_cut_what_repairs_have_proved():
    run = train(cm.Scenario.small(), 1000, penalty=cm.Penalty(1e6))
    assert run.graph.edges == nx.transitive_reduction(run.scenario.graph).edges


def test_the_cascade_is_solved_in_a_thousand_steps():
    run = train(cm.Scenario.cascade(11), 1000)
    assert cm.evaluate(run.scenario, run.policy, 100).steps.mean() < 7 and f1(run) > 0.7


@pytest.mark.parametrize(("speed", "watching_is_enough"), [(10, True), (1000, False)])
def test_acting_reveals_what_watching_cannot(speed, watching_is_enough):
    scenario = cm.Scenario.trees(11, speed=speed, transient_share=0)
    watcher = Learner(scenario.network, Discovery(att=None))
    watcher.add(cm.record(replace(scenario, max_steps=10), cm.policies.watch(), 2000).transitions)
    assert repairs(scenario, train(scenario, 1000).graph) < 7
    assert (repairs(scenario, watcher.update()) < 20) == watching_is_enough


def test_experiments_find_the_far_end_of_a_chain_and_then_fade():
    scenario = cm.Scenario.from_graph(nx.path_graph(8, nx.DiGraph), cm.alarms.random_topology(20, 11), 11)
    run = train(scenario, 4000)
    assert f1(run) == 1 > f1(train(scenario, 4000, eta=0.15, aimed=False))
    small = train(cm.Scenario.small(), 5000)
    assert small.episodes.query("step < 1500").testing.any() and small.learner.explorer.share == 0


def test_an_experiment_tests_the_least_repaired_symptom_or_else_waits():
    explorer, rng = exploring.Explorer(cm.Network("abcd"), 1), np.random.default_rng(0)
    counts, roots, reach = (
        np.array([[1, 1, 1, 0]]),
        np.array([[True, False, False, False]]),
        np.triu(np.ones((4, 4), bool)),
    )
    explorer.repairs[:] = 0, 5, 3, 0
    assert explorer.choose(counts, roots, reach, rng) == 2
    explorer.repairs[:], explorer.seen[:3] = 100, 1e6  # all three lie upstream of d, which is still unseen
    assert explorer.choose(counts, roots, reach, rng) == 3


@pytest.mark.parametrize("delay", [0, 1.5, 2.5])
def test_the_clearing_att_finds_how_late_descendants_clear(delay):
    scenario = cm.Scenario.small(clear_delay=delay)
    att = clearing_att(cm.record(scenario, cm.policies.random(), 2000).transitions)
    assert att.ancestors().edges == nx.transitive_closure(scenario.graph).edges


def test_a_hidden_cause_fools_bic_alone_and_not_the_att():
    graph = nx.DiGraph([(*edge, {"rate": 0.004}) for edge in ("ab", "ac")])
    scenario = cm.Scenario.from_graph(graph, nx.path_graph(8), rain=0.2, transient_share=0, start_alarms=6)
    assert train(scenario, 4000).graph.edges == graph.edges != train(scenario, 4000, att=None).graph.edges


def test_failed_repairs_invent_no_edge():
    assert f1(train(cm.Scenario.small(repair_failure=0.3), 2000, att=None)) == 1


def test_an_edge_two_links_away_is_found_where_the_papers_hops_miss_it():
    graph = nx.DiGraph([("a", "b", {"rate": 0.01, "hop": 2}), ("a", "c", {"rate": 0.002, "hop": 0})])
    scenario = cm.Scenario.from_graph(graph, nx.path_graph(12), max_hop=3, start_alarms=6)
    assert f1(train(scenario, 1000, att=None)) == 1 > f1(train(scenario, 1000, att=None, max_hop=2))


def test_a_learner_with_no_steps_keeps_its_start():
    start = cm.graphs.small().reverse()
    assert Learner(cm.Scenario.small().network, Discovery(start)).update().edges == start.edges
