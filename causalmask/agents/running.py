"""What `causalmask.train` and `agents.train` share around the loop: resuming, the learner, and reporting."""

from collections.abc import Callable
from typing import Any

import networkx as nx
from gymnasium.vector import AutoresetMode, VectorEnv

from .. import checks
from ..loop import Learner, first_graph, learn_by_doing
from ..progress import progress_bar
from ..runs import Run
from ..seeds import derive
from .base import Recipe, one_thread


def resumed(run: Run, agent: str | Recipe, **settings: Any) -> Run:
    """A copy of `run` to train further. It keeps its agent and these settings, so others are refused."""
    if not isinstance(run, Run):
        raise TypeError(f"resume must be a Run, from train or load_run, not {type(run).__name__}")
    other = [name for name, value in settings.items() if value not in (None, getattr(run.policy, name, None))]
    if agent not in ("ppo", type(run.agent).__name__.lower(), run.agent):
        other.append("agent")
    if other:
        raise ValueError(f"a resumed run keeps its own {other[0]}, so leave that keyword out")
    run = run.copy()
    getattr(run.policy.agent, "forget", lambda: None)()
    return run


def follow(run: Run, graph: Learner | nx.DiGraph) -> None:
    """Have a run keep a fixed graph, or take it from a learner. A new learner first catches up on the run's steps."""
    if graph is run.learner:
        run.adopt(run.policy.graph or nx.DiGraph())
        return
    first = first_graph(graph, run.policy.graph)
    run.learner = None if isinstance(graph, nx.DiGraph) else graph
    if run.learner is not None and run.records:
        run.learner.add(run.transitions)
        if run.discovery is None:  # ours starts from the last graph
            first = run.learner.update()
    run.adopt(first)


def carry_out(
    run: Run,
    envs: VectorEnv,
    steps: int,
    seed: int,
    callback: Callable[[Run], object] | None = None,
    progress: bool = True,
    report_every: int = 250,
) -> Run:
    """Run the loop, with a progress bar and a callback. An interrupt leaves the run so far."""
    checks.whole("steps", steps)
    checks.whole("report_every", report_every)
    checks.function("callback", callback)
    if AutoresetMode(envs.metadata.get("autoreset_mode", "NextStep")) != AutoresetMode.NEXT_STEP:
        raise ValueError("the vector env must use Gymnasium's default autoreset mode, NEXT_STEP")
    first = reported = run.steps

    def report() -> None:
        nonlocal reported
        if run.steps // report_every > reported // report_every or run.steps == first + steps:
            bar.update(run.steps - reported)
            reported = run.steps
            if callback:
                try:
                    callback(run.copy())
                except StopIteration:  # from anywhere else, it is an error
                    raise KeyboardInterrupt from None

    run.interrupted = False
    try:
        with one_thread(), progress_bar(steps, progress) as bar:
            learn_by_doing(run, envs, steps, derive(seed, f"run {run.seed} from {first}"), report)
    except KeyboardInterrupt:
        run.interrupted = reported < first + steps
    return run
