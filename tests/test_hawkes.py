"""The Hawkes fit to an agent's steps, against plain loops, SciPy's optimiser and the simulator's rates."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import causalmask as cm
from causalmask.discovery import Excitation, Penalty, fit, prune
from causalmask.discovery.exposure import SLACK

SMALL = cm.Scenario.small()
TYPES = SMALL.network.types


@pytest.fixture(scope="module")
def steps():
    return cm.record(SMALL, cm.policies.random(), 12_000).transitions


def poisson_data(seed, rates, rows=300):
    """Counts on two devices with the given rates per term. Returns the data, and every row's features."""
    rng, terms = np.random.default_rng(seed), np.arange(len(rates))
    x = (rng.poisson(0.5, (rows, len(rates))) + rng.poisson(0.5, (rows, 1))).astype(float)
    devices = np.arange(rows) % 2
    counts = rng.poisson(np.array([0.1, 0.4])[devices] + x @ rates)
    some = counts > 0
    return (
        Excitation(x[some], counts[some], devices[some], terms, 0 * terms, x.sum(axis=0), rows / 2),
        x,
        counts,
    )


def test_the_likelihood_is_that_of_poisson_counts_summed_step_by_step(steps):
    steps, network = steps[:150], SMALL.network
    before, after = (counts.toarray().reshape(-1, 3, 4) for counts in (steps.before, steps.after))
    weights = [np.eye(3), np.array([[0, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0]])]
    for j, data in enumerate(steps.excitations()):
        best, total = fit(data, data.causes != j), 0
        mu = dict(zip(np.unique(data.devices), best.spontaneous, strict=True))
        for t in np.flatnonzero(after.any(axis=(1, 2))):
            held = steps.before[t, steps.repaired[t]]
            before[t][divmod(steps.repaired[t], network.n_types)] = 0
            kept = np.minimum(before[t], after[t])
            new = after[t] - kept
            for v in range(3):
                if steps.repaired[t] == 4 * v + j and held:
                    continue  # what stands at the repaired site may be the old pile
                rate = mu.get(v, 0)
                for (alpha, i, hop), u in product(
                    zip(best.rates, data.causes, data.hops, strict=True), range(3)
                ):
                    rate += alpha * weights[hop][u, v] * (kept[u, i] + new[u, i] / 2)
                total += special.xlogy(new[v, j], rate) - rate
        total -= SLACK * (best.rates.sum() + best.spontaneous.sum())
        assert best.log_likelihood == pytest.approx(total, abs=1e-6)


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 1000), st.lists(st.sampled_from([0, 0.05, 0.5, 3]), min_size=1, max_size=5))
def test_a_general_optimiser_finds_no_better_fit(seed, rates):
    data, x, counts = poisson_data(seed, np.array(rates))

    def loss(theta):
        return -stats.poisson.logpmf(counts, theta[np.arange(len(x)) % 2] + x @ theta[2:]).sum()

    start = np.ones(2 + len(rates))
    peer, ours = optimize.minimize(loss, start, bounds=[(1e-9, None)] * len(start)), fit(data)
    assert loss(np.concatenate([ours.spontaneous, ours.rates])) < peer.fun + 0.01
    assert ours.rates == pytest.approx(peer.x[2:], abs=0.02)


def test_with_no_causes_the_fit_is_each_devices_mean():
    data, _, counts = poisson_data(0, np.array([0.3]))
    best = fit(data, np.zeros(1, bool))
    assert best.spontaneous == pytest.approx([counts[0::2].mean(), counts[1::2].mean()], rel=1e-3)
    assert not best.rates.any()


def test_the_fit_recovers_the_simulators_rates(steps):
    pruned = prune(steps.excitations(), cm.graphs.to_matrix(SMALL.graph, TYPES))
    expected = np.zeros((2, 4, 4))
    for cause, effect, edge in SMALL.graph.edges(data=True):
        expected[edge["hop"], TYPES.index(cause), TYPES.index(effect)] = edge["rate"]
    assert pruned.rates / SMALL.step_time == pytest.approx(expected, rel=0.1, abs=1e-4)


def test_pruning_takes_the_ancestors_down_to_the_parents(steps):
    truth = cm.graphs.to_matrix(SMALL.graph, TYPES)
    for penalty in (Penalty(), Penalty(extended=0)):
        assert np.array_equal(
            prune(steps.excitations(), cm.graphs.closure(truth), penalty=penalty).edges, truth
        )


def test_pruning_beats_the_ancestors_on_table_e2():
    scenario = cm.Scenario.topology(timestamp_noise=300)
    types, ancestors = scenario.network.types, nx.transitive_closure(scenario.graph)
    data = cm.record(scenario, cm.policies.random(), 3000).transitions.excitations()
    pruned = cm.graphs.from_matrix(prune(data, cm.graphs.to_matrix(ancestors, types)).edges, types)
    assert cm.compare_graphs(pruned, scenario.graph).f1 > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_pruning_finds_the_best_of_all_subsets(seed):
    data, *_ = poisson_data(seed, np.array([0.4, 0, 0.15, 0, 0]), rows=1000)
    price = np.log(data.counts.sum()) / 2
    subsets = [np.array([*subset, False]) for subset in product([False, True], repeat=4)]
    best = max(subsets, key=lambda terms: fit(data, terms).log_likelihood - price * terms.sum())
    candidates = np.zeros((5, 5), bool)
    candidates[:4, 4] = True
    assert np.array_equal(prune([data] * 5, candidates, penalty=Penalty(extended=0)).edges[:, 4], best)


def test_pruning_adds_nothing_keeps_what_is_required_and_leaves_no_cycle(steps):
    data, truth = steps[:1000].excitations(), cm.graphs.to_matrix(SMALL.graph, TYPES)
    assert not (prune(data, ~truth).edges & truth).any()
    required = cm.graphs.to_matrix(nx.DiGraph([("LTI", "POWER_ALM")]), TYPES)
    edges = prune(data, np.ones((4, 4), bool), required).edges
    assert edges[required].all() and edges.sum() > 1
    assert nx.is_directed_acyclic_graph(cm.graphs.from_matrix(edges, TYPES))


def test_a_dearer_penalty_keeps_fewer_edges(steps):
    data, ancestors = steps[:1000].excitations(), cm.graphs.closure(cm.graphs.to_matrix(SMALL.graph, TYPES))
    kept = [prune(data, ancestors, penalty=Penalty(scale)).edges.sum() for scale in (0, 1, 1e4)]
    assert kept[0] >= kept[1] == 4 and kept[2] == 0
    with pytest.raises(ValueError, match="scale must be"):
        Penalty(-1)
