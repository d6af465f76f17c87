"""Triage against examples worked by hand, and against the blame of the course."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hawkes_logs import branching_log
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm

GRAPH = nx.DiGraph([("power", "board"), ("board", "link"), ("power", "link")])
TOPOLOGY = nx.path_graph(["west", "hub", "east"])
LOG = pd.DataFrame(
    [
        ("link", "east", 30, 90),
        ("board", "hub", 20, 90),
        ("power", "west", 10, 90),
        ("link", "west", 40, 90),
        ("link", "hub", 500, 510),
    ],
    columns=["type", "device", "start", "end"],
)


def test_a_storm_worked_by_hand():
    ranked = cm.triage(LOG, GRAPH, TOPOLOGY)
    assert ranked.index.tolist() == [2, 1, 4, 3, 0]
    assert ranked["blame"].tolist() == [4, 2.5, 1, 1, 1]
    assert ranked["storm"].tolist() == [0, 0, 1, 0, 0]
    assert ranked["chain"][0] == "power @ west → board @ hub → link @ east"
    assert ranked["chain"][4] == "link @ hub"


def test_windows_in_numbers_and_in_dates():
    assert set(cm.triage(LOG, GRAPH, TOPOLOGY, start=25, end=35).index) == {0, 1, 2}
    assert cm.triage(LOG, GRAPH, TOPOLOGY, start=100, end=200).empty
    dated = LOG.assign(**{key: pd.to_datetime(LOG[key], unit="s", utc=True) for key in ("start", "end")})
    assert cm.triage(dated, GRAPH, start="1970-01-01 00:05").index.tolist() == [4]
    with pytest.raises(ValueError, match="start must be a date"):
        cm.triage(dated, GRAPH, start="01/02/1970")
    with pytest.raises(ValueError, match="after its end"):
        cm.triage(LOG, GRAPH, start=2, end=1)


def test_how_long_an_instant_alarm_is_felt():
    log = pd.DataFrame({"type": ["power", "power", "link", "link"], "start": [0, 100, 101, 200]})
    assert cm.triage(log, GRAPH)["blame"].to_dict() == {0: 1, 1: 3, 2: 1, 3: 1}
    assert cm.triage(log, GRAPH, within=10)["blame"][1] == 2
    assert cm.triage(log, nx.DiGraph(GRAPH, decay=2.0))["blame"][1] == 2


def test_a_cause_stamped_late_needs_the_clock_error():
    log = pd.DataFrame({"type": ["link", "power"], "start": [0, 2]})
    assert cm.triage(log, GRAPH)["blame"][1] == 1
    assert cm.triage(log, GRAPH, clock_error=2)["chain"].tolist() == ["power", "power → link"]


def test_a_graph_of_other_types_is_refused():
    with pytest.raises(ValueError, match="unknown alarm types"):
        cm.triage(LOG, nx.DiGraph([(0, 1)]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_alarms_active_together_get_the_blame_of_the_course(seed):
    graph, rng = cm.graphs.random_dag(6, 9, seed), np.random.default_rng(seed)
    network = cm.Network(tuple(graph), tuple(TOPOLOGY), tuple(TOPOLOGY.edges))
    sites = rng.permutation(network.n_sites)[:10]
    log = pd.DataFrame(map(network.names, sites), columns=["device", "type"], index=sites).assign(
        start=0, end=1
    )
    ranked = cm.triage(log, graph, TOPOLOGY)
    blame = cm.masks.blame(network.observe(np.isin([range(network.n_sites)], sites)), graph, network)[0]
    assert ranked["blame"].to_numpy() == pytest.approx(blame[ranked.index])
    pd.testing.assert_frame_equal(cm.triage(log[::-1], graph, TOPOLOGY), ranked)


def test_episodes_do_not_explain_one_another():
    log = pd.DataFrame({"episode": [0, 1], "type": ["power", "link"], "start": [0, 1], "end": 5})
    assert cm.triage(log, GRAPH)["blame"].tolist() == [1, 1]


def test_a_long_alarm_is_not_blamed_long_after_the_fitted_decay():
    log = pd.DataFrame({"type": ["power", "link", "link"], "start": [0, 20, 9000], "end": [99_000, 30, 9010]})
    assert cm.triage(log, GRAPH)["blame"][0] == 3
    quick = nx.DiGraph(GRAPH, decay=31.0)
    assert cm.triage(log, quick)["blame"][0] == 2
    quick.edges["power", "link"]["lag"] = 3100.0
    assert cm.triage(log, quick)["blame"][0] == 3


def test_rival_causes_share_the_blame_as_their_fitted_rates_do():
    graph = nx.DiGraph([("a", "c", {"strength": 0.6}), ("b", "c", {"strength": 0.2, "lag": 20})], decay=10.0)
    ranked = cm.triage(pd.DataFrame({"type": [*"abc"], "start": [100, 110, 120]}), graph)
    a, b = 0.6 / 10 * np.exp(-20 / 10), 0.2 / 20 * np.exp(-10 / 20)
    assert ranked["blame"].to_dict() == pytest.approx({0: 1 + a / (a + b), 1: 1 + b / (a + b), 2: 1})
    assert ranked["chain"][2] == "a → c"


def test_what_to_repair_puts_causes_before_symptoms_and_says_why():
    on = [("east", "link"), ("hub", "board"), ("west", "power"), ("east", "door")]
    advice = cm.what_to_repair(on, GRAPH, TOPOLOGY)
    assert advice["type"].tolist() == ["power", "door", "board", "link"]
    assert advice["why"].tolist()[:3] == [
        "nothing explains it, and it explains board @ hub, link @ east",
        "nothing explains it",
        "a symptom: power @ west → board @ hub",
    ]
    assert cm.what_to_repair([], GRAPH).empty


@pytest.mark.parametrize("no_end", [None, 0])
def test_what_to_repair_takes_the_open_alarms_of_a_log(no_end):
    log = LOG.assign(end=[no_end, no_end, 25, 90, no_end])
    log.loc[4, "start"] = 600
    assert cm.what_to_repair(log, GRAPH, TOPOLOGY).index.tolist() == [1, 0, 4]
    assert len(cm.what_to_repair(LOG.drop(columns="end"), GRAPH, TOPOLOGY)) == len(LOG)


def test_what_to_repair_follows_a_trained_policy_even_on_other_devices():
    scenario = cm.Scenario.small()
    policy, network = (
        cm.train(scenario, graph=scenario.graph, steps=200, progress=False).policy,
        scenario.network,
    )
    observations = cm.Simulator(scenario, seed=3).observe()
    sites = np.flatnonzero(network.counts(observations))
    counts, ages = (x[0, sites] for x in (network.counts(observations), network.ages(observations)))
    on = pd.DataFrame(map(network.names, sites), columns=["device", "type"], index=sites).assign(start=-ages)
    on = on.iloc[np.arange(len(on)).repeat(counts.astype(int))]
    advice = cm.what_to_repair(on, policy)
    assert advice.index[0] == policy(observations, network)[0]
    assert advice["probability"].to_numpy() == pytest.approx(
        policy.probabilities(observations)[0, advice.index], abs=0.02
    )
    elsewhere = cm.what_to_repair([("x", "BD_STATUS"), ("y", "POWER_ALM")], policy, [("x", "y")])
    assert elsewhere["probability"].to_dict() == {1: 1, 0: 0}


def test_a_slow_edge_is_blamed_only_while_it_beats_chance():
    quick = branching_log(nx.DiGraph(["ab"]), decay=1, arrivals=300, span=1e6)
    clear = branching_log(nx.DiGraph(["cd"]), decay=100, span=1e6, seed=1)
    faint = branching_log(nx.DiGraph(["ef"]), decay=100, span=1e6, arrivals=400, strength=0.3, seed=2)
    noise = branching_log(nx.empty_graph("f", nx.DiGraph), arrivals=5000, span=1e6, seed=3)
    log = pd.concat([quick, clear, faint, noise], ignore_index=True)
    graph = cm.discover(log)
    assert set(graph.edges) == {("a", "b"), ("c", "d"), ("e", "f")}
    raised = cm.triage(log, graph).groupby("type")["blame"].mean() - 1
    assert raised[["a", "c"]].to_numpy() == pytest.approx(0.5, abs=0.1)
    assert raised["e"] < 0.3
