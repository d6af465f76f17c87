"""The learned causal mask as a Gymnasium wrapper, for other libraries' agents."""

from typing import Any

import gymnasium as gym
import networkx as nx
import numpy as np

from .. import checks, masks
from ..discovery import Discovery, Learner, Transitions
from ..loop import ETA, first_graph, next_update


class CausalMask(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Learn the graph from the steps taken in an alarm env, and offer its mask as `action_masks()`.

    `graph` is a `Discovery`, a learner of your own, or a fixed DAG, which suits evaluation. A wrapper cannot
    take episodes over, so while it learns it explores as the paper does: a share `eta` of the steps skip the mask.
    """

    def __init__(
        self, env: gym.Env, graph: Any = None, mask: masks.Rule = masks.root_candidates, eta: float = ETA
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, graph=graph, mask=mask, eta=eta, _disable_deepcopy=True
        )
        super().__init__(env)
        checks.number("eta", eta, 0, 1)
        if isinstance(graph, Discovery) and graph.start in ("random", "passive"):
            raise ValueError(f"only train makes a {graph.start} start: give the wrapper a DAG to start from")
        self.network, self.mask, self.eta = env.get_wrapper_attr("scenario").network, mask, eta
        graph = Learner(self.network, graph) if isinstance(graph, Discovery | None) else graph
        self.learner = None if isinstance(graph, nx.DiGraph) else graph
        self.graph = first_graph(graph)
        self._steps, self._due = 0, next_update(0)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._look(observation, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self.learner is not None:
            step = self._seen, np.array([action]), observation[None]
            self.learner.add(Transitions.observed(self.network, *step, id(self)))  # envs may share a learner
            self._steps += 1
            if self._steps >= self._due:
                self.graph, self._due = self.learner.update(), next_update(self._steps)
        return observation, reward, terminated, truncated, self._look(observation, info)

    def action_masks(self) -> np.ndarray:
        return self._allowed

    def _look(self, observation: np.ndarray, info: dict[str, Any]) -> dict[str, Any]:
        exploring = self.learner is not None and self.np_random.random() < self.eta
        self._seen, rule = observation[None].copy(), masks.active if exploring else self.mask
        self._allowed = masks.apply(rule, self._seen, self.graph, self.network)[0] > 0
        return info | {"action_mask": self._allowed.astype(np.int8)}
