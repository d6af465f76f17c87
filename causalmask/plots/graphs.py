"""Pictures of causal graphs and of cause × effect matrices."""

from collections.abc import Hashable, Sequence

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from ..graphs import causal_order, layers
from .style import BLUE, EDGES, GREY, INK, RED, figure, text


def edge_kinds(estimate: nx.DiGraph, truth: nx.DiGraph | None) -> dict[str, list]:
    """The edges of both graphs, sorted into right, false and missing."""
    truth = estimate if truth is None else truth
    return {
        "right": [edge for edge in estimate.edges if truth.has_edge(*edge)],
        "false": [edge for edge in estimate.edges if not truth.has_edge(*edge)],
        "missing": [edge for edge in truth.edges if not estimate.has_edge(*edge)],
    }


def graph(dag: nx.DiGraph, truth: nx.DiGraph | None = None, title: str = "", ax: Axes | None = None) -> Axes:
    """A DAG with causes above their effects. Given `truth`, false and missing edges stand out."""
    rows = layers(dag if truth is None else nx.compose(nx.create_empty_copy(dag), truth))
    place = {
        name: (k - (len(row) - 1) / 2 + 0.3 * (-1) ** depth * (len(row) == 1), -depth)
        for depth, row in enumerate(rows)
        for k, name in enumerate(row)
    }
    widest = max(map(len, rows), default=1)
    ax = ax or figure(width=min(1.5 * widest + 2.2, 12), height=min(0.5 * len(rows) + 1, 9))[0]
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": GREY}
    labels = {
        n: ax.text(*xy, text(n), ha="center", va="center", size=9, bbox=box, zorder=5)
        for n, xy in place.items()
    }
    for kind, edges in edge_kinds(dag, truth).items():
        colour, style = EDGES[kind]
        for cause, effect in edges:
            bend = 0 if place[cause][1] - place[effect][1] == 1 else 0.2 * np.sign(place[cause][0] + 0.01)
            arrow: dict[str, object] = {
                "arrowstyle": "-|>",
                "color": colour,
                "linestyle": style,
                "linewidth": 1 if kind == "right" else 1.6,
                "connectionstyle": f"arc3,rad={-bend}",
            }
            arrow |= {"patchA": labels[cause].get_bbox_patch(), "patchB": labels[effect].get_bbox_patch()}
            faint = kind == "right" and len(edges) > 30
            ax.annotate(
                "", place[effect], place[cause], arrowprops=arrow | {"alpha": 0.35 if faint else 1}, zorder=6
            )
    if truth is not None:
        handles = [Line2D([], [], color=c, ls=style, label=kind) for kind, (c, style) in EDGES.items()]
        ax.legend(
            handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=8
        )
    ax.set(xlim=(-widest / 2 - 0.3, widest / 2 + 0.3), ylim=(0.6 - len(rows), 0.4), title=title)
    ax.axis("off")
    return ax


def _cells(names: Sequence[Hashable], title: str, ax: Axes | None) -> Axes:
    """Axes with a cause on each row and an effect on each column."""
    side = min(2.6 + 0.17 * len(names), 8)
    ax = ax or figure(width=side + 0.8, height=side)[0]
    shown = names if len(names) <= 40 else []
    ax.set_xticks(range(len(shown)), map(text, shown), rotation=90, size=8)
    ax.set_yticks(range(len(shown)), map(text, shown), size=8)
    limits = (-0.5, len(names) - 0.5)
    ax.set(xlim=limits, ylim=limits[::-1], xlabel="effect", ylabel="cause", title=title, aspect="equal")
    return ax


def edges(dag: nx.DiGraph, truth: nx.DiGraph | None = None, title: str = "", ax: Axes | None = None) -> Axes:
    """A graph as a grid in causal order, which stays readable when it is dense."""
    names = causal_order(dag if truth is None else nx.compose(nx.create_empty_copy(dag), truth))
    ax, index = _cells(names, title, ax), {name: k for k, name in enumerate(names)}
    for (kind, pairs), marker in zip(edge_kinds(dag, truth).items(), "sXo", strict=True):
        face = "none" if kind == "missing" else EDGES[kind][0]
        size = min(150, (150 / len(names)) ** 2 + 6)
        columns, rows = [index[j] for _, j in pairs], [index[i] for i, _ in pairs]
        ax.scatter(
            columns, rows, size, face, marker=marker, edgecolors=EDGES[kind][0], label=f"{len(pairs)} {kind}"
        )
    if truth is not None:
        ax.legend(loc="lower left", fontsize=8, markerscale=0.8)
    return ax


def matrix(
    values: pd.DataFrame,
    truth: nx.DiGraph | None = None,
    title: str = "",
    label: str = "",
    ax: Axes | None = None,
    limit: float | None = None,
) -> Axes:
    """A cause × effect table as a heat map, coloured from −`limit` to `limit`. A dot marks each edge of `truth`."""
    names = (
        list(values.index)
        if truth is None
        else causal_order(nx.compose(nx.empty_graph(values.index, nx.DiGraph), truth))
    )
    cells = values.loc[names, names].to_numpy(float, copy=True)
    np.fill_diagonal(cells, np.nan)
    ax, top = _cells(names, title, ax), limit or np.abs(np.nan_to_num(cells)).max() or 1
    colours = LinearSegmentedColormap.from_list("signed", [BLUE, "white", RED]).with_extremes(bad="#E4E4E4")
    ax.figure.colorbar(ax.imshow(cells, cmap=colours, vmin=-top, vmax=top), ax=ax, shrink=0.7, label=label)
    if len(names) <= 6:
        for i, j in np.argwhere(~np.isnan(cells)):
            ink = "white" if abs(cells[i, j]) > 0.7 * top else INK
            ax.text(j, i, f"{cells[i, j]:z.2f}", ha="center", va="center", size=8, color=ink)
    if truth is not None:
        lift = 0.3 * (len(names) <= 6)
        rows, columns = (
            [names.index(i) - lift for i, _ in truth.edges],
            [names.index(j) for _, j in truth.edges],
        )
        ax.scatter(columns, rows, 6, INK)
        ax.set_xlabel("effect   (dot: a true edge)")
    return ax
