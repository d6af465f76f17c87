"""Many runs at once: settings × seeds into one tidy table, in parallel, and resumable."""

import inspect
import json
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .. import checks
from ..alarms import Scenario, policies
from ..files import replacing
from ..graphs import compare_graphs
from ..progress import progress_bar
from .playing import evaluate
from .runs import Run
from .training import train

Rows = list[dict[str, Any]]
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
    n_jobs: int = -1,
    progress: bool = True,
) -> pd.DataFrame:
    """Train each named set of `train`'s keywords with each seed, and evaluate it.

    scenario: one for all runs, or a function of the seed such as `Scenario.topology`.
    checkpoints: steps at which to evaluate on the way as well, on a tenth as many episodes.
    folder: where finished runs are kept, so that the same call resumes; None keeps nothing.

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
    seeds, marks = list(dict.fromkeys(seeds)), sorted(checkpoints)
    for name, values, least in (("a seed", seeds, 0), ("a checkpoint", marks, 1)):
        for value in values:
            checks.whole(name, value, least)
    allowed = [key for key in KEYWORDS if key not in ("scenario", "seed", "callback", "progress")]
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
    return run_jobs(jobs, folder, n_jobs, progress).reindex(columns=COLUMNS)


def run_jobs(
    jobs: Mapping[tuple[str, int], Callable[[], Rows]],
    folder: str | PathLike | None,
    n_jobs: int,
    progress: bool,
) -> pd.DataFrame:
    """The rows of each (name, seed) job, from `folder` where that very job has finished before."""
    import joblib

    from .fingerprints import fingerprint

    paths = (
        {} if folder is None else {key: Path(folder, f"{fingerprint(job)}.json") for key, job in jobs.items()}
    )
    done = {key: rows for key, path in paths.items() if (rows := _kept(path))}
    waiting = [joblib.delayed(_attempt)(key, job) for key, job in jobs.items() if key not in done]
    with progress_bar(len(waiting), progress, "run") as bar:
        for key, rows in joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(waiting):
            done[key] = rows
            if "error" in rows[0]:
                warnings.warn(f"{key[0]!r} failed with seed {key[1]}: {rows[0]['error']}", stacklevel=3)
            elif paths:
                with replacing(paths[key]) as draft:
                    draft.write_text(json.dumps(rows), "utf-8")
            bar.update()
    return pd.DataFrame(
        [{"name": name, "seed": seed, **row} for name, seed in jobs for row in done[name, seed]]
    )


def _kept(path: Path) -> Rows | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a damaged result is run again
        return None


def _attempt(key: tuple[str, int], job: Callable[[], Rows]) -> tuple[tuple[str, int], Rows]:
    try:
        return key, job()
    except Exception as error:
        return key, [{"error": f"{type(error).__name__}: {error}"}]


def _run(scenario: Scenario, keywords: dict[str, Any], seed: int, marks: list[int], episodes: int) -> Rows:
    rows: Rows = []
    last = keywords.get("steps", KEYWORDS["steps"].default)

    def score(policy: policies.Policy, episodes: int) -> dict[str, float]:
        return evaluate(scenario, policy, episodes, seed + EVALUATION_SEED).mean().to_dict()

    def row(run: Run, step: int, episodes: int) -> dict[str, Any]:
        scores = {} if run.graph is None else vars(compare_graphs(run.graph, scenario.graph))
        return {"step": step, **score(run.policy, episodes), **scores}

    def on_the_way(run: Run) -> None:
        passed = [mark for mark in marks if (rows[-1]["step"] if rows else 0) < mark <= run.steps < last]
        if passed:
            rows.append(row(run, int(passed[-1]), max(episodes // 10, 1)))

    run = train(scenario, seed=seed, callback=on_the_way, progress=False, **keywords)
    if run.steps < last:  # train has caught an interrupt, and half a run is no result
        raise KeyboardInterrupt
    rows.append(row(run, run.steps, episodes) | {"oracle": score(policies.oracle(), episodes)["reward"]})
    if run.graph is not None:
        rows[-1]["mask_alone"] = score(policies.uniform(run.graph, run.policy.mask), episodes)["reward"]
    return rows
