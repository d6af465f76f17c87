"""Appendix D: a soft causal mask for cart-pole, from the measured effect of each push.

An observation is (position, velocity, angle θ, angular velocity θ̇). Action 0 pushes left and 1 right.
"""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from .. import checks
from ..arrays import draw
from ..episodes import returns
from ..seeds import stream

ENV = "CartPole-v1"
VARIABLES = ("position", "velocity", "angle", "angular velocity")
PROBE_STEPS = 200


@dataclass(frozen=True, repr=False, eq=False)
class CartPoleMask:
    """Weight 1 for the push that is predicted to leave the pole straighter, and 1 − `strength` for the other.

    A push cannot move the angle within one step, so straightness is judged by |θ + look_ahead · θ̇|.
    """

    drift: np.ndarray  # (4, 4): next state = state @ drift + effects[action]
    effects: np.ndarray  # (2, 4)
    strength: float = 0.65
    look_ahead: float = 0.5  # seconds

    def __post_init__(self) -> None:
        checks.number("strength", self.strength, 0, 1)
        checks.number("look_ahead", self.look_ahead)

    def __repr__(self) -> str:
        return f"CartPoleMask(strength={self.strength:g}, look_ahead={self.look_ahead:g})"

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        predicted = (observations @ self.drift)[:, None] + self.effects
        tilt = np.abs(predicted[..., 2] + self.look_ahead * predicted[..., 3])
        return np.where(tilt > tilt.min(axis=1, keepdims=True), 1 - self.strength, 1.0)

    def alone(self, episodes: int = 200, seed: int = 0) -> np.ndarray:
        """The returns of a uniform policy under this mask, with no training."""
        return returns(ENV, lambda observations, rng: draw(self(observations), rng), episodes, seed)


def probe(steps: int = PROBE_STEPS, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """States, actions and next states from pushing at random, which makes each push an experiment."""
    checks.whole("steps", steps, 20)
    env, rows, rng = gym.make(ENV), [], stream(seed, "probe")
    state, _ = env.reset(seed=int(seed))
    for action in rng.permutation(np.arange(steps) % 2):
        next_state, _, terminated, truncated, _ = env.step(action)
        rows.append((state, action, next_state))
        state = env.reset()[0] if terminated or truncated else next_state
    states, actions, next_states = map(np.array, zip(*rows, strict=True))
    return states, actions, next_states


def learn_mask(steps: int = PROBE_STEPS, seed: int = 0, **settings: float) -> CartPoleMask:
    """Fit the effect of each push, by least squares on `steps` random transitions.

    >>> learn_mask()(np.array([[0, 0, 0.1, 0]])).round(2)  # tilted right: push right
    array([[0.35, 1.  ]])
    """
    states, actions, next_states = probe(steps, seed)
    model = np.linalg.lstsq(np.column_stack([states, np.eye(2)[actions]]), next_states)[0]
    return CartPoleMask(model[:4], model[4:], **settings)
