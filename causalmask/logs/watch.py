"""A log as the likelihood sees it: each alarm once, on a clock that runs only while somebody watched."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .events import Events

STRAY = 10  # a silence or an alarm is cut to this many times the length that 99% stay within
PARTS = 5  # stretches of the log with as many alarms each, over which an edge's stability is counted


@dataclass(frozen=True)
class Watch(Events):
    """Alarms in order of place and then of time, with the episodes laid end to end. They no longer match `log`."""

    tick: float  # the resolution of the clock

    @classmethod
    def over(cls, events: Events, rows: np.ndarray | slice = slice(None)) -> "Watch":
        """Watch `rows` of the log. A gap in the record, or a stray date, becomes an ordinary lull."""
        columns = ["episodes", "devices", "starts", "types", "ends"]
        table = pd.DataFrame({name: getattr(events, name)[rows] for name in columns})
        table = table.sort_values(columns).drop_duplicates(columns[:-1], keep="last")
        episodes, devices, starts, types, ends = (table[name].to_numpy() for name in columns)
        least, low, next_low, long = gaps(starts, episodes, [0, 0.01, 0.03, 0.99], 1.0)
        tick = low if np.isclose(low, next_low, 1e-3, 0) else least  # a few stamps may be off a coarse grid
        ends = np.minimum(ends, starts + STRAY * np.quantile(ends - starts, 0.99, method="lower"))

        times, owners = np.concatenate([starts, ends]), np.tile(episodes, 2)
        order = np.lexsort((times, owners))
        steps = np.where(np.diff(owners[order]), tick, np.minimum(np.diff(times[order]), STRAY * long))
        times[order] = np.concatenate([[0], steps.cumsum()])
        starts, ends = times.reshape(2, -1)
        return cls(events.log, events.network, types, devices, episodes, starts, ends, tick)

    @cached_property
    def span(self) -> float:
        return float(self.ends.max() + self.tick)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The first start and the last end in each alarm's episode."""
        return (
            pd.Series(self.starts).groupby(self.episodes).transform("min").to_numpy(),
            pd.Series(self.ends).groupby(self.episodes).transform("max").to_numpy(),
        )

    @cached_property
    def scored(self) -> np.ndarray:
        """Which alarms need explaining. Those that open an episode are taken as given."""
        return self.starts > self.bounds[0]

    @cached_property
    def clock(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct start times, and each alarm's position among them."""
        return np.unique(self.starts, return_inverse=True)

    @cached_property
    def parts(self) -> np.ndarray:
        return np.quantile(self.starts, np.arange(1, PARTS) / PARTS, method="lower").searchsorted(self.starts)

    @cached_property
    def reached(self) -> list[tuple[np.ndarray, ...]]:
        """For each hop, `nearby` for every alarm, in order of type, place and time.

        Two more columns give the first alarm there that shares its start, and the first that is later.
        """
        hops = []
        for weights in self.network.hops:
            rows, places, shares = self.nearby(np.argsort(self.starts), weights)
            order = np.argsort(self.types[rows] * (places.max(initial=0) + 1) + places, kind="stable")
            rows, places = rows[order], places[order]
            firsts = (self.after(self.starts - early, rows, places) for early in (self.tick, 0))
            hops.append((rows, places, shares[order], *firsts))
        return hops

    def after(self, times: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The first alarm at each of `places` that starts a tick or more after `times[rows]`."""
        clock, moments = self.clock
        wanted = places * (len(clock) + 1) + clock.searchsorted(times + self.tick / 2)[rows]
        return (self.places * (len(clock) + 1) + moments).searchsorted(wanted)


def gaps(starts: np.ndarray, groups: np.ndarray, quantiles: list[float], default: float) -> list[float]:
    """Quantiles of the time between one start and the next different one in its group."""
    order = np.lexsort((starts, groups))
    steps = np.diff(starts[order])
    steps = steps[(np.diff(groups[order]) == 0) & (steps > 0)]
    return np.quantile(steps if len(steps) else default, quantiles, method="lower").tolist()
