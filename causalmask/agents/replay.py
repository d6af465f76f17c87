"""What the off-policy agents share: a replay buffer, a schedule of updates and a slowly moving target."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from .. import checks
from .base import Settings
from .views import Steps, View


@dataclass(frozen=True)
class ReplaySettings(Settings):
    learning_rate: float = 3e-3
    warm_up: int = 128
    capacity: int = 100_000  # of the replay buffer, in steps
    update_every: int = 16  # steps for each gradient step
    tau: float = 0.05  # how far the target network moves after each

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole("capacity", self.capacity)
        checks.whole("update_every", self.update_every)
        checks.number("tau", self.tau, 0, 1)

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """Table E3's DQN. The table has no row for SAC, which borrows this one."""
        return replace(cls("mlp", 3e-4, gamma=0.99, batch=64, warm_up=512, update_every=5), **changes)

    @classmethod
    def general(cls, **changes: Any) -> Self:
        """For envs with a dense state and long episodes, such as cart-pole."""
        return replace(
            cls("mlp", 1e-3, gamma=0.99, batch=64, warm_up=512, update_every=4, tau=0.01), **changes
        )


class ReplayAgent(nn.Module):
    """Keeps the latest steps as views, which list only the open actions, and learns from samples of them."""

    def __init__(self, settings: ReplaySettings, critic: nn.Module, rng: np.random.Generator) -> None:
        super().__init__()
        self.schedule, self.rng, self.critic = settings, rng, critic
        self.target = copy.deepcopy(critic).requires_grad_(False)
        self.pairs = list(zip(self.target.parameters(), critic.parameters(), strict=True))
        self.memory: list[tuple[View, int, float, View, bool]] = []
        self.seen = 0

    def learn(self, steps: Steps) -> None:
        settings = self.schedule
        views, next_views = steps.view.split(), steps.next_view.split()
        for step in zip(views, steps.choices, steps.rewards, next_views, steps.terminated, strict=True):
            place = self.seen % settings.capacity
            self.memory[place : place + 1] = [step]
            self.seen += 1
            if self.seen >= settings.warm_up and self.seen % settings.update_every == 0:
                self.replay()

    def replay(self) -> None:
        sample = [
            self.memory[k] for k in self.rng.integers(len(self.memory), size=self.schedule.batch).tolist()
        ]
        views, choices, rewards, next_views, terminated = zip(*sample, strict=True)
        with torch.no_grad():
            discount = torch.from_numpy(np.float32(self.schedule.gamma) * ~np.array(terminated))
            targets = torch.from_numpy(np.array(rewards)) + discount * self.worth(View.join(next_views))
        self.update(View.join(views), np.array(choices), targets)
        with torch.no_grad():
            for slow, fast in self.pairs:
                slow.lerp_(fast, self.schedule.tau)

    def worth(self, view: View) -> Tensor:
        """(batch,): the target network's value of each state, under that state's mask."""
        raise NotImplementedError

    def update(self, view: View, choices: np.ndarray, targets: Tensor) -> None:
        """One gradient step towards `targets`, the one-step returns of the choices."""
        raise NotImplementedError
