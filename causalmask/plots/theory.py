"""Pictures of masked policies, and of bounds against the quantities that they bound."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..theory import Bound, Pair
from . import diagrams
from .drawing import Drawing, stacked
from .paint import plot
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
    kinds = mask_kinds(pair, states, actions)

    def draw(width: float, height: float) -> Drawing:
        grid = diagrams.matrix(states, kinds, width, height - 25, columns=actions, titles=("state", "action"))
        return stacked(grid, diagrams.key(kinds, width))

    return plot(draw, (600, 160 + 18 * len(states)), title, ax)


def mask_kinds(pair: Pair, states: Sequence[Hashable], actions: Sequence[Hashable]) -> diagrams.Kinds:
    """The (state, action) cells that either mask allows, by whether the other agrees."""
    true, mask = pair.true_mask, pair.mask
    cells = {"allowed": true & mask, "wrongly forbidden": true & ~mask, "wrongly allowed": ~true & mask}
    return {kind: [(states[s], actions[a]) for s, a in np.argwhere(cells[kind])] for kind in cells}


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
