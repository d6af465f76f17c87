"""What the off-policy agents share: a replay buffer, a schedule of updates and a slowly moving target."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from .. import checks
from ..steps import Steps
from .base import History, Settings, Trainable
from .views import View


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


class ReplayAgent(Trainable):
    """Keeps the latest steps, with only the actions that were open, and learns from samples of them."""

    settings: ReplaySettings

    def __init__(self, settings: ReplaySettings, critic: nn.Module, rng: np.random.Generator) -> None:
        super().__init__(settings, rng)
        self.critic, self.target = critic, copy.deepcopy(critic).requires_grad_(False)
        self.pairs = list(zip(self.target.parameters(), critic.parameters(), strict=True))
        self.memory = History()

    def learn(self, steps: Steps) -> None:
        settings = self.settings
        outcomes = steps.choices.tolist(), steps.rewards.tolist(), steps.terminated.tolist()
        for step in zip(_pack(steps.view), _pack(steps.next_view), *outcomes, strict=True):
            place = self.seen % settings.capacity
            self.memory[place : place + 1] = [step]
            self.seen += 1
            if self.seen >= settings.warm_up and self.seen % settings.update_every == 0:
                self.replay()

    def replay(self) -> None:
        places = self.rng.integers(len(self.memory), size=self.settings.batch)
        views, next_views, *outcomes = zip(*(self.memory[k] for k in places.tolist()), strict=True)
        choices, rewards, terminated = map(np.array, outcomes)
        with torch.no_grad():
            targets = rewards + self.settings.gamma * ~terminated * self.worth(_unpack(next_views)).numpy()
        self.update(_unpack(views), choices, torch.from_numpy(targets.astype(np.float32)))
        for slow, fast in self.pairs:
            slow.lerp_(fast.detach(), self.settings.tau)

    def worth(self, view: View) -> Tensor:
        """(batch,): the target network's value of each state, under that state's mask."""
        raise NotImplementedError

    def update(self, view: View, choices: np.ndarray, targets: Tensor) -> None:
        """One gradient step towards `targets`, the one-step returns of the choices."""
        raise NotImplementedError


def _pack(view: View) -> list[tuple[int, bytes, bytes]]:
    """Each state's count of options, its numbers, and a table of its options. Small arrays would weigh far more."""
    table = np.column_stack([view.actions, view.kinds, view.mask, view.features]).astype(np.float32)
    spans = zip(view.starts.tolist(), view.sizes.tolist(), view.states, strict=True)
    return [(n, state.tobytes(), table[k : k + n].tobytes()) for k, n, state in spans]


def _unpack(packed: Sequence[tuple[int, bytes, bytes]]) -> View:
    sizes, *parts = zip(*packed, strict=True)
    states, table = (np.frombuffer(bytearray().join(part), np.float32) for part in parts)
    states, table = states.reshape(len(sizes), -1), table.reshape(sum(sizes), -1)
    actions, kinds = table[:, 0].astype(int), table[:, 1].astype(int)
    return View(states, np.array(sizes), actions, table[:, 3:], table[:, 2], kinds)
