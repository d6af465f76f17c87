"""The pictures of storms and graphs show what is in their data."""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import causalmask as cm
from causalmask.alarms import Recorder


@pytest.fixture(autouse=True)
def close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def words(ax):
    return [label.get_text() for label in ax.texts if label.get_text()]


def test_a_graph_is_drawn_against_the_truth_on_the_axes_given():
    for draw, ax in zip([cm.plots.graph, cm.plots.edges], cm.plots.figure(2), strict=True):
        assert draw(nx.DiGraph(["ab", "cb", "ad"]), nx.DiGraph(["ab", "bc"]), ax=ax) is ax
        assert {*"abcd", "right (1)", "false (2)", "missing (1)"} <= set(words(ax))


def test_a_discovered_graph_shows_what_its_directions_rest_on():
    graph = nx.DiGraph([("a", "b", {"basis": "test"}), ("b", "c", {"basis": "time order", "stability": 0.2})])
    for draw in cm.plots.graph, cm.plots.edges:
        assert {"test (1)", "time order (1)", "size and %: stability"} <= set(words(draw(graph)))


def test_the_map_lists_or_counts_every_alarm():
    network = cm.Network("ab", "uvw", ("uv",))
    ax = cm.plots.alarms(network.observe(np.array([2, 1, 0, 0, 0, 3])), network)
    assert words(ax) == ["v", "3", "u", "a ×2", "b ×1", "3", "w", "b ×3"]
    simulator = cm.Simulator(cm.Scenario.topology())
    ax = cm.plots.alarms(simulator.observe()[0], simulator.scenario.network)
    assert sum(map(int, words(ax))) == simulator.totals[0]


def test_the_family_tree_hangs_each_alarm_from_a_parent_type():
    simulator = cm.Simulator(cm.Scenario.small(), 3)
    ax = cm.plots.family_tree(simulator, episode=2)
    kinds = [label.get_text().split()[0] for label in ax.get_yticklabels()]
    threads = [(int(top), int(bottom)) for (_, top), (_, bottom) in ax.collections[0].get_segments()]
    assert len(kinds) == simulator.totals[2] and sum(top == bottom for top, bottom in threads) == 2
    assert all(simulator.scenario.graph.has_edge(kinds[i], kinds[j]) for i, j in threads if i != j)


def test_the_history_is_of_one_episode():
    log = cm.record(cm.Scenario.small(), cm.policies.random(), 50).log
    first = log[log.episode == 0]
    ax = cm.plots.history(first)
    assert [bar.get_x() for bar in ax.patches] == first.start.tolist()
    assert len(ax.collections[0].get_offsets()) == first.repaired.sum() > 0
    with pytest.raises(ValueError, match="several episodes"):
        cm.plots.history(log)


def test_a_matrix_keeps_the_types_that_the_truth_leaves_out():
    ax = cm.plots.matrix(cm.Network("abc").table(np.ones((3, 3))), nx.DiGraph(["ba"]))
    assert words(ax)[2:5] == ["b", "c", "a"]


def test_names_are_never_read_as_mathematics():
    scenario = cm.Scenario.from_graph(nx.DiGraph([(r"$\bad{$", "<b>")]), nx.Graph([(r"$\worse$", 1)]))
    recorder, network = Recorder(scenario), scenario.network
    for ax in (
        cm.plots.alarms(recorder.observe()[0], network),
        cm.plots.family_tree(recorder),
        cm.plots.history(recorder.log()),
        cm.plots.graph(scenario.graph),
        cm.plots.edges(scenario.graph),
    ):
        ax.figure.canvas.draw()
        assert any("bad{" in label.get_text() for label in [*ax.texts, *ax.get_yticklabels()])
