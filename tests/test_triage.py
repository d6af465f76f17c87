"""Triage against examples worked by hand, and against the blame of the course."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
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
