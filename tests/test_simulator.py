"""The simulator, against closed forms on tiny graphs and the rules of the game."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import causalmask as cm
from causalmask.alarms import Recorder, random_topology

MANY = 20_000
T = 50  # the length of a step


def tiny(rates, topology=None, hop=0, **changes):
    """Only the sources start, at the reset, and nothing arrives or clears by itself."""
    graph = nx.DiGraph([(*edge, {"rate": rate, "hop": hop}) for edge, rate in rates.items()])
    quiet = {"root_chance": 0, "stray_chance": 0, "transient_share": 0, "warm_up_steps": 0, "root_devices": 1}
    return cm.Scenario.from_graph(graph, topology, **quiet | changes)


def counts(simulator, kind, device=0):
    network = simulator.scenario.network
    return network.counts(simulator.observe())[:, network.site(device, kind)]


def after(steps, scenario, episodes=MANY):
    simulator = cm.Simulator(scenario, episodes)
    for _ in range(steps):
        simulator.advance()
    return simulator


def has_mean(samples, expected):
    return abs(samples.mean(dtype=float) - expected) <= 4 * samples.std() / np.sqrt(len(samples)) + 1e-9


def repairing(simulator, kind):
    return np.full(simulator.episodes, simulator.scenario.network.site(0, kind))


@pytest.mark.parametrize("steps", [1, 3])
def test_a_chain_grows_as_powers_of_time(steps):
    simulator, t = after(steps, tiny({"ab": 0.02, "bc": 0.01, "cd": 0.03})), steps * T
    assert (counts(simulator, "a") == 1).all()
    assert has_mean(counts(simulator, "b"), 0.02 * t)
    assert has_mean((counts(simulator, "b") - 0.02 * t) ** 2, 0.02 * t)
    assert has_mean(counts(simulator, "c"), 0.02 * 0.01 * t**2 / 2)
    assert has_mean(counts(simulator, "d"), 0.02 * 0.01 * 0.03 * t**3 / 6)


def test_two_paths_add():
    simulator = after(2, tiny({"ab": 0.02, "bc": 0.01, "ac": 0.005}))
    assert has_mean(counts(simulator, "c"), 0.005 * 100 + 0.02 * 0.01 * 100**2 / 2)


def test_hop_one_divides_by_both_degrees():
    simulator = after(1, tiny({"ab": 0.1}, nx.Graph([(0, 1), (0, 2), (0, 3), (3, 4)]), hop=1))
    for device, weight in enumerate([0, 1 / 3, 1 / 3, 1 / 6, 0]):
        assert has_mean(counts(simulator, "b", device), 0.1 * T * weight)


def test_the_oldest_age_is_that_of_the_first_birth():
    simulator = after(2, tiny({"ab": 0.02}))
    network = simulator.scenario.network
    ages = network.ages(simulator.observe())
    assert (ages[:, network.site(0, "a")] == 100).all()
    assert has_mean(ages[:, network.site(0, "b")], 100 - (1 - np.exp(-2)) / 0.02)


def test_transient_alarms_settle_at_littles_law_and_take_their_children():
    scenario = tiny({"ab": 0.1, "bc": 0.05})
    simulator = after(4, replace(scenario, transient=np.array(scenario.network.types) == "b"), 5000)
    life, squared = 10 * (1 + 1 / np.e), 100 * (1 + 4 / np.e)  # the moments of max(10, Exp(10))
    assert has_mean(counts(simulator, "b"), 0.1 * life)
    assert has_mean(counts(simulator, "c"), 0.1 * 0.05 * squared / 2)


def test_arrivals_follow_their_chances_and_weights():
    scenario = tiny({"ax": 0, "bx": 0}, nx.path_graph(3), root_chance=0.4, stray_chance=0.1)
    weights = np.array([{"a": 3, "b": 1, "x": 1}[kind] for kind in scenario.network.types])
    simulator = after(1, replace(scenario, spontaneous=weights))
    assert has_mean(counts(simulator, "a", 1), 1 + 0.3)
    assert has_mean(counts(simulator, "b", 1), 1 + 0.1)
    for device, chance in enumerate([0.05, 0, 0.05]):
        assert has_mean(counts(simulator, "x", device), chance)


def test_a_repaired_symptom_comes_back_and_a_repaired_root_does_not():
    simulator = after(2, tiny({"ab": 0.02, "bc": 0.01}))
    simulator.step(repairing(simulator, "b"))
    assert has_mean(counts(simulator, "b"), 0.02 * T)
    assert has_mean(counts(simulator, "c"), 0.02 * 0.01 * T**2 / 2)
    rewards, terminated, truncated = simulator.step(repairing(simulator, "a"))
    assert terminated.all() and not truncated.any() and not simulator.observe().any()
    assert np.allclose(rewards, 1 - 2 / 100)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 12), st.integers(1, 4), st.integers(0, 1000))
def test_a_repair_clears_exactly_the_site_and_its_descendants(edges, devices, seed):
    graph, topology = cm.graphs.random_dag(6, edges, seed), random_topology(devices, seed)
    simulator, rng = (
        cm.Simulator(cm.Scenario.from_graph(graph, topology, seed), 3, seed),
        np.random.default_rng(seed),
    )
    for _ in range(3):
        alarms, network = simulator.alarms.copy(), simulator.scenario.network
        forest = nx.DiGraph(zip(alarms["parent"], range(len(alarms)), strict=True))
        for parent, child in set(forest.edges) - set(nx.selfloop_edges(forest)):
            (u, i), (v, j) = (network.names(alarms["site"][row]) for row in (parent, child))
            assert nx.shortest_path_length(topology, u, v) == simulator.scenario.graph.edges[i, j]["hop"]
            assert alarms["episode"][parent] == alarms["episode"][child]
            assert alarms["start"][parent] <= alarms["start"][child]
        actions = cm.policies.act(cm.policies.random(), simulator, rng)
        hit = np.flatnonzero(alarms["site"] == actions[alarms["episode"]])
        gone = set(hit).union(*(nx.descendants(forest, row) for row in hit))
        simulator.repair(actions)
        fields = ["episode", "site", "start"]
        assert simulator.alarms[fields].tolist() == np.delete(alarms, list(gone))[fields].tolist()
        simulator.advance()


def test_the_reward_follows_from_the_observations():
    scenario, rng = cm.Scenario.small(), np.random.default_rng(0)
    simulator = cm.Simulator(scenario, 200)
    for t in range(1, 6):
        before, actions = scenario.network.counts(simulator.observe()), rng.integers(12, size=200)
        rewards, terminated, _ = simulator.step(actions)
        for row, left in enumerate(scenario.network.counts(simulator.observe()).sum(axis=1)):
            m = before[row].sum() - before[row, actions[row]]
            assert rewards[row] == pytest.approx(((m - left) / m if m and left else 1) - t / 100, abs=1e-6)
            assert terminated[row] == (left == 0)


def test_a_start_has_five_root_causes_of_distinct_types_and_twenty_alarms():
    scenario = cm.Scenario.topology()
    simulator = cm.Simulator(scenario, 100)
    roots = simulator.alarms[simulator.alarms["parent"] == np.arange(len(simulator.alarms))]
    assert scenario.roots[roots["site"]].all()
    assert len(roots) == len(set(zip(roots["episode"], roots["site"] % 18, strict=True))) == 500
    assert simulator.totals.min() >= 20


def test_the_scenarios_have_the_sizes_of_table_e1():
    scenario, free = cm.Scenario.topology(1), cm.Scenario.topology_free(1)
    assert (scenario.network.n_sites, scenario.roots.sum(), scenario.transient.sum()) == (900, 50, 90)
    assert not (scenario.roots & scenario.transient).any()
    assert nx.is_connected(scenario.network.topology) and len(scenario.network.links) == 50
    assert (free.network.n_sites, free.graph.number_of_edges(), free.roots.sum()) == (100, 150, 20)


def test_the_order_of_the_types_does_not_leak_the_graph():
    forward = []
    for seed in range(40):
        scenario = cm.Scenario.from_graph(nx.path_graph(6, nx.DiGraph), seed=seed)
        forward += [
            scenario.network.types.index(i) < scenario.network.types.index(j) for i, j in scenario.graph.edges
        ]
    assert has_mean(np.array(forward), 0.5)


def test_a_fork_has_the_same_future_and_leaves_the_original_alone():
    simulator, untouched = (cm.Simulator(cm.Scenario.small(), 5) for _ in range(2))
    twin, actions = simulator.fork(), simulator.action_masks().argmax(axis=1)
    many = simulator.fork(3, seed=1)
    assert np.array_equal(many.observe(), simulator.observe().repeat(3, axis=0))
    many.step(actions.repeat(3))
    for each in (many, twin, simulator, untouched):
        each.restart(np.arange(each.episodes) == 0)
        each.advance()
    assert np.array_equal(twin.observe(), simulator.observe())
    assert np.array_equal(untouched.observe(), simulator.observe())


def test_the_effect_measured_by_forks_has_its_closed_form():
    simulator = after(2, tiny({"ab": 0.02, "bc": 0.01}), 4)
    b, c = counts(simulator, "b"), counts(simulator, "c")
    effect = cm.effect_of(simulator, repairing(simulator, "b"), forks=5000)
    expected = {"a": 0 * b, "b": -b, "c": -c - b * 0.01 * T}
    assert b.any()
    for column, kind in zip(effect.T, simulator.scenario.network.types, strict=True):
        assert column == pytest.approx(expected[kind], abs=0.12)


def test_start_states_do_not_depend_on_how_earlier_episodes_went():
    def starts(at_once):
        simulator, seen = cm.Simulator(cm.Scenario.small(), 7), []
        while len(seen) < 60:
            simulator.step(np.full(7, at_once))
            simulator.restart(which := np.arange(7) < at_once)
            seen.extend(simulator.observe(which))
        return seen[:60]

    assert np.array_equal(starts(1), starts(5))


def test_two_policies_are_evaluated_on_the_same_starts():
    scenario = cm.Scenario.small(max_steps=1)
    one, other = (cm.evaluate(scenario, p, 5000) for p in (cm.policies.random(), cm.policies.oracle()))
    assert one.alarms.equals(other.alarms) and not one.reward.equals(other.reward)
    assert not one.alarms.equals(cm.evaluate(scenario, cm.policies.random(), 5000, seed=1).alarms)


def test_evaluate_plays_every_episode_to_its_end():
    """Each repair takes the one alarm of five that it names, or is wasted: a sum of geometric waits."""
    scenario = cm.Scenario.from_graph(nx.empty_graph(5, nx.DiGraph), root_chance=0)
    blind = cm.evaluate(scenario, lambda observations, _, rng: rng.integers(5, size=len(observations)), 4000)
    assert has_mean(blind.steps.to_numpy(), sum(5 / left for left in range(1, 6)))
    sighted = cm.evaluate(scenario, cm.policies.random(), 3)
    assert sighted.to_numpy() == pytest.approx(np.tile([1 - 15 / 100, 5, 3], (3, 1)))


def test_an_episode_ends_by_overflow_or_by_the_clock():
    simulator = cm.Simulator(tiny({"ab": 1e6, "bc": 1e6}), 3)
    _, terminated, truncated = simulator.step(repairing(simulator, "c"))
    assert terminated.all() and not truncated.any()
    assert 1000 < simulator.totals.min() <= simulator.totals.max() < 20_000
    simulator = cm.Simulator(tiny({"ab": 0.01}, max_steps=2))
    ends = [np.ravel(simulator.step(repairing(simulator, "b"))[1:]).tolist() for _ in range(2)]
    assert ends == [[False, False], [False, True]]


def test_the_log_replays_to_the_counts_that_were_observed():
    scenario, rng = cm.Scenario.topology(), np.random.default_rng(0)
    recorder, network, seen = Recorder(scenario, 3), scenario.network, []
    for _ in range(4):
        seen.append(network.counts(recorder.observe()))
        recorder.step(cm.policies.act(cm.policies.random(), recorder, rng))
    log, repairs = recorder.log(), recorder.repairs()
    assert list(log) == ["episode", "type", "device", "start", "end", "repaired"]
    for step, observed in enumerate(seen):
        replayed = np.zeros_like(observed)
        for alarm in log[(log.start <= step * T) & (step * T <= log.end)].itertuples():
            replayed[alarm.episode, network.site(alarm.device, alarm.type)] += 1
        assert np.array_equal(replayed, observed)
    repaired = log[log.repaired][["episode", "type", "device", "end"]]
    assert set(map(tuple, repaired.to_numpy())) == set(map(tuple, repairs.to_numpy()))


def test_noise_moves_the_recorded_starts_and_nothing_else():
    exact, noisy = (cm.record(cm.Scenario.small(0, noise), cm.policies.random(), 333) for noise in (0, 300))
    assert len(noisy.repairs) == len(noisy.transitions) == 333
    assert (exact.transitions.after != noisy.transitions.after).nnz == 0
    columns = ["episode", "type", "device", "end"]
    pd.testing.assert_frame_equal(
        *(r.log[columns].sort_values(columns, ignore_index=True) for r in (exact, noisy))
    )
    assert not np.allclose(exact.log.start, noisy.log.start)
    assert (noisy.log.start <= noisy.log.end).all()
    assert noisy.log.equals(noisy.log.sort_values(["episode", "start"], kind="stable"))


def test_the_error_on_a_start_is_normal_and_drawn_once():
    recorder = Recorder(tiny({"ab": 0}, timestamp_noise=20), 2000)
    assert recorder.observe().min() == 0
    for _ in range(4):
        recorder.advance()
    starts = recorder.log().start
    assert stats.kstest(starts, "norm", (0, 20)).pvalue > 0.01
    recorder.advance()
    assert np.allclose(recorder.scenario.network.ages(recorder.observe()).max(axis=1), 5 * T - starts)


@pytest.mark.parametrize(
    ("policy", "noise", "topology", "free"),
    [
        (lambda _: cm.policies.oracle(), 0, (1.8, 2.15, 5.9, 6.5), (1.7, 2.05, 5.9, 6.5)),
        (cm.policies.most_blame, 0, (1.75, 2.1, 5.9, 6.6), (1.65, 2.0, 5.9, 6.5)),
        (lambda _: cm.policies.oldest_first(), 0, (1.45, 1.8, 6.0, 6.7), (1.2, 1.7, 5.9, 6.6)),
        (lambda _: cm.policies.oldest_first(), 300, (-2.2, 0, 12, 19), (-0.6, 1.0, 8, 13)),
        (cm.policies.uniform, 0, (1.3, 1.6, 5.9, 6.6), (1.0, 1.6, 5.9, 6.5)),
        (
            lambda graph: cm.policies.uniform(graph, cm.masks.top_k(3)),
            0,
            (0.6, 1.2, 8, 10.2),
            (0.2, 1.1, 7.5, 10.5),
        ),
        (lambda _: cm.policies.random(), 0, (-31, -18, 46, 65), (-17, -1, 15, 43)),
    ],
)
def test_rule_based_policies_score_as_in_an_independent_implementation(policy, noise, topology, free):
    """Each range is a separate prototype's, for the return and then the repairs, widened for sampling."""
    for build, (low, high, fewest, most) in {
        cm.Scenario.topology: topology,
        cm.Scenario.topology_free: free,
    }.items():
        scenario = build(0, noise)
        mean = cm.evaluate(scenario, policy(scenario.graph), 300).mean()
        assert low < mean.reward < high and fewest < mean.steps < most


def test_renaming_the_types_changes_no_score_beyond_noise():
    scenario = cm.Scenario.small()
    names = {kind: kind[::-1] for kind in scenario.graph}
    options = {
        "root_types": [names["POWER_ALM"], names["BD_STATUS"]],
        "start_alarms": 8,
        "transient_share": 0,
    }
    graph = nx.relabel_nodes(scenario.graph, names)
    renamed = cm.Scenario.from_graph(graph, scenario.network.topology, **options)
    assert renamed.network.types != tuple(names[kind] for kind in scenario.network.types)
    scores = [
        cm.evaluate(replace(s, spontaneous=np.ones(4)), cm.policies.most_blame(s.graph), 3000).reward
        for s in (scenario, renamed)
    ]
    assert stats.ttest_ind(*scores).pvalue > 0.01


SMALL, RANDOM = cm.Scenario.small(), cm.policies.random()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cm.Scenario.from_graph(nx.DiGraph(["ab", "ba"])), ValueError, "cycle"),
        (lambda: cm.Scenario.from_graph(nx.DiGraph()), ValueError, "number of alarm types"),
        (lambda: cm.Scenario.from_graph(SMALL.graph, np.eye(3)), TypeError, "topology must be"),
        (lambda: cm.Scenario.small(root_types=["POWER"]), ValueError, r"unknown alarm types \['POWER'\]"),
        (lambda: cm.Scenario.small(root_types=[]), ValueError, "root-cause site"),
        (lambda: cm.Scenario.small(timestamp_nose=1), TypeError, "timestamp_nose"),
        (lambda: cm.Scenario.small(timestamp_noise=-1), ValueError, "timestamp_noise"),
        (lambda: cm.Scenario.small(max_steps=0), ValueError, "max_steps"),
        (lambda: cm.Scenario.topology(rate_range=(0.2, 0.1)), ValueError, "rate_range"),
        (lambda: cm.Scenario.topology(spontaneous_range=0.1), ValueError, "spontaneous_range"),
        (lambda: replace(SMALL, transient=np.zeros(3, bool)), ValueError, "transient must have shape"),
        (lambda: replace(SMALL, transient=np.ones(12, bool)), ValueError, "never transient"),
        (lambda: tiny({"ab": np.nan}), ValueError, "the rate of a -> b"),
        (lambda: tiny({"ab": 0.1}, hop=1), ValueError, "the hop of a -> b"),
        (lambda: cm.Simulator(cm.Scenario.topology(rate_range=(5, 9))), ValueError, "more than 1000 alarms"),
        (lambda: cm.Simulator(tiny({"ab": 1e308}, warm_up_steps=1)), ValueError, "the rate of a -> b"),
        (lambda: cm.Simulator(SMALL).step([12]), ValueError, "from 0 to 11, not 12"),
        (lambda: cm.Simulator(SMALL).step([1, 2]), ValueError, "an action for each of 1 episodes"),
        (lambda: cm.evaluate(SMALL.graph, RANDOM), TypeError, "must be a Scenario"),
        (lambda: cm.evaluate(SMALL, "random"), TypeError, "a policy is a function"),
        (lambda: cm.evaluate(SMALL, cm.policies.oracle), TypeError, r"call it first: oracle\(\.\.\.\)"),
        (lambda: cm.evaluate(SMALL, cm.policies.random), TypeError, r"call it first: random\(\.\.\.\)"),
        (lambda: cm.evaluate(SMALL, lambda *_: 0), ValueError, "the policy returned shape"),
        (lambda: cm.evaluate(SMALL, RANDOM, episodes=0), ValueError, "episodes must be"),
        (lambda: cm.record(SMALL, RANDOM, steps=-5), ValueError, "steps must be"),
        (lambda: cm.effect_of(cm.Simulator(SMALL), [0], forks=0), ValueError, "forks must be"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
