"""Soft actor-critic for discrete actions, under a mask.

The temperature is tuned so that the policy keeps a share of the entropy that its mask leaves within
reach. A fixed target could not be met where one action is allowed, and the temperature would diverge.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .. import checks
from .base import Stochastic, entropy, pick
from .models import MODELS
from .replay import ReplayAgent, ReplaySettings
from .views import Shapes, View


@dataclass(frozen=True)
class SAC(ReplaySettings):
    """SAC's settings. Pass one to `train` as `agent`."""

    temperature: float = 0.05  # at the start
    entropy_share: float = 0.5  # the target, as a share of the entropy of a uniform policy under the mask

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("temperature", self.temperature)
        checks.number("entropy_share", self.entropy_share, 0, 1)

    def __call__(self, shapes: Shapes, rng: np.random.Generator) -> "SACAgent":
        return SACAgent(self, shapes, rng)


class Twins(nn.ModuleList):
    """Two Q-networks. Believing the lower of them curbs overestimates."""

    def forward(self, view: View) -> list[Tensor]:
        return [q(view) for q in self]


class SACAgent(Stochastic, ReplayAgent):
    settings: SAC

    def __init__(self, settings: SAC, shapes: Shapes, rng: np.random.Generator) -> None:
        model = MODELS[settings.model]
        super().__init__(settings, Twins([model(shapes), model(shapes)]), rng)
        self.actor = model(shapes)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(settings.temperature)))

    def worth(self, view: View) -> Tensor:
        return self.soft_value(view.log_policy(self.actor(view)), self.target(view))

    def soft_value(self, log_policy: Tensor, twins: list[Tensor]) -> Tensor:
        q, temperature = torch.minimum(*twins).detach(), self.log_temperature.detach().exp()
        return (log_policy.exp() * q).sum(dim=1) + temperature * entropy(log_policy)

    def update(self, view: View, choices: np.ndarray, targets: Tensor) -> None:
        twins, log_policy = self.critic(view), view.log_policy(self.actor(view))
        critic_loss = sum(nn.functional.smooth_l1_loss(pick(q, choices), targets) for q in twins)
        reach = entropy(view.log_policy(torch.zeros_like(view.weights)))
        surplus = (entropy(log_policy).detach() - self.settings.entropy_share * reach).mean()
        actor_loss = -self.soft_value(log_policy, twins).mean()
        self.descend(critic_loss + actor_loss + self.log_temperature * surplus, [self], max_norm=10)
