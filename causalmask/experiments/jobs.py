"""Run many jobs in parallel, so that one failure loses no other, and keep their results for next time."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from dataclasses import fields, is_dataclass
from functools import partial
from hashlib import sha256
from importlib.metadata import version as installed
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle
import networkx as nx
import numpy as np
import pandas as pd

from ..files import replacing
from ..progress import progress_bar

Rows = list[dict[str, Any]]
Key = tuple[str, int]  # a name and a seed
Job = Callable[[], Rows]
PACKAGES = ("gymnasium", "networkx", "numpy", "scipy", "torch")


def run_jobs(
    jobs: Mapping[Key, Job],
    folder: str | PathLike | None,
    n_jobs: int,
    progress: bool,
    version: str | None = None,
) -> pd.DataFrame:
    """The rows of each job, a `partial`, from `folder` where that very job has finished before."""
    paths, library = {}, [SOURCE, _source(), *map(installed, PACKAGES)]
    for key, job in jobs.items():
        unknown: list[object] = []
        description = [library, _describe(job, unknown), [version, key] if unknown else None]
        if folder is not None and (version is not None or not unknown):
            digest = sha256(repr(description).encode()).hexdigest()
            paths[key] = Path(folder, f"{digest[:32]}.json").expanduser()
    done = {key: rows for key, path in paths.items() if (rows := _kept(path))}
    waiting = {key: job for key, job in jobs.items() if key not in done}
    with progress_bar(len(waiting), progress, "run") as bar:
        for key, rows in _finish(waiting, n_jobs):
            done[key] = rows
            if "error" in rows[0]:
                warnings.warn(f"{key[0]!r} failed with seed {key[1]}: {rows[0]['error']}", stacklevel=3)
            elif key in paths:
                try:
                    with replacing(paths[key]) as draft:
                        draft.write_text(json.dumps(rows), "utf-8")
                except OSError as error:
                    warnings.warn(f"a run is in the table, but not kept in {folder}: {error}", stacklevel=3)
            bar.update()
    return pd.DataFrame(
        [{"name": name, "seed": seed, **row} for name, seed in jobs for row in done[name, seed]]
    )


def _finish(jobs: dict[Key, Job], n_jobs: int) -> Iterator[tuple[Key, Rows]]:
    """Each job's rows as it ends. One that fails has a single row, with its `error`."""
    import joblib

    left, parallel = dict(jobs), joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    send = _pickled if joblib.effective_n_jobs(n_jobs) > 1 else lambda job: job
    try:
        for key, rows in parallel(joblib.delayed(_attempt)(key, send(job)) for key, job in jobs.items()):
            del left[key]
            yield key, rows
    except BrokenExecutor as error:  # a worker died, so run the rest one by one to find which job killed it
        for key, job in left.items():
            yield from _finish({key: job}, n_jobs) if len(jobs) > 1 else [(key, _failure(error))]


def _pickled(job: Job) -> Job:
    """A job that unpickles itself. Left to joblib, one that cannot travel would stop them all."""
    try:
        pickled = cloudpickle.dumps(job)
    except Exception as error:
        return partial(list, _failure(error))
    return lambda: cloudpickle.loads(pickled)()


def _attempt(key: Key, job: Job) -> tuple[Key, Rows]:
    try:
        return key, job()
    except (Exception, SystemExit) as error:
        return key, _failure(error)


def _failure(error: BaseException) -> Rows:
    return [{"error": f"{type(error).__name__}: {error}"}]


def _kept(path: Path) -> Rows | None:
    try:
        return [dict(row) for row in json.loads(path.read_bytes())]
    except (OSError, TypeError, ValueError):  # a missing or damaged result is run again
        return None


def _describe(value: Any, unknown: list[object]) -> Any:
    """`value` as plain data. Code from outside this library could do anything, and is added to `unknown`."""
    kind = type(value)
    if isinstance(value, np.ndarray | np.generic) and kind.__module__ == "numpy":
        return _describe(value.tolist(), unknown) if value.dtype == object else value.tolist()
    if value is None or kind in (bool, int, float, str):
        return value
    if kind in (list, tuple):
        parts = value
    elif kind is dict:
        parts = value.items()
    elif kind is nx.DiGraph:
        parts = [*value.nodes(data=True), *value.edges(data=True)]
    elif kind is partial:
        parts = [value.func, value.args, value.keywords]
    elif is_dataclass(value) and _ours(kind):
        parts = [getattr(value, field.name) for field in fields(value)]
    elif _ours(value):
        return {value.__module__: value.__qualname__}
    else:
        unknown.append(value)
        parts = []
    return [kind.__name__, *(_describe(part, unknown) for part in parts)]


def _ours(code: Any) -> bool:
    """Whether this is the very function or class that its name stands for in this library."""
    module, name = str(getattr(code, "__module__", "")), getattr(code, "__qualname__", "")
    return module.startswith("causalmask.") and getattr(sys.modules[module], name, None) is code


def _source() -> str:
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    computing = [path for path in paths if path.parent.name not in ("plots", "widgets")]
    return sha256(b"".join(path.read_bytes() for path in computing)).hexdigest()


SOURCE = _source()  # as it was imported, which is what runs here even after an edit
