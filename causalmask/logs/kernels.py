"""From a log to the features x of the Hawkes likelihood, under either kernel.

    x[i, hop](v, t) = Σ W[hop][u, v] · κ(t)    over the alarms of type i, each on its device u

κ(t) is 1 while the alarm is active or, given a decay time τ, exp(−(t − start) / τ) from its start on.

An alarm counts for the alarms of other types that share its timestamp. In a DAG that is sound, since
only one of two types can explain the other. For its own type it counts from the next tick.
"""

from bisect import bisect_left

import numpy as np
from scipy import sparse

from ..arrays import expand
from .watch import PARTS, Watch

FADED = 10  # after this many decay times, an alarm is no longer felt


class Field:
    """How strongly each type is felt on each device over time, at one hop and under one kernel.

    Both kernels are a level that jumps, and fades between jumps. The active kernel jumps up at a
    start and down at an end, and never fades. Each jump sets the level for a run of the watch's alarms.
    """

    def __init__(self, watch: Watch, hop: int, decay: float | None) -> None:
        self.hop, self.decay = hop, decay or np.inf
        rows, places, jumps, tied, later = watch.reached[hop]
        types, times = watch.types[rows], watch.starts[rows]
        tracks = np.cumsum((np.diff(places, prepend=-1) != 0) | (np.diff(types, prepend=-1) != 0))
        stop = watch.after(watch.starts + FADED * decay if decay else watch.ends, rows, places)
        if decay is None:
            order = np.lexsort((np.concatenate([times, watch.ends[rows]]), np.tile(tracks, 2)))
            pairs = (
                (types, types),
                (times, times),
                (tracks, tracks),
                (jumps, -jumps),
                (tied, stop),
                (later, stop),
            )
            types, times, tracks, jumps, tied, later = (np.concatenate(pair)[order] for pair in pairs)
            stop = np.full(len(types), len(watch.types))
        same = np.diff(tracks, prepend=0) == 0
        levels = accumulate(jumps, same * np.exp(-np.diff(times, prepend=0) * same / self.decay))
        # A run lasts until the next jump on its track: (without ties and with, first and last, jumps).
        runs = [
            [at, np.where(np.roll(same, -1), np.minimum(np.roll(at, -1), stop), stop)] for at in (later, tied)
        ]
        felt = np.flatnonzero((levels > 1e-9) & (tied < runs[0][1]))
        self.runs = np.array([[at[felt] for at in run] for run in runs])
        self.levels, self.times, self.types = levels[felt], times[felt], types[felt]

        size, reach = watch.network.n_types, watch.network.hops[hop].sum(axis=1)[watch.devices]
        self.totals, self.first_ticks = (
            np.bincount(watch.parts * size + watch.types, reach * area, PARTS * size).reshape(PARTS, size)
            for area in (areas(watch, decay), watch.tick)
        )

    def at(
        self, effect: int, causes: np.ndarray, before: np.ndarray, starts: np.ndarray, ties: bool
    ) -> tuple[sparse.csc_array, np.ndarray]:
        """(alarms, types): x of the `causes` where the effect was raised; and (parts, types): Σ_v ∫ x dt.

        The effect's alarms have these `starts`, and `before` counts those ahead of each of the watch's.
        """
        low, high = before.take(self.runs[int(ties)])
        bounds = self.types.searchsorted(np.arange(len(causes) + 1))
        own = slice(bounds[effect], bounds[effect + 1])
        low[own], high[own] = before.take(self.runs[0, :, own])
        jumps = np.flatnonzero(high > low)
        jumps = jumps[causes[self.types[jumps]]]
        owner, rows = expand(low[jumps], high[jumps] - low[jumps])
        jumps = jumps[owner]
        x = self.levels[jumps] * np.exp((self.times[jumps] - starts[rows]) / self.decay)
        untied = (np.arange(len(causes)) == effect) | (not ties)
        totals = causes * (self.totals - untied * self.first_ticks).clip(0)
        return sparse.csc_array((x, rows, jumps.searchsorted(bounds)), (len(starts), len(causes))), totals


def late_peak(
    watch: Watch, hop: int, cause: int, alarms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Box kernels, one within another, if `alarms` bunch up at some delay after the cause.

    Returns (alarms, boxes): x; (parts, boxes): Σ_v ∫ x dt; and the delay.
    """
    rows, places, weights, *_ = watch.reached[hop]
    own = slice(*(bisect_left(rows, k, key=watch.types.__getitem__) for k in (cause, cause + 1)))
    # With the devices laid end to end in time, one search finds what came before on the same device.
    sent = places[own] % watch.network.n_devices * 3 * watch.span + watch.starts[rows[own]]
    order, heard = np.argsort(sent), watch.devices[alarms] * 3 * watch.span + watch.starts[alarms]
    sent = np.concatenate([[-np.inf], sent[order]])
    lags = np.sort(heard - sent[sent.searchsorted(heard, "right") - 1])
    bunch, lags = max(len(alarms) // 10, 20), lags[lags < watch.span]
    if len(lags) <= bunch:
        return None
    first = int((lags[bunch:] - lags[:-bunch]).round(9).argmin())
    width, delay = lags[first + bunch] - lags[first] + watch.tick, float(lags[first + bunch // 2])
    if bunch / width < 2 * (first + bunch) / (
        lags[first] + width
    ):  # not twice as dense as what leads up to it
        return None
    halves = np.minimum(width / 2 * 1.5 ** np.arange(8), delay + watch.tick / 2)
    sums = np.concatenate([[0, 0], weights[own][order].cumsum()])
    early, late = (sums[sent.searchsorted(heard[:, None] - delay + side * halves)] for side in (-1, 1))
    return late - early, np.outer(np.bincount(watch.parts[rows[own]], weights[own], PARTS), 2 * halves), delay


def areas(watch: Watch, decay: float | None) -> np.ndarray:
    """Each alarm's ∫ κ dt over the time watched, as a sum over the ticks of the clock."""
    if decay is None:
        return watch.ends - watch.starts + watch.tick
    left = watch.bounds[1] + watch.tick - watch.starts
    return watch.tick * np.expm1(-left / decay) / np.expm1(-watch.tick / decay)


def accumulate(jumps: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """level[k] = jumps[k] + kept[k] · level[k − 1]: a triangular system with two diagonals."""
    from scipy.linalg.lapack import dtbtrs

    bands = np.array([kept, -np.roll(kept, -1)], order="F")
    return dtbtrs(bands, jumps, uplo="L", diag="U")[0] if len(jumps) else jumps
