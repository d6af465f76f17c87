"""A log as arrays of numbers, on the network that raised it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import expand
from ..network import Network
from .alarms import read_log
from .labels import match
from .topology import TopologySource, read_topology

MAX_REACH = 30_000_000  # each alarm, counted once for every link of its device


@dataclass(frozen=True)
class Events:
    """Each array has one entry for each row of `log`. Dates become seconds from the first alarm."""

    log: pd.DataFrame
    network: Network
    types: np.ndarray
    devices: np.ndarray
    episodes: np.ndarray
    starts: np.ndarray
    ends: np.ndarray  # never before the start

    @classmethod
    def of(cls, log: pd.DataFrame, topology: TopologySource | Network | None = None) -> "Events":
        """Number a log's types and devices: as a `Network` does, or else in an order of our own."""
        log = read_log(log)
        starts, ends = log["start"], log["end"]
        if starts.dtype.kind == "M":
            starts, ends = ((times - log["start"].min()).dt.total_seconds() for times in (starts, ends))
        network = topology if isinstance(topology, Network) else _network(log, starts, topology)
        events = cls(
            log,
            network,
            _numbers(log["type"], network.types, "network"),
            _numbers(log["device"], network.devices, "topology"),
            pd.factorize(log["episode"], sort=True)[0] if "episode" in log else np.zeros(len(log), int),
            starts.to_numpy(),
            np.maximum(starts.to_numpy(), ends.to_numpy()),
        )
        if (reach := int((np.diff(network.near.indptr) - 1)[events.devices].sum())) > MAX_REACH:
            raise ValueError(
                f"counted once for each link of its device, the log has {reach:,} alarms, and the limit "
                f"is {MAX_REACH:,}: pass a part of the log, or fewer links"
            )
        return events

    def nearby(self, alarms: np.ndarray, weights: sparse.csr_array) -> tuple[np.ndarray, ...]:
        """Each of `alarms` once for every device that it reaches: its row, the place and the weight.

        A place is one device in one episode, and `weights` is (devices, devices).
        """
        devices = self.devices[alarms]
        owner, link = expand(weights.indptr[devices], np.diff(weights.indptr)[devices])
        rows = alarms[owner]
        return rows, self.episodes[rows] * self.network.n_devices + weights.indices[link], weights.data[link]

    @cached_property
    def places(self) -> np.ndarray:
        return self.episodes * self.network.n_devices + self.devices


def _network(log: pd.DataFrame, starts: pd.Series, topology: TopologySource | None) -> Network:
    graph = nx.empty_graph(log["device"].unique().tolist()) if topology is None else read_topology(topology)
    # Ties between types are broken by number, so the numbers follow the data and not the names.
    facts = starts.groupby(log["type"].to_numpy(), sort=False).agg(["size", "min", "median", "max"])
    keys = dict(zip(facts.index.tolist(), facts.to_numpy().tolist(), strict=True))
    types = sorted(keys, key=lambda name: (keys[name], str(name)))
    return Network(tuple(types), tuple(sorted(graph, key=str)), tuple(graph.edges))


def _numbers(labels: pd.Series, known: Sequence[Hashable], where: str) -> np.ndarray:
    codes, distinct = pd.factorize(labels)
    found, number = match(distinct, known), {label: k for k, label in enumerate(known)}
    if absent := [label for label in distinct.tolist() if label not in found]:
        row = labels.index[labels.isin(absent).to_numpy().argmax()]
        others = f", nor are {len(absent) - 1:,} more, such as {absent[1:6]}" if absent[1:] else ""
        raise ValueError(
            f"{labels.name} {absent[0]!r} (row {row} of the log) is not in the {where}{others}. "
            f"The {where} has {list(known[:5])}{' and more' if known[5:] else ''}: add it there"
        )
    return np.array([number[found[label]] for label in distinct])[codes]
