"""Both ATT estimators, against forks of the simulator and against graphs where the effect is known to be 0."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

import causalmask as cm
from causalmask.alarms import random_topology
from causalmask.discovery import ATT, Transitions, clearing_att, count_att

both = pytest.mark.parametrize("estimator", [count_att, clearing_att])


def mostly_roots(graph):
    """A good agent that explores. It repairs symptoms seldom, and so leaves few controls."""
    good, random = cm.policies.uniform(graph), cm.policies.random()
    return lambda *seen: np.where(seen[2].random(len(seen[0])) < 0.3, random(*seen), good(*seen))


def ancestry(scenario):
    """Masks of the ancestor pairs, and of the other pairs of distinct types."""
    types = scenario.network.types
    ancestors = nx.to_numpy_array(nx.transitive_closure(scenario.graph), types, bool, weight=None)
    return ancestors, ~ancestors & ~np.eye(len(types), dtype=bool)


@pytest.fixture(scope="module")
def storms():
    scenarios = [cm.Scenario.topology(seed) for seed in range(3)]
    return [(s, cm.record(s, mostly_roots(s.graph), 2000, forks=4)) for s in scenarios]


def test_the_count_att_agrees_with_forks():
    recording = cm.record(cm.Scenario.small(), cm.policies.random(), 8000, forks=4)
    att, truth = count_att(recording.transitions), recording.true_att.to_numpy()
    assert truth.min() < -1
    assert (abs(att.effect - truth) < 3.5 * att.error).all() and att.error.max() < 0.1


def test_ancestors_that_are_repaired_often_do_not_hide_each_other():
    scenario = cm.Scenario.small()
    ancestors, _ = ancestry(scenario)
    recordings = [cm.record(scenario, mostly_roots(scenario.graph), 800, seed, forks=4) for seed in range(5)]
    found = sum(count_att(r.transitions).effect[ancestors].sum() for r in recordings)
    assert found == pytest.approx(sum(r.true_att.to_numpy()[ancestors].sum() for r in recordings), rel=0.2)


def test_intervals_cover_the_effect_measured_by_forks(storms):
    covered, widths = [], []
    for scenario, recording in storms:
        att, truth = count_att(recording.transitions), recording.true_att.to_numpy()
        low, high = att.interval(0.95)
        pairs = ancestry(scenario)[0] & np.isfinite(att.error)
        covered.extend(((low <= truth) & (truth <= high))[pairs])
        widths.extend(((att.effect - truth) / att.error)[pairs])
    assert np.mean(covered) > 0.92
    assert np.std(widths) > 0.5  # nor do they cover by being needlessly wide


def test_the_clearing_att_is_the_mean_of_what_repairs_took_with_them():
    """With no births and no transients after the reset, that is the whole effect, and forks give it exactly."""
    scenario = cm.Scenario.small(root_chance=0, stray_chance=0)
    simulator = cm.Simulator(scenario, 2000)
    network, before = scenario.network, simulator.observe()
    actions = cm.policies.random()(before, network, np.random.default_rng(0))
    simulator.repair(actions)
    att = clearing_att(Transitions.observed(network, before, actions, simulator.observe()))
    change = network.counts(simulator.observe() - before).reshape(2000, 3, 4).sum(axis=1)
    for i, j in np.argwhere(~np.eye(4, dtype=bool)):
        assert att.effect[i, j] == pytest.approx(change[actions % 4 == i, j].mean(), abs=1e-5)
        assert att.error[i, j] == pytest.approx(stats.sem(change[actions % 4 == i, j]), abs=1e-5)


@both
@pytest.mark.parametrize("policy", [cm.policies.random(), cm.policies.oldest_first()])
def test_the_error_rate_holds_with_no_edges(estimator, policy):
    """Alarms come and go by themselves, so that there is something to mistake for an effect."""
    busy = {"root_types": range(4), "root_devices": 2, "stray_chance": 0.9}
    flickering = {"transient_share": 0.5, "transient_time": 60}
    p, false_alarms = [], 0
    for seed in range(8):
        graph, topology = nx.empty_graph(10, nx.DiGraph), random_topology(4, seed)
        scenario = cm.Scenario.from_graph(graph, topology, seed, **busy, **flickering)
        steps = cm.record(scenario, policy, 600, seed).transitions
        assert steps.cleared.sum() > 50
        att = estimator(steps)
        p.extend(att.p[ancestry(scenario)[1]])
        false_alarms += att.significant(0.05).any()
    assert np.mean(np.array(p) < 0.05) < 0.065
    assert false_alarms <= 1


@both
def test_the_error_rate_holds_among_pairs_that_are_not_ancestors(estimator, storms):
    right = wrong = 0
    for scenario, recording in storms:
        att, (ancestors, others) = estimator(recording.transitions), ancestry(scenario)
        assert (att.p[others] < 0.05).mean() < 0.065
        right, wrong = right + att.significant()[ancestors].sum(), wrong + att.significant()[others].sum()
    assert right > 150 and wrong <= 0.01 * right


@both
def test_att_finds_ancestors_and_not_only_parents(estimator):
    scenario = cm.Scenario.small(timestamp_noise=300)
    found = estimator(cm.record(scenario, cm.policies.random(), 3000).transitions).ancestors()
    assert set(found.edges) == set(nx.transitive_closure(scenario.graph).edges) > set(scenario.graph.edges)


@both
def test_reordering_the_types_changes_nothing(estimator, storms):
    steps, order = storms[0][1].transitions, np.random.default_rng(0).permutation(18)
    network, sites = steps.network, (18 * np.arange(50)[:, None] + order).ravel()
    shuffled = cm.Network([network.types[k] for k in order], network.devices, network.links)
    moved = Transitions(
        shuffled, steps.before[:, sites], np.argsort(sites)[steps.repaired], steps.after[:, sites]
    )
    att, other = estimator(steps), estimator(moved)
    assert np.allclose(att.effect[np.ix_(order, order)], other.effect)
    assert set(att.ancestors().edges) == set(other.ancestors().edges)


@pytest.mark.parametrize("level", [0.01, 0.2])
def test_the_test_is_benjamini_and_hochbergs(level):
    p, pairs = np.random.default_rng(0).random((12, 12)) ** 4, ~np.eye(12, dtype=bool)
    found = ATT(tuple(range(12)), p, p, p, p).significant(level)
    assert np.array_equal(found[pairs], stats.false_discovery_control(p[pairs]) <= level)
    assert found.any() and not found.diagonal().any()


def test_the_weakest_evidence_gives_way_in_a_cycle():
    p = np.array([[1, 1e-9, 1], [1, 1, 1e-8], [1e-5, 1, 1]])
    assert set(ATT(tuple("abc"), p, p, p, p).ancestors().edges) == {("a", "b"), ("b", "c"), ("a", "c")}


def test_a_step_splits_into_kept_cleared_and_raised():
    before, after = sparse.csr_array([[2.0, 3, 1, 0]]), sparse.csr_array([[1.0, 1, 2, 1]])
    step = Transitions(cm.Network("abcd"), before, np.array([0]), after)
    parts = [part.toarray()[0].tolist() for part in (step.kept, step.cleared, step.raised)]
    assert parts == [[0, 1, 1, 0], [0, 2, 0, 0], [1, 0, 1, 1]]


@both
@pytest.mark.filterwarnings("error")
def test_too_few_steps_show_nothing(estimator):
    steps = cm.record(cm.Scenario.small(), cm.policies.random(), 1).transitions
    assert np.isinf(estimator(steps).error).all() and not estimator(steps).significant().any()
    with pytest.raises(ValueError, match="at least one step"):
        estimator(steps[:0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda recording: count_att(recording), TypeError, "recording.transitions"),
        (lambda recording: clearing_att(recording.log), TypeError, "recording.transitions"),
        (lambda recording: count_att(recording.transitions).interval(95), ValueError, "confidence"),
        (lambda recording: count_att(recording.transitions).significant(5), ValueError, "level"),
        (
            lambda _: Transitions.observed(cm.Network("a"), np.ones((1, 2)), [1], np.ones((1, 2))),
            ValueError,
            "from 0 to 0",
        ),
        (
            lambda _: Transitions.observed(cm.Network("a"), np.ones((2, 2)), [0], np.ones((2, 2))),
            ValueError,
            "each step",
        ),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(cm.record(cm.Scenario.small(), cm.policies.random(), 5))
