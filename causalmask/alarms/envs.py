"""The simulator as Gymnasium envs: one episode at a time, or a native batch."""

from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from .. import checks
from .recorder import Recorder
from .scenario import Scenario
from .simulator import MAX_CELLS, Simulator

ENV_ID = "causalmask/FaultAlarm-v0"


def _set_up(scenario: Scenario | None) -> tuple[Scenario, gym.spaces.Box, gym.spaces.Discrete]:
    scenario = Scenario.topology() if scenario is None else Scenario.checked(scenario)
    n_sites = scenario.network.n_sites
    return scenario, gym.spaces.Box(0, np.finfo(np.float32).max, (2 * n_sites,)), gym.spaces.Discrete(n_sites)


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

    >>> env = gym.make("causalmask/FaultAlarm-v0")
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
    >>> observation.shape
    (1800,)
    """

    def __init__(self, scenario: Scenario | None = None) -> None:
        self.scenario, self.observation_space, self.action_space = _set_up(scenario)
        self.simulator, self._running = Recorder(self.scenario, 1, self.np_random), False

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is None:
            self.simulator.restart(np.ones(1, bool))
            self.simulator.forget()
        else:
            self.simulator = Recorder(self.scenario, 1, self.np_random)
        self._running = True
        return self.simulator.observe()[0], {"action_mask": self.action_masks().view(np.int8)}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gym.error.ResetNeeded("no episode is running: call reset() first")
        reward, terminated, truncated = (part.item() for part in self.simulator.step(np.array([action])))
        self._running = not (terminated or truncated)
        overflow = len(self.simulator.alarms) > self.scenario.max_alarms
        info = {"action_mask": self.action_masks().view(np.int8), "overflow": overflow}
        return self.simulator.observe()[0], reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        return self.simulator.action_masks()[0]

    def log(self) -> pd.DataFrame:
        """The operator's log of the present episode."""
        return self.simulator.log()


class FaultAlarmVectorEnv(VectorEnv):
    """Many episodes of `FaultAlarmEnv` in one simulator.

    As is usual in Gymnasium, the step after an episode ends ignores its action and resets it.
    """

    def __init__(self, num_envs: int = 1, scenario: Scenario | None = None) -> None:
        self.scenario, self.single_observation_space, self.single_action_space = _set_up(scenario)
        checks.whole("num_envs", num_envs, 1, MAX_CELLS // self.scenario.network.n_sites)
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._ended: np.ndarray | None = None

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.simulator = Simulator(self.scenario, self.num_envs, self.np_random)
        self._ended = np.zeros(self.num_envs, bool)
        return self.simulator.observe(), self._info()

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if (ended := self._ended) is None:
            raise gym.error.ResetNeeded("no episode is running: call reset() first")
        self.simulator.stop(ended)
        rewards, terminated, truncated = self.simulator.step(actions)
        if ended.any():
            self.simulator.restart(ended)
            rewards[ended], terminated[ended], truncated[ended] = 0, False, False
        self._ended = terminated | truncated
        return self.simulator.observe(), rewards, terminated, truncated, self._info()

    def action_masks(self) -> np.ndarray:
        return self.simulator.action_masks()

    def _info(self) -> dict[str, Any]:
        info = {
            "action_mask": self.action_masks().view(np.int8),
            "overflow": self.simulator.totals > self.scenario.max_alarms,
        }
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}


gym.register(ENV_ID, f"{__name__}:FaultAlarmEnv", vector_entry_point=f"{__name__}:FaultAlarmVectorEnv")
