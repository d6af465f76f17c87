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


def test_the_map_lists_or_counts_every_alarm():
    network = cm.Network("ab", "uvw", ("uv",))
    ax = cm.plots.alarms(network.observe(np.array([2, 1, 0, 0, 0, 3])), network)
    assert [label.get_text() for label in ax.texts] == ["u", "a ×2\nb ×1", "v", "", "w", "b ×3"]
    simulator = cm.Simulator(cm.Scenario.topology())
    ax = cm.plots.alarms(simulator.observe()[0], simulator.scenario.network)
    assert sum(int(label.get_text() or 0) for label in ax.texts) == simulator.totals[0]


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
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "c", "a"]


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
        assert any(r"\$\bad{\$" in label.get_text() for label in [*ax.texts, *ax.get_yticklabels()])
