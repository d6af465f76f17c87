"""The paper's algorithm: act under the graph's mask, learn the graph from those actions, and act again.

Nothing here knows of alarms. The envs, the agent, what the agent sees and the learner are all handed in.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Protocol

import networkx as nx
import numpy as np
from gymnasium.vector import VectorEnv

from . import checks
from .runs import Run
from .seeds import derive, stream
from .steps import Played, Steps

ETA = 0.15  # η, for a learner that names none
UPDATES = (125, 250, 500, 750, 1000, 1500, *(2000 * 2**k for k in range(30)))


class Learner(Protocol):
    """Anything that turns steps into a graph. It may also have a first `graph`, an `eta`, and `experiment`."""

    def add(self, steps: Any) -> None: ...

    def update(self) -> nx.DiGraph: ...


def first_graph(source: Learner | nx.DiGraph, otherwise: nx.DiGraph | None = None) -> nx.DiGraph:
    """The graph to begin with: a fixed one, or a learner's `graph` if it has one."""
    if isinstance(source, nx.DiGraph):
        return source
    if isinstance(source, type) or not all(callable(getattr(source, n, None)) for n in ("add", "update")):
        raise TypeError(f"graph must be an nx.DiGraph, or a learner with add and update, not {source!r}")
    first = getattr(source, "graph", None)
    return first if isinstance(first, nx.DiGraph) else otherwise or nx.DiGraph()


def next_update(steps: int) -> int:
    """When the graph is next learned afresh: often while it is young, and then as the data doubles."""
    return next(due for due in UPDATES if due > steps)


def learn_by_doing(run: Run, envs: VectorEnv, steps: int, seed: int, report: Callable[[], None]) -> None:
    """Take exactly `steps` steps over all the envs, and change `run` as we go."""
    policy, agent, learner = run.policy, run.policy.agent, run.learner
    eta = getattr(learner, "eta", ETA) if learner is not None else 0
    checks.number("a learner's eta", eta, 0, 1)
    rng, due = stream(seed, "exploring"), next_update(run.gathered)

    def see(observations: Any, info: dict) -> Any:
        """The options, features and mask that the present graph gives."""
        return policy.see(observations, info.get("action_mask"))

    observations, info = envs.reset(seed=derive(seed, "envs"))
    view, ended = see(observations, info), np.zeros(envs.num_envs, bool)

    while steps:
        # Act. A share η of the steps skip the mask, lest it forbid the test that would prove it wrong.
        view = view.unmasked(rng.random(len(view)) < eta)
        choices = np.asarray(agent.act(view))
        actions, testing = policy.actions(view, choices), np.zeros(len(view), bool)
        if callable(experiment := getattr(learner, "experiment", None)):  # ours: it takes some episodes over
            actions, testing = experiment(observations, actions, ended, rng)
        observations = deepcopy(observations)  # an env may write the next ones over them
        next_observations, rewards, terminated, truncated, info = envs.step(actions)
        next_view = see(next_observations, info)

        # In Gymnasium, the step after an ending only resets that env. It is no experience.
        real, ended = np.flatnonzero(~ended)[:steps], terminated | truncated
        steps -= len(real)

        # Learn the policy, from the agent's own choices.
        if len(k := real[~testing[real]]):
            paid = rewards[k].astype(np.float32)
            agent.learn(Steps(view[k], choices[k], paid, next_view[k], terminated[k], ended[k], k))

        # Learn the graph, from every step.
        if len(real):
            played = Played.of(real, observations, actions, rewards, next_observations, ended, testing)
            record = run.add(played)
            if learner is not None:
                learner.add(record)
                if run.gathered >= due or not steps:
                    run.adopt(learner.update())  # orient by ATT, then prune by BIC
                    next_view, due = see(next_observations, info), next_update(run.gathered)
            report()

        observations, view = next_observations, next_view
