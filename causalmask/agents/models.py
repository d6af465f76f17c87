"""The two networks. Each gives a score for every option of a view, and a value for every state."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from .views import Shapes, View


class Model(nn.Module):
    """`encode` does the shared work, and `scores` and `value` read from its result."""

    def encode(self, view: View) -> Any:
        raise NotImplementedError

    def scores(self, view: View, code: Any) -> Tensor:
        """(batch, most options): logits or Q-values."""
        raise NotImplementedError

    def value(self, code: Any) -> Tensor:
        """(batch,)."""
        raise NotImplementedError

    def forward(self, view: View) -> Tensor:
        return self.scores(view, self.encode(view))


class MLP(Model):
    """The paper's model: two hidden layers over the whole observation, and an output for each action.

    Closed actions have features of 0, so the first and last layers touch only the open ones' weights.
    """

    def __init__(self, shapes: Shapes, hidden: int = 128) -> None:
        super().__init__()
        actions = len(shapes.kinds)
        self.state, self.middle, self.worth = (
            nn.Linear(shapes.state, hidden),
            nn.Linear(hidden, hidden),
            _head(hidden, 1, 0.1),
        )
        self.inputs = nn.Parameter(0.1 * torch.randn(actions * shapes.features, hidden))
        self.outputs = _head(hidden, actions, 0.01)

    def encode(self, view: View) -> Tensor:
        first = self.state(torch.from_numpy(view.states))
        if self._all_open(view):
            first = first + torch.from_numpy(view.features).reshape(len(view), -1) @ self.inputs
        elif width := view.features.shape[1]:
            columns = (view.actions[:, None] * width + np.arange(width)).ravel()
            columns, starts, features = map(
                torch.from_numpy, (columns, view.starts * width, view.features.ravel())
            )
            first = first + embedding_bag(
                columns, self.inputs, starts, mode="sum", per_sample_weights=features
            )
        return self.middle(first.relu()).relu()

    def scores(self, view: View, code: Tensor) -> Tensor:
        if self._all_open(view):
            return self.outputs(code)
        actions = torch.from_numpy(view.actions)
        weights, biases = (part.index_select(0, actions) for part in (self.outputs.weight, self.outputs.bias))
        return view.pad((code.index_select(0, view.places[0]) * weights).sum(dim=1) + biases)

    def value(self, code: Tensor) -> Tensor:
        return self.worth(code)[:, 0]

    def _all_open(self, view: View) -> bool:
        return len(view.actions) == len(view) * self.outputs.out_features


class Scorer(Model):
    """Ours: one small network scores every option, so what is learned at one site holds at all of them."""

    def __init__(self, shapes: Shapes, hidden: int = 32) -> None:
        super().__init__()
        self.kind = nn.Parameter(0.1 * torch.randn(int(shapes.kinds.max()) + 1, hidden))
        self.option = nn.Linear(shapes.features + shapes.state, hidden)
        self.context = nn.Linear(2 * hidden + shapes.state, hidden)
        self.middle, self.score, self.worth = (
            nn.Linear(hidden, hidden),
            _head(hidden, 1, 0.01),
            _head(hidden, 1, 0.1),
        )

    def encode(self, view: View) -> tuple[Tensor, Tensor]:
        state, states = view.places[0], torch.from_numpy(view.states)
        inputs = torch.cat([torch.from_numpy(view.features), states.index_select(0, state)], dim=1)
        options = _layer(self.option, inputs, self.kind, torch.from_numpy(view.kinds))
        total = options.new_zeros(len(view), options.shape[1]).index_add(0, state, options)
        mean = total / torch.from_numpy(view.sizes)[:, None]
        return options, self.context(torch.cat([mean, total.log1p() / 2, states], dim=1)).relu()

    def scores(self, view: View, code: tuple[Tensor, Tensor]) -> Tensor:
        options, context = code
        return view.pad(self.score(_layer(self.middle, options, context, view.places[0]))[:, 0])

    def value(self, code: tuple[Tensor, Tensor]) -> Tensor:
        return self.worth(code[1])[:, 0]


def _layer(linear: nn.Linear, inputs: Tensor, offsets: Tensor, rows: Tensor) -> Tensor:
    """relu(linear(inputs) + offsets[rows]), worked in place, since there can be very many options."""
    return (offsets + linear.bias).index_select(0, rows).addmm_(inputs, linear.weight.T).relu_()


def _head(inputs: int, outputs: int, gain: float) -> nn.Linear:
    """An output layer that starts near 0, so that a new policy is near uniform."""
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain / inputs**0.5)
    nn.init.zeros_(layer.bias)
    return layer


MODELS = {"mlp": MLP, "scorer": Scorer}
