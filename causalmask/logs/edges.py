"""Causal graphs as `cause,effect` CSV files."""

import csv
import re
from collections.abc import Hashable
from os import PathLike
from pathlib import Path

import networkx as nx
import pandas as pd

from .labels import as_ids
from .table import Layout, parse_table, read_lines
from .times import read_times
from .topology import load_matrix, matrix_graph

ATTRIBUTES = ["strength", "confidence", "gain", "rate"]
# A spreadsheet runs a cell that starts with one of these as a formula, unless ' comes first.
_FORMULA = r"'*[=+\-@]"
_EDGES = Layout(
    {
        "cause": ["cause", "source", "from", "parent"],
        "effect": ["effect", "target", "to", "child"],
        **{name: [name] for name in ATTRIBUTES},
    },
    required=["cause", "effect"],
    advice="Give the file the header cause,effect.",
)


def write_graph(graph: nx.DiGraph, path: str | PathLike[str]) -> None:
    """Save a row for each edge, with its numbers, and a row for each type that has no edge."""
    if not isinstance(graph, nx.DiGraph):
        raise TypeError(f"graph must be a networkx.DiGraph, not a {type(graph).__name__}.")
    edges = graph.edges(data=True)
    names = [name for name in ATTRIBUTES if any(name in data for *_, data in edges)]
    rows = [[_quoted(i), _quoted(j), *map(data.get, names)] for i, j, data in edges]
    rows += [[_quoted(i), "", *[None] * len(names)] for i in nx.isolates(graph)]
    # The byte-order mark makes Excel read accents correctly.
    with Path(path).expanduser().open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows([["cause", "effect", *names], *rows])


def _quoted(label: Hashable) -> str:
    return f"'{label}" if isinstance(label, str) and re.match(_FORMULA, label) else str(label)


def read_graph(
    path: str | PathLike[str], *, decimal: str | None = None, encoding: str | None = None
) -> nx.DiGraph:
    """The DAG in a `cause,effect` file, or in a `.npy` matrix whose rows are the causes."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".npy":
        graph = matrix_graph(load_matrix(path), path.name)
    else:
        table = parse_table(read_lines(path, encoding), _EDGES, path.name)
        cells = table.cells
        table.refuse(cells["cause"] == "", "is missing")
        names = pd.concat([cells["cause"], cells["effect"][cells["effect"] != ""]])
        plain = names.map(lambda name: re.sub(f"^'(?={_FORMULA})", "", name))
        label = dict(zip(names, as_ids(plain), strict=True))
        fields = [name for name in ATTRIBUTES if name in cells]
        numbers = dict(zip(fields, read_times(table, fields, decimal, None), strict=True))
        graph = nx.empty_graph(label.values(), nx.DiGraph)
        for line, cause, effect in cells[["cause", "effect"]].itertuples():
            if effect:
                data = {k: float(v[line]) for k, v in numbers.items() if pd.notna(v[line])}
                graph.add_edge(label[cause], label[effect], **data)
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [edge[0] for edge in nx.find_cycle(graph)]
        raise ValueError(f"{path.name} has a cycle: {' -> '.join(map(str, cycle + cycle[:1]))}.")
    return graph
