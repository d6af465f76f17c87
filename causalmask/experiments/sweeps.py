"""Many runs at once: settings × seeds into one tidy table, in parallel, and resumable."""

import copy
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from typing import Any

import pandas as pd

from .. import checks
from ..alarms import Scenario, policies
from ..graphs import compare_graphs
from ..runs import Run
from .jobs import Rows, run_jobs
from .playing import evaluate
from .training import ENVS, train

FOLDER = ".causalmask"
KEYWORDS = inspect.signature(train).parameters
EVALUATION_SEED = 10_000  # added to a run's seed, so that it is scored on storms it has not met
COLUMNS = ["name", "seed", "step", "reward", "steps", "alarms", "mask_alone", "oracle"]
COLUMNS += ["f1", "precision", "recall", "accuracy", "shd", "error"]


def sweep(
    scenario: Scenario | Callable[[int], Scenario],
    settings: Mapping[str, Mapping[str, Any]],
    seeds: Iterable[int] = range(5),
    *,
    checkpoints: Iterable[int] = (),
    episodes: int = 2000,
    folder: str | PathLike | None = FOLDER,
    version: str | None = None,
    n_jobs: int = -1,
    progress: bool = True,
) -> pd.DataFrame:
    """Train each named set of `train`'s keywords with each seed, and evaluate it.

    scenario: one for all runs, or a function of the seed such as `Scenario.topology`.
    checkpoints: steps at which to evaluate on the way as well, on a tenth as many episodes.
    folder: where finished runs are kept, so that the same call resumes; None keeps nothing.
    version: a run with a mask, agent or learner of your own is kept only under a version, such as "1",
        and by its name. Change the version whenever you change those: no digest can tell that for you.

    Returns a row for each name, seed and step: the mean `reward`, `steps` and `alarms`, and the graph's
    scores. A run's last row also has the returns of a uniform policy under its mask, `mask_alone`, and of
    the `oracle`. A run that fails has its `error` and the others go on. Inside
    `joblib.parallel_config(backend="dask")` the runs go to that cluster.

    >>> settings = {"plain": {"graph": None, "steps": 300}}
    >>> table = sweep(Scenario.small(), settings, [0], folder=None, n_jobs=1, progress=False)
    >>> table[["name", "seed", "step"]].values.tolist()
    [['plain', 0, 300]]
    """
    checks.whole("episodes", episodes)
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must list the seeds, as range(5) does, not {seeds!r}")
    seeds, marks = list(seeds), list(checkpoints)
    for name, values, least in (("a seed", seeds, 0), ("a checkpoint", marks, 1)):
        for value in values:
            checks.whole(name, value, least)
    seeds, marks = list(dict.fromkeys(map(int, seeds))), sorted(set(map(int, marks)))
    allowed = [
        key for key in KEYWORDS if key not in ("scenario", "seed", "callback", "report_every", "progress")
    ]
    for name, keywords in settings.items():
        if not isinstance(keywords, Mapping):
            raise TypeError(
                f"settings must map each name to a dict of train's keywords; {name!r} has {keywords!r}"
            )
        for key in keywords:
            checks.one_of(f"a keyword of {name!r}", key, allowed)
    scenarios = {seed: Scenario.checked(scenario(seed) if callable(scenario) else scenario) for seed in seeds}
    jobs = {
        (name, seed): partial(_run, scenarios[seed], dict(sorted(keywords.items())), seed, marks, episodes)
        for name, keywords in settings.items()
        for seed in seeds
    }
    return run_jobs(jobs, folder, n_jobs, progress, version).reindex(columns=COLUMNS)


def _run(scenario: Scenario, keywords: dict[str, Any], seed: int, marks: list[int], episodes: int) -> Rows:
    keywords = copy.deepcopy(keywords)  # a learner has a memory, which no two runs may share
    start = keywords["resume"].steps if keywords.get("resume") else 0
    last = start + keywords.get("steps", KEYWORDS["steps"].default)
    rows: Rows = []
    marks = [mark for mark in marks if mark < last]

    def score(policy: policies.Policy, episodes: int) -> dict[str, float]:
        return evaluate(scenario, policy, episodes, seed + EVALUATION_SEED).mean().to_dict()

    def row(run: Run, episodes: int) -> dict[str, Any]:
        scores = {} if run.graph is None else vars(compare_graphs(run.graph, scenario.graph))
        return score(run.policy, episodes) | scores

    def on_the_way(run: Run) -> None:
        for mark in marks[len(rows) :]:
            if mark <= run.steps:
                # A checkpoint that fell before the agent began, as in a passive start, has no scores.
                scores = row(run, max(episodes // 10, 1)) if run.steps - mark < ENVS else {}
                rows.append({"step": mark} | scores)

    reports: dict[str, Any] = {"callback": on_the_way, "report_every": math.gcd(*marks)} if marks else {}
    run = train(scenario, seed=seed, progress=False, **reports, **keywords)
    if run.interrupted:  # half a run is no result
        raise KeyboardInterrupt
    oracle = score(policies.oracle(), episodes)["reward"]
    rows.append({"step": int(run.steps), "oracle": oracle} | row(run, episodes))
    if run.graph is not None:
        rows[-1]["mask_alone"] = score(policies.uniform(run.graph, run.policy.mask), episodes)["reward"]
    return rows
