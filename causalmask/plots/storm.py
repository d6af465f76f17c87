"""Pictures of one alarm storm: where its alarms are, who raised whom, and what the log shows."""

from collections.abc import Hashable, Sequence
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import checks
from ..alarms import Simulator
from ..network import Network
from .network import network_map, positions
from .paint import plot
from .style import BLUE, INK, ORANGE, RED, figure, text

MAX_ROWS = 200


def alarms(observation: np.ndarray, network: Network, title: str = "", ax: Axes | None = None) -> Axes:
    """The devices and their links, with each device's alarms listed or, in a large network, counted."""
    draw = partial(network_map, network.counts(observation), network, positions(network), listed=True)
    return plot(draw, (560, 340), title, ax)


def family_tree(simulator: Simulator, episode: int = 0, title: str = "", ax: Axes | None = None) -> Axes:
    """A bar for each active alarm since its start, hung from the alarm that raised it. No learner sees this.

    Where the clocks are noisy, a diamond marks each start as it was recorded.
    """
    checks.whole("episode", episode, 0, simulator.episodes - 1)
    every, now = simulator.alarms, simulator.time[episode]
    mine = np.flatnonzero(every["episode"] == episode)
    forest = nx.DiGraph([(-1 if (up := every["parent"][row]) == row else up, row) for row in mine])
    forest.add_node(-1)
    rows = list(nx.dfs_preorder_nodes(forest, -1))[1:]
    ax = _lanes([simulator.scenario.network.names(site) for site in every["site"][rows]], title, ax)
    lane, start = np.arange(len(rows)), every["start"][rows]
    above = np.array([rows.index(parent) for parent in every["parent"][rows]], int)
    ax.vlines(start, above, lane, INK, linewidth=0.8)
    ax.scatter(start[above != lane], above[above != lane], 14, "white", edgecolors=INK, zorder=3)
    for label, colour, which in [("root cause", RED, above == lane), ("symptom", BLUE, above != lane)]:
        ax.barh(lane[which], now - start[which], 0.45, start[which], color=colour, label=label)
    if simulator.scenario.timestamp_noise:
        recorded = np.minimum(start + every["error"][rows], now)
        ax.scatter(recorded, lane, 25, ORANGE, marker="D", edgecolors=INK, zorder=3, label="recorded start")
    return _with_key(ax)


def history(log: pd.DataFrame, title: str = "", ax: Axes | None = None) -> Axes:
    """One episode's log: a lane for each site, a bar for each alarm, and a cross for each repair."""
    if log["episode"].nunique() > 1:
        raise ValueError("the log holds several episodes: pick one, as in log[log.episode == 0]")
    lane, sites = pd.MultiIndex.from_frame(log[["device", "type"]]).factorize()
    ax, repaired = _lanes(list(sites), title, ax), log["repaired"].to_numpy()
    ax.barh(lane, log["end"] - log["start"], 0.55, log["start"], color=BLUE, alpha=0.35, label="alarm")
    ax.scatter(log["end"][repaired], lane[repaired], 40, RED, marker="X", zorder=3, label="repair")
    return _with_key(ax)


def _lanes(sites: Sequence[tuple[Hashable, Hashable]], title: str, ax: Axes | None) -> Axes:
    """Axes with time across and a named lane for each (device, type)."""
    if len(sites) > MAX_ROWS:
        raise ValueError(f"{len(sites)} lanes are too many to read: the limit is {MAX_ROWS}")
    ax = ax or figure(width=7, height=1.4 + 0.2 * len(sites))[0]
    ax.set_yticks(range(len(sites)), [f"{text(kind)} on {text(device)}" for device, kind in sites], size=8)
    ax.set(ylim=(len(sites) - 0.4, -0.6), xlabel="time (0 is the reset)", title=title)
    ax.use_sticky_edges = False
    return ax


def _with_key(ax: Axes) -> Axes:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    return ax
