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
    frame, kinds = dag if truth is None else _with_types(truth, dag), diagrams.sort_edges(dag, truth)
    width = min(150 * max([2, *map(len, layers(frame))]) + 60, 1100)
    return plot(partial(diagrams.whole, frame, kinds, True), (width, 700), title, ax)


def edges(dag: nx.DiGraph, truth: nx.DiGraph | None = None, title: str = "", ax: Axes | None = None) -> Axes:
    """The same as a grid in causal order, which stays readable when the graph is dense."""
    frame, kinds = dag if truth is None else _with_types(truth, dag), diagrams.sort_edges(dag, truth)
    return plot(partial(diagrams.whole, frame, kinds, False), (560, 540), title, ax)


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
    table = values.loc[names, names].to_numpy(float, copy=True)
    np.fill_diagonal(table, np.nan)
    top, shades = limit or np.abs(np.nan_to_num(table)).max() or 1, {}
    for i, j in np.argwhere(~np.isnan(table)):
        depth = 0.75 * min(abs(table[i, j]) / top, 1)
        shades[names[i], names[j]] = RED if table[i, j] > 0 else BLUE, depth, f"{table[i, j]:z.2f}"
    ends = {f"{-top:.3g}": BLUE, f"{top:+.3g}  {label}": RED}
    key = {words: [Path(box(10, 2, 14, 14), colour, opacity=0.75)] for words, colour in ends.items()}
    kinds = {"true edge": truth.edges} if truth else {}
    key |= {kind: [diagrams.mark(kind, 18, 9, 6)] for kind in kinds}

    def draw(width: float, height: float) -> Drawing:
        grid = diagrams.matrix(names, kinds, width, height - 25, shades=shades)
        return stacked(grid, legend(key, width))

    return plot(draw, (560, 540), title, ax)


def _with_types(graph: nx.DiGraph, types: Iterable) -> nx.DiGraph:
    return nx.compose(nx.empty_graph(types, nx.DiGraph), graph)
