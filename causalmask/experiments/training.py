"""The whole loop: an agent repairs alarms, learns the graph from its repairs, and is masked by it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import networkx as nx
import numpy as np

from .. import checks, graphs, masks
from ..alarms import FaultAlarmVectorEnv, Scenario, policies
from ..discovery import Discovery, Learner, Transitions
from ..logs import discover
from ..progress import progress_bar
from .playing import record
from .policy import CausalPolicy
from .runs import Run

if TYPE_CHECKING:
    from ..agents import Recipe, View

ENVS = 16  # episodes played side by side
FIRST_UPDATE, UPDATE_GROWTH = 100, 1.5  # the graph is learned afresh each time the data has grown by half


def train(
    scenario: Scenario,
    agent: str | Recipe = "ppo",
    graph: str | Discovery | nx.DiGraph | None = "learn",
    steps: int = 12_000,
    seed: int = 0,
    *,
    preset: str | None = None,
    mask: masks.Rule | None = None,
    blame: bool | None = None,
    callback: Callable[[Run], object] | None = None,
    progress: bool = True,
) -> Run:
    """Train an agent for `steps` environment steps. A kernel interrupt returns the run so far.

    agent: "ppo", "sac", "dqn", "d3qn", settings such as `agents.PPO(model="mlp")`, or your own class.
    graph: "learn", a `Discovery` that says how to learn it, a fixed DAG, or None for the plain agent.
    preset: "paper" makes top-8, the MLP, the count ATT, plain BIC, no blame and Table E3 the defaults.
    mask: a rule from `masks`, or your own; root candidates by default.
    blame: whether the agent sees blame as a feature; by default it does.
    callback: called with the run about every 250 steps and at the end. Raise StopIteration to stop.

    >>> run = train(Scenario.small(), steps=1000, progress=False)
    >>> graphs.compare_graphs(run.graph, run.scenario.graph).recall
    1.0
    """
    from .. import agents

    network = Scenario.checked(scenario).network
    checks.whole("steps", steps)
    checks.whole("seed", seed, 0)
    checks.one_of("preset", preset, (None, "paper"))
    checks.one_of("blame", blame, (None, True, False))
    checks.function("mask", mask)
    checks.function("callback", callback)
    if mask is masks.top_k:
        raise TypeError("top_k makes a rule, so give it a K: top_k(3)")
    if graph is None and (mask not in (None, masks.active) or blame):
        raise ValueError("a causal mask and blame need a graph, but graph is None")
    paper = preset == "paper"
    recipe = agents.recipe(agent, preset)
    if isinstance(graph, str):
        checks.one_of("graph", graph, ["learn"])
        graph = Discovery.paper(eta=0.3 if isinstance(recipe, agents.PPO) else 0.2) if paper else Discovery()
    mask = masks.active if graph is None else mask or (masks.top_k(8) if paper else masks.root_candidates)
    blame = graph is not None and not paper if blame is None else blame

    tally, rng = agents.Tally(ENVS, "alarms"), np.random.default_rng([seed, 3])
    learner = None
    if isinstance(graph, Discovery):
        start, tally.step = _start(scenario, graph, steps, seed)
        learner = Learner(network, graph, start)
    first = learner.graph if learner else graph
    if first is not None:
        first = graphs.from_matrix(graphs.to_matrix(first, network.types), network.types)
    policy = CausalPolicy.untrained(recipe, network, first, mask, blame, seed)
    history = [] if first is None else [(tally.step, first)]

    def so_far() -> Run:
        discovery = learner.settings if learner else None
        return Run(scenario, policy, recipe, discovery, seed, tally.step, tally.table(), [*history])

    def explore(view: View) -> View:
        return _explore(view, learner, rng) if learner else view

    envs, due = FaultAlarmVectorEnv(ENVS, scenario), tally.step + FIRST_UPDATE
    with (
        agents.one_thread(),
        progress_bar(steps, progress) as bar,
        suppress(KeyboardInterrupt, StopIteration),
    ):
        for played in agents.interact(policy.agent, envs, policy.see, steps - tally.step, seed, explore):
            before, after = played.observations[played.envs], played.next_observations[played.envs]
            tally.add(played, network.counts(before).sum(axis=1))
            if learner:
                learner.add(Transitions.observed(network, before, played.actions, after))
                if tally.step >= min(due, steps):
                    policy.graph, due = learner.update(), int(tally.step * UPDATE_GROWTH)
                    history.append((tally.step, policy.graph))
            if agents.reports(tally, played, steps, bar) and callback:
                callback(so_far())
    return so_far()


def _explore(view: View, learner: Learner, rng: np.random.Generator) -> View:
    """Give a share η of the states the learner's mask in place of the causal one."""
    mask = view.mask.copy()
    for state in np.flatnonzero(rng.random(len(view)) < learner.settings.eta):
        options = slice(view.starts[state], view.starts[state] + view.sizes[state])
        mask[options] = learner.wanted(view.actions[options])
    return replace(view, mask=mask)


def _start(scenario: Scenario, settings: Discovery, steps: int, seed: int) -> tuple[nx.DiGraph | None, int]:
    """A random or passive starting graph, and the steps spent on it."""
    network = scenario.network
    if settings.start == "random":
        edges = min(3 * network.n_types // 2, network.n_types * (network.n_types - 1) // 2)
        return graphs.random_dag(network.types, edges, seed), 0
    if settings.start == "passive":
        if steps <= settings.passive_steps:
            raise ValueError(
                f"steps ({steps}) must exceed the {settings.passive_steps} passive_steps that it includes"
            )
        log = record(scenario, policies.random(), settings.passive_steps, seed + 1).log
        return discover(log, network.topology, progress=False), settings.passive_steps
    return None, 0
