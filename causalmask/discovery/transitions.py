"""An agent's own record of its steps: the counts before, the repair, and the counts after.

No timestamp appears here, so nothing learned from it can be misled by a bad clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .. import checks
from ..arrays import expand
from ..network import Network
from .hawkes import Excitation

SLACK = 0.01  # steps of exposure added, since a latched edge that never fails has no finite rate


@dataclass(frozen=True, repr=False)
class Transitions:
    """Steps, in order. Slice it to keep only some of them."""

    network: Network
    before: sparse.csr_array  # (steps, sites) counts of alarms
    repaired: np.ndarray  # (steps,) the site
    after: sparse.csr_array  # (steps, sites)
    envs: Any = 0  # (steps,) which of several envs, played side by side, took the step

    def __post_init__(self) -> None:
        object.__setattr__(self, "envs", np.zeros(len(self), int) + self.envs)
        if not self.before.shape == self.after.shape == (len(self), self.network.n_sites):
            raise ValueError(
                "each step needs one observation before it, one repair and one observation after it"
            )
        for site in (self.repaired.min(initial=0), self.repaired.max(initial=0)):
            checks.whole("a repaired site", site, 0, self.network.n_sites - 1)

    @classmethod
    def observed(
        cls,
        network: Network,
        before: np.ndarray,
        repaired: np.ndarray,
        after: np.ndarray,
        envs: np.ndarray | int = 0,
    ) -> "Transitions":
        """From a batch of observations, actions and next observations."""
        return cls(
            network,
            _sparse(network.counts(before)),
            np.asarray(repaired),
            _sparse(network.counts(after)),
            envs,
        )

    @classmethod
    def join(cls, parts: Sequence["Transitions"]) -> "Transitions":
        before, after = sparse.vstack([p.before for p in parts]), sparse.vstack([p.after for p in parts])
        return cls(
            parts[0].network,
            before,
            np.concatenate([p.repaired for p in parts]),
            after,
            np.concatenate([p.envs for p in parts]),
        )

    def __len__(self) -> int:
        return len(self.repaired)

    def __getitem__(self, steps: slice | np.ndarray) -> "Transitions":
        return Transitions(
            self.network, self.before[steps], self.repaired[steps], self.after[steps], self.envs[steps]
        )

    def __repr__(self) -> str:
        return f"Transitions({len(self)} steps on {self.network})"

    @cached_property
    def target(self) -> sparse.csr_array:
        """(steps, sites): the alarms at the repaired site."""
        shape, rows = self.before.shape, np.arange(len(self) + 1)
        return self.before * sparse.csr_array((np.ones(len(self)), self.repaired, rows), shape)

    @cached_property
    def treated(self) -> sparse.csr_array:
        """(types, steps): 1 where a step repaired an alarm of that type."""
        steps, sites = self.target.nonzero()
        shape = (self.network.n_types, len(self))
        return sparse.csr_array((np.ones(len(steps)), (sites % self.network.n_types, steps)), shape)

    @cached_property
    def others(self) -> sparse.csr_array:
        """(steps, sites): the alarms before the step, away from the repaired site."""
        return self.before - self.target

    @cached_property
    def kept(self) -> sparse.csr_array:
        """(steps, sites): the alarms that lasted through the step."""
        return self.others.minimum(self.after)

    @cached_property
    def cleared(self) -> sparse.csr_array:
        """(steps, sites): the alarms that went without being repaired themselves."""
        return self.others - self.kept

    @cached_property
    def raised(self) -> sparse.csr_array:
        """(steps, sites): the new alarms."""
        return self.after - self.kept

    @cached_property
    def elapsed(self) -> np.ndarray:
        """(steps,): whether time passed. It does not once the network is quiet."""
        return np.diff(self.after.indptr) > 0

    @cached_property
    def trials(self) -> np.ndarray:
        """(types, types): the repairs of one type made while the other was active on that or a linked device."""
        network, (steps, sites) = self.network, self.others.nonzero()
        devices, kinds = np.divmod(sites, network.n_types)
        near = np.isin(
            self.repaired[steps] // network.n_types * network.n_devices + devices,
            np.ravel_multi_index(network.near.nonzero(), network.near.shape),
        )
        present = sparse.csr_array((near * 1.0, (steps, kinds)), (len(self), network.n_types))
        return (self.treated @ present.sign()).toarray()

    def by_type(self, counts: sparse.csr_array, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum (rows, sites) over the devices, each with its weight, into (rows, types)."""
        weights = np.ones(self.network.n_devices) if weights is None else weights
        return (
            counts @ sparse.kron(weights[:, None], sparse.eye_array(self.network.n_types), "csr")
        ).toarray()

    @cached_property
    def latched(self) -> bool:
        """Whether sites seem to be just on or off."""
        return max(self.before.data.max(initial=0), self.after.data.max(initial=0)) <= 1

    @cached_property
    def follows(self) -> sparse.csr_array:
        """(steps, steps): 1 from each step to the next one of its episode, which begins where it ended."""
        order, code = np.argsort(self.envs, kind="stable"), np.sqrt(np.arange(self.network.n_sites) + np.pi)
        first, second = order[:-1], order[1:]
        same = (self.after @ code)[first] == (self.before @ code)[second]
        return sparse.csr_array((np.ones(same.sum()), (first[same], second[same])), (len(self), len(self)))

    def excitations(self, max_hop: int = 2) -> list[Excitation]:
        """Each type's Hawkes data, with one step as the unit of time, and a term for each hop below `max_hop`.

        A cause excites while it is active: for the whole step if it was kept, and on average for half
        of the step in which it was raised. Only the sites at risk count. A latched site that is on cannot
        come on again, unless it was just repaired. Where alarms pile up, those at the repaired site do not
        count, since they may be the old ones after a failed repair.
        """
        network, hops = self.network, self.network.weights(max_hop)
        closed = (self.others if self.latched else self.target).sign() * self.elapsed[:, None]
        sources, (exposure,) = self._by_place(self.kept + self.raised / 2)
        places, (raised, closed) = self._by_place(self.raised - self.raised * closed, closed)
        device = places % network.n_devices
        felt = sparse.hstack([_between(places, sources, w) @ exposure for w in hops], "csr")
        everywhere = np.concatenate([w.sum(axis=1)[sources % network.n_devices] @ exposure for w in hops])
        totals = everywhere - (closed.T @ felt).toarray() + SLACK
        durations = np.full((network.n_devices, network.n_types), self.elapsed.sum() + SLACK)
        np.subtract.at(durations, (device[closed.nonzero()[0]], closed.nonzero()[1]), 1)
        hop, cause = np.divmod(np.arange(felt.shape[1]), network.n_types)

        def of(j: int, births: sparse.csr_array) -> Excitation:
            x, where = felt[births.indices].toarray(), device[births.indices]
            return Excitation(
                x, births.data, where, cause, hop, totals[j], durations[np.unique(where), j], self.latched
            )

        by_effect = raised.T.tocsr()
        return [of(j, by_effect[j : j + 1]) for j in range(network.n_types)]

    def _by_place(self, *tables: sparse.csr_array) -> tuple[np.ndarray, list[sparse.csr_array]]:
        """The places that hold anything, and each (steps, sites) as (places, types). A place is a device in a step."""
        n_types, cells = self.network.n_types, [table.tocoo() for table in tables]
        flat = [cell.row.astype(np.int64) * self.network.n_sites + cell.col for cell in cells]
        places = np.unique(np.concatenate(flat) // n_types)
        return places, [
            sparse.csr_array(
                (cell.data, (places.searchsorted(k // n_types), k % n_types)), (len(places), n_types)
            )
            for cell, k in zip(cells, flat, strict=True)
        ]


def _between(places: np.ndarray, sources: np.ndarray, w: sparse.csr_array) -> sparse.csr_array:
    """(places, sources): the devices' weights W, within each step."""
    device = places % w.shape[0]
    row, link = expand(w.indptr[device], np.diff(w.indptr)[device])
    source = (places - device)[row] + w.indices[link]
    column = sources.searchsorted(source)
    found = np.append(sources, -1)[column] == source
    return sparse.csr_array((w.data[link[found]], (row[found], column[found])), (len(places), len(sources)))


def _sparse(counts: np.ndarray) -> sparse.csr_array:
    rows, sites = np.divmod(np.flatnonzero(counts > 0), counts.shape[1])
    starts = rows.searchsorted(np.arange(len(counts) + 1))
    return sparse.csr_array((counts[rows, sites].astype(float), sites, starts), counts.shape)
