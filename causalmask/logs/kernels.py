"""From a log to the features x of the Hawkes likelihood, under either kernel.

    x[i, hop](v, t) = Σ W[hop][u, v] · κ(t)    over the alarms of type i, each on its device u

κ(t) is 1 while the alarm is active or, given a decay time τ, exp(−(t − start) / τ) from its start on.

An alarm counts for the alarms of other types that share its timestamp. In a DAG that is sound, since
only one of two types can explain the other. For its own type it counts from the next tick.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .. import checks
from ..discovery.hawkes import Excitation
from .events import Events

BLOCK = 50_000  # alarms × causes worked out at once; past it, features are kept sparse


class Field:
    """How strongly each type is felt on each device over time, at one hop and under one kernel.

    Both kernels are a level that jumps, and fades between jumps. The active kernel jumps up at a
    start and down at an end, and never fades.
    """

    def __init__(self, events: Events, hop: int, decay: float | None) -> None:
        if decay is not None:
            checks.positive("decay", decay)
        self.events, self.hop, self.fade = events, hop, 0.0 if decay is None else 1 / decay
        weights = events.network.hops[hop]
        rows, places, jumps = events.nearby(np.arange(len(events.types)), weights)
        (clock, self.moment), (self.places, self.place) = events.distinct_starts, events.distinct_places
        # Within each tick, the ends that came since the last one rank before the starts.
        self.ranks = 2 * len(clock) + 1
        ranks, times = 2 * self.moment[rows] + 1, events.starts[rows]
        if decay is None:
            ranks = np.concatenate([ranks, 2 * clock.searchsorted(events.ends, "right")[rows]])
            rows, places, times = np.tile(rows, 2), np.tile(places, 2), np.tile(times, 2)
            jumps = np.concatenate([jumps, -jumps])
        place = self.places.searchsorted(places).clip(max=len(self.places) - 1)
        tracks = np.where(self.places[place] == places, self._track(events.types[rows], place), -1)
        self.used = np.zeros(events.network.n_types * len(self.places), bool)
        self.used[tracks[tracks >= 0]] = True
        keys = tracks * self.ranks + ranks
        order = np.argsort(keys)
        self.keys, self.times, tracks = keys[order], times[order], tracks[order]
        same = np.diff(tracks, prepend=-2) == 0
        kept = same * np.exp(-self.fade * same * np.diff(self.times, prepend=0))
        self.levels = _accumulate(jumps[order], kept)
        reach = weights.sum(axis=1)[events.devices]
        self.totals = np.bincount(events.types, reach * _areas(events, decay), events.network.n_types)
        self.first_ticks = np.bincount(events.types, reach * events.scored * events.tick, len(self.totals))

    def _track(self, types: np.ndarray, places: np.ndarray) -> np.ndarray:
        return types * len(self.places) + places

    def at(self, alarms: np.ndarray, causes: np.ndarray, ties: bool = True) -> np.ndarray:
        """(causes, alarms): x where and when each of `alarms` was raised."""
        tracks = self._track(causes[:, None], self.place[alarms])
        x, used = np.zeros(tracks.shape), self.used[tracks]  # most types never reach most places
        cause, alarm = (np.broadcast_to(column, used.shape)[used] for column in (causes[:, None], alarms))
        first = tracks[used] * self.ranks
        together = ties & (cause != self.events.types[alarm])
        last = self.keys.searchsorted(first + 2 * self.moment[alarm] + 1 + together) - 1
        felt = (last >= 0) & (self.keys[last] >= first)
        age = felt * (self.events.starts[alarm] - self.times[last])
        x[used] = felt * self.levels[last] * np.exp(-self.fade * age)
        return np.where(x > 1e-9, x, 0)

    def total(self, causes: np.ndarray, effect: int) -> np.ndarray:
        """(causes,): Σ_v ∫ x dt."""
        return np.maximum(self.totals[causes] - (causes == effect) * self.first_ticks[causes], 0)


def _accumulate(jumps: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """level[k] = jumps[k] + kept[k] · level[k − 1], in strides that double."""
    stride = 1
    while kept.max(initial=0) > 1e-16:
        jumps[stride:] += kept[stride:] * jumps[:-stride]
        kept[stride:] *= kept[:-stride]
        stride *= 2
    return jumps


def _areas(events: Events, decay: float | None) -> np.ndarray:
    """Each alarm's ∫ κ dt over the time watched, as a sum over the ticks of the clock."""
    first, last = (times[events.episodes] for times in events.watched)
    since, tick = np.maximum(events.starts, first), events.tick
    if decay is None:
        return np.where(events.ends >= since, events.ends - since + tick, 0)
    left = np.exp((events.starts - since) / decay) * np.expm1((since - last - tick) / decay)
    return tick * left / np.expm1(-tick / decay)


@dataclass(frozen=True)
class Excitations(Sequence[Excitation]):
    """Each type's `Excitation`, built when asked for, since all at once would not fit a long log.

    Term `field * n_types + i` is cause i felt through that field.
    """

    events: Events
    fields: Sequence[Field]  # through which every type is felt
    echoes: Sequence[Field] = ()  # more, through which each type feels only itself
    ties: bool = True  # whether an alarm counts for others that share its timestamp
    on_build: Callable[[], object] = lambda: None  # to show progress

    @classmethod
    def of(
        cls, events: Events, decays: Sequence[float | None], echoes: Sequence[Field] = ()
    ) -> "Excitations":
        """With a field for each decay time at each of the network's hops."""
        hops = range(len(events.network.hops))
        return cls(events, [Field(events, hop, decay) for decay in decays for hop in hops], echoes)

    def __len__(self) -> int:
        return self.events.network.n_types

    def __getitem__(self, effect: Any) -> Any:
        events, alarms = self.events, self.events.by_type[effect]
        terms = [(field, np.arange(len(self))) for field in self.fields]
        terms += [(field, np.array([effect])) for field in self.echoes]
        first, last = events.watched
        self.on_build()
        return Excitation(
            features=self._features(alarms, terms),
            counts=np.ones(len(alarms)),
            devices=events.devices[alarms],
            causes=np.concatenate([causes for _, causes in terms]),
            hops=np.concatenate([np.full(len(causes), field.hop) for field, causes in terms]),
            totals=np.concatenate([field.total(causes, effect) for field, causes in terms]),
            duration=float((last - first + events.tick).sum()),
        )

    def _features(self, alarms: np.ndarray, terms: list[tuple[Field, np.ndarray]]) -> Any:
        if len(alarms) * len(self) <= BLOCK:
            return np.concatenate([field.at(alarms, causes, self.ties) for field, causes in terms]).T
        blocks = [
            sparse.csr_array(field.at(alarms, some, self.ties))
            for field, causes in terms
            for some in np.array_split(causes, min(len(causes), len(alarms) * len(causes) // BLOCK + 1))
        ]
        return sparse.vstack(blocks, "csr").T
