"""How an agent sees an alarm network, and the policy that a trained one follows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from .. import masks
from ..network import Network

if TYPE_CHECKING:
    from ..agents import Agent, Recipe, View


@dataclass(repr=False, eq=False)
class CausalPolicy:
    """An agent, and the graph that gives it a mask and features. With no graph it is the plain agent."""

    agent: Agent
    network: Network
    graph: nx.DiGraph | None
    mask: masks.Rule
    blame: bool

    @classmethod
    def untrained(
        cls,
        recipe: Recipe,
        network: Network,
        graph: nx.DiGraph | None,
        mask: masks.Rule,
        blame: bool,
        seed: int,
    ) -> CausalPolicy:
        from .. import agents

        shapes = agents.Shapes(2, 6 if blame else 3, np.arange(network.n_sites) % network.n_types)
        return cls(agents.build(recipe, shapes, seed), network, graph, mask, blame)

    def __repr__(self) -> str:
        return f"CausalPolicy({type(self.agent).__name__} on {self.network})"

    def __call__(
        self, observations: np.ndarray, network: Network, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """The most probable repair in each state."""
        from .. import agents

        if (network.types, network.devices) != (self.network.types, self.network.devices):
            raise ValueError(
                "this policy was trained on other types or devices, or on another order of them: "
                "use the scenario, with the seed, that it was trained on"
            )
        view = self.see(observations)
        with agents.one_thread():
            return view.action(self.agent.best(view))

    def probabilities(self, observations: np.ndarray) -> np.ndarray:
        """(batch, sites): the masked policy of PPO or SAC. A Q-learner puts all its weight on one repair."""
        from ..agents import probabilities

        view, policy = self.see(observations), np.zeros((len(observations), self.network.n_sites))
        state, position = (index.numpy() for index in view.places)
        policy[state, view.actions] = probabilities(self.agent, view)[state, position]
        return policy

    def see(self, observations: np.ndarray) -> View:
        """Each active site as an option, with features that do not depend on the unit of time.

        Every agent sees the site's count, its age beside the oldest, and the share of all alarms that
        lie on its own or a linked device. With `blame` it also sees the site's blame, as a count and
        as a share, and whether it is a root candidate.
        """
        from ..agents import View

        network, counts = self.network, self.network.counts(observations)
        if counts.ndim != 2:
            raise ValueError(f"a policy takes a batch of observations, not shape {observations.shape}")
        alarmed = counts > 0
        alarmed[:, 0] |= ~alarmed.any(axis=1)  # a quiet network, after the last step, still needs an option
        cells = np.flatnonzero(alarmed)
        state, site = np.divmod(cells, network.n_sites)
        sizes, place = np.bincount(state), cells // network.n_types
        count, age = counts[state, site], network.ages(observations)[state, site]
        total = np.maximum(np.bincount(state, count), 1)
        oldest = np.maximum.reduceat(age, sizes.cumsum() - sizes)
        by_device = np.bincount(place, count, len(counts) * network.n_devices).reshape(len(counts), -1)
        nearby = (network.near @ by_device.T)[site // network.n_types, state]
        features = [np.log1p(count), age / np.maximum(oldest, 1e-30)[state], nearby / total[state]]

        graph = nx.DiGraph() if self.graph is None else self.graph
        if self.blame:
            alarms, causes, effects = masks.explanations(observations, graph, network)
            causes, effects = cells.searchsorted(alarms[causes]), cells.searchsorted(alarms[effects])
            blame = masks.share_blame(count, causes, effects)
            features += [
                np.log1p(blame),
                blame / total[state],
                np.bincount(effects, minlength=len(cells)) == 0,
            ]
        weights = masks.apply(self.mask, observations, graph, network)[state, site]
        weights[(np.bincount(state, weights) == 0)[state]] = 1
        states = np.log1p(np.column_stack([total, sizes])) / 3
        states, table, weights = (x.astype(np.float32) for x in (states, np.column_stack(features), weights))
        return View(states, sizes, site, table, weights, site % network.n_types)
