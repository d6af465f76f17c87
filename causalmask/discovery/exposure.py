"""From an agent's steps to the data of the Hawkes likelihood, with one step as the unit of time.

A cause excites while it is active: for the whole step if it was kept, and on average for half of the
step in which it was raised. A *place* is one device in one step. Only places that hold alarms get a row.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import expand
from .hawkes import Excitation

SLACK = 0.01  # steps of exposure added, since a latched edge that never fails has no finite rate


def excitations(steps: Any, max_hop: int) -> list[Excitation]:
    """One `Excitation` for each effect type, from `Transitions`. Only the sites at risk count.

    A latched site that is on cannot come on again, unless it was just repaired. Where alarms pile up,
    those at the repaired site do not count, since they may be the old ones after a failed repair.
    """
    n_types, n_devices, hops = steps.network.n_types, steps.network.n_devices, steps.network.weights(max_hop)
    closed = (steps.others if steps.latched else steps.target).sign() * steps.elapsed[:, None]
    sources, (exposure,) = _by_place(n_types, steps.kept + steps.raised / 2)
    places, (raised, closed) = _by_place(n_types, steps.raised - steps.raised * closed, closed)
    felt = sparse.hstack([_between(places, sources, w) @ exposure for w in hops], "csr")

    # The integral of the likelihood runs over every site, less the closed ones.
    everywhere = np.concatenate([w.sum(axis=1)[sources % n_devices] @ exposure for w in hops])
    totals = everywhere - (closed.T @ felt).toarray() + SLACK
    durations, (row, kind) = np.full((n_devices, n_types), steps.elapsed.sum() + SLACK), closed.nonzero()
    np.subtract.at(durations, (places[row] % n_devices, kind), 1)

    (hop, cause), by_effect, data = np.divmod(np.arange(felt.shape[1]), n_types), raised.T.tocsr(), []
    for j in range(n_types):
        births = by_effect[j : j + 1]
        x, device = felt[births.indices].toarray(), places[births.indices] % n_devices
        duration = durations[np.unique(device), j]
        data.append(
            Excitation(x, births.data, device, cause, hop, totals[j], duration, latched=steps.latched)
        )
    return data


def _by_place(n_types: int, *tables: sparse.csr_array) -> tuple[np.ndarray, list[sparse.csr_array]]:
    """The places that hold anything, and each (steps, sites) table as (places, types)."""
    cells = [table.tocoo().reshape(-1, n_types) for table in tables]
    places = np.unique(np.concatenate([cell.row for cell in cells])).astype(np.int64)
    shape = (len(places), n_types)
    return places, [sparse.csr_array((c.data, (places.searchsorted(c.row), c.col)), shape) for c in cells]


def _between(places: np.ndarray, sources: np.ndarray, w: sparse.csr_array) -> sparse.csr_array:
    """(places, sources): the devices' weights W, within each step."""
    device = places % w.shape[0]
    row, link = expand(w.indptr[device], np.diff(w.indptr)[device])
    source = (places - device)[row] + w.indices[link]
    column = sources.searchsorted(source)
    found = np.append(sources, -1)[column] == source
    return sparse.csr_array((w.data[link[found]], (row[found], column[found])), (len(places), len(sources)))
