"""Read a topology: which devices are linked."""

import re
import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from .alarms import MAX_DEVICES
from .labels import LOST, read_pairs
from .table import MAX_BYTES, Layout, Table, check_limit, find_header, parse_table, read_lines, split_rows

TopologySource: TypeAlias = str | PathLike[str] | nx.Graph | np.ndarray | pd.DataFrame | list

_HEADERS = [
    *[("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination"), ("parent", "child")],
    *[(f"{end} {a}", f"{end} {b}") for end in ("device", "node", "site", "ne") for a, b in ("ab", "12")],
    *[(f"source {end}", f"{far} {end}") for end in ("device", "node", "ne") for far in ("target", "sink")],
    *[("device", "neighbour"), ("device", "neighbor"), ("a end", "z end"), ("u", "v")],
]
_LINKS = Layout(
    {"source": [pair[0] for pair in _HEADERS], "target": [pair[1] for pair in _HEADERS]},
    required=["source", "target"],
    advice="Give an edge list the header source,target, and a link on each row.",
)


def read_topology(source: TopologySource, *, encoding: str = "utf-8-sig") -> nx.Graph:
    """A new undirected graph of devices.

    `source` is a NetworkX graph, an adjacency matrix (an array or a `.npy` file, whose devices
    are 0, 1, ...), or an edge list (a text file, a DataFrame or a list of pairs). In an edge
    list, a device with no links stands alone on its row.
    """
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        source = load_matrix(path) if path.suffix.lower() == ".npy" else _links(_edge_list(path, encoding))
    if isinstance(source, nx.Graph) and len({*map(str, source)}) < len(source):  # such as 1 and "1"
        source = [*source.edges(), *([device] for device in source)]
    if isinstance(source, list):
        source = pd.DataFrame([r * 2 if isinstance(r, list | tuple) and len(r) == 1 else r for r in source])
    if isinstance(source, pd.DataFrame):
        source = _links(Table(source.dropna(how="all"), "The topology"))
    elif isinstance(source, np.ndarray):
        source = matrix_graph(source, "The topology")
    if not isinstance(source, nx.Graph):
        raise TypeError(f"A topology is a path, graph, matrix or edge list, not a {type(source).__name__}.")
    if not 0 < len(source) <= MAX_DEVICES:
        raise ValueError(f"The topology has {len(source):,} devices, not 1 to {MAX_DEVICES:,}.")
    topology = nx.empty_graph(list(source))
    topology.add_edges_from((u, v) for u, v in source.edges() if u != v)
    return topology


def load_matrix(path: Path) -> np.ndarray:
    """The array in a `.npy` file. Pickled objects are refused, since loading them runs code."""
    check_limit(path.stat().st_size, MAX_BYTES, "bytes", path.name)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"{path.name} is not a .npy file of numbers: {error}") from None


def matrix_graph(matrix: np.ndarray, origin: str) -> nx.DiGraph:
    """The graph on 0, 1, ... with an edge from i to j wherever `matrix[i, j]` is not zero."""
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ValueError(f"{origin} must be a square matrix of numbers, not {matrix.dtype} {matrix.shape}.")
    if len(bad := np.argwhere(~np.isfinite(matrix))):
        raise ValueError(f"{origin} has no number at {bad[0].tolist()}.")
    graph = nx.empty_graph(len(matrix), nx.DiGraph)
    graph.add_edges_from(np.argwhere(matrix).tolist())
    return graph


def _edge_list(path: Path, encoding: str) -> Table:
    # NetworkX writes {} after a link that has no attributes.
    lines = [re.sub(r"^(# |```).*| \{\}$", "", line) for line in read_lines(path, encoding)]
    top, delimiter, header = find_header(lines, _LINKS)
    # In a list with no header, node1,node2 is a link: its names turn up in other rows too.
    others = {cell.strip(' "\n') for line in {*lines} - {lines[top - 1]} for cell in line.split(delimiter)}
    if len(_LINKS.locate(header)) == 2 and (len(header) > 2 or "source" in header or not others & {*header}):
        return parse_table(lines, _LINKS, path.name)
    top, delimiter, header = find_header(lines, Layout({}, [], ""))
    top, delimiter = (top, delimiter) if sum(map(bool, header)) > 1 else (1, " ")
    table = _LINKS.select(split_rows(lines, top - 1, delimiter, ["source", "target"], path.name), path.name)
    first, rest = table.cells[:1].to_numpy().ravel(), {*table.cells[1:].to_numpy().ravel()} - {""}
    # Words above a list of ids are its header. Above names, they could be a link like any other.
    titles = rest and all(name and name not in rest and not name[0].isdigit() for name in first)
    if titles and (all(map(str.isdigit, rest)) or len(_LINKS.locate(first)) == 2):
        return replace(table, cells=table.cells[1:])
    # A space parts two devices if like names stand on both sides, as with "r1 r2" but not "Site A".
    stems = table.cells[linked := table.cells["target"] != ""].replace(r"\d+", "", regex=True)
    if delimiter == " " and stems.isin({*stems["source"]} & {*stems["target"]}).any(axis=1).mean() <= 0.5:
        table.refuse(linked, "could be a device, or the rest of a name with a space", _LINKS.advice)
    if titles and not re.search(r"\d", "".join(first)):
        warnings.warn(f"{path.name}, line {top}: {[*first]} is read as a link. {_LINKS.advice}", stacklevel=3)
    return table


def _links(table: Table) -> nx.Graph:
    if table.cells.shape[1] == 2 and len(_LINKS.locate(table.cells)) < 2:
        table = replace(table, cells=table.cells.set_axis(["source", "target"], axis=1))
    table = _LINKS.select(table, table.origin)
    for _, names in table.cells.items():
        table.refuse(names.isin(LOST), "is missing")
    pairs = read_pairs(table, "source", "target")
    if all(u == v for u, v in pairs):
        raise ValueError(f"{table.origin} has no links. For devices that are not linked, pass no topology.")
    return nx.Graph(pairs)
