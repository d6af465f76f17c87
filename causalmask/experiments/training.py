"""The loop in the alarm world: choose its four parts, and run it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import networkx as nx

from .. import checks, graphs, loop, masks, saving
from ..alarms import FaultAlarmVectorEnv, Scenario, policies
from ..discovery import Discovery, Learner
from ..logs import discover
from ..runs import Run
from ..seeds import derive
from .playing import record

if TYPE_CHECKING:
    from ..agents import Recipe

ENVS = 16  # episodes played side by side
Graph: TypeAlias = str | Discovery | loop.Learner | nx.DiGraph | None


def train(
    scenario: Scenario,
    agent: str | Recipe = "ppo",
    graph: Graph = "learn",
    steps: int = 12_000,
    seed: int = 0,
    *,
    preset: str | None = None,
    mask: masks.Rule | None = None,
    blame: bool | None = None,
    resume: Run | None = None,
    callback: Callable[[Run], object] | None = None,
    progress: bool = True,
    report_every: int = 250,
) -> Run:
    """Train an agent for `steps` environment steps. A kernel interrupt returns the run so far.

    agent: "ppo", "sac", "dqn", "d3qn", settings such as `agents.PPO(model="mlp")`, or your own class.
    graph: "learn", a `Discovery` that says how, your own learner, a fixed DAG, or None for the plain agent.
    preset: "paper" makes top-8, the MLP, the count ATT, plain BIC, no blame and Table E3 the defaults.
    mask: a rule from `masks`, or your own; root candidates by default.
    blame: whether the agent sees blame as a feature; by default it does.
    resume: a run to train for `steps` more, here or in another scenario of the same types. It is left as it was.
    callback: given a copy of the run every `report_every` steps and at the end. Raise StopIteration to stop.

    >>> run = train(Scenario.small(), steps=1000, progress=False)
    >>> graphs.compare_graphs(run.graph, run.scenario.graph).recall
    1.0
    """
    from ..agents.running import carry_out, follow, resumed

    Scenario.checked(scenario)
    checks.whole("steps", steps)
    checks.one_of("preset", preset, (None, "paper"))
    checks.one_of("blame", blame, (None, True, False))
    checks.function("mask", mask)
    if mask is masks.top_k:
        raise TypeError("top_k makes a rule, so give it a K: top_k(3)")
    if isinstance(graph, str):
        checks.one_of("graph", graph, ["learn"])

    if resume is None:
        run, graph = _begin(scenario, agent, graph, seed, preset, mask, blame)
    else:
        run = resumed(resume, agent, mask=mask, blame=blame, preset=preset)
        graph = _go_on(run, scenario, graph, resume.learner)
    if isinstance(graph, Discovery) and isinstance(graph.start, nx.DiGraph):
        graph = replace(graph, start=graph.start.copy())  # the caller may go on editing theirs
    last = run.steps + steps
    had, run.discovery = run.discovery, graph if isinstance(graph, Discovery) else None
    if isinstance(graph, Discovery):
        if isinstance(graph.att, saving.Own):
            graph.att()  # which says what to pass
        fresh = resume is None or _starts_anew(graph, had)
        graph = Learner(scenario.network, graph, _start(run, graph, steps) if fresh else run.policy.graph)
    elif isinstance(graph, nx.DiGraph):
        graph = graphs.from_matrix(graphs.to_matrix(graph, scenario.network.types), scenario.network.types)
    if graph is not None:
        follow(run, graph)
    envs = FaultAlarmVectorEnv(ENVS, scenario)
    return carry_out(run, envs, last - run.steps, seed, callback, progress, report_every)


def _begin(
    scenario: Scenario,
    agent: str | Recipe,
    graph: Graph,
    seed: int,
    preset: str | None,
    mask: masks.Rule | None,
    blame: bool | None,
) -> tuple[Run, Graph]:
    """An untrained run, and the source of its graph, with the preset's choices filled in."""
    from .. import agents
    from ..alarms.sight import AlarmSight

    if graph is None and (mask not in (None, masks.active) or blame):
        raise ValueError("a causal mask and blame need a graph, but graph is None")
    paper, recipe = preset == "paper", agents.recipe(agent, preset)
    if isinstance(graph, str):
        graph = Discovery.paper(eta=0.3 if isinstance(recipe, agents.PPO) else 0.2) if paper else Discovery()
    mask = masks.active if graph is None else mask or (masks.top_k(8) if paper else masks.root_candidates)
    blame = graph is not None and not paper if blame is None else blame
    sight = AlarmSight(scenario.network, mask, blame, scenario.network.types)
    return Run(agents.Policy.untrained(recipe, sight, seed), recipe, seed, scenario), graph


def _go_on(run: Run, scenario: Scenario, graph: Graph, original: object) -> Graph:
    """Move a resumed run to `scenario`, and give the source of its graph: by default, the one that it had.

    Steps taken in another scenario are no evidence about this one. They are dropped, and the graph
    that they gave is believed until the new steps can judge it.
    Where `graph` is the resumed run's `original` learner, the copy goes on, so that the original stays as it is.
    """
    if run.scenario is None:
        raise ValueError("this run is from an env of your own: resume it with agents.train")
    if not scenario.same_as(run.scenario):
        run.records, run.gathered = [], 0
    moved = scenario.network != run.scenario.network
    run.scenario, run.policy = scenario, run.policy.on(scenario.network)
    named = original is not None and graph is original
    if not (named or isinstance(graph, str)):
        if (graph is None) != (run.policy.graph is None):
            raise ValueError("a resumed run stays plain, or stays causal: leave graph out")
        return graph
    if isinstance(run.learner, saving.Own):
        run.learner()  # which says what to pass
    if moved and run.learner is not None and not named:
        raise ValueError(
            "your learner remembers another network, whose types and sites may be numbered otherwise: "
            "pass a new one as graph=, or graph=run.learner to keep it"
        )
    return run.discovery or (run.policy.graph if run.learner is None else run.learner)


def _starts_anew(settings: Discovery, had: Discovery | None) -> bool:
    """Whether a resumed run is given a new start. If not, it goes on from its last graph."""
    new, old = (getattr(s.start, "edges", s.start) for s in (settings, had or Discovery()))
    return new != "empty" and new != old


def _start(run: Run, settings: Discovery, steps: int) -> nx.DiGraph | None:
    """A random or passive starting graph. The steps of a passive log count as the run's."""
    network = run.scenario.network
    if settings.start == "random":
        edges = min(3 * network.n_types // 2, network.n_types * (network.n_types - 1) // 2)
        return graphs.random_dag(network.types, edges, derive(run.seed, "starting graph"))
    if settings.start == "passive":
        if steps <= settings.passive_steps:
            raise ValueError(
                f"steps ({steps}) must exceed the {settings.passive_steps} passive_steps that it includes"
            )
        seed = derive(run.seed, "passive log")
        log = record(run.scenario, policies.random(), settings.passive_steps, seed).log
        run.steps += settings.passive_steps
        return discover(log, network.topology, progress=False)
    return None
