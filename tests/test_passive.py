"""Discovery from a passive log, and the scenario fitted to one."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hawkes_logs import BACKGROUNDS, FLAWS, branching_log, month_log
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm
from causalmask.logs import events, passive, timescale
from causalmask.logs.watch import Watch

TRUTH = nx.DiGraph(["ab", "bc", "ad", "cd", "ed"])
LOG = branching_log(TRUTH)


@pytest.mark.parametrize("decay", [0.01, 5.0, 100.0])
def test_the_graph_its_strengths_and_its_time_scale_are_recovered(decay):
    graph = cm.discover(branching_log(TRUTH, decay=decay, arrivals=150, span=500_000))
    assert set(graph.edges) == set(TRUTH.edges)
    assert graph.graph["decay"] == pytest.approx(decay, rel=0.25)
    for *_, edge in graph.edges(data=True):
        assert edge["strength"] == pytest.approx(0.5, abs=0.1)
        assert edge["confidence"] > 0.9
        assert (edge["basis"], edge["stability"], edge["lag"]) == ("time order", 1, graph.graph["decay"])


def test_the_simulators_log_gets_the_active_kernel():
    scenario = cm.Scenario.topology(seed=0)
    graph = cm.discover(cm.record(scenario, cm.policies.random(), 1500).log, scenario.network.topology)
    assert graph.graph["decay"] is None
    assert cm.compare_graphs(graph, scenario.graph).f1 > 0.9


def test_end_times_that_mean_nothing_are_not_used():
    graph = cm.discover(LOG.assign(end=LOG["start"] + np.random.default_rng(0).exponential(50, len(LOG))))
    assert graph.graph["decay"] == pytest.approx(5, rel=0.25)


def test_alarms_that_share_a_timestamp_give_an_edge_of_unsure_direction():
    log = branching_log(nx.DiGraph({"a": "b", "c": ""}), decay=1e-6)
    ((*pair, edge),) = cm.discover(log.assign(start=log["start"].round())).edges(data=True)
    assert set(pair) == {"a", "b"}
    assert edge["confidence"] == pytest.approx(0.5)


def test_types_that_repeat_themselves_add_no_edges():
    assert set(cm.discover(branching_log(TRUTH, repeats=0.7, arrivals=30)).edges) == set(TRUTH.edges)


def test_an_edge_between_neighbours_needs_the_topology():
    log = branching_log(nx.DiGraph(["ab"]))
    log["device"] = log["device"] ^ (log["type"] == "b").astype(int)
    assert list(cm.discover(log, [(0, 1), (2, 3)]).edges) == [("a", "b")]
    assert not cm.discover(log).edges


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([1e-3, 1 / 60, 1000]), st.permutations(range(8)))
def test_row_order_names_and_unit_do_not_matter(seed, unit, ids):
    # Few alarms and a coarse clock, so that many edges are close calls.
    log = branching_log(cm.graphs.random_dag(8, 14, seed), arrivals=8, decay=0.5, span=3000, seed=seed)
    log["start"] = log["start"].round()
    names = dict(zip(cm.graphs.numbered(8), ids, strict=True))
    other = pd.DataFrame(
        {"type": log["type"].map(names), "device": 9 - log["device"], "start": (log["start"] + 1e6) * unit}
    ).sample(frac=1, random_state=seed)
    first, second = cm.discover(log, nx.path_graph(4)), cm.discover(other, nx.path_graph([9, 8, 7, 6]))
    assert set(nx.relabel_nodes(first, names).edges) == set(second.edges)
    assert second.graph["decay"] == pytest.approx(first.graph["decay"] * unit, rel=1e-3)


def test_dates_are_seconds():
    graph = cm.discover(LOG.assign(start=pd.to_datetime(LOG["start"], unit="s", origin="2024-01-01")))
    assert graph.graph["decay"] == pytest.approx(cm.discover(LOG).graph["decay"], rel=1e-3)


def test_required_and_forbidden_edges():
    graph = cm.discover(LOG, required=[("c", "a"), ("e", "b")], forbidden=[("a", "d")])
    assert nx.is_directed_acyclic_graph(graph)
    assert {("c", "a"), ("e", "b"), ("c", "d")} <= set(graph.edges)
    assert ("a", "d") not in graph.edges
    for pins, message in [
        ({"required": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "both required and forbidden"),
        ({"forbidden": [("a", "z")]}, r"unknown alarm types \['z'\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            cm.discover(LOG, **pins)


def test_a_device_outside_the_topology_is_named():
    row = LOG.index[LOG["device"] == 3][0]
    with pytest.raises(ValueError, match=rf"device 3 \(row {row} of the log\) is not in the topology"):
        cm.discover(LOG, nx.path_graph(3))


def test_a_topology_too_dense_for_its_log_is_refused(monkeypatch):
    monkeypatch.setattr(events, "MAX_REACH", 2 * len(LOG))
    with pytest.raises(ValueError, match="fewer links"):
        cm.discover(LOG, nx.complete_graph(4))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abc"), *[st.integers(0, 3)] * 3), min_size=1, max_size=8))
def test_any_tiny_log_gives_a_dag_a_triage_and_a_scenario(rows):
    log = pd.DataFrame(rows, columns=["type", "device", "start", "end"])
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        graph = cm.discover(log, nx.path_graph(4))
        assert nx.is_directed_acyclic_graph(graph)
        assert set(graph) == set(log["type"])
        assert len(cm.triage(log, graph)) == len(log)
        assert set(cm.scenario_from_log(log, graph).graph.edges) == set(graph.edges)


def test_only_a_long_fit_shows_progress(capsys, monkeypatch):
    cm.discover(LOG)
    assert not capsys.readouterr().err
    monkeypatch.setattr(passive, "LONG", 0)
    cm.discover(LOG)
    assert "%" in capsys.readouterr().err


def test_a_fitted_scenario_has_the_hops_rates_and_roots_of_the_one_that_made_the_log():
    true = cm.Scenario.small()
    log = cm.record(true, cm.policies.random(), 4000).log
    fitted = cm.scenario_from_log(log, topology=true.network.topology)
    assert nx.get_edge_attributes(fitted.graph, "hop") == nx.get_edge_attributes(true.graph, "hop")
    ratios = [fitted.graph.edges[i, j]["rate"] / rate for i, j, rate in true.graph.edges(data="rate")]
    assert max(ratios) / min(ratios) < 1.25
    roots = [{s.network.names(site) for site in np.flatnonzero(s.roots)} for s in (true, fitted)]
    assert roots[0] <= roots[1]


def test_a_fitted_scenario_keeps_the_users_graph_and_can_be_played():
    graph = nx.DiGraph([*TRUTH.edges, "ae"])
    scenario = cm.scenario_from_log(LOG, graph, max_steps=60)
    assert set(scenario.graph.edges) == set(graph.edges)
    assert scenario.graph.edges["a", "e"]["rate"] < scenario.graph.edges["a", "b"]["rate"] / 20
    blame, random = (
        cm.evaluate(scenario, p, 100) for p in (cm.policies.most_blame(graph), cm.policies.random())
    )
    assert blame["steps"].mean() < 0.8 * random["steps"].mean()


def test_a_slow_cause_is_found_beside_a_quick_one():
    quick, slow = (
        branching_log(nx.DiGraph([edge]), decay=decay, strength=strength, seed=seed)
        for seed, (edge, decay, strength) in enumerate([("ab", 1, 0.8), ("cd", 200, 0.3)])
    )
    graph = cm.discover(pd.concat([quick, slow]))
    assert set(graph.edges) == {("a", "b"), ("c", "d")}
    assert graph.edges["c", "d"]["strength"] == pytest.approx(0.3, abs=0.1)


def test_types_that_merely_share_busy_devices_add_no_edges():
    busy, quiet = (
        branching_log(nx.empty_graph("abcd", nx.DiGraph), devices=devices, arrivals=arrivals)
        for devices, arrivals in [(2, 300), (50, 2)]
    )
    assert not cm.discover(pd.concat([busy, quiet.assign(device=quiet["device"] + 2)])).edges


@pytest.mark.parametrize("change", [*BACKGROUNDS, *FLAWS])
def test_a_background_or_a_flaw_in_the_record_adds_no_edges_and_hides_none(change):
    assert len(cm.discover(month_log(cm.graphs.random_dag(8, 0), change)).edges) <= 1
    truth = cm.graphs.random_dag(8, 10)
    assert cm.compare_graphs(cm.discover(month_log(truth, change)), truth).f1 >= 0.95


@pytest.mark.parametrize("change", ["busier by day", "devices in other time zones"])
@pytest.mark.parametrize("edges", [0, 8])
def test_types_that_favour_the_same_busy_device_add_no_edges(change, edges):
    truth = cm.graphs.random_dag(8, edges)
    assert set(cm.discover(month_log(truth, change, rows=24_000, uneven=True)).edges) == set(truth.edges)


def test_many_independent_types_add_no_edges():
    assert len(cm.discover(month_log(cm.graphs.random_dag(150, 0))).edges) <= 2


def test_a_coarse_clock_with_one_stray_stamp_adds_no_edges():
    log = month_log(cm.graphs.random_dag(8, 0))
    log["start"] = log["start"] // 600 * 600 + (log.index == 0)
    assert Watch.over(events.Events.of(log)).tick == 600
    assert not cm.discover(log).edges


@pytest.mark.parametrize("spread", [1, 10, 40])
def test_effects_that_peak_after_a_delay_add_no_edges(spread):
    truth, delays = nx.DiGraph(["ab", "ac", "ad", "be", "cf"]), iter([40, 90, 150, 60, 120])
    graph = cm.discover(
        month_log(truth, strength=0.9, delay=lambda rng, n: next(delays) + rng.uniform(0, spread, n))
    )
    assert set(graph.edges) == set(truth.edges)
    assert graph.edges["a", "d"]["lag"] == pytest.approx(150 + spread / 2, abs=spread)


def test_a_noisy_chain_stays_sparse():
    chain = nx.path_graph(8, nx.DiGraph)
    log = branching_log(chain, strength=0.8)
    graph = cm.discover(log.assign(start=log["start"] + np.random.default_rng(0).normal(0, 10, len(log))))
    assert set(chain.edges) <= set(graph.edges) and len(graph.edges) < 14


def test_neither_a_shift_of_the_episodes_nor_a_stray_end_matters():
    scenario = cm.Scenario.small()
    log, topology = cm.record(scenario, cm.policies.random(), 400).log, scenario.network.topology
    graph = cm.discover(log, topology)
    assert set(graph.edges) == set(scenario.graph.edges)
    for shift in (1.7e9, -1e6):
        moved = cm.discover(log.assign(start=log["start"] + shift, end=log["end"] + shift), topology)
        for name in ("strength", "gain"):
            assert nx.get_edge_attributes(moved, name) == pytest.approx(
                nx.get_edge_attributes(graph, name), 1e-3
            )
    stray = cm.discover(log.assign(end=log["end"].mask(log.index == 0, 4e9)), topology)
    assert stray.graph["decay"] is None and set(stray.edges) == set(graph.edges)


def test_a_long_log_gets_its_time_scale_from_a_sample(monkeypatch):
    monkeypatch.setattr(timescale, "SAMPLE", len(LOG) // 3)
    assert cm.discover(LOG).graph["decay"] == pytest.approx(5, rel=0.25)


def test_stability_counts_the_parts_of_the_log_that_bear_an_edge_out():
    early = branching_log(nx.DiGraph(["ab", "cd"]))
    late = branching_log(nx.DiGraph({"a": "", "b": "", "c": "d"}), seed=1)
    graph = cm.discover(pd.concat([early[early["start"] < 35_000], late[late["start"] > 35_000]]))
    assert nx.get_edge_attributes(graph, "stability") == {("a", "b"): 0.4, ("c", "d"): 1.0}


def test_a_fitted_scenario_trains_shows_and_survives_a_file(tmp_path):
    log = LOG.assign(type=LOG["type"].map(ord), device=LOG["device"].map("mât {}".format))
    scenario = cm.scenario_from_log(log, topology=[("mât 0", "mât 1"), ("mât 2", "mât 3")])
    run = cm.train(scenario, steps=300, progress=False)
    run.save(tmp_path / "run")
    loaded = cm.load_run(tmp_path / "run")
    assert loaded.scenario.network == scenario.network
    pd.testing.assert_frame_equal(*(cm.evaluate(r.scenario, r.policy, 20) for r in (loaded, run)))
    player = cm.widgets.EpisodePlayer(scenario, policies={"trained": run.policy})
    player.step("trained")
    assert set(cm.widgets.GraphEditor(scenario).graph) == set(log["type"])
