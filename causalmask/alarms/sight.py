"""What an agent sees of an alarm network: each active site as an option, with features and a mask weight."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx
import numpy as np

from .. import masks
from ..agents import Shapes, View
from ..discovery import Transitions
from ..network import Network
from ..steps import Played


@dataclass(frozen=True)
class AlarmSight:
    """Every agent sees a site's count, its age beside the oldest, and the share of all alarms that lie near it.

    With `blame` it also sees the site's blame, as a count and as a share, and whether it is a root candidate.
    No feature depends on the unit of time or on the devices, so a scorer can move to another network.
    """

    network: Network
    mask: masks.Rule
    blame: bool
    kinds: tuple[Hashable, ...]  # the types, in the order in which the agent first met them
    notes, first_action = ("alarms",), np.int64(0)

    @property
    def shapes(self) -> Shapes:
        return Shapes(2, 6 if self.blame else 3, np.tile(self._kind, self.network.n_devices))

    def __call__(self, observations: np.ndarray, graph: nx.DiGraph | None, action_mask: None) -> View:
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

        graph, unexplained = nx.DiGraph() if graph is None else graph, None
        if self.blame:
            alarms, causes, effects = masks.explanations(observations, graph, network)
            option = cells.searchsorted(alarms)
            blame = masks.share_blame(count, option[causes], option[effects])
            unexplained = np.bincount(option[effects], minlength=len(cells)) == 0
            features += [np.log1p(blame), blame / total[state], unexplained]
        if self.mask is masks.root_candidates and unexplained is not None:
            weights = unexplained
        else:
            weights = masks.apply(self.mask, observations, graph, network)[state, site]
            weights[(np.bincount(state, weights) == 0)[state]] = 1
        states = np.log1p(np.column_stack([total, sizes])) / 3
        states, table, weights = (x.astype(np.float32) for x in (states, np.column_stack(features), weights))
        return View(states, sizes, site, table, weights, self._kind[site % network.n_types])

    def possible(self, observations: np.ndarray, action_mask: None) -> np.ndarray:
        return self.network.counts(observations) > 0

    def record(self, played: Played) -> tuple[Transitions, dict[str, np.ndarray]]:
        before, after = played.observations, played.next_observations
        steps = Transitions.observed(self.network, before, played.actions, after, played.envs)
        return steps, {"alarms": self.network.counts(before).sum(axis=1)}

    def on(self, network: Network, portable: bool) -> "AlarmSight":
        """The same sight of another network."""
        if differ := set(network.types) ^ set(self.kinds):
            raise ValueError(f"this policy was trained on other types: {sorted(differ, key=str)[:20]} differ")
        if not portable and (network.types, network.devices) != (self.network.types, self.network.devices):
            raise ValueError(
                "this policy was trained on other devices, or on another order of types, and only a scorer "
                "can move: use the scenario, with the seed, that it was trained on"
            )
        return replace(self, network=network)

    @cached_property
    def _kind(self) -> np.ndarray:
        return np.array([self.kinds.index(name) for name in self.network.types])
