"""An agent's own record of its steps: the counts before, the repair, and the counts after.

No timestamp appears here, so nothing learned from it can be misled by a bad clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .. import checks
from ..network import Network
from .hawkes import Excitation


@dataclass(frozen=True, repr=False)
class Transitions:
    """Steps, in order. Slice it to keep only some of them."""

    network: Network
    before: sparse.csr_array  # (steps, sites) counts of alarms
    repaired: np.ndarray  # (steps,) the site
    after: sparse.csr_array  # (steps, sites)
    envs: np.ndarray  # (steps,) which of several envs, played side by side, took the step

    def __post_init__(self) -> None:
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
        envs: np.ndarray | None = None,
    ) -> "Transitions":
        """From a batch of observations, actions and next observations."""
        envs = np.zeros(len(repaired), int) if envs is None else envs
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

    def by_type(self, counts: sparse.csr_array, weights: np.ndarray | None = None) -> np.ndarray:
        """Sum (rows, sites) over the devices, each with its weight, into (rows, types)."""
        weights = np.ones(self.network.n_devices) if weights is None else weights
        return (
            counts @ sparse.kron(weights[:, None], sparse.eye_array(self.network.n_types), "csr")
        ).toarray()

    def excitations(self) -> list[Excitation]:
        """Each type's Hawkes data, with one step as the unit of time.

        A cause excites while it is active: for the whole step if it was kept, and on average for half
        of the step in which it was raised.
        """
        network, exposure, raised = self.network, self.kept + self.raised / 2, self.raised.tocoo()
        n_types, same = network.n_types, sparse.eye_array(network.n_types)
        device, kind = np.divmod(raised.col, n_types)
        felt = [exposure @ sparse.kron(w, same, "csr") for w in network.hops]
        totals = np.concatenate([x.sum(axis=0).reshape(-1, n_types).sum(axis=0) for x in felt])
        rows = raised.row.astype(np.int64) * network.n_devices + device
        features = sparse.hstack([_rows(x, rows, n_types) for x in felt], "csr")
        hops, causes = np.divmod(np.arange(len(totals)), n_types)
        duration = float(max(self.elapsed.sum(), 1))
        return [
            Excitation(
                features[mine].toarray(), raised.data[mine], device[mine], causes, hops, totals, duration
            )
            for mine in (np.flatnonzero(kind == j) for j in range(n_types))
        ]


def _sparse(counts: np.ndarray) -> sparse.csr_array:
    rows, sites = np.divmod(np.flatnonzero(counts > 0), counts.shape[1])
    starts = rows.searchsorted(np.arange(len(counts) + 1))
    return sparse.csr_array((counts[rows, sites].astype(float), sites, starts), counts.shape)


def _rows(matrix: sparse.csr_array, rows: np.ndarray, width: int) -> sparse.csr_array:
    """`matrix.reshape(-1, width)[rows]`, without building the many rows that are not wanted."""
    cells = matrix.tocoo()
    row, column = np.divmod(cells.row.astype(np.int64) * matrix.shape[1] + cells.col, width)
    wanted, order = np.unique(rows, return_inverse=True)
    keep = np.isin(row, wanted)
    shape = (len(wanted), width)
    return sparse.csr_array((cells.data[keep], (wanted.searchsorted(row[keep]), column[keep])), shape)[order]
