"""What an agent sees: for each state, only the actions that are open, each with features and a mask weight.

A network has hundreds of actions and a dozen open ones, so a view is far smaller than an observation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..arrays import expand

FORBIDDEN = -1e9  # the log of a weight of 0; finite, so that 0 × log 0 is 0 and not NaN


@dataclass(frozen=True)
class Shapes:
    """The sizes that a model is built for."""

    state: int  # numbers that describe a whole state
    features: int  # numbers that describe one action
    kinds: np.ndarray  # (actions,) actions of one kind share weights in the scorer


@dataclass(frozen=True)
class View:
    """A batch of states. Their options lie end to end; a choice is a position among one state's options."""

    states: np.ndarray  # (batch, state) float32
    sizes: np.ndarray  # (batch,) how many options each has
    actions: np.ndarray  # (options,) the env's action, rising within each state
    features: np.ndarray  # (options, features) float32
    mask: np.ndarray  # (options,) float32 weights in [0, 1], some of them above 0 in every state
    kinds: np.ndarray  # (options,) options of one kind share weights in the scorer

    @classmethod
    def join(cls, views: Sequence["View"]) -> "View":
        fields = [(v.states, v.sizes, v.actions, v.features, v.mask, v.kinds) for v in views]
        return cls(*map(np.concatenate, zip(*fields, strict=True)))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, states: np.ndarray) -> "View":
        _, k = expand(self.starts[states], self.sizes[states])
        return View(
            self.states[states],
            self.sizes[states],
            self.actions[k],
            self.features[k],
            self.mask[k],
            self.kinds[k],
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def places(self) -> tuple[Tensor, Tensor]:
        """Each option's state, and its position there."""
        state, position = expand(np.zeros_like(self.sizes), self.sizes)
        return torch.from_numpy(state), torch.from_numpy(position)

    @cached_property
    def weights(self) -> Tensor:
        """(batch, most options): the mask, padded with 0."""
        return self.pad(torch.from_numpy(self.mask))

    def unmasked(self, states: np.ndarray) -> "View":
        """The same view, with every option allowed where `states` is true."""
        return replace(self, mask=np.maximum(self.mask, states.repeat(self.sizes))) if states.any() else self

    def pad(self, values: Tensor) -> Tensor:
        """(options,) to (batch, most options)."""
        shape = (len(self), int(self.sizes.max()))
        if len(values) == shape[0] * shape[1]:
            return values.reshape(shape)
        return values.new_zeros(shape).index_put(self.places, values)

    def log_policy(self, logits: Tensor) -> Tensor:
        """Definition B2, renormalised: adding log m to the logits multiplies the policy by m."""
        weights = self.weights.numpy()
        log_mask = np.log(weights, out=np.full_like(weights, FORBIDDEN), where=weights > 0)
        return (logits + torch.from_numpy(log_mask)).log_softmax(dim=1)

    def best(self, scores: Tensor) -> Tensor:
        """The allowed choice of highest score."""
        return scores.masked_fill(self.weights == 0, -torch.inf).argmax(dim=1)

    def action(self, choices: np.ndarray) -> np.ndarray:
        """The env's action for a choice in each state."""
        choices = np.asarray(choices)
        if choices.shape != self.sizes.shape or ((choices < 0) | (choices >= self.sizes)).any():
            raise ValueError(f"an agent must choose a position below each of {self.sizes}, not {choices}")
        return self.actions[self.starts + choices]
