"""Topologies and fetched data sets."""

import hashlib
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causalmask as cm
from causalmask.logs import datasets

LINE = nx.path_graph(3)


@pytest.mark.parametrize(
    "text",
    [
        "source,target\n0,1\n1,2\n",
        "Links\n\nkm;Device B;Device A\r\n4;1;0\r\n5;2;1\r\n",
        "```csv\n0 , 1\n1 , 2\n```\n",
        "0,1\n2,1\n1,0\n",
        "router,peer\n0,1\n1,2\n",
        "# links\n0 1 {}\n1 2 {}\n",
        "0.000e+00 1.000e+00\n1.000e+00 2.000e+00\n",
    ],
)
def test_edge_lists(tmp_path, text):
    (tmp_path / "links.txt").write_bytes(text.encode())
    assert nx.utils.graphs_equal(cm.read_topology(tmp_path / "links.txt"), LINE)


def test_a_link_is_not_taken_for_a_header_nor_a_header_for_a_link_in_silence(tmp_path):
    (tmp_path / "links.csv").write_text("node0,node1\nnode1,node2\nnode2,node3\n")
    assert cm.read_topology(tmp_path / "links.csv").number_of_edges() == 3
    (tmp_path / "links.csv").write_text("here,there\nhub,west\n")
    with pytest.warns(UserWarning, match="line 1.*read as a link"):
        cm.read_topology(tmp_path / "links.csv")


@pytest.mark.parametrize(
    "text", ["Site A\nSite B\n", "New York\nLos Angeles\nRome\n", "name\nRack 1\nRack 2\n"]
)
def test_names_with_a_space_are_not_taken_for_links(tmp_path, text):
    (tmp_path / "links.csv").write_text(text)
    with pytest.raises(ValueError, match=r"a name with a space.*source,target"):
        cm.read_topology(tmp_path / "links.csv")


@pytest.mark.parametrize(
    "text",
    [
        "r1 r2\nr1 r3\n",
        "west hub\nhub east\n",
        "source target\nhub west\nhub east\n",
        "Site A,Site B\nSite B,Site C",
    ],
)
def test_links_between_names(tmp_path, text):
    (tmp_path / "links.txt").write_text(text)
    assert nx.is_isomorphic(cm.read_topology(tmp_path / "links.txt"), LINE)


def test_other_forms_of_topology(tmp_path):
    np.save(tmp_path / "links.npy", nx.to_numpy_array(LINE) + np.eye(3))
    frame = pd.DataFrame({"a": [0, 1], "b": [1, 2]})
    mixed = [(0, 1), ("1", 2)]
    for source in (tmp_path / "links.npy", np.eye(3, k=1), nx.DiGraph(LINE), frame, mixed, nx.Graph(mixed)):
        assert nx.utils.graphs_equal(cm.read_topology(source), LINE)


def test_a_device_with_no_links_stands_alone(tmp_path):
    (tmp_path / "links.csv").write_text("from,to\nhub,west\nisland,\n")
    assert dict(cm.read_topology(tmp_path / "links.csv").degree) == {"hub": 1, "west": 1, "island": 0}


def test_bad_topologies(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([[{}]], object))
    (tmp_path / "matrix.csv").write_text("0,1,0\n1,0,1\n0,1,0\n")
    (tmp_path / "names.csv").write_text("hub\nwest\n")
    for source, message in [
        (tmp_path / "pickled.npy", "not a .npy file of numbers"),
        (tmp_path / "matrix.csv", "line 1: 3 cells"),
        (tmp_path / "names.csv", "no links"),
        (pd.DataFrame({"Source": ["LLDP"], "Node A": 0, "Node B": 1}), "'Source', 'Node A'"),
        ([("hub", "#N/A")], "target '#N/A' is missing"),
        (np.ones((3, 2)), "square"),
        (np.array([[0, np.nan], [1, 0]]), r"no number at \[0, 1\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            cm.read_topology(source)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The address of a loopback server that holds one data set, "tiny", whose checksum is pinned."""
    (folder := tmp_path / "tiny").mkdir()
    (folder / "Alarm.csv").write_text("alarm_id,device_id,start_timestamp,end_timestamp\n0,2,1,5\n1,0,3,4\n")
    np.save(folder / "DAG.npy", np.eye(2, k=1))
    np.save(folder / "Topology.npy", nx.to_numpy_array(LINE))
    with tarfile.open(tmp_path / "tiny.tar.gz", "w:gz") as archive:
        archive.add(folder, "tiny")
    checksum = hashlib.sha256((tmp_path / "tiny.tar.gz").read_bytes()).hexdigest()
    monkeypatch.setitem(datasets.SHA256, "tiny", checksum)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_fetch_downloads_once(server, tmp_path):
    first = cm.fetch("tiny", url=server, cache=tmp_path / "cache")
    (tmp_path / "tiny.tar.gz").unlink()
    for data in (first, cm.fetch("tiny", url=server, cache=tmp_path / "cache"), cm.fetch(tmp_path / "tiny")):
        assert data.log.to_numpy().tolist() == [[0, 2, 1, 5], [1, 0, 3, 4]]
        assert list(data.graph.edges) == [(0, 1)]
        assert nx.utils.graphs_equal(data.topology, LINE)


def test_fetch_refuses_a_changed_or_missing_archive(server, tmp_path):
    (tmp_path / "tiny.tar.gz").write_bytes(b"changed")
    with pytest.raises(ValueError, match="SHA256"):
        cm.fetch("tiny", url=server, cache=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())
    (tmp_path / "tiny.tar.gz").unlink()
    with pytest.raises(OSError, match="pass the folder"):
        cm.fetch("tiny", url=server, cache=tmp_path / "cache")
    with pytest.raises(ValueError, match="18V_55N_Wireless"):
        cm.fetch("wireless", url=server)
