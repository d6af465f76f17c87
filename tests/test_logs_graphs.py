"""Graphs as CSV files."""

import networkx as nx
import pandas as pd
import pytest
from hawkes_logs import branching_log
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.text("aé名,;\"'=+-@|", min_size=1), min_size=4, max_size=4, unique=True), st.floats(0, 1e30)
)
def test_a_graph_survives_its_file_and_holds_no_formula(tmp_path_factory, names, strength):
    path, graph = tmp_path_factory.mktemp("graph") / "graph.csv", nx.empty_graph(names, nx.DiGraph)
    graph.graph["decay"] = 2.125
    graph.add_edges_from([(names[0], names[1], {"strength": strength, "hop": 1}), (names[1], names[2], {})])
    cm.write_graph(graph, path)
    assert nx.utils.graphs_equal(cm.read_graph(path), graph)
    cells = pd.read_csv(path, usecols=["cause", "effect"]).stack().dropna()
    assert not cells.str.match("[=+@-]").any()


def test_graphs_of_ids_and_of_nothing(tmp_path):
    for graph in (nx.DiGraph([(3, 1), (1, 20)]), nx.DiGraph()):
        cm.write_graph(graph, tmp_path / "graph.csv")
        assert nx.utils.graphs_equal(cm.read_graph(tmp_path / "graph.csv"), graph)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,B\nB,C\n", "no cause column"),
        ("cause,effect\nA,B\nB,A\n", "cycle: A -> B -> A"),
        ("cause,effect,hop\nA,B,0.5\n", "line 2: hop '0.5' is not a whole number"),
        ("cause,effect,basis\nA,B,hunch\n", "line 2: basis 'hunch' is not one of"),
        ("cause,effect\nA,A\n", "cycle: A -> A"),
        ("cause,effect,gain\nA,B,2\nTotal,,2\n", "line 3: effect '' is missing"),
    ],
)
def test_bad_graph_files(tmp_path, text, message):
    (tmp_path / "graph.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        cm.read_graph(tmp_path / "graph.csv")


def test_what_an_edge_rests_on_and_which_types_were_tested_survive_the_file(tmp_path):
    graph = cm.discover(
        branching_log(nx.DiGraph({"a": "b", "b": "c", "d": "e", "f": "g", "h": "", "i": ""})),
        tested={"a": [*"bc"], "h": []},
        required=[("d", "e")],
    )
    assert set(nx.get_edge_attributes(graph, "basis").values()) == {"test", "pin", "time order"}
    cm.write_graph(graph, tmp_path / "graph.csv")
    loaded = cm.read_graph(tmp_path / "graph.csv")
    assert nx.utils.graphs_equal(loaded, graph)
    assert cm.what_to_test(loaded) == cm.what_to_test(graph)


def test_a_file_of_the_first_release_opens_whole(tmp_path):
    text = "\ufeffcause,effect,strength,confidence,gain,decay\r\na,'=b,0.5,0.75,12.0,31.5\r\nc,,,,,\r\n"
    (tmp_path / "graph.csv").write_bytes(text.encode())
    expected = nx.DiGraph([("a", "=b", {"strength": 0.5, "confidence": 0.75, "gain": 12})], decay=31.5)
    expected.add_node("c")
    assert nx.utils.graphs_equal(cm.read_graph(tmp_path / "graph.csv"), expected)
