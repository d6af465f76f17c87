"""What a learner may know in advance: the alarm types, the devices and their links."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from . import checks, graphs

MAX_TYPES = 1_000
MAX_SITES = 5_000_000


@dataclass(frozen=True)
class Network:
    """Types, devices, and links as pairs of device names.

    A site is a (device, type) pair, numbered `device * n_types + type`. An observation holds two
    numbers for each site in turn: the age of its oldest alarm, and its count of alarms.

    >>> network = Network(types=("power", "link"), devices=("hub", "mast"), links=(("hub", "mast"),))
    >>> network.site("mast", "power"), network.names(2)
    (2, ('mast', 'power'))
    """

    types: tuple[Hashable, ...]
    devices: tuple[Hashable, ...] = (0,)
    links: tuple[tuple[Hashable, Hashable], ...] = ()

    def __post_init__(self) -> None:
        for field in ("types", "devices"):
            names = tuple(getattr(self, field))
            object.__setattr__(self, field, names)
            if len(set(names)) < len(names):
                raise ValueError(f"two {field} have the same name")
        checks.whole("the number of alarm types", self.n_types, 1, MAX_TYPES)
        checks.whole("the number of sites (devices × types)", self.n_sites, 1, MAX_SITES)
        object.__setattr__(self, "links", tuple((u, v) for u, v in self.links if u != v))
        if unknown := {device for link in self.links for device in link} - set(self.devices):
            raise ValueError(f"links name unknown devices: {sorted(unknown, key=str)[:20]}")

    def __repr__(self) -> str:
        return f"Network({self.n_types} types, {self.n_devices} devices, {len(self.links)} links)"

    @property
    def n_types(self) -> int:
        return len(self.types)

    @property
    def n_devices(self) -> int:
        return len(self.devices)

    @property
    def n_sites(self) -> int:
        return self.n_devices * self.n_types

    @property
    def topology(self) -> nx.Graph:
        """The devices and their links, as a new undirected graph."""
        topology = nx.empty_graph(self.devices)
        topology.add_edges_from(self.links)
        return topology

    @cached_property
    def near(self) -> sparse.csr_array:
        """(devices, devices): 1 for each device with itself and with those linked to it."""
        linked = nx.to_scipy_sparse_array(self.topology, self.devices, dtype=float)
        return sparse.csr_array(linked + sparse.eye_array(self.n_devices))

    @cached_property
    def hops(self) -> list[sparse.csr_array]:
        """W for the paper's hops: on the same device, and over any links."""
        return self.weights(2)

    def weights(self, max_hop: int) -> list[sparse.csr_array]:
        """W, (devices, devices), for each hop below `max_hop` that the network has.

        Hop 0 is the identity. Hop h is 1 / (deg u · deg v) for the devices that lie h links apart.
        """
        within = sparse.eye_array(self.n_devices, format="csr")
        weights, share = [within], sparse.diags_array(1 / np.maximum(self.near.sum(axis=1) - 1, 1))
        while len(weights) < max_hop and (ring := (within @ self.near).sign() - within).nnz:
            weights.append(sparse.csr_array(share @ ring @ share))
            within = within + ring
        return weights

    def site(self, device: Hashable, alarm_type: Hashable) -> int:
        """The number of a site, which is also the action that repairs it."""
        graphs.check_names([alarm_type], self.types)
        if device not in self.devices:
            raise ValueError(f"unknown device {device!r}")
        return self.devices.index(device) * self.n_types + self.types.index(alarm_type)

    def names(self, site: int) -> tuple[Hashable, Hashable]:
        """The device and the type of a site."""
        checks.whole("a site", int(site), 0, self.n_sites - 1)
        device, alarm_type = divmod(int(site), self.n_types)
        return self.devices[device], self.types[alarm_type]

    def counts(self, observations: np.ndarray) -> np.ndarray:
        """(..., sites): how many alarms each site holds."""
        return self._checked(observations)[..., 1::2]

    def ages(self, observations: np.ndarray) -> np.ndarray:
        """(..., sites): the age of each site's oldest alarm, or 0."""
        return self._checked(observations)[..., 0::2]

    def observe(self, counts: np.ndarray, ages: np.ndarray | float = 0.0) -> np.ndarray:
        """The observations (..., 2 × sites) that show these counts and ages, each (..., sites)."""
        observations = np.zeros((*np.shape(counts)[:-1], 2 * self.n_sites), np.float32)
        observations[..., 0::2], observations[..., 1::2] = ages, counts
        return observations

    def table(self, matrix: np.ndarray) -> pd.DataFrame:
        """A (types, types) array with names: causes down the side, effects along the top."""
        names = pd.Index(self.types, tupleize_cols=False)
        return pd.DataFrame(matrix, names.rename("cause"), names.rename("effect"))

    def _checked(self, observations: np.ndarray) -> np.ndarray:
        if np.shape(observations)[-1:] != (2 * self.n_sites,):
            shape = np.shape(observations)
            raise ValueError(f"an observation of {self} has {2 * self.n_sites} numbers; got shape {shape}")
        return np.asarray(observations)
