"""What every agent has in common, and what an agent of your own must provide."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from .. import checks
from ..arrays import draw
from ..seeds import derive, stream
from ..steps import Steps
from .models import MODELS
from .views import Shapes, View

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


class History(list):
    """A list of things that never change, so that a copy of an agent shares them and takes no time."""

    def __deepcopy__(self, memo: dict) -> "History":
        return History(self)


class Trainable(nn.Module):
    """Networks, their optimiser, and a count of the steps seen."""

    def __init__(self, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__()
        self.settings, self.rng, self.seen = settings, rng, 0

    @cached_property
    def optimiser(self) -> torch.optim.Adam:
        """Made at the first update, since torch takes a second to load it and playing has no use for it."""
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        return torch.optim.Adam(weights, self.settings.learning_rate, eps=1e-5, fused=True)

    def descend(self, loss: Tensor, networks: list[nn.Module], max_norm: float) -> None:
        """One step down the gradient, with each network's part of it clipped to `max_norm`."""
        if not loss.isfinite():
            raise FloatingPointError("the loss is not finite: check the rewards, or lower the learning rate")
        loss.backward()
        for network in networks:
            nn.utils.clip_grad_norm_(network.parameters(), max_norm, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()

    def forget(self) -> None:
        """The episodes in progress will not go on. Steps that stand alone, as in a replay buffer, are kept."""


@contextmanager
def one_thread() -> Iterator[None]:
    """Torch on one thread and in its default state, whatever state it was left in, which is then restored.

    These networks are too small to gain from threads, and one thread makes sums repeat exactly.
    """
    with ExitStack() as stack, torch.inference_mode(False), torch.autocast("cpu", enabled=False):
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_num_threads(1)
        torch.set_default_dtype(torch.float32)
        with torch.enable_grad(), nullcontext() if torch.empty(0).is_cpu else torch.device("cpu"):
            yield


class Detaching(torch.overrides.TorchFunctionMode):
    """Lets `deepcopy` take an agent that holds results with gradients, as REINFORCE does. Their values are copied."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def build(recipe: Recipe, shapes: Shapes, seed: int) -> Agent:
    """A new agent whose weights and choices follow from `seed`. Torch's own generator is left as it was."""
    with SEEDING, one_thread(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive(seed, "weights"))
        return recipe(shapes, stream(seed, "agent"))


@one_thread()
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
