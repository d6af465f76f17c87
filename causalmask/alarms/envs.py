"""The simulator as Gymnasium envs: one episode at a time, or a native batch."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .. import checks
from .recorder import Recorder
from .scenario import Scenario
from .simulator import MAX_CELLS, Simulator

ENV_ID = "causalmask/FaultAlarm-v0"
RENDERING = {"render_modes": ["rgb_array"], "render_fps": 4}


def _set_up(env: Any, scenario: Scenario | None, render_mode: str | None) -> tuple[gym.Space, gym.Space]:
    checks.one_of("render_mode", render_mode, (None, "rgb_array"))
    env.scenario = Scenario.topology() if scenario is None else Scenario.checked(scenario)
    env.render_mode, n_sites = render_mode, env.scenario.network.n_sites
    return gym.spaces.Box(0, np.finfo(np.float32).max, (2 * n_sites,)), gym.spaces.Discrete(n_sites)


def _plain(seed: Any) -> int | None:
    """Gymnasium refuses NumPy's integers as seeds."""
    return int(seed) if isinstance(seed, np.integer) else seed


def _info(simulator: Simulator) -> dict[str, np.ndarray]:
    overflow = simulator.totals > simulator.scenario.max_alarms
    return {"action_mask": simulator.action_masks().view(np.int8), "overflow": overflow}


def _frames(simulator: Simulator) -> np.ndarray:
    """(episodes, height, width, 3): a row for each type and a column for each device, redder with more alarms."""
    network = simulator.scenario.network
    counts = network.counts(simulator.observe()).reshape(-1, network.n_devices, network.n_types)
    pixels = 255 - counts.mT[..., None] / (counts.mT[..., None] + 1) * [40, 220, 255]
    side = 2 * max(300 // max(counts.shape[1:]), 1)  # video encoders want even sizes
    return pixels.astype(np.uint8).repeat(side, axis=1).repeat(side, axis=2)


class FaultAlarmEnv(gym.Env):
    """Repair the alarms of a network, one site at a time, until it is quiet.

    Action: the site to repair, `device * n_types + type`. Its alarms clear, with all their descendants.
    Repairing a quiet site wastes the step. `info["action_mask"]` (int8) and `action_masks()` (bool)
    mark the sites that have an alarm.

    Observation: for each site in turn, the age of its oldest alarm and its count of alarms.

    Start: five root causes of distinct types, left to spread until 20 alarms are active.

    Reward at step t: (m − m′) / m − t / 100, where m counts the alarms before the step, less those at
    the repaired site, and m′ those after it. The first term is 1 when m or m′ is 0.

    End: terminated when no alarm is active, or more than 1000 are (`info["overflow"]` says which).
    Truncated after 100 steps. All these numbers are settings of the `Scenario`.

    Rendering: with `render_mode="rgb_array"`, a grid of types by devices, redder with more alarms.

    >>> env = gym.make("causalmask/FaultAlarm-v0")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
    >>> observation.shape
    (1800,)
    """

    metadata = RENDERING.copy()
    scenario: Scenario

    def __init__(self, scenario: Scenario | None = None, render_mode: str | None = None) -> None:
        self.observation_space, self.action_space = _set_up(self, scenario, render_mode)
        self.simulator, self._running = Recorder(self.scenario, 1, self.np_random), False
        self._source = self.np_random

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=_plain(seed))
        if self._source is self.np_random:
            self.simulator.restart(np.ones(1, bool))
            self.simulator.forget()
        else:
            self.simulator, self._source = Recorder(self.scenario, 1, self.np_random), self.np_random
        self._running = True
        return self.simulator.observe()[0], self._info()

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("no episode is running: call reset() first")
        reward, terminated, truncated = (part.item() for part in self.simulator.step(np.array([action])))
        self._running = not (terminated or truncated)
        return self.simulator.observe()[0], reward, terminated, truncated, self._info()

    def render(self) -> Any:
        return _frames(self.simulator)[0] if self.render_mode else None

    def _info(self) -> dict[str, Any]:
        info = _info(self.simulator)
        return {"action_mask": info["action_mask"][0], "overflow": bool(info["overflow"][0])}

    def action_masks(self) -> np.ndarray:
        return self.simulator.action_masks()[0]

    def log(self) -> pd.DataFrame:
        """The operator's log of the present episode."""
        return self.simulator.log()


class FaultAlarmVectorEnv(VectorEnv):
    """Many episodes of `FaultAlarmEnv` in one simulator.

    As is usual in Gymnasium, the step after an episode ends ignores its action and resets it, and
    `options["reset_mask"]` resets only some episodes. A list of seeds gives each episode the start that
    `FaultAlarmEnv` has with that seed. From there on, all of them draw on one stream of random numbers.
    """

    scenario: Scenario

    def __init__(
        self,
        num_envs: int = 1,
        scenario: Scenario | None = None,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        self.single_observation_space, self.single_action_space = _set_up(self, scenario, render_mode)
        checks.whole("num_envs", num_envs, 1, MAX_CELLS // self.scenario.network.n_sites)
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps  # as in gym.make
        if self.max_episode_steps is not None:
            checks.whole("max_episode_steps", max_episode_steps)
        self.num_envs, self.metadata = num_envs, RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended: np.ndarray | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        everyone, listed = np.arange(self.num_envs), np.ndim(seed) > 0  # type: ignore[arg-type]
        which = np.asarray((options or {}).get("reset_mask", everyone >= 0))
        if which.dtype != bool or which.shape != everyone.shape or not which.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, and not all false")
        seeds: Any = seed if listed else [None if seed is None else seed + k for k in range(self.num_envs)]  # type: ignore[operator]
        if len(seeds) != self.num_envs:
            raise ValueError(f"expected a seed for each of {self.num_envs} envs, not {len(seeds)}")
        if which.all():
            super().reset(seed=_plain(next((s for s in seeds if s is not None), None)))
            self.simulator, self._ended = Simulator(self.scenario, self.num_envs, self.np_random), ~which
        else:
            self._ended = self._were_ended() & ~which
            self.simulator.restart(which)
        for k in everyone[which] if listed or not which.all() else ():
            if seeds[k] is not None:
                start = Simulator(self.scenario, 1, seeding.np_random(_plain(seeds[k]))[0]).alarms
                self.simulator.stop(everyone == k)
                start["episode"], start["parent"] = k, start["parent"] + len(self.simulator.alarms)
                self.simulator.alarms = np.concatenate([self.simulator.alarms, start])
        return self.simulator.observe(), self._info(which)

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        ended = self._were_ended()
        self.simulator.stop(ended)
        rewards, terminated, truncated = self.simulator.step(actions)
        if self.max_episode_steps:
            truncated |= self.simulator.steps >= self.max_episode_steps
        if ended.any():
            self.simulator.restart(ended)
            rewards[ended], terminated[ended], truncated[ended] = 0, False, False
        self._ended = terminated | truncated
        return self.simulator.observe(), rewards, terminated, truncated, self._info(np.ones_like(ended))

    def render(self) -> Any:
        return list(_frames(self.simulator)) if self.render_mode else None

    def action_masks(self) -> np.ndarray:
        return self.simulator.action_masks()

    def _were_ended(self) -> np.ndarray:
        if self._ended is None:
            raise gym.error.ResetNeeded("no episode is running: call reset() first")
        return self._ended

    def _info(self, which: np.ndarray) -> dict[str, Any]:
        return _info(self.simulator) | {"_action_mask": which.copy(), "_overflow": which.copy()}


gym.register(ENV_ID, f"{__name__}:FaultAlarmEnv", vector_entry_point=f"{__name__}:FaultAlarmVectorEnv")
