"""Triage: rank a log's alarms by blame, each with the chain of alarms that explains it."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any, cast

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from .. import checks, graphs
from ..masks import share_blame
from ..network import Network
from .alarms import read_log
from .events import Events
from .labels import match
from .topology import TopologySource, read_topology

LAGS = 5  # after this many of an edge's lags, under 1% of an alarm's effects are still to come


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
    linked, and the other starts soon enough. If the graph has a decay time, that is `within` the
    edge's reach, however long the cause lasts, and the likelier cause gets the larger share. If not, it is
    while the cause is active or `within` that long of its start: 0, or no limit if alarms have no duration.
    `clock_error` is how much earlier than its cause an effect may be stamped.
    Both are in the log's unit, or in seconds if it has dates.

    The result keeps the log's index and columns, and adds:

    blame: 1 for the alarm itself, plus its share of the blame of each that it could have raised.
    storm: a number shared by the alarms so linked; storm 0 holds the top row.
    chain: the path to this alarm from a root cause, by way of the likeliest causes with most blame.
    """
    checks.number("clock_error", clock_error)
    events = Events.of(log, topology)
    return _rank(events, graph, _in_window(events.log, start, end), within, clock_error)[0]


def what_to_repair(
    alarms: pd.DataFrame | str | PathLike[str] | Iterable, guide: Any, topology: TopologySource | None = None
) -> pd.DataFrame:
    """The alarms that are on now, in the order to repair them, each with the reason `why`.

    `alarms` lists (device, type) pairs or types, or is a log, whose alarms that have ended are left out.
    `guide` is a graph, which puts first the unexplained alarm with most blame, or a trained policy,
    which goes by its `probability` of each repair. The other columns are those of `triage`.

    >>> what_to_repair(["link", "power"], nx.DiGraph([("power", "link")]))["why"].tolist()
    ['nothing explains it, and it explains link', 'a symptom: power → link']
    """
    graph, where = guide, cast(Any, topology)
    if trained := hasattr(guide, "probabilities"):
        links = guide.network.topology if topology is None else read_topology(topology)
        graph, where = (
            guide.graph or nx.DiGraph(),
            Network(guide.network.types, tuple(links), tuple(links.edges)),
        )
    if not isinstance(alarms, pd.DataFrame | str | PathLike):
        pairs = [alarm if isinstance(alarm, tuple | list) else (0, alarm) for alarm in alarms]
        alarms = pd.DataFrame(pairs, columns=["device", "type"])
    hidden = ["end"]
    if isinstance(alarms, pd.DataFrame):
        if alarms.empty:
            return pd.DataFrame(columns=["type", "device", "blame", "storm", "chain", "why"])
        if set(alarms) <= {"device", "type"}:
            alarms, hidden = alarms.assign(start=1), ["start", "end"]
    events = Events.of(read_log(alarms), where)
    now = events.ends.max()
    on = (events.ends == now) | (events.ends == events.starts).all()
    table, rows, roots = _rank(replace(events, ends=np.full(len(on), now)), graph, on)

    symptom = rows != roots
    explains = pd.Series(_names(events, rows[symptom])).groupby(roots[symptom]).agg(_some)
    table["why"] = [
        f"a symptom: {chain}" if row != root else "nothing explains it" + explains.get(row, "")
        for chain, row, root in zip(table["chain"], rows, roots, strict=True)
    ]
    if trained:
        network, ages = events.network, np.zeros(events.network.n_sites)
        sites = (events.devices * network.n_types + events.types)[rows]
        np.maximum.at(ages, sites, now - events.starts[rows])
        observations = network.observe(np.bincount(sites, minlength=len(ages))[None], ages)
        table["probability"] = guide.probabilities(observations, network)[0, sites]
    return table.iloc[np.lexsort((symptom, -table["probability"] if trained else symptom))].drop(
        columns=hidden
    )


def _some(names: pd.Series) -> str:
    return ", and it explains " + ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def _rank(
    events: Events,
    graph: nx.DiGraph,
    wanted: np.ndarray,
    within: float | None = None,
    clock_error: float = 0.0,
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The table of `triage` for the `wanted` alarms; each row's position in the log, and that of its chain's root."""
    graphs.check_dag(graph)
    names = match(graph, events.network.types)
    if not names and len(graph):
        graphs.check_names(graph, events.network.types)
    graph = nx.relabel_nodes(graph.subgraph(names), names)
    if within is not None:
        checks.number("within", within)
    elif not graph.graph.get("decay"):
        within = 0 if np.median(events.ends - events.starts) > 0 else np.ptp(events.starts)

    # In an order that owes nothing to the order of the rows, so that ties fall the same way.
    alarms = np.lexsort((events.ends, events.types, events.places, events.starts))
    alarms = alarms[wanted[alarms]]
    causes, effects, odds = _links(events, alarms, graph, within, clock_error)
    blame = share_blame(np.ones(len(alarms)), causes, effects, odds).round(9)
    chains, depth, root = _chains(_names(events, alarms), odds * blame[causes], causes, effects)
    ranks = np.lexsort((depth, -blame))
    storms = pd.factorize(_storms(len(alarms), causes, effects)[ranks])[0]
    table = events.log.iloc[alarms[ranks]].assign(blame=blame[ranks], storm=storms, chain=chains[ranks])
    return table, alarms[ranks], alarms[root[ranks]]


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
    events: Events, alarms: np.ndarray, graph: nx.DiGraph, within: float | None, clock_error: float
) -> tuple[np.ndarray, ...]:
    """Pairs of positions in `alarms` where the first could have raised the second, and the odds that it did.

    `alarms` are in order of time. Of one site's earlier alarms, only the one that is felt longest counts.
    """
    types, places, starts = events.types[alarms], events.places[alarms], events.starts[alarms]
    decay, names = graph.graph.get("decay"), events.network.types
    felt = starts if decay else np.maximum(events.ends[alarms], starts + (within or 0))
    edges, (lags, strengths, reach) = graphs.to_matrix(graph, names), np.ones((3, len(names), len(names)))
    for i, j in np.argwhere(edges):
        edge = graph.edges[names[i], names[j]]
        lags[i, j], strengths[i, j] = edge.get("lag") or decay or 1, max(edge.get("strength", 1), 1e-3)
        reach[i, j] = bool(decay) * (edge.get("reach", LAGS * lags[i, j]) if within is None else within)
    position = np.zeros(len(events.types), int)
    position[alarms] = np.arange(len(alarms))
    latest = starts.searchsorted(starts + clock_error, "right")
    links = [(np.zeros(0, int), np.zeros(0, int))]
    for cause in np.intersect1d(np.flatnonzero(edges.any(axis=1)), types):
        own = np.flatnonzero(types == cause)
        own = own[np.argsort(places[own], kind="stable")]
        so_far = pd.Series(felt[own]).groupby(places[own]).cummax()
        own = own[so_far.groupby(places[own]).diff() != 0]
        rows, nearby, _ = events.nearby(alarms[edges[cause, types]], events.network.near)
        effects = position[rows]
        found = (places[own] * len(alarms) + own).searchsorted(nearby * len(alarms) + latest[effects]) - 1
        soon = starts[effects] <= felt[own[found]] + reach[cause, types[effects]]
        linked = (found >= 0) & (places[own[found]] == nearby) & soon
        links.append((own[found[linked]], effects[linked]))
    causes, effects = map(np.concatenate, zip(*links, strict=True))
    pairs = types[causes], types[effects]
    waited = np.minimum(abs(starts[effects] - starts[causes]) / lags[pairs], 500)
    return causes, effects, (strengths / lags)[pairs] * np.exp(-waited) if decay else np.ones(len(causes))


def _names(events: Events, alarms: np.ndarray) -> np.ndarray:
    network = events.network
    types = np.array([str(name) for name in network.types], object)
    devices = np.array([f" @ {name}" * (network.n_devices > 1) for name in network.devices], object)
    return types[events.types[alarms]] + devices[events.devices[alarms]]


def _chains(
    own: np.ndarray, worth: np.ndarray, causes: np.ndarray, effects: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each alarm's chain as text, the number of links in it, and its root."""
    best = np.lexsort((-causes, -worth, effects))
    explained, first = np.unique(effects[best], return_index=True)
    parent = np.full(len(own), -1)
    parent[explained] = causes[best[first]]
    chains, depth, level = own.copy(), np.zeros(len(own), int), parent < 0
    root = np.arange(len(own))
    while (level := level[parent] & (parent >= 0)).any():
        chains[level], depth[level] = chains[parent[level]] + " → " + own[level], depth[parent[level]] + 1
        root[level] = root[parent[level]]
    return chains, depth, root


def _storms(size: int, causes: np.ndarray, effects: np.ndarray) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    links = sparse.coo_array((np.ones(len(causes)), (causes, effects)), (size, size))
    return connected_components(links, directed=False)[1]
