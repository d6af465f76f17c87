"""What raises a type's rate with no edge behind it: its own repeats, and a busy device or network.

Each is a fading count of earlier alarms, on several time scales, and enters the likelihood as a cause does.
"""

import numpy as np

from .kernels import accumulate, areas
from .watch import PARTS, Watch, gaps


class Background:
    """The terms that every fit gets for nothing.

    `weights` says how far each alarm is a sign of a busy spell. One that another alarm raised is none.
    """

    def __init__(self, watch: Watch, weights: np.ndarray | None = None) -> None:
        self.watch, sites = watch, watch.places * watch.network.n_types + watch.types
        self.weights = np.ones(len(sites)) if weights is None else weights
        self.cells = watch.parts * watch.network.n_devices + watch.devices
        self.everyone = self._elsewhen(self.cells, self.weights)
        pace = watch.span / len(sites)  # the mean time between alarms
        local = pace * len(np.unique(watch.devices))  # and between those of one device
        short, long = gaps(watch.starts, sites, [0.01, 0.9], pace)
        self.echoes = self._recent(sites, np.geomspace(short, long, 5), np.ones(len(sites)), watch.types)
        self.device = self._recent(watch.places, local * np.geomspace(0.5, 30, 3), self.weights, self.cells)
        self.network = self._recent(
            watch.episodes, pace * np.geomspace(0.03, 100, 5), self.weights, 0 * sites
        )

    def at(self, effect: int, alarms: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """(alarms, terms): x at the effect's `alarms`; (terms,): Σ_v ∫ x dt; and how many are echoes."""
        devices, cells, weights = self.watch.devices[alarms], self.cells[alarms], self.weights[alarms]
        # A busy spell lifts each site by its usual share. A device with few alarms leans on the network's.
        of_device = (self._elsewhen(cells, weights) + 10 * weights.sum() / self.weights.sum()) / (
            self.everyone + 10
        )
        of_network = np.bincount(devices, weights)[devices] / weights.sum()
        x = [self.echoes[0][alarms], self.device[0][alarms] * of_device[cells, None]]
        x.append(self.network[0][alarms] * of_network[:, None])
        totals = [self.echoes[1][effect], of_device @ self.device[1][: len(of_device)], self.network[1][0]]
        return np.hstack(x), np.concatenate(totals), len(totals[0])

    def _elsewhen(self, cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each part and device, the count in the other parts: a storm must not vouch for itself."""
        counts = np.bincount(cells, weights, PARTS * self.watch.network.n_devices).reshape(PARTS, -1)
        return (counts.sum(axis=0) - counts).ravel()

    def _recent(
        self, groups: np.ndarray, decays: np.ndarray, weights: np.ndarray, by: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """(alarms, decays): the fading count of earlier alarms in each one's group; and its integrals, `by` a key."""
        watch = self.watch
        order = np.lexsort((watch.starts, groups))
        steps, same = np.diff(watch.starts[order], prepend=0), np.diff(groups[order], prepend=-1) == 0
        new, moment = (steps > 0) | ~same, np.empty(len(order), int)
        moment[order] = new.cumsum() - 1
        steps, same, counts = (steps * same)[new], same[new], np.bincount(moment, weights)
        levels = [accumulate(counts, same * np.exp(-steps / decay)) - counts for decay in decays]
        size = max(len(self.everyone), watch.network.n_types)
        totals = [np.bincount(by, weights * (areas(watch, decay) - watch.tick), size) for decay in decays]
        return np.column_stack(levels)[moment], np.column_stack(totals)
