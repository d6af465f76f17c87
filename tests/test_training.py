"""The whole loop, and the online learner inside it."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalmask as cm
from causalmask.discovery import Learner

SMALL = cm.Scenario.small()


def train(scenario=SMALL, **options):
    return cm.train(scenario, **{"steps": 1500, "progress": False} | options)


def share_of_oracle(run):
    ours, best = (
        cm.evaluate(run.scenario, p, 500, 99).reward.mean() for p in (run.policy, cm.policies.oracle())
    )
    return ours / best


def test_causal_ppo_learns_table_e2_and_beats_its_own_mask():
    scenario = cm.Scenario.topology(seed=11, timestamp_noise=300)
    run = train(scenario, steps=12_000, seed=11)
    assert run.scores.f1.iloc[0] == 0 and run.scores.f1.iloc[-1] > 0.95
    trained, untrained = (cm.evaluate(scenario, p, 500) for p in (run.policy, cm.policies.uniform(run.graph)))
    assert trained.reward.mean() > untrained.reward.mean() + 0.25 and trained.steps.mean() < 7
    assert share_of_oracle(run) > 0.9


@pytest.mark.parametrize("agent", cm.agents.AGENTS)
@pytest.mark.parametrize("preset", [None, "paper"])
def test_every_agent_beats_a_uniform_policy_under_its_own_mask(agent, preset):
    """Greedy but untrained weights may be lucky, so the policy must also beat those that it began with."""
    options = {"agent": agent, "preset": preset, "graph": SMALL.graph, "mask": cm.masks.top_k(3)}
    policies = [train(steps=steps, seed=1, **options).policy for steps in (1500, 1)]
    trained, *others = (
        cm.evaluate(SMALL, policy, 300).reward.mean()
        for policy in (*policies, cm.policies.uniform(SMALL.graph, cm.masks.top_k(3)))
    )
    assert trained > max(others) + 0.1


def test_the_papers_preset_is_the_papers_method():
    run = train(preset="paper", steps=20)
    assert (run.policy.mask, run.policy.blame, run.agent.model) == (cm.masks.top_k(8), False, "mlp")
    assert (run.discovery.att, run.discovery.penalty.extended, run.discovery.eta) == ("count", 0, 0.3)
    assert train(agent="dqn", preset="paper", steps=20).discovery.eta == 0.2


def test_one_seed_reproduces_a_run():
    a, b, c = (train(steps=600, seed=seed) for seed in (3, 3, 4))
    pd.testing.assert_frame_equal(a.episodes, b.episodes)
    assert a.graph.edges == b.graph.edges and not a.episodes.equals(c.episodes)


def test_looking_at_a_run_does_not_change_it():
    watched = train(steps=600, callback=lambda run: cm.evaluate(SMALL, run.policy, 5))
    pd.testing.assert_frame_equal(watched.episodes, train(steps=600).episodes)


@pytest.mark.parametrize("seed", [1, 2])  # each gives another order of the types
def test_names_and_their_order_do_not_matter(seed):
    names = dict(zip(cm.graphs.causal_order(SMALL.graph), ["z", 7, "<b>", ("a", 1)], strict=True))
    scenario = cm.Scenario.from_graph(
        nx.relabel_nodes(SMALL.graph, names),
        SMALL.network.topology,
        seed,
        root_types=["z", 7],
        start_alarms=8,
    )
    run = train(scenario, steps=3000)
    assert run.graph.edges == scenario.graph.edges and share_of_oracle(run) > 0.85


def test_the_learner_cannot_read_the_true_graph():
    blind = replace(SMALL)
    assert blind.rates.nnz  # the simulator's table is built, and the truth is then wiped
    object.__setattr__(blind, "graph", nx.create_empty_copy(SMALL.graph))
    pd.testing.assert_frame_equal(train(blind, steps=600).episodes, train(steps=600).episodes)


@pytest.mark.parametrize("steps", [1, 17, 333])
def test_every_step_is_counted(steps):
    run, paper = train(steps=steps), train(steps=steps, preset="paper")
    assert run.steps == len(run.transitions) == paper.policy.agent.seen == steps >= run.episodes.steps.sum()


def test_a_passive_log_counts_as_steps_and_sets_the_first_mask():
    run = train(graph=cm.Discovery("passive", passive_steps=300), steps=400)
    step, first = run.graphs[0]
    assert (step, run.steps, len(run.transitions)) == (300, 400, 100)
    assert cm.compare_graphs(first, SMALL.graph).recall >= 0.5


@pytest.mark.parametrize("stop", [KeyboardInterrupt, StopIteration])
def test_an_interrupt_returns_the_run_so_far(stop):
    def callback(run):
        if run.steps >= 500:
            raise stop

    run = train(callback=callback)
    assert 500 <= run.steps < 520 and len(run.episodes) > 20 and run.graph.edges
    assert run.interrupted and not train(steps=20).interrupted


@pytest.mark.parametrize("start", ["random", SMALL.graph.reverse()], ids=["random", "reversed"])
def test_evidence_overrides_a_wrong_start(start):
    run = train(graph=cm.Discovery(start), steps=3000)
    assert run.scores.f1.iloc[0] < 0.7 and run.graph.edges == SMALL.graph.edges


def test_pins_hold_in_every_graph():
    pins = cm.Discovery(required=[("POWER_ALM", "LTI")], forbidden=[("ETH_LOS", "LTI")])
    for _, graph in train(graph=pins).graphs:
        assert graph.has_edge("POWER_ALM", "LTI") and not graph.has_edge("ETH_LOS", "LTI")


def test_without_pruning_the_graph_is_the_ancestor_pairs():
    assert train(graph=cm.Discovery(penalty=None)).graph.edges == nx.transitive_closure(SMALL.graph).edges


def test_a_world_with_no_edges_gives_hardly_any():
    worlds = [cm.Scenario.from_graph(nx.empty_graph("abcdef", nx.DiGraph), seed=seed) for seed in range(5)]
    assert sum(train(world, steps=1000).graph.size() for world in worlds) <= 3  # of 150 pairs


def test_a_pair_with_no_controls_is_not_ruled_out():
    """Here every other type is an ancestor of `c`, so no repair shows how `c` behaves when left alone."""
    graph = nx.DiGraph(["ac", "bc"])
    nx.set_edge_attributes(graph, 0.01, "rate")
    scenario = cm.Scenario.from_graph(graph, transient_share=0, start_alarms=8)
    learner = Learner(scenario.network)
    learner.add(cm.record(scenario, cm.policies.random(), 3000).transitions)
    assert learner.update().edges == graph.edges


def test_a_fixed_graph_masks_every_step_and_an_empty_one_masks_nothing():
    root_causes_only = train(graph=SMALL.graph, steps=200).episodes.steps.mean()
    plain, empty = train(graph=None, steps=400), train(graph=nx.DiGraph(), blame=False, steps=400)
    pd.testing.assert_frame_equal(plain.episodes, empty.episodes)
    assert root_causes_only < 0.7 * plain.episodes.steps.mean() and plain.graph is None


def test_a_rule_of_your_own_holds_in_evaluation():
    def clock_first(observations, graph, network):
        return np.tile(np.equal(network.types, "LTI"), (len(observations), network.n_devices))

    run, network = train(mask=clock_first, steps=300), SMALL.network
    observations = network.observe(np.ones((2, network.n_sites)))
    assert {network.names(site)[1] for site in run.policy(observations, network)} == {"LTI"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 0}, "steps must be"),
        ({"steps": 1.5}, "steps must be"),
        ({"seed": -1}, "seed must be"),
        ({"agent": "PPO2"}, "agent must be"),
        ({"preset": "best"}, "preset must be"),
        ({"graph": "true"}, "graph must be"),
        ({"graph": [("a", "b")]}, "nx.DiGraph"),
        ({"graph": nx.DiGraph([("LTI", "ETH_LOS"), ("ETH_LOS", "LTI")])}, "cycle"),
        ({"graph": nx.DiGraph([("LTI", "NOPE")])}, "NOPE"),
        ({"graph": cm.Discovery(required=[("LTI", "NOPE")])}, "NOPE"),
        ({"graph": cm.Discovery("passive"), "steps": 100}, "passive_steps"),
        ({"graph": None, "blame": True}, "need a graph"),
        ({"mask": cm.masks.top_k}, "top_k"),
        ({"callback": 3}, "callback must be"),
        ({"eta": 0.3}, "eta"),
        ({"scenario": "topology"}, "must be a Scenario"),
        ({"scenario": cm.Scenario.topology(rate_range=(5, 9))}, "lower the rates"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        train(**options)


def test_an_interrupt_in_the_last_update_is_told():
    def interrupted(steps):
        raise KeyboardInterrupt

    run = train(graph=cm.Discovery(att=interrupted), steps=50)
    assert run.steps == 50 and run.interrupted


def test_numpy_numbers_serve_as_seeds():
    pd.testing.assert_frame_equal(
        train(steps=np.int64(300), seed=np.int64(2)).episodes, train(steps=300, seed=2).episodes
    )


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_with_no_alarm_no_repair_is_advised(agent):
    observations = SMALL.network.observe(np.array([np.zeros(12), np.arange(12) == 5]))
    chances = train(agent=agent, steps=20).policy.probabilities(observations)
    assert not chances[0].any() and chances[1, 5] == 1


@pytest.mark.parametrize(
    "graph",
    [
        cm.graphs.random_dag,
        lambda n, m, seed: nx.path_graph(
            np.random.default_rng(seed).permutation(cm.graphs.numbered(n)), nx.DiGraph
        ),
    ],
    ids=["ours", "a user's"],
)
def test_the_order_of_types_says_nothing_of_a_graph_drawn_from_the_same_seed(graph):
    forward = []
    for seed in range(20):
        scenario = cm.Scenario.from_graph(graph(12, 24, seed), seed=seed)
        forward.append(
            np.triu(cm.graphs.to_matrix(scenario.graph, scenario.network.types)).sum() / scenario.graph.size()
        )
    assert 0.4 < np.mean(forward) < 0.6 and max(forward) < 1


def test_a_random_start_owes_nothing_to_a_truth_drawn_from_the_same_seed():
    scenarios = [cm.Scenario.from_graph(cm.graphs.random_dag(12, 18, seed), seed=seed) for seed in range(5)]
    runs = [train(s, graph=cm.Discovery("random"), steps=1, seed=seed) for seed, s in enumerate(scenarios)]
    assert np.mean([run.scores.f1[0] for run in runs]) < 0.3
