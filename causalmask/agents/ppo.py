"""Proximal policy optimisation under a mask.

Each step keeps the mask it was taken under. The old and the new probability of an action then share
that mask, and their ratio starts every update at exactly 1, however the graph has changed since.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .. import checks
from ..steps import Steps
from .base import History, Settings, Stochastic, Trainable, entropy, pick
from .models import MODELS
from .views import Shapes, View


@dataclass(frozen=True)
class PPO(Settings):
    """PPO's settings. Pass one to `train` as `agent`."""

    rollout: int = 256  # steps between updates
    minibatches: int = 8  # gradient steps in an update: Table E3's "K epochs"
    clip: float = 0.2
    gae_lambda: float = 0.8
    entropy_bonus: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("rollout", self.rollout, 2)
        checks.whole("minibatches", self.minibatches)
        checks.positive("clip", self.clip)
        checks.number("gae_lambda", self.gae_lambda, 0, 1)
        checks.number("entropy_bonus", self.entropy_bonus)

    @classmethod
    def paper(cls, **changes: Any) -> "PPO":
        """Table E3's Causal PPO."""
        return replace(cls("mlp", 3e-4, gamma=0.99, batch=64, warm_up=512, minibatches=50), **changes)

    @classmethod
    def general(cls, **changes: Any) -> "PPO":
        """For envs with a dense state and long episodes, such as cart-pole."""
        return replace(cls("mlp", 2e-3, 0.98, minibatches=16, gae_lambda=0.85, entropy_bonus=0), **changes)

    def __call__(self, shapes: Shapes, rng: np.random.Generator) -> "PPOAgent":
        return PPOAgent(self, shapes, rng)


class PPOAgent(Stochastic, Trainable):
    settings: PPO

    def __init__(self, settings: PPO, shapes: Shapes, rng: np.random.Generator) -> None:
        super().__init__(settings, rng)
        self.actor, self.critic = MODELS[settings.model](shapes), MODELS[settings.model](shapes)
        self.rollout, self.due = History(), max(settings.warm_up, settings.rollout)
        self.updates = History()  # KL, clip fraction and explained variance of each

    def learn(self, steps: Steps) -> None:
        self.rollout.append(steps)
        self.seen += len(steps)
        if self.seen >= self.due:
            self.update(Steps.join(self.rollout))
            self.rollout, self.due = History(), self.due + self.settings.rollout

    def forget(self) -> None:
        """Start the rollout again, so that no advantage runs on from one episode into another."""
        self.rollout, self.due = History(), max(self.due, self.seen + self.settings.rollout)

    def values(self, view: View) -> torch.Tensor:
        return self.critic.value(self.critic.encode(view))

    def update(self, steps: Steps) -> None:
        settings = self.settings
        with torch.no_grad():
            old = pick(steps.view.log_policy(self.actor(steps.view)), steps.choices)
            values, next_values = self.values(steps.view), self.values(steps.next_view)
        gae = advantages(steps, values.numpy(), next_values.numpy(), settings.gamma, settings.gae_lambda)
        returns = torch.from_numpy(gae) + values
        advantage = torch.from_numpy((gae - gae.mean()) / (gae.std() + 1e-8))

        size = min(settings.batch, len(steps))
        passes = [
            self.rng.permutation(len(steps)) for _ in range(settings.minibatches * size // len(steps) + 1)
        ]
        for batch in np.concatenate(passes)[: settings.minibatches * size].reshape(-1, size):
            view = steps.view[batch]
            log_policy = view.log_policy(self.actor(view))
            ratio = (pick(log_policy, steps.choices[batch]) - old[batch]).exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            gain = torch.minimum(ratio * advantage[batch], clipped * advantage[batch])
            actor_loss = -(gain + settings.entropy_bonus * entropy(log_policy)).mean()
            critic_loss = (self.values(view) - returns[batch]).square().mean()
            self.descend(actor_loss + critic_loss, [self.actor, self.critic], max_norm=0.5)

        self.updates.append(
            {
                "kl": (ratio - 1 - ratio.log()).mean().item(),
                "clip_fraction": (ratio != clipped).float().mean().item(),
                "explained_variance": float(1 - gae.var() / (returns.numpy().var() + 1e-8)),
            }
        )


def advantages(
    steps: Steps, values: np.ndarray, next_values: np.ndarray, gamma: float, decay: float
) -> np.ndarray:
    """Generalised advantage estimates. A time limit cuts the sum short, but keeps the value beyond it."""
    gae = steps.rewards + gamma * next_values * ~steps.terminated - values
    later = np.zeros(steps.envs.max() + 1)
    for t in reversed(range(len(steps))):
        if not steps.ended[t]:
            gae[t] += gamma * decay * later[steps.envs[t]]
        later[steps.envs[t]] = gae[t]
    return gae
