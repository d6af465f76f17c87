"""The loop in which any agent meets any batch of Gymnasium envs."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from gymnasium.vector import AutoresetMode, VectorEnv

from .base import Agent
from .views import Steps, View

REPORT_EVERY = 250


@dataclass(frozen=True)
class Played:
    """One step of each running env, in the env's own terms."""

    envs: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    ended: np.ndarray
    observations: Any  # of all the envs, running or not
    next_observations: Any


def interact(
    agent: Agent,
    envs: VectorEnv,
    see: Callable[[np.ndarray], View],
    steps: int,
    seed: int,
    explore: Callable[[View], View] = lambda view: view,
) -> Iterator[Played]:
    """Act and learn for exactly `steps` steps over all envs. `explore` may change the mask of a step."""
    if envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP) != AutoresetMode.NEXT_STEP:
        raise ValueError("the vector env must use Gymnasium's default autoreset mode, NEXT_STEP")
    observations, _ = envs.reset(seed=seed)
    view, ended = see(observations), np.zeros(envs.num_envs, bool)
    while steps:
        view = explore(view)
        choices = agent.act(view)
        actions = view.action(choices) + envs.single_action_space.start  # type: ignore[attr-defined]
        next_observations, rewards, terminated, truncated, _ = envs.step(actions)
        next_view = see(next_observations)
        # The step after an ending only resets that env. It is no experience, and is not counted.
        k, ended = np.flatnonzero(~ended)[:steps], terminated | truncated
        if len(k):
            paid = rewards[k].astype(np.float32)
            agent.learn(Steps(view[k], choices[k], paid, next_view[k], terminated[k], ended[k], k))
            yield Played(k, actions[k], rewards[k], ended[k], observations, next_observations)
        observations, view, steps = next_observations, next_view, steps - len(k)


def reports(tally: "Tally", played: Played, steps: int, bar: Any) -> bool:
    """Move the progress bar every `REPORT_EVERY` steps and at the last one, and say whether it moved."""
    due = tally.step % REPORT_EVERY < len(played.envs) or tally.step == steps
    if due:
        bar.update(tally.step - bar.n)
    return due


class Tally:
    """Adds up the episodes in progress, and keeps a row for each one that ends."""

    def __init__(self, envs: int, *means: str) -> None:
        self.columns, self.step = ["step", "reward", "steps", *means], 0
        self._rows = array("d")  # end to end, so that a table of them is one copy
        self._sums = np.zeros((envs, 2 + len(means)))

    def add(self, played: Played, *values: np.ndarray) -> None:
        """Count one step. Each of `values` is averaged over its episode."""
        self.step += len(played.envs)
        self._sums[played.envs] += np.column_stack([played.rewards, np.ones(len(played.envs)), *values])
        for env in played.envs[played.ended]:
            reward, steps, *sums = self._sums[env].tolist()
            self._rows.extend([self.step, reward, steps, *(total / steps for total in sums)])
            self._sums[env] = 0

    def table(self) -> pd.DataFrame:
        columns = dict(zip(self.columns, np.array(self._rows).reshape(-1, len(self.columns)).T, strict=True))
        return pd.DataFrame(columns | {name: columns[name].astype(int) for name in ("step", "steps")})
