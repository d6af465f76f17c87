"""The operator's log: what a simulation looks like to someone who cannot see who raised whom."""

import numpy as np
import pandas as pd

from .scenario import Scenario
from .simulator import Simulator


class Recorder(Simulator):
    """A simulator that keeps a log. Episodes are numbered in the order in which they start."""

    def __init__(self, scenario: Scenario, episodes: int = 1, seed: int | np.random.Generator = 0) -> None:
        self._numbers = np.zeros(0, int)
        self.forget()
        super().__init__(scenario, episodes, seed)

    def forget(self) -> None:
        """Drop the cleared alarms and the repairs logged so far."""
        self._closed: list[tuple[np.ndarray, ...]] = []
        self._repairs = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]

    def log(self) -> pd.DataFrame:
        """A row for each alarm: episode, type, device, start, end, and whether it was itself repaired.

        Time 0 is the reset, so alarms from the warm-up start below it. An alarm that is still active
        ends at its episode's last time. Starts carry the scenario's `timestamp_noise`.
        """
        rows = [*self._closed, self._rows(self.alarms, np.zeros(len(self.alarms), bool))]
        episode, site, start, end, repaired = map(np.concatenate, zip(*rows, strict=True))
        log = self._table(episode, site).assign(start=start, end=end, repaired=repaired)
        return log.iloc[np.lexsort((site, start, episode))].reset_index(drop=True)

    def repairs(self) -> pd.DataFrame:
        """A row for each repair, wasted ones included: episode, type, device and time."""
        episode, site, time = map(np.concatenate, zip(*self._repairs, strict=True))
        return (
            self._table(episode, site).assign(time=time).sort_values(["episode", "time"], ignore_index=True)
        )

    def repair(self, actions: np.ndarray) -> np.ndarray:
        running = self.totals > 0
        held = super().repair(actions)
        self._repairs.append((self._numbers[running], np.asarray(actions)[running], self.time[running]))
        return held

    def restart(self, which: np.ndarray) -> None:
        super().restart(which)
        self._numbers = np.resize(self._numbers, self.episodes)
        self._numbers[which] = np.arange(self._started - which.sum(), self._started)

    def _clear(self, cleared: np.ndarray, repaired: np.ndarray | None = None) -> None:
        if cleared.any():
            repaired = np.zeros_like(cleared) if repaired is None else repaired
            self._closed.append(self._rows(self.alarms.compress(cleared), repaired[cleared]))
        super()._clear(cleared)

    def _rows(self, alarms: np.ndarray, repaired: np.ndarray) -> tuple[np.ndarray, ...]:
        end = np.minimum(alarms["expires"], self.time[alarms["episode"]])
        start = np.minimum(alarms["start"] + alarms["error"], end)
        return self._numbers[alarms["episode"]], alarms["site"], start, end, repaired

    def _table(self, episode: np.ndarray, site: np.ndarray) -> pd.DataFrame:
        network = self.scenario.network
        device, kind = np.divmod(site, network.n_types)
        types, devices = (pd.Index(names, tupleize_cols=False) for names in (network.types, network.devices))
        return pd.DataFrame({"episode": episode, "type": types[kind], "device": devices[device]})
