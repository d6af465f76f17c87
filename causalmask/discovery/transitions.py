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
from ..network import Network
from .exposure import excitations
from .hawkes import Excitation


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
        cls, network: Network, before: np.ndarray, repaired: np.ndarray, after: np.ndarray, envs: Any = 0
    ) -> "Transitions":
        """From a batch of observations, actions and next observations."""
        before, after = _sparse(network.counts(before)), _sparse(network.counts(after))
        return cls(network, before, np.asarray(repaired), after, envs)

    @classmethod
    def join(cls, parts: Sequence["Transitions"]) -> "Transitions":
        before, after = sparse.vstack([p.before for p in parts]), sparse.vstack([p.after for p in parts])
        repaired, envs = np.concatenate([p.repaired for p in parts]), np.concatenate([p.envs for p in parts])
        return cls(parts[0].network, before, repaired, after, envs)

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
        links = np.ravel_multi_index(network.near.nonzero(), network.near.shape)
        near = np.isin(self.repaired[steps] // network.n_types * network.n_devices + devices, links)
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
        order = np.argsort(self.envs, kind="stable")
        code = np.sqrt(np.arange(self.network.n_sites) + np.pi)  # sums of these tell states apart
        first, second = order[:-1], order[1:]
        same = (self.after @ code)[first] == (self.before @ code)[second]
        return sparse.csr_array((np.ones(same.sum()), (first[same], second[same])), (len(self), len(self)))

    def excitations(self, max_hop: int = 2) -> list[Excitation]:
        """Each type's Hawkes data, with a term for each cause at each hop below `max_hop`."""
        return excitations(self, max_hop)


def _sparse(counts: np.ndarray) -> sparse.csr_array:
    rows, sites = np.divmod(np.flatnonzero(counts > 0), counts.shape[1])
    starts = rows.searchsorted(np.arange(len(counts) + 1))
    return sparse.csr_array((counts[rows, sites].astype(float), sites, starts), counts.shape)
