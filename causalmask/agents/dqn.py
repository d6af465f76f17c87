"""Deep Q-learning under a mask, and D3QN, which adds double targets and a dueling head.

The target's maximum runs over the next state's allowed actions alone: a forbidden action is never
taken, so nothing would ever correct its Q-value.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import checks
from ..arrays import draw
from .base import pick
from .models import MODELS, Model
from .replay import ReplayAgent, ReplaySettings
from .views import Shapes, View


@dataclass(frozen=True)
class DQN(ReplaySettings):
    """DQN's settings. Pass one to `train` as `agent`."""

    epsilon: float = 0.1  # the share of steps drawn at random, in proportion to the mask
    double: bool = False
    dueling: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number("epsilon", self.epsilon, 0, 1)

    def __call__(self, shapes: Shapes, rng: np.random.Generator) -> "DQNAgent":
        return DQNAgent(self, shapes, rng)


@dataclass(frozen=True)
class D3QN(DQN):
    """DQN with double targets and a dueling head."""

    double: bool = True
    dueling: bool = True


class Dueling(nn.Module):
    """Q = the state's value + the action's advantage over the mean of the open actions."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, view: View) -> Tensor:
        code = self.model.encode(view)
        scores = self.model.scores(view, code)
        return scores + (self.model.value(code) - scores.sum(dim=1) / torch.from_numpy(view.sizes))[:, None]


class DQNAgent(ReplayAgent):
    settings: DQN

    def __init__(self, settings: DQN, shapes: Shapes, rng: np.random.Generator) -> None:
        model = MODELS[settings.model](shapes)
        super().__init__(settings, Dueling(model) if settings.dueling else model, rng)
        self.random_steps = settings.warm_up

    def load_state_dict(self, *arguments: Any, **options: Any) -> Any:
        """Trained weights refill the buffer by playing well, not at random."""
        self.random_steps = 0
        return super().load_state_dict(*arguments, **options)

    def act(self, view: View) -> np.ndarray:
        at_random = (self.rng.random(len(view)) < self.settings.epsilon) | (self.seen < self.random_steps)
        return np.where(at_random, draw(view.weights.numpy(), self.rng), self.best(view))

    @torch.no_grad()
    def best(self, view: View) -> np.ndarray:
        return view.best(self.critic(view)).numpy()

    def worth(self, view: View) -> Tensor:
        q = self.target(view)
        return pick(q, view.best(self.critic(view) if self.settings.double else q))

    def update(self, view: View, choices: np.ndarray, targets: Tensor) -> None:
        loss = nn.functional.smooth_l1_loss(pick(self.critic(view), choices), targets)
        self.descend(loss, [self.critic], max_norm=10)
