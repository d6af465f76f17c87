"""The engine: the alarms of many episodes in one flat array, stepped together.

While an alarm of type i is active on device u, it raises alarms of type j on device v as a Poisson
process of rate α[i, j] · W[u, v]. A repair clears a site's alarms and all their descendants.
A latched site ignores whatever is raised there while it is on.
"""

import copy

import numpy as np

from .. import checks
from ..arrays import draw
from .race import Race
from .scenario import Scenario

ALARM = np.dtype(
    [
        ("episode", np.int64),
        ("site", np.int64),
        ("parent", np.int64),  # the row of the alarm that raised it; its own row if none did
        ("start", np.float64),  # on the episode's clock, which reads 0 at the reset
        ("error", np.float64),  # of the recorded start
        ("expires", np.float64),  # when it, or an ancestor, clears by itself
    ]
)
Arrivals = tuple[np.ndarray, np.ndarray, np.ndarray]  # the episode, site and start of alarms with no parent
NO_ARRIVALS = (np.zeros(0, int), np.zeros(0, int), np.zeros(0))
MAX_CELLS = 200_000_000  # episodes × sites; their observations take 1.6 GB


class Simulator:
    """A batch of episodes. `alarms` holds the active alarms and is hidden from every learner.

    The k-th episode started from a seed begins in the same state, whatever repairs came before it.

    >>> simulator = Simulator(Scenario.topology(seed=0), episodes=3, seed=0)
    >>> simulator.observe().shape
    (3, 1800)
    """

    def __init__(self, scenario: Scenario, episodes: int = 1, seed: int | np.random.Generator = 0) -> None:
        checks.whole("episodes", episodes, 1, MAX_CELLS // Scenario.checked(scenario).network.n_sites)
        self.scenario, self.episodes = scenario, episodes
        self.rng, self._start_rng = np.random.default_rng(seed).spawn(2)
        self.alarms = np.zeros(0, ALARM)
        self.time = np.zeros(episodes)
        self.steps = np.zeros(episodes, int)

        # Running sums turn a uniform draw into a site.
        self._rate_sums = np.concatenate([[0], scenario.rates.data.cumsum()])
        self._rate_before = self._rate_sums[scenario.rates.indptr]
        self._rate_out = np.diff(self._rate_before)
        self._arrival_sums = [chances.cumsum() for chances in scenario.arrivals]

        self._spare, self._spare_sizes, self._started = self.alarms, np.zeros(0, int), 0
        self.restart(np.ones(episodes, bool))

    @property
    def totals(self) -> np.ndarray:
        """(episodes,): the number of active alarms."""
        return np.bincount(self.alarms["episode"], minlength=self.episodes)

    def observe(self, which: np.ndarray | None = None) -> np.ndarray:
        """(episodes, 2 × sites): each site's oldest recorded age and its count, in all episodes or `which`."""
        alarms, row, n_sites = self.alarms, np.arange(self.episodes), self.scenario.network.n_sites
        if which is not None:
            alarms, row = alarms.compress(which[alarms["episode"]]), which.cumsum() - 1
        ages = self.time[alarms["episode"]] - alarms["start"] - alarms["error"]
        cell = 2 * (row[alarms["episode"]] * n_sites + alarms["site"])
        flat = np.zeros(2 * (row[-1] + 1) * n_sites, np.float32)
        np.maximum.at(flat, cell, ages.astype(np.float32))
        np.add.at(flat, cell + 1, np.float32(1))
        return flat.reshape(-1, 2 * n_sites)

    def action_masks(self) -> np.ndarray:
        """(episodes, sites): whether each site has an alarm."""
        alarmed = np.zeros((self.episodes, self.scenario.network.n_sites), bool)
        alarmed[self.alarms["episode"], self.alarms["site"]] = True
        return alarmed

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Repair one site in each episode, and let time pass where alarms are left.

        Returns the rewards, and which episodes are terminated and truncated.
        """
        scenario = self.scenario
        before = self.totals - self.repair(actions)
        self.advance(self.totals > 0)
        after = self.totals
        self.steps += 1
        gain = np.where((before == 0) | (after == 0), 1.0, (before - after) / np.maximum(before, 1))
        terminated = (after == 0) | (after > scenario.max_alarms)
        truncated = ~terminated & (self.steps >= scenario.max_steps)
        return gain - scenario.step_cost * self.steps, terminated, truncated

    def repair(self, actions: np.ndarray) -> np.ndarray:
        """Clear each episode's chosen site and its descendants. Returns how many alarms the sites held."""
        actions, n_sites = np.asarray(actions), self.scenario.network.n_sites
        if actions.shape != (self.episodes,):
            raise ValueError(
                f"expected an action for each of {self.episodes} episodes, not shape {actions.shape}"
            )
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= n_sites:
            bad = actions if actions.dtype.kind not in "iu" else actions[(actions < 0) | (actions >= n_sites)]
            raise ValueError(
                f"an action must be a whole number from 0 to {n_sites - 1}, not {bad.tolist()[0]!r}"
            )
        episode, parent = self.alarms["episode"], self.alarms["parent"]
        cleared = repaired = self.alarms["site"] == actions[episode]
        if failure := self.scenario.repair_failure:
            cleared = repaired = repaired & (self.rng.random(self.episodes) >= failure)[episode]
        while (cleared[parent] > cleared).any():
            cleared = cleared | cleared[parent]
        if delay := self.scenario.clear_delay * self.scenario.step_time:
            expires, orphans = self.alarms["expires"], np.flatnonzero(repaired[parent])
            np.minimum(expires, self.time[episode] + delay, out=expires, where=cleared & ~repaired)
            parent[orphans], cleared = orphans, repaired
        self._clear(cleared, repaired)
        return np.bincount(episode[repaired], minlength=self.episodes)

    def advance(self, running: np.ndarray | bool = True) -> None:
        """Let one step of time pass in the `running` episodes, with its arrivals."""
        span, draws = self.scenario.step_time, self.rng.random((2, self.episodes))
        sites = np.array(
            [sums.searchsorted(u, "right") for sums, u in zip(self._arrival_sums, draws, strict=True)]
        )
        kind, episode = np.nonzero((sites < self.scenario.network.n_sites) & running)
        site = sites[kind, episode]
        if rain := self.scenario.rain:
            network, wet = self.scenario.network, self.scenario.wet
            showers = np.flatnonzero((self.rng.random(self.episodes) < rain) & running)
            devices = self.rng.integers(network.n_devices, size=(len(showers), 1))
            episode = np.append(episode, showers.repeat(len(wet)))
            site = np.append(site, devices * network.n_types + wet)
        self._spread(span * running, (episode, site, self.time[episode] + span * self.rng.random(len(site))))

    def restart(self, which: np.ndarray) -> None:
        """Begin new episodes in the places where `which` is true."""
        places = np.flatnonzero(which)
        if len(self._spare_sizes) < len(places):
            # The size of a batch must not depend on when episodes ended, or its states would too.
            drawn = self._started + len(self._spare_sizes)
            self._draw_starts(max(self.episodes, min(4 * drawn, 2048)))
        sizes, self._spare_sizes = np.split(self._spare_sizes, [len(places)])
        fresh, self._spare = np.split(self._spare, [sizes.sum()])
        self.stop(which)
        self._append(fresh, sizes, places)
        self.time[places], self.steps[places] = 0, 0
        self._started += len(places)

    def stop(self, which: np.ndarray) -> None:
        """End the episodes where `which` is true, by dropping their alarms."""
        self._clear(which[self.alarms["episode"]])

    def fork(self, copies: int = 1, seed: int | None = None) -> "Simulator":
        """Copies of every episode, side by side. With no `seed`, one copy has the same future as this one."""
        checks.whole("copies", copies, 1, MAX_CELLS // (self.episodes * self.scenario.network.n_sites))
        fork = self._blank(self.episodes * copies)
        fork.rng = copy.deepcopy(self.rng) if seed is None else np.random.default_rng(seed)
        fork.time, fork.steps = self.time.repeat(copies), self.steps.repeat(copies)
        fork.alarms = np.tile(self.alarms, copies)
        copy_number = np.arange(copies).repeat(len(self.alarms))
        fork.alarms["episode"] = fork.alarms["episode"] * copies + copy_number
        fork.alarms["parent"] += copy_number * len(self.alarms)
        return fork

    def _blank(self, episodes: int) -> "Simulator":
        """A simulator of this scenario with no alarms."""
        blank = Simulator.__new__(Simulator)
        vars(blank).update(vars(self), episodes=episodes, alarms=np.zeros(0, ALARM), time=np.zeros(episodes))
        blank._start_rng = copy.deepcopy(self._start_rng)
        return blank

    def _spread(self, span: np.ndarray | float, arrivals: Arrivals = NO_ARRIVALS) -> None:
        """Raise the arrivals and all children until `span` from now; then clear what has expired."""
        end = self.time + span
        (self._latch if self.scenario.latched else self._pile_up)(end, arrivals)
        self.time = end
        self._clear(self.alarms["expires"] <= end[self.alarms["episode"]])

    def _pile_up(self, end: np.ndarray, arrivals: Arrivals) -> None:
        """Every birth is a new alarm. They are drawn one generation at a time."""
        if len(arrivals[0]):
            self._raise(*arrivals)
        rows = (end > self.time)[self.alarms["episode"]].nonzero()[0]
        while len(rows):
            parents, first = self.alarms.take(rows), len(self.alarms)
            episode, site = parents["episode"], parents["site"]
            since = np.maximum(parents["start"], self.time[episode])
            exposure = np.minimum(parents["expires"], end[episode]) - since
            births = self.rng.poisson(self._bounded(self._rate_out[site] * exposure, episode))
            k = np.arange(len(parents)).repeat(births)
            if len(k):
                where, when = self.rng.random((2, len(k)))
                rate = self._rate_before[site[k]] + where * self._rate_out[site[k]]
                sites = self.scenario.rates.indices[self._rate_sums[1:-1].searchsorted(rate, "right")]
                self._raise(episode[k], sites, since[k] + when * exposure[k], rows[k])
            rows = np.arange(first, len(self.alarms))

    def _latch(self, end: np.ndarray, arrivals: Arrivals) -> None:
        """Only a birth at a site that is off is a new alarm."""
        race = Race(self.scenario, self.rng, self.time, end, *arrivals)
        rows = (end > self.time)[self.alarms["episode"]].nonzero()[0]
        while True:
            race.enter(self.alarms.take(rows), rows)
            episode, site, start, parent = race.winners()
            if not len(site):
                return
            rows = len(self.alarms) + np.arange(len(site))
            self._raise(episode, site, start, np.where(parent < 0, rows, parent))

    def _bounded(self, expected: np.ndarray, episode: np.ndarray) -> np.ndarray:
        """Cut the births of an episode that overflows anyway, so that wild rates cannot exhaust memory."""
        room = 4 * self.scenario.max_alarms + 100
        if expected.sum() < room:
            return expected
        births = np.bincount(episode, expected, self.episodes)
        return expected * ((self.totals < room) * room / np.maximum(births, room))[episode]

    def _raise(
        self, episode: np.ndarray, site: np.ndarray, start: np.ndarray, parent: np.ndarray | None = None
    ) -> None:
        scenario, new = self.scenario, np.zeros(len(site), ALARM)
        life = scenario.transient_time * np.maximum(1, self.rng.standard_exponential(len(site)))
        expires = np.where(scenario.transient[site], start + life, np.inf)
        new["episode"], new["site"], new["start"] = episode, site, start
        new["error"] = scenario.timestamp_noise * self.rng.standard_normal(len(site))
        first, new["expires"] = len(self.alarms), expires
        new["parent"] = first + np.arange(len(site)) if parent is None else parent
        self.alarms = _join(self.alarms, new)
        self.alarms["expires"][first:] = np.minimum(expires, self.alarms["expires"][new["parent"]])

    def _clear(self, cleared: np.ndarray, repaired: np.ndarray | None = None) -> None:
        """Drop the `cleared` alarms, which include their own descendants."""
        if cleared.any():
            self.alarms = self.alarms.compress(~cleared)
            self.alarms["parent"] -= cleared.cumsum()[self.alarms["parent"]]

    def _append(self, fresh: np.ndarray, sizes: np.ndarray, places: np.ndarray) -> None:
        """Add start states, whose `parent` is an offset from the alarm's own row."""
        first = len(self.alarms)
        self.alarms = _join(self.alarms, fresh)
        self.alarms["episode"][first:] = places.repeat(sizes)
        self.alarms["parent"][first:] += np.arange(first, len(self.alarms))

    def _draw_starts(self, count: int) -> None:
        """Add `count` start states to the spares: root causes of distinct types, left to spread."""
        scenario, n_types = self.scenario, self.scenario.network.n_types
        storm = self._blank(count)
        storm.rng = rng = self._start_rng
        roots = scenario.roots.reshape(-1, n_types).T
        weights = np.tile(scenario.spontaneous * roots.any(axis=1), (count, 1))
        devices, options = np.nonzero(roots)[1], roots.sum(axis=1)
        for _ in range(min(scenario.start_roots, int(np.count_nonzero(options)))):
            kind = draw(weights, rng)
            weights[np.arange(count), kind] = 0
            device = devices[options.cumsum()[kind] - 1 - rng.integers(options[kind])]
            storm._raise(np.arange(count), device * n_types + kind, np.zeros(count))
        for _ in range(scenario.warm_up_steps):
            if not (quiet := storm.totals < scenario.start_alarms).any():
                break
            storm._spread(scenario.step_time * quiet)
        if np.median(storm.totals) > scenario.max_alarms:
            raise ValueError(
                f"more than {scenario.max_alarms} alarms are active before the first repair: "
                "lower the rates or step_time, or raise max_alarms"
            )
        order = np.argsort(storm.alarms["episode"], kind="stable")
        starts = storm.alarms.take(order)
        starts["parent"] = np.argsort(order)[starts["parent"]] - np.arange(len(order))
        for clock in ("start", "expires"):
            starts[clock] -= storm.time[starts["episode"]]
        self._spare = _join(self._spare, starts)
        self._spare_sizes = np.concatenate([self._spare_sizes, storm.totals])


def _join(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Concatenate as bytes, which is ten times quicker than NumPy's field-by-field copy."""
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(ALARM)
