"""Score a policy on any registered Gymnasium env."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import closing

import gymnasium as gym
import numpy as np

from . import checks
from .seeds import derive, stream


def returns(
    env: str,
    policy: Callable[..., np.ndarray],
    episodes: int = 100,
    seed: int = 0,
    max_steps: int | None = None,
) -> np.ndarray:
    """The returns of `policy(observations, rng) -> actions` in episodes that are each played to the end.

    A policy with an `action_mask` parameter is given the env's `info["action_mask"]`, or None.
    An episode is cut short, with a warning, after `max_steps`: by default the env's own limit, or else 10,000.
    """
    checks.whole("episodes", episodes, 1, 100_000)
    rng, masked = stream(seed, "policy"), "action_mask" in inspect.signature(policy).parameters
    totals, running = np.zeros(episodes), np.ones(episodes, bool)
    with closing(gym.make_vec(env, int(episodes))) as envs:
        if max_steps is None:
            max_steps = getattr(envs.spec, "max_episode_steps", None) or 10_000
        checks.whole("max_steps", max_steps)
        observations, info = envs.reset(seed=derive(seed, "episodes"))
        for _ in range(max_steps):
            mask = {"action_mask": info.get("action_mask")} if masked else {}
            observations, rewards, terminated, truncated, info = envs.step(policy(observations, rng, **mask))
            totals += np.where(running, rewards, 0)
            running &= ~(terminated | truncated)
            if not running.any():
                return totals
    warnings.warn(
        f"{running.sum()} episodes had not ended, and were cut at max_steps={max_steps}", stacklevel=2
    )
    return totals
