"""One step of a latched storm: the causes of each site race to switch it on, and the first becomes its parent."""

import numpy as np

from ..arrays import expand
from .scenario import Scenario


class Race:
    """A runner is a cell (a site in an episode), its cause's row, its rate, when it arrives, and its deadline.

    It begins with the alarms that arrive by themselves, whose cause is −1.
    """

    def __init__(
        self,
        scenario: Scenario,
        rng: np.random.Generator,
        now: np.ndarray,
        end: np.ndarray,
        *arrivals: np.ndarray,
    ) -> None:
        self.scenario, self.rng, self.now, self.end = scenario, rng, now, end
        self.n_sites, (episode, site, start) = scenario.network.n_sites, arrivals
        self.free = np.zeros(len(now) * self.n_sites)  # from when each cell is off
        self.runners: list[np.ndarray] = [
            episode * self.n_sites + site,
            np.full(len(site), -1),
            np.ones(len(site)),
            start,
            start,
        ]

    def enter(self, alarms: np.ndarray, rows: np.ndarray) -> None:
        """These alarms are on. Each sends a runner to every site that it could raise."""
        rates, episode, site = self.scenario.rates, alarms["episode"], alarms["site"]
        self.free[episode * self.n_sites + site] = alarms["expires"]
        since = np.maximum(alarms["start"], self.now[episode])
        until = np.minimum(alarms["expires"], self.end[episode])
        k, link = expand(rates.indptr[site], rates.indptr[site + 1] - rates.indptr[site])
        cell = episode[k] * self.n_sites + rates.indices[link]
        off = np.flatnonzero(self.free[cell] < until[k])
        k, rate = k[off], rates.data[link[off]]
        new = cell[off], rows[k], rate, since[k] + self.rng.standard_exponential(len(k)) / rate, until[k]
        self.runners = [np.concatenate(pair) for pair in zip(self.runners, new, strict=True)]

    def winners(self) -> tuple[np.ndarray, ...]:
        """The episode, site, time and cause of the next alarms. Causes are settled first, so no runner is missing."""
        cell, _, rate, when, until = self.runners
        late = np.flatnonzero(when < self.free[cell])  # these found the site on, and start again if it clears
        when[late] = self.free[cell[late]] + self.rng.standard_exponential(len(late)) / rate[late]
        in_time = np.flatnonzero(when <= until)
        self.runners = cell, cause, _, when, _ = [column[in_time] for column in self.runners]
        depth = self.scenario.depths[cell % self.scenario.network.n_types]
        won = np.flatnonzero(depth == depth.min(initial=self.n_sites))
        won = won[np.argsort(when[won])]
        won = won[np.unique(cell[won], return_index=True)[1]]
        return *np.divmod(cell[won], self.n_sites), when[won], cause[won]
