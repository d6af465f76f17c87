"""A policy: an agent, a graph, and a way of seeing a world through that graph."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from ..arrays import draw
from ..network import Network
from .base import Agent, Detaching, Recipe, build, one_thread, probabilities, weights_of
from .views import View


@dataclass(repr=False, eq=False)
class Policy:
    """Call it on a batch of observations for its most probable actions. With no graph it is the plain agent.

    In an alarm world, pass the `network` if it is not the one trained on. In an env that has an
    action mask, pass its `info["action_mask"]`.
    """

    agent: Agent
    sight: Any  # an `EnvSight` or an `AlarmSight`
    graph: nx.DiGraph | None = None

    @classmethod
    def untrained(cls, recipe: Recipe, sight: Any, seed: int) -> "Policy":
        return cls(build(recipe, sight.shapes, seed), sight)

    def __repr__(self) -> str:
        return f"Policy({type(self.agent).__name__}, {self.graph or 'no graph'})"

    def __call__(
        self, observations: Any, network: Any = None, rng: Any = None, *, action_mask: Any = None
    ) -> np.ndarray:
        view = self.on(network).see(observations, action_mask)
        with one_thread():
            return self.actions(view, self.agent.best(view))

    def sample(
        self, observations: Any, network: Any = None, rng: Any = None, *, action_mask: Any = None
    ) -> np.ndarray:
        """Actions drawn from the masked policy. An env has no network, so there `rng` comes second."""
        rng = network if isinstance(network, np.random.Generator) else rng
        view = self.on(network).see(observations, action_mask)
        return self.actions(view, draw(probabilities(self.agent, view), np.random.default_rng(rng)))

    def probabilities(self, observations: Any, network: Any = None, *, action_mask: Any = None) -> np.ndarray:
        """(batch, actions): the masked policy. A Q-learner is sure of its best. With no alarm, all are 0."""
        policy = self.on(network)
        view = policy.see(observations, action_mask)
        chances = policy.sight.possible(observations, action_mask).astype(float)
        state, position = (index.numpy() for index in view.places)
        chances[state, view.actions] *= probabilities(self.agent, view)[state, position]
        return chances

    def see(self, observations: Any, action_mask: Any = None) -> View:
        """The options of each state, with their features and their mask under the present graph."""
        return self.sight(observations, self.graph, action_mask)

    def actions(self, view: View, choices: np.ndarray) -> np.ndarray:
        return (view.action(choices) + self.sight.first_action).astype(self.sight.first_action.dtype)

    def on(self, network: Any) -> "Policy":
        """This policy on another network of the same types."""
        if not isinstance(network, Network) or network == self.sight.network:
            return self
        portable = getattr(getattr(self.agent, "settings", None), "model", None) == "scorer"
        return Policy(self.agent, self.sight.on(network, portable), self.graph)

    def copy(self) -> "Policy":
        with Detaching():
            return Policy(deepcopy(self.agent), self.sight, deepcopy(self.graph))

    def weights(self) -> dict[str, np.ndarray]:
        return weights_of(self.agent)

    mask = property(lambda self: self.sight.mask)
    blame = property(lambda self: self.sight.blame)
    network = property(lambda self: self.sight.network)
