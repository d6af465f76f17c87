"""Our agents on your own env: any Gymnasium env with discrete actions, and any mask over them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from .. import checks
from ..arrays import draw
from ..progress import progress_bar
from .base import Agent, Recipe, build, one_thread, probabilities
from .catalogue import recipe
from .loop import Tally, interact, reports
from .views import Shapes, View

Mask = Callable[[np.ndarray], np.ndarray]  # a batch of observations -> (batch, actions) weights in [0, 1]
Env = str | gym.Env | VectorEnv
ENVS = 8  # copies of an env that is given by its id


@dataclass(frozen=True, repr=False)
class EnvPolicy:
    """An agent under a mask. Call it on a batch of observations for its most probable actions."""

    agent: Agent
    mask: Mask | None
    observation_space: gym.Space
    action_space: gym.spaces.Discrete

    def __call__(self, observations: Any, rng: np.random.Generator | None = None) -> np.ndarray:
        return self.agent.best(self.see(observations)) + self.action_space.start

    def sample(self, observations: Any, rng: np.random.Generator) -> np.ndarray:
        """Actions drawn from the masked policy."""
        return draw(probabilities(self.agent, self.see(observations)), rng) + self.action_space.start

    def see(self, observations: Any) -> View:
        """Every action is an option. A mask that forbids them all is set aside for that state.

        An action's one feature is how far the mask favours it, so the agent can learn how much to trust that.
        """
        space, flat = self.observation_space, observations
        if not isinstance(space, gym.spaces.Box):
            flat = [gym.spaces.flatten(space, one) for one in iterate(batch_space(space), observations)]
        batch, n = len(flat), int(self.action_space.n)
        weights = np.ones((batch, n), np.float32)
        if self.mask is not None:
            weights[:] = checks.mask(self.mask(observations), (batch, n))
            weights[~weights.any(axis=1)] = 1
        states, actions = np.array(flat, np.float32).reshape(batch, -1), np.tile(np.arange(n), batch)
        favour = 3 * (weights - weights.mean(axis=1, keepdims=True))
        return View(states, np.full(batch, n), actions, favour.reshape(-1, 1), weights.ravel(), actions)


@dataclass(frozen=True, repr=False)
class EnvRun:
    policy: EnvPolicy
    steps: int
    episodes: pd.DataFrame  # a row for each training episode: step (at its end), reward, steps

    def __repr__(self) -> str:
        return f"EnvRun({self.steps:,} steps, {len(self.episodes):,} episodes)"


def train(
    env: Env,
    agent: str | Recipe = "ppo",
    mask: Mask | None = None,
    steps: int = 20_000,
    seed: int = 0,
    *,
    callback: Callable[[EnvRun], object] | None = None,
    progress: bool = True,
) -> EnvRun:
    """Train on an env, given by its id or as an env or vector env. The keywords are those of `causalmask.train`.

    An agent given by name gets its `general()` settings.

    >>> train("CartPole-v1", mask=lambda observations: np.ones((len(observations), 2)), steps=300, progress=False).steps
    300
    """
    checks.whole("steps", steps)
    checks.whole("seed", seed, 0)
    checks.function("mask", mask)
    checks.function("callback", callback)
    envs = _batch(env)
    seen, actions = envs.single_observation_space, envs.single_action_space
    if not isinstance(actions, gym.spaces.Discrete):
        raise TypeError(f"the env's actions must be Discrete, not {actions}")
    shapes = Shapes(gym.spaces.flatdim(seen), 1, np.arange(actions.n))
    policy = EnvPolicy(build(recipe(agent, "general"), shapes, seed), mask, seen, actions)
    tally = Tally(envs.num_envs)
    with one_thread(), progress_bar(steps, progress) as bar, suppress(KeyboardInterrupt, StopIteration):
        for played in interact(policy.agent, envs, policy.see, steps, seed):
            tally.add(played)
            if reports(tally, played, steps, bar) and callback:
                callback(EnvRun(policy, tally.step, tally.table()))
    return EnvRun(policy, tally.step, tally.table())


def _batch(env: Env) -> VectorEnv:
    if isinstance(env, str):
        return gym.make_vec(env, ENVS)
    if not isinstance(env, gym.Env | VectorEnv):
        raise TypeError(f"env must be a Gymnasium id, env or vector env, not {type(env).__name__}")
    return env if isinstance(env, VectorEnv) else SyncVectorEnv([lambda: env])
