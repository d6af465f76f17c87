"""Causal graphs and cause × effect tables, on matplotlib axes."""

from collections.abc import Iterable
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..graphs import causal_order, layers
from . import diagrams
from .charts import legend
from .drawing import Drawing, Path, box, stacked
from .paint import plot
from .style import BLUE, RED


def graph(dag: nx.DiGraph, truth: nx.DiGraph | None = None, title: str = "", ax: Axes | None = None) -> Axes:
    """A DAG with causes above their effects. It shows wrong edges given `truth`, and otherwise any evidence."""
    frame = dag if truth is None else _with_types(truth, dag)
    width = min(150 * max([2, *map(len, layers(frame))]) + 60, 1100)
    return plot(
        partial(diagrams.whole, frame, diagrams.sort_edges(dag, truth), arrows=True), (width, 700), title, ax
    )


def edges(dag: nx.DiGraph, truth: nx.DiGraph | None = None, title: str = "", ax: Axes | None = None) -> Axes:
    """The same as a grid in causal order, which stays readable when the graph is dense."""
    frame = dag if truth is None else _with_types(truth, dag)
    return plot(
        partial(diagrams.whole, frame, diagrams.sort_edges(dag, truth), arrows=False), (560, 540), title, ax
    )


def matrix(
    values: pd.DataFrame,
    truth: nx.DiGraph | None = None,
    title: str = "",
    label: str = "",
    ax: Axes | None = None,
    limit: float | None = None,
) -> Axes:
    """A cause × effect table as a heat map, coloured from −`limit` to `limit`. A box marks each edge of `truth`."""
    names = list(values.index) if truth is None else causal_order(_with_types(truth, values.index))
    table = values.loc[names, names].to_numpy(float)
    cells = {
        (names[i], names[j]): value
        for (i, j), value in np.ndenumerate(table)
        if i != j and not np.isnan(value)
    }
    top, kinds = (
        limit or max(map(abs, cells.values()), default=0) or 1,
        {"true edge": truth.edges if truth else []},
    )

    def shade(value: float) -> tuple[str, float]:
        return RED if value > 0 else BLUE, 0.75 * min(abs(value) / top, 1)

    def draw(width: float, height: float) -> Drawing:
        shades = {cell: (*shade(value), f"{value:z.2f}") for cell, value in cells.items()}
        key = {f"{v:+.3g}": [Path(box(10, 2, 14, 14), shade(v)[0], opacity=0.75)] for v in (-top, top)}
        key |= {label: []} if label else {}
        key |= {"true edge": [diagrams.mark("true edge", 18, 9, 6)]} if truth else {}
        return stacked(diagrams.matrix(names, kinds, width, height - 25, shades=shades), legend(key, width))

    return plot(draw, (560, 540), title, ax)


def _with_types(graph: nx.DiGraph, types: Iterable) -> nx.DiGraph:
    return nx.compose(nx.empty_graph(types, nx.DiGraph), graph)
