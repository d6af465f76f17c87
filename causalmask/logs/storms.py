"""Triage: rank a log's alarms by blame, each with the chain of alarms that explains it."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from .. import checks, graphs
from ..masks import share_blame
from .events import Events
from .labels import match
from .topology import TopologySource

DECAYS = 5  # after this many decay times, under 1% of an alarm's effects are still to come


def triage(
    log: pd.DataFrame,
    graph: nx.DiGraph,
    topology: TopologySource | None = None,
    *,
    start: Any = None,
    end: Any = None,
    within: float | None = None,
    clock_error: float = 0.0,
) -> pd.DataFrame:
    """The alarms that are active at some time from `start` to `end`, the most to blame first.

    An alarm could have raised another if the graph has that edge, their devices are the same or
    linked, and the other starts while it is active or `within` that long of its start. The default
    is five of the graph's decay times. A graph without one gets 0, or no limit if the alarms have
    no duration. `clock_error` is how much earlier than its cause an effect may be stamped.
    Both are in the log's unit, or in seconds if it has dates.

    The result keeps the log's index and columns, and adds:

    blame: 1 for the alarm itself, plus its share of the blame of each that it could have raised.
    storm: a number shared by the alarms so linked; storm 0 holds the top row.
    chain: the path to this alarm from a root cause, by way of the causes with most blame.
    """
    graphs.check_dag(graph)
    checks.number("clock_error", clock_error)
    events = Events.of(log, topology)
    names = match(graph, events.network.types)
    if not names and len(graph):
        graphs.check_names(graph, events.network.types)
    edges = graphs.to_matrix(nx.relabel_nodes(graph.subgraph(names), names), events.network.types)
    if within is None:
        lasting = np.median(events.ends - events.starts) > 0
        within = DECAYS * (graph.graph.get("decay") or 0) or (0 if lasting else np.ptp(events.starts))
    checks.number("within", within)

    # In an order that owes nothing to the order of the rows, so that ties fall the same way.
    alarms = np.lexsort((events.ends, events.types, events.places, events.starts))
    alarms = alarms[_in_window(events.log, start, end)[alarms]]
    causes, effects = _links(events, alarms, edges, within, clock_error)
    blame = share_blame(np.ones(len(alarms)), causes, effects).round(9)
    chains, depth = _chains(_names(events, alarms), blame, causes, effects)
    ranks = np.lexsort((depth, -blame))
    storms = pd.factorize(_storms(len(alarms), causes, effects)[ranks])[0]
    return events.log.iloc[alarms[ranks]].assign(blame=blame[ranks], storm=storms, chain=chains[ranks])


def _in_window(log: pd.DataFrame, start: Any, end: Any) -> np.ndarray:
    first = log["start"].min() if start is None else _time("start", start, log["start"])
    last = log["start"].max() if end is None else _time("end", end, log["start"])
    if start is not None and end is not None and first > last:
        raise ValueError(f"the window starts at {first}, after its end at {last}")
    return ((log["start"] <= last) & ((log["end"] >= first) | (log["start"] >= first))).to_numpy()


def _time(name: str, value: Any, times: pd.Series) -> Any:
    """One end of a window, on the log's clock."""
    if times.dtype.kind != "M":
        checks.number(f"the log's times are numbers, so {name}", value, -np.inf)
        return value
    try:
        stamp = pd.Timestamp(pd.to_datetime(value, format="ISO8601"))
        return stamp.tz_convert(times.dt.tz) if stamp.tz and times.dt.tz else stamp.tz_localize(times.dt.tz)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a date such as '2024-01-31 23:59', not {value!r}") from None


def _links(
    events: Events, alarms: np.ndarray, edges: np.ndarray, within: float, clock_error: float
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of positions in `alarms`, which are in order of time: the first could have raised the second.

    Of one site's earlier alarms, only the one that lasts longest counts, so the pairs are few.
    """
    types, places, starts = events.types[alarms], events.places[alarms], events.starts[alarms]
    reach = np.maximum(events.ends[alarms], starts + within)
    position = np.zeros(len(events.types), int)
    position[alarms] = np.arange(len(alarms))
    latest = starts.searchsorted(starts + clock_error, "right")
    links = [(np.zeros(0, int), np.zeros(0, int))]
    for cause in np.intersect1d(np.flatnonzero(edges.any(axis=1)), types):
        own = np.flatnonzero(types == cause)
        own = own[np.argsort(places[own], kind="stable")]
        so_far = pd.Series(reach[own]).groupby(places[own]).cummax()
        own = own[so_far.groupby(places[own]).diff() != 0]
        rows, nearby, _ = events.nearby(alarms[edges[cause, types]], events.network.near)
        effects = position[rows]
        found = (places[own] * len(alarms) + own).searchsorted(nearby * len(alarms) + latest[effects]) - 1
        linked = (found >= 0) & (places[own[found]] == nearby) & (reach[own[found]] >= starts[effects])
        links.append((own[found[linked]], effects[linked]))
    causes, effects = map(np.concatenate, zip(*links, strict=True))
    return causes, effects


def _names(events: Events, alarms: np.ndarray) -> np.ndarray:
    network = events.network
    types = np.array([str(name) for name in network.types], object)
    devices = np.array([f" @ {name}" * (network.n_devices > 1) for name in network.devices], object)
    return types[events.types[alarms]] + devices[events.devices[alarms]]


def _chains(
    own: np.ndarray, blame: np.ndarray, causes: np.ndarray, effects: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each alarm's chain as text, and the number of links in it."""
    best = np.lexsort((-causes, -blame[causes], effects))
    explained, first = np.unique(effects[best], return_index=True)
    parent = np.full(len(own), -1)
    parent[explained] = causes[best[first]]
    chains, depth, level = own.copy(), np.zeros(len(own), int), parent < 0
    while (level := level[parent] & (parent >= 0)).any():
        chains[level], depth[level] = chains[parent[level]] + " → " + own[level], depth[parent[level]] + 1
    return chains, depth


def _storms(size: int, causes: np.ndarray, effects: np.ndarray) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    links = sparse.coo_array((np.ones(len(causes)), (causes, effects)), (size, size))
    return connected_components(links, directed=False)[1]
