"""Score a policy on any registered Gymnasium env."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np

from . import checks
from .seeds import stream


def returns(
    env: str,
    policy: Callable[[np.ndarray, np.random.Generator], np.ndarray],
    episodes: int = 100,
    seed: int = 0,
) -> np.ndarray:
    """The returns of `policy(observations, rng) -> actions` in episodes that are each played to the end."""
    checks.whole("episodes", episodes, 1, 100_000)
    envs, rng = gym.make_vec(env, episodes), stream(seed, "policy")
    observations, _ = envs.reset(seed=seed)
    totals, running = np.zeros(episodes), np.ones(episodes, bool)
    while running.any():
        observations, rewards, terminated, truncated, _ = envs.step(policy(observations, rng))
        totals += rewards * running
        running &= ~(terminated | truncated)
    return totals
