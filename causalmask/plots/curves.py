"""Pictures of a sweep: learning curves and final scores, with their spread over seeds."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import BLUE, GREY, INK, PALETTE, figure, text

LABELS = {
    "reward": "return",
    "steps": "repairs an episode",
    "alarms": "mean active alarms",
    "f1": "F1 of the graph",
    "share": "return, as a share of the oracle's",
    "reached": "steps to reach the goal",
}
RULES = {
    "random": (GREY, "solid"),
    "oldest first": (GREY, "dashed"),
    "most blame, true graph": (INK, "dotted"),
    "oracle": (INK, "dashdot"),
}


def curves(
    table: pd.DataFrame,
    y: str = "reward",
    rules: pd.DataFrame | None = None,
    title: str = "",
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Column `y` against the step: each name's median over seeds, in a band from the lowest to the highest.

    `rules` has the same columns, for policies that do not learn. Each is a level line.
    """
    ax = ax or figure(width=7.5)[0]
    looks = zip(cycle(PALETTE[:6]), cycle("os^Dv<>"))
    for (name, runs), (colour, marker) in zip(table.groupby("name", sort=False), looks, strict=False):
        seeds = runs.groupby("step")[y]
        middle = seeds.median()
        ax.plot(middle, color=colour, marker=marker, markersize=3.5, label=text(name))
        ax.fill_between(middle.index, seeds.min(), seeds.max(), color=colour, alpha=0.15, linewidth=0)
    if rules is not None:
        others = cycle(reversed(RULES.values()))
        for name, level in rules.groupby("name", sort=False)[y].median().items():
            colour, dashes = RULES.get(str(name)) or next(others)
            ax.axhline(level, color=colour, linestyle=dashes, linewidth=1, label=text(name))
    ax.set(xlabel="training steps", ylabel=LABELS.get(y, text(y)), title=text(title))
    if legend:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax


def dots(runs: pd.DataFrame, x: str, title: str = "", ax: Axes | None = None) -> Axes:
    """Column `x` of each run as a dot, on its name's row, with a bar at the median."""
    groups = runs.groupby("name", sort=False)[x]
    ax = ax or figure(height=1.1 + 0.3 * len(groups))[0]
    for row, (_, values) in enumerate(groups):
        ax.plot(values, row + np.linspace(-0.15, 0.15, len(values)), "o", color=BLUE, alpha=0.6, markersize=4)
        ax.plot(values.median(), row, "|", color=INK, markersize=13)
    ax.set_yticks(range(len(groups)), [text(name) for name, _ in groups])
    ax.set(xlabel=LABELS.get(x, text(x)), title=text(title), ylim=(len(groups) - 0.5, -0.5))
    ax.grid(axis="y", alpha=0.3)
    return ax
