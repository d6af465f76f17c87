"""What every agent has in common, and what an agent of your own must provide."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from .. import checks
from ..arrays import draw
from ..seeds import derive, stream
from .models import MODELS
from .views import Shapes, Steps, View

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0.0}
ADAM |= {"fused": True, "amsgrad": False, "maximize": False}
SEEDING = Lock()  # torch has one generator, and a sweep may build agents on several threads


class Agent(Protocol):
    """Choices are positions among each state's options. To be saved, an agent must be an `nn.Module`."""

    def act(self, view: View) -> np.ndarray:
        """A choice in each state, while learning."""

    def best(self, view: View) -> np.ndarray:
        """The most probable choice in each state, with no exploration."""

    def learn(self, steps: Steps) -> None:
        """Take in the latest step of each env."""


class Recipe(Protocol):
    """What `train` takes as `agent`: our settings objects, or any class built from these two arguments."""

    def __call__(self, shapes: Shapes, rng: np.random.Generator) -> Agent: ...


@dataclass(frozen=True)
class Settings:
    """The settings that all our agents share."""

    model: str = "scorer"  # or "mlp", the paper's
    learning_rate: float = 5e-3
    gamma: float = 0.9  # the discount γ
    batch: int = 128
    warm_up: int = 0  # steps before the first update

    def __post_init__(self) -> None:
        checks.one_of("model", self.model, MODELS)
        checks.positive("learning_rate", self.learning_rate)
        checks.number("gamma", self.gamma, 0, 1)
        checks.whole("batch", self.batch)
        checks.whole("warm_up", self.warm_up, 0)


class Descent:
    """Adam on some parameters, with the gradient's norm clipped.

    It calls Adam as a function, because the class first imports torch's compiler, which takes as long as a run.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], learning_rate: float, clip: float) -> None:
        self.parameters, self.learning_rate, self.clip = list(parameters), learning_rate, clip
        self.moments = [(torch.zeros_like(p), torch.zeros_like(p), torch.zeros(())) for p in self.parameters]

    def __call__(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite: check the rewards, or lower the learning rate")
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        used = [
            (p, g.contiguous(), *m)
            for p, g, m in zip(self.parameters, gradients, self.moments, strict=True)
            if g is not None
        ]
        parameters, grads, means, squares, counts = map(list, zip(*used, strict=True))
        shrink = (nn.utils.get_total_norm(grads, foreach=True) / self.clip).clamp(min=1)
        with torch.no_grad():
            adam(
                parameters,
                grads,
                means,
                squares,
                [],
                counts,
                lr=self.learning_rate,
                grad_scale=shrink,
                **ADAM,
            )


def build(recipe: Recipe, shapes: Shapes, seed: int) -> Agent:
    """A new agent whose weights and choices follow from `seed`. Torch's own generator is left as it was."""
    with SEEDING, torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive(seed, "weights"))
        return recipe(shapes, stream(seed, "agent"))


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and one thread makes sums repeat exactly."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def probabilities(agent: Agent, view: View) -> np.ndarray:
    """(batch, most options): an agent's masked policy. One with no `probabilities` is sure of its best."""
    if hasattr(agent, "probabilities"):
        return agent.probabilities(view)
    return np.eye(view.sizes.max())[agent.best(view)]


def weights_of(agent: Agent) -> dict[str, np.ndarray]:
    if not isinstance(agent, nn.Module):
        raise TypeError(f"{type(agent).__name__} cannot be saved: its weights must be those of an nn.Module")
    return {name: values.numpy() for name, values in agent.state_dict().items()}


def set_weights(agent: Any, weights: dict[str, np.ndarray]) -> None:
    agent.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})


class Stochastic:
    """Acting, for the agents that have an `actor` of logits."""

    actor: nn.Module
    rng: np.random.Generator

    @torch.no_grad()
    def probabilities(self, view: View) -> np.ndarray:
        """(batch, most options): the masked policy."""
        return view.log_policy(self.actor(view)).exp().numpy()

    def act(self, view: View) -> np.ndarray:
        return draw(self.probabilities(view), self.rng)

    def best(self, view: View) -> np.ndarray:
        return self.probabilities(view).argmax(axis=1)


def pick(values: Tensor, choices: np.ndarray | Tensor) -> Tensor:
    """(batch, options) to (batch,): each row's value at its choice."""
    return values.gather(1, torch.as_tensor(choices)[:, None])[:, 0]


def entropy(log_policy: Tensor) -> Tensor:
    return -(log_policy.exp() * log_policy).sum(dim=1)
