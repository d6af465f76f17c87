"""Read a topology: which devices are linked."""

import warnings
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from .alarms import MAX_DEVICES
from .labels import read_pairs
from .table import Layout, Table, check_size, find_header, parse_table, read_lines, split_rows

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
    advice="Give an edge list the header source,target.",
)


def read_topology(source: TopologySource, *, encoding: str = "utf-8-sig") -> nx.Graph:
    """A new undirected graph of devices.

    `source` is a NetworkX graph, an adjacency matrix (an array or a `.npy` file, whose devices
    are 0, 1, ...), or an edge list (a text file, a DataFrame or a list of pairs). In an edge
    list, a device with no links stands alone on its row.
    """
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        is_matrix = path.suffix.lower() == ".npy"
        source = load_matrix(path) if is_matrix else _links(_edge_list(path, encoding))
    if isinstance(source, pd.DataFrame):
        source = _links(_frame(source))
    elif isinstance(source, np.ndarray):
        source = matrix_graph(source, "The topology")
    elif isinstance(source, list):
        source = _links(_frame(pd.DataFrame(source)))
    if not isinstance(source, nx.Graph):
        raise TypeError(
            "A topology is a path, a NetworkX graph, an adjacency matrix or an edge list, "
            f"not a {type(source).__name__}."
        )
    if not 0 < len(source) <= MAX_DEVICES:
        raise ValueError(f"The topology has {len(source):,} devices, not 1 to {MAX_DEVICES:,}.")
    topology: nx.Graph = nx.Graph()
    topology.add_nodes_from(source)
    topology.add_edges_from((u, v) for u, v in source.edges() if u != v)
    return topology


def load_matrix(path: Path) -> np.ndarray:
    """The array in a `.npy` file. Pickled objects are refused, since loading them runs code."""
    check_size(path)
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


def _frame(frame: pd.DataFrame) -> Table:
    unnamed = frame.shape[1] == 2 and len(_LINKS.locate(list(frame))) < 2
    found = [0, 1] if unnamed else list(_LINKS.select(list(frame), "The topology").values())
    cells = frame.iloc[:, found].set_axis(["source", "target"], axis=1)
    return Table(cells.dropna(how="all"), "The topology")


def _edge_list(path: Path, encoding: str) -> Table:
    lines = ["\n" if line.startswith("# ") else line for line in read_lines(path, encoding)]
    top, delimiter, header = find_header(lines, _LINKS)
    if len(_LINKS.locate(header)) == 2:
        # In a list with no header, node1,node2 is a link: its names turn up in other rows too.
        others = (row for _, row in split_rows(lines, delimiter, path.name) if row != header)
        named_again = any(len(row) == 2 and all(row) and {*row} & {*header} for row in others)
        if len(header) > 2 or header == ["source", "target"] or not named_again:
            return parse_table(lines, _LINKS, path.name)
    top, delimiter, header = find_header(lines, Layout({}, [], ""))
    if len(header) == 1:
        top, delimiter = 1, " "
    # NetworkX writes {} after a link that has no attributes.
    rows = {
        number: [cell for cell in row if cell not in ("", "{}")]
        for number, row in split_rows(lines, delimiter, path.name, skip=top - 1)
    }
    for number, row in rows.items():
        if len(row) > 2:
            raise ValueError(f"{path.name}, line {number}: {len(row)} cells. {_LINKS.advice}")
    pairs = [[*row, ""][:2] for row in rows.values()]
    cells = pd.DataFrame(pairs, index=list(rows), columns=["source", "target"], dtype=object)
    return Table(_without_header(cells, path.name), path.name, delimiter)


def _without_header(cells: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Words above a list of ids are its header. Above names, they could be a link like any other."""
    first, rest = cells.iloc[:1].to_numpy().ravel(), set(cells.iloc[1:].to_numpy().ravel()) - {""}
    if not rest or any(name in rest or not name or name.isdigit() for name in first):
        return cells
    if all(name.isdigit() for name in rest):
        return cells.iloc[1:]
    if not any(character.isdigit() for character in "".join(first)):
        warnings.warn(
            f"{origin}, line {cells.index[0]}: {first.tolist()} is read as a link. {_LINKS.advice}",
            stacklevel=4,
        )
    return cells


def _links(table: Table) -> nx.Graph:
    pairs = read_pairs(table, "source", "target")
    if all(u == v for u, v in pairs):
        raise ValueError(f"{table.origin} has no links. For devices that are not linked, pass no topology.")
    return nx.Graph(pairs)
