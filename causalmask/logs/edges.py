"""Causal graphs as `cause,effect` CSV files."""

import csv
import re
from collections.abc import Hashable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import networkx as nx
import pandas as pd

from ..files import replacing
from ..graphs import BASES, check_dag
from .labels import read_pairs
from .table import Layout, Table, parse_table, read_lines
from .times import read_numbers
from .topology import load_matrix, matrix_graph

NUMBERS = ["stability", "strength", "confidence", "gain", "lag", "reach", "decay", "rate", "hop"]
# A spreadsheet runs a cell that starts with one of these as a formula, unless ' comes first.
_FORMULA = r"'*[=+\-@]"
_EDGES = Layout(
    {
        "cause": ["cause", "cause alarm", "source", "from", "parent"],
        "effect": ["effect", "effect alarm", "target", "to", "child"],
        **{name: [name] for name in ["basis", *NUMBERS]},
    },
    required=["cause", "effect"],
    advice="Give the file the header cause,effect.",
)


def write_graph(graph: nx.DiGraph, path: str | PathLike[str]) -> None:
    """Save a row for each edge, with what is known of it, and a row for each type that is tested or has no edge."""
    check_dag(graph)
    shared = {"decay": graph.graph["decay"]} if graph.graph.get("decay") else {}
    edges = [(i, j, data | shared) for i, j, data in graph.edges(data=True)]
    edges += [(i, "", {"basis": "test"}) for i, tested in graph.nodes(data="tested") if tested]
    edges += [(i, "", {}) for i in nx.isolates(graph) if not graph.nodes[i].get("tested")]
    names = [name for name in ["basis", *NUMBERS] if any(name in data for *_, data in edges)]
    rows = [[_quoted(i), _quoted(j), *map(data.get, names)] for i, j, data in edges]
    # The byte-order mark makes Excel read accents correctly.
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([["cause", "effect", *names], *rows])


def _quoted(label: Hashable) -> str:
    return f"'{label}" if isinstance(label, str) and re.match(_FORMULA, label) else str(label)


def read_graph(
    path: str | PathLike[str], *, decimal: str | None = None, encoding: str = "utf-8-sig"
) -> nx.DiGraph:
    """The DAG in a `cause,effect` file, or in a `.npy` matrix whose rows are the causes."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".npy":
        graph = matrix_graph(load_matrix(path), path.name)
    else:
        graph = _graph(parse_table(read_lines(path, encoding), _EDGES, path.name), decimal)
    check_dag(graph, path.name)
    return graph


def _graph(table: Table, decimal: str | None) -> nx.DiGraph:
    numbers = pd.DataFrame(
        read_numbers(table, [name for name in NUMBERS if name in table.cells], decimal),
        index=table.cells.index,
    )
    if "hop" in numbers:
        table.refuse(numbers["hop"] % 1 > 0, "is not a whole number")
    bases = table.cells.get("basis", pd.Series("", numbers.index)).str.lower()
    table.refuse(~bases.isin([*BASES, ""]).rename("basis"), f"is not one of {BASES}")
    alone = table.cells["effect"] == ""
    table.refuse((alone & numbers.notna().any(axis=1)).rename("effect"), "is missing")
    names = table.cells[["cause", "effect"]].map(lambda name: re.sub(f"^'(?={_FORMULA})", "", name))
    graph = nx.DiGraph()
    for line, pair in zip(
        names.index, read_pairs(replace(table, cells=names), "cause", "effect"), strict=True
    ):
        graph.add_nodes_from(pair)
        data = numbers.loc[line].dropna().to_dict()
        if "decay" in data:
            graph.graph["decay"] = data.pop("decay")
        if "hop" in data:
            data["hop"] = int(data["hop"])
        if not alone[line]:
            graph.add_edges_from([(*pair, data | ({"basis": bases[line]} if bases[line] else {}))])
        elif bases[line] == "test":
            graph.nodes[pair[0]]["tested"] = True
    return graph
