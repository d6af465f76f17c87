"""Pictures of masked policies, and of bounds against the quantities that they bound."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..theory import Bound, Pair
from .style import BLUE, GREY, INK, RED, figure, text


def distributions(
    series: Mapping[str, ArrayLike],
    names: Sequence[Hashable],
    label: str = "probability",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """A group of bars for each name, with one bar from each series."""
    ax = ax or figure(width=7, height=1.3 + 0.11 * len(names) * len(series))[0]
    rows, thickness = np.arange(len(names)), 0.8 / max(len(series), 1)
    for k, (name, values) in enumerate(series.items()):
        ax.barh(rows - 0.4 + k * thickness, values, thickness, align="edge", label=text(name))
    ax.set_yticks(rows, map(text, names), size=8)
    ax.set(xlabel=label, title=title, ylim=(len(names) - 0.5, -0.5))
    if len(series) > 1:
        ax.legend(loc="lower right", fontsize=8, frameon=False)
    return ax


def mask_changes(
    pair: Pair,
    states: Sequence[Hashable],
    actions: Sequence[Hashable],
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """The actions that each mask allows, with a row for each state."""
    if pair.mask.shape != (len(states), len(actions)):
        raise ValueError(
            f"got {len(states)} states and {len(actions)} actions for a mask of {pair.mask.shape}"
        )
    ax = ax or figure(width=5.5 + 0.4 * len(actions), height=1.2 + 0.2 * len(states))[0]
    for label, cells, colour, marker in [
        ("allowed by both", pair.true_mask & pair.mask, BLUE, "s"),
        ("wrongly forbidden", pair.true_mask & ~pair.mask, RED, "X"),
        ("wrongly allowed", ~pair.true_mask & pair.mask, GREY, "o"),
    ]:
        rows, columns = cells.nonzero()
        face = "white" if marker == "o" else colour
        ax.scatter(columns, rows, 55, face, marker=marker, edgecolors=colour, label=label)
    ax.set_xticks(range(len(actions)), map(text, actions), rotation=90, size=8)
    ax.set_yticks(range(len(states)), map(text, states), size=8)
    ax.set(xlim=(-0.5, len(actions) - 0.5), ylim=(len(states) - 0.5, -0.5))
    ax.set(xlabel="action", ylabel="state", title=title)
    ax.grid(axis="y", alpha=0.25)
    ax.set_axisbelow(True)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
    return ax


def bound(
    claim: Bound, left: str = "left side", right: str = "right side", title: str = "", ax: Axes | None = None
) -> Axes:
    """A point for each case, on log axes. A point on the diagonal attains the bound; one below breaks it.

    A log axis has no place for a side that is zero or negative, so the legend counts those cases.
    """
    ax = ax or figure(width=5, height=3.6)[0]
    x, y = np.broadcast_arrays(claim.left, claim.right)
    drawn = claim.slack > 0
    for label, cases, colour, marker in [("hold", claim.holds, BLUE, "."), ("fail", ~claim.holds, RED, "x")]:
        label = f"{cases.sum():,} {label}"
        if hidden := (cases & ~drawn).sum():
            label += f" ({hidden:,} off the axes)"
        ax.scatter(x[cases & drawn], y[cases & drawn], 12, colour, marker=marker, alpha=0.4, label=label)
    ends = np.concatenate([x[drawn], y[drawn]]) if drawn.any() else np.ones(1)
    limits = ends.min() / 2, ends.max() * 2
    ax.plot(limits, limits, color=GREY, linewidth=1, label="equality")
    ax.set(xscale="log", yscale="log", xlim=limits, ylim=limits, xlabel=left, ylabel=right, title=title)
    ax.legend(loc="lower right", fontsize=8, frameon=False)
    return ax


def slack(bounds: Mapping[str, Bound], title: str = "", ax: Axes | None = None) -> Axes:
    """A row for each bound: its median slack, and a line from the 5th to the 95th percentile."""
    ax = ax or figure(width=7, height=1.1 + 0.36 * len(bounds))[0]
    for row, claim in enumerate(bounds.values()):
        if (defined := claim.slack[~np.isnan(claim.slack)]).size:
            low, median, high = np.percentile(defined, [5, 50, 95])
            ax.plot([low, median, high], [row] * 3, "o-", color=BLUE, markevery=[1])
            ax.text(median, row - 0.2, f"{median:,.{1 if median < 100 else 0}f}", ha="center", size=8)
    ax.axvline(1, color=INK, linewidth=1)
    ax.set_yticks(range(len(bounds)), map(text, bounds))
    ax.set(xscale="log", ylim=(len(bounds) - 0.5, -0.7), title=title)
    ax.set_xlabel("slack: right side ÷ left side (median, and 5th to 95th percentile)")
    return ax
