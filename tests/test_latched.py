"""Latched storms and broken assumptions, against closed forms and an event-by-event simulation."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from test_simulator import T, after, counts, has_mean, repairing, tiny

import causalmask as cm


def test_a_latched_chain_comes_on_after_a_sum_of_waits():
    simulator = after(1, tiny({"ab": 0.001, "bc": 0.001, "cd": 0.001}, latched=True, speed=40))
    for links, kind in enumerate("bcd", 1):
        assert counts(simulator, kind).max() == 1
        assert has_mean(counts(simulator, kind), stats.gamma.cdf(T, links, scale=1 / 0.04))


def test_the_first_cause_to_arrive_is_the_parent():
    """The short cut a → c wins unless both waits of a → b → c are over sooner."""
    simulator = after(1, tiny({"ab": 3, "bc": 2, "ac": 1}, latched=True))
    alarms, network = simulator.alarms, simulator.scenario.network
    parents = alarms["site"][alarms["parent"][alarms["site"] == network.site(0, "c")]]
    assert has_mean(parents == network.site(0, "b"), 3 / (3 + 1) * 2 / (2 + 1))


def one_by_one(scenario, rng):
    """Which sites are on after one step, by Gillespie's method. An alarm is its time of clearing."""
    rates, now = scenario.rates.toarray(), 0
    on = dict.fromkeys(np.flatnonzero(scenario.roots), np.inf)
    while now < T:
        open_rates = rates[list(on)] * ~np.isin(range(len(rates)), list(on))
        birth = now + rng.exponential(1 / max(open_rates.sum(), 1e-12))
        if birth < (now := min(birth, T, *on.values())) + 1e-12:
            row, site = divmod(
                rng.choice(open_rates.size, p=open_rates.ravel() / open_rates.sum()), len(rates)
            )
            life = scenario.transient_time * max(1, rng.exponential()) if scenario.transient[site] else np.inf
            on[site] = min(now + life, list(on.values())[row])
        on = {site: ends for site, ends in on.items() if ends > now}
    return np.isin(range(len(rates)), list(on))


def test_latching_with_transient_sites_agrees_with_one_event_at_a_time():
    scenario = tiny({"ab": 0.1, "bc": 0.1, "ac": 0.01, "cd": 0.05}, latched=True)
    scenario = replace(scenario, transient=np.array([name == "b" for name in scenario.network.types]))
    rng = np.random.default_rng(0)
    slow = np.array([one_by_one(scenario, rng) for _ in range(2000)])
    quick = scenario.network.counts(after(1, scenario).observe()).mean(axis=0)
    assert all(has_mean(column, mean) for column, mean in zip(slow.T, quick, strict=True))
    assert ((quick > 0.1) & (quick < 0.9)).sum() == 3


def test_in_a_fast_storm_a_symptom_is_back_at_once_and_a_root_takes_everything_with_it():
    for kind, left in {"b": 3, "a": 0}.items():
        simulator = after(1, tiny({"ab": 0.01, "bc": 0.01}).fast(), 50)
        simulator.step(repairing(simulator, kind))
        assert (simulator.totals == left).all()


@pytest.mark.parametrize(
    "make",
    [cm.Scenario.cascade, cm.Scenario.trees, lambda: cm.Scenario.small(rain=0.5, clear_delay=1).fast()],
)
def test_no_latched_site_ever_holds_two_alarms(make):
    steps = cm.record(make(), cm.policies.random(), 150).transitions
    assert steps.after.max() == 1 and steps.raised.nnz > 100


def test_time_order_in_the_cascade_is_as_poor_as_in_a_real_log():
    alarms = cm.Simulator(cm.Scenario.cascade(), 100).alarms
    stamps, raised = alarms["start"] + alarms["error"], alarms["parent"] != np.arange(len(alarms))
    assert 0.55 < (stamps > stamps[alarms["parent"]])[raised].mean() < 0.65


def test_a_repair_fails_as_often_as_asked_and_then_clears_nothing():
    simulator = after(1, tiny({"ab": 1}, latched=True, repair_failure=0.3))
    simulator.repair(repairing(simulator, "a"))
    assert has_mean(simulator.totals == 2, 0.3) and not (simulator.totals == 1).any()


@pytest.mark.parametrize(("delay", "expected"), [(0, [0]), (1.5, [2, 0]), (2.5, [2, 2, 0])])
def test_descendants_clear_late(delay, expected):
    simulator = after(1, tiny({"ab": 1, "bc": 1}, latched=True, clear_delay=delay), 5)
    for left in expected:
        simulator.step(repairing(simulator, "a"))
        assert (simulator.totals == left).all()


def test_rain_raises_its_types_together_and_neither_clears_the_other():
    simulator = after(1, tiny({"ab": 0, "ac": 0}, rain=0.25))
    assert has_mean(wet := counts(simulator, "b"), 0.25) and (wet == counts(simulator, "c")).all()
    simulator.repair(repairing(simulator, "b"))
    assert (wet == counts(simulator, "c")).all()


def test_an_edge_can_act_two_links_away():
    scenario = tiny({"ab": 0.02}, nx.path_graph(5), hop=2, max_hop=3)  # the root is on device 1
    means = [counts(after(1, scenario), "b", device).mean() for device in range(5)]
    assert means == pytest.approx([0, 0, 0, 0.02 * T / 4, 0], abs=0.02)


@pytest.mark.parametrize(
    "setting",
    [
        {"speed": -1},
        {"rain": 2},
        {"repair_failure": -1},
        {"clear_delay": np.nan},
        {"max_hop": 0},
        {"latched": "yes"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        cm.Scenario.small(**setting)


def test_the_oracle_does_not_repair_what_is_about_to_clear():
    simulator = after(1, tiny({"ab": 1, "bc": 1, "de": 0}, latched=True, clear_delay=2.5), 5)
    simulator.step(repairing(simulator, "a"))
    assert (cm.policies.oracle().act(simulator) == repairing(simulator, "d")).all()
