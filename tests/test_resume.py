"""Training further, here and elsewhere; and runs that stay as they were kept."""

from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import causalmask as cm

SMALL = cm.Scenario.small()
STATES = cm.Simulator(SMALL, 30).observe()


def train(scenario=SMALL, steps=600, **options):
    return cm.train(scenario, steps=steps, progress=False, **options)


def portrait(run):
    weights = {name: values.tolist() for name, values in run.policy.weights().items()}
    graphs = [(step, list(graph.edges)) for step, graph in (*run.graphs, (0, run.policy.graph))]
    return run.steps, len(run.episodes), len(run.transitions), graphs, weights


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_a_kept_run_never_changes(agent):
    kept = []
    run = train(agent=agent, steps=1300, callback=lambda run: kept.append((run, portrait(run))))
    kept.append((run, portrait(run)))
    further = train(resume=kept[1][0], steps=1500), train(resume=run, steps=1000)
    assert all(portrait(run) == before for run, before in kept)
    assert [r.steps for r in further] == [kept[1][0].steps + 1500, 2300]
    assert portrait(further[1])[-1] != kept[-1][1][-1] != kept[0][1][-1]


def test_a_run_shares_no_graph_with_its_copy_or_its_caller():
    run = train(graph=cm.Discovery(start := nx.DiGraph()), steps=20)
    for graph in (start, run.copy().graphs[0][1]):
        graph.add_edge("LTI", "POWER_ALM")
    assert not run.graphs[0][1].edges and not run.discovery.start.edges


def test_an_agent_that_holds_gradients_can_be_kept():
    class Reinforce:
        def __init__(self, shapes, rng):
            self.weight, self.log_chances = torch.ones(1, requires_grad=True), []

        def act(self, view):
            self.log_chances.append(2 * self.weight)
            return np.zeros(len(view), int)

        def learn(self, steps): ...

    kept = []
    run = train(agent=Reinforce, steps=20, callback=kept.append)
    live, copy = run.policy.agent, kept[0].policy.agent
    live.log_chances[0].backward()
    assert (live.weight.grad, copy.weight.grad, copy.log_chances[0]) == (2, None, 2)
    assert copy.weight.requires_grad


@pytest.mark.parametrize("start", ["random", "passive", nx.reverse(cm.graphs.small())])
def test_new_pins_do_not_send_a_run_back_to_its_start(start, tmp_path):
    how = cm.Discovery(start, passive_steps=50)
    train(graph=how, steps=400).save(tmp_path / "run.zip")
    run = cm.load_run(tmp_path / "run.zip")
    pinned = train(resume=run, graph=replace(how, forbidden=[("BD_STATUS", "ETH_LOS")]), steps=5)
    assert set(pinned.graphs[-2][1].edges) == set(run.graph.edges) - {("BD_STATUS", "ETH_LOS")}
    mine = nx.DiGraph([("LTI", "ETH_LOS")])
    assert train(resume=run, graph=cm.Discovery(mine), steps=5).graphs[-2][1].edges == mine.edges


def test_resuming_builds_on_the_weights_the_steps_and_the_episodes(tmp_path):
    run = train(steps=1500)
    run.save(tmp_path / "run.zip")
    for start in (run, cm.load_run(tmp_path / "run.zip")):
        further = train(cm.Scenario.small(), 20, resume=start)
        assert len(further.transitions) == 1520 and further.graph.edges == SMALL.graph.edges
        assert np.array_equal(further.policy.probabilities(STATES), run.policy.probabilities(STATES))
        pd.testing.assert_frame_equal(further.episodes.head(len(run.episodes)), run.episodes)


def test_a_resumed_run_meets_new_storms_and_repeats_with_its_seed():
    run = train(steps=16)
    a, b = (train(resume=run, steps=16).transitions.before.toarray() for _ in range(2))
    assert np.array_equal(a, b) and not np.array_equal(a[:16], a[16:])


def test_a_released_run_trains_on_and_meets_its_scenario_again():
    run = cm.load_run(Path(__file__).with_name("run_version_1.zip"))
    further = train(resume=run)
    assert SMALL.same_as(run.scenario) and further.steps == 2600 and further.graph.edges == SMALL.graph.edges


def test_a_scorer_plays_the_same_in_another_order_of_types_and_on_other_devices(tmp_path):
    run, network = train(steps=1500), SMALL.network
    order = [2, 0, 3, 1]
    other = cm.Network([network.types[k] for k in order], [*"xyz", "spare"], ["xy", "yz"])
    counts, ages = (
        np.pad(x.reshape(-1, 3, 4)[..., order], [(0, 0), (0, 1), (0, 0)]).reshape(30, -1)
        for x in (network.counts(STATES), network.ages(STATES))
    )
    there = run.policy.probabilities(other.observe(counts, ages), other).reshape(-1, 4, 4)[:, :3]
    assert np.allclose(there, run.policy.probabilities(STATES).reshape(-1, 3, 4)[..., order], atol=1e-5)

    elsewhere = cm.Scenario.from_graph(SMALL.graph, nx.star_graph(5), seed=3)
    moved = train(elsewhere, 100, resume=run)
    moved.save(tmp_path / "run.zip")
    assert elsewhere.network.types != network.types and len(moved.transitions) == 100
    a, b = (r.policy.probabilities(STATES, network) for r in (moved, cm.load_run(tmp_path / "run.zip")))
    assert np.allclose(a, b) and np.allclose(a, run.policy.probabilities(STATES), atol=1e-5)


def test_a_reversed_edge_is_soon_put_right():
    graph = nx.DiGraph(SMALL.graph)
    graph.add_edge("LTI", "ETH_LOS", **graph.edges["ETH_LOS", "LTI"])
    graph.remove_edge("ETH_LOS", "LTI")
    run = train(replace(SMALL, graph=graph), 2000, resume=train(steps=3000))
    assert run.graph.edges == graph.edges


def test_a_graph_set_on_the_policy_is_saved_and_trained_on(tmp_path):
    run = train(graph=SMALL.graph, steps=50)
    run.policy.graph = mine = nx.DiGraph([("LTI", "POWER_ALM", {"strength": 0.5})], decay=3.0)
    run.save(tmp_path / "run.zip")
    loaded = cm.load_run(tmp_path / "run.zip")
    assert nx.utils.graphs_equal(loaded.policy.graph, mine) and loaded.graph.edges == SMALL.graph.edges
    assert train(resume=loaded, steps=5).graph.edges == mine.edges


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        ({}, {"agent": "dqn"}, "its own agent"),
        ({}, {"mask": cm.masks.top_k(1)}, "its own mask"),
        ({}, {"preset": "paper"}, "its own preset"),
        ({}, {"graph": None}, "stays causal"),
        ({}, {"scenario": cm.Scenario.topology()}, "other types"),
        ({"preset": "paper"}, {"scenario": cm.Scenario.small(1)}, "only a scorer"),
    ],
)
def test_what_cannot_be_resumed_is_named(first, then, message):
    with pytest.raises(ValueError, match=message):
        train(resume=train(steps=5, **first), **then)
