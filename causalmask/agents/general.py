"""The loop on your own env: any Gymnasium env with discrete actions, any mask, and any learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import networkx as nx
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from .. import checks
from ..loop import Learner
from ..runs import Run
from ..steps import Played
from .base import Recipe
from .catalogue import recipe
from .policy import Policy
from .running import carry_out, follow, resumed
from .views import Shapes, View

ENVS = 8  # copies of an env that is given by its id


@dataclass(frozen=True)
class EnvSight:
    """Each action that the env allows is an option. A mask that forbids them all is set aside in that state.

    An action's one feature is how far the mask favours it, so the agent can learn how much to trust that.
    """

    observations: gym.Space
    actions: gym.spaces.Discrete
    mask: Callable[..., np.ndarray] | None
    notes = ()

    @property
    def shapes(self) -> Shapes:
        return Shapes(gym.spaces.flatdim(self.observations), 1, np.arange(self.actions.n))

    @property
    def first_action(self) -> np.integer:
        return self.actions.start

    def __call__(self, observations: Any, graph: nx.DiGraph | None, action_mask: Any) -> View:
        states = self._flat(observations)
        possible = self._allowed(len(states), action_mask)
        weights = possible.astype(np.float32)
        if self.mask is not None:
            asked = self.mask(observations) if graph is None else self.mask(observations, graph)
            masked = checks.mask(asked, possible.shape) * possible
            weights[masked.any(axis=1)] = masked[masked.any(axis=1)]
        sizes, actions = possible.sum(axis=1, dtype=int), possible.nonzero()[1]
        favour = 3 * (weights - weights.mean(axis=1, keepdims=True, where=possible))
        return View(states, sizes, actions, favour[possible][:, None], weights[possible], actions)

    def possible(self, observations: Any, action_mask: Any) -> np.ndarray:
        return self._allowed(len(self._flat(observations)), action_mask)

    def _allowed(self, batch: int, action_mask: Any) -> np.ndarray:
        """(batch, actions): what `info["action_mask"]` allows. An env that gives none allows everything."""
        shape = (batch, int(self.actions.n))
        if action_mask is None:
            return np.ones(shape, bool)
        rows = [np.ones(shape[1]) if row is None else row for row in action_mask]
        allowed = checks.mask(np.array(rows), shape) > 0
        return allowed | ~allowed.any(axis=1, keepdims=True)

    def record(self, played: Played) -> tuple[Played, dict[str, np.ndarray]]:
        return played, {}

    def _flat(self, observations: Any) -> np.ndarray:
        space = self.observations
        if not isinstance(space, gym.spaces.Box):
            observations = [
                gym.spaces.flatten(space, one) for one in iterate(batch_space(space), observations)
            ]
        return np.array(observations, np.float32).reshape(len(observations), -1)


def train(
    env: str | gym.Env | VectorEnv,
    agent: str | Recipe = "ppo",
    mask: Callable[..., np.ndarray] | None = None,
    steps: int = 20_000,
    seed: int = 0,
    *,
    graph: Learner | nx.DiGraph | None = None,
    resume: Run | None = None,
    **watching: Any,
) -> Run:
    """Train on an env, given by its id or as an env or vector env. The keywords are those of `causalmask.train`.

    agent: given by name, it gets its `general()` settings.
    mask: `mask(observations)` or, with a `graph`, `mask(observations, graph)`: (batch, actions) weights in [0, 1].
    graph: a fixed graph, or a learner with `add(steps)` and `update() -> nx.DiGraph`, whose steps are `Played`.

    >>> train("CartPole-v1", steps=300, progress=False).steps
    300
    """
    checks.function("mask", mask)
    envs = _batch(env)
    try:
        if not isinstance(envs.single_action_space, gym.spaces.Discrete):
            raise TypeError(f"the env's actions must be Discrete, not {envs.single_action_space}")
        sight = EnvSight(envs.single_observation_space, envs.single_action_space, mask)
        if resume is None:
            settings = recipe(agent, "general")
            run = Run(Policy.untrained(settings, sight, seed), settings, seed)
        else:
            run = resumed(resume, agent, mask=mask)
            if graph is resume.learner:
                graph = run.learner  # the copy, so that `resume` stays as it is
            if run.policy.sight != EnvSight(sight.observations, sight.actions, run.policy.mask):
                raise ValueError("this env's spaces are not those that the run was trained on")
        if graph is not None:
            if run.policy.mask is None:
                raise ValueError("a graph acts through the mask, so pass mask(observations, graph) too")
            follow(run, graph)
        return carry_out(run, envs, steps, seed, **watching)
    finally:
        if isinstance(env, str):
            envs.close()


def _batch(env: str | gym.Env | VectorEnv) -> VectorEnv:
    if isinstance(env, str):
        return gym.make_vec(env, ENVS)
    if not isinstance(env, gym.Env | VectorEnv):
        raise TypeError(f"env must be a Gymnasium id, env or vector env, not {type(env).__name__}")
    return env if isinstance(env, VectorEnv) else SyncVectorEnv([lambda: env])
