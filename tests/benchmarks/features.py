"""CPU time and peak memory of each public feature, on a small input and on one ten times as large."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import alone, peak, timed

import causalmask as cm

SEED = 7
train = partial(cm.train, seed=SEED, progress=False)
main = partial(cm.Scenario.topology, SEED)


def world(types, devices):
    dag, topology = cm.graphs.random_dag(types, 2 * types, SEED), cm.alarms.random_topology(devices, SEED)
    return cm.Scenario.from_graph(dag, topology, SEED)


def log(rows):
    return cm.record(main(), cm.policies.random(), rows // 10, SEED).log.head(rows)


def read_log(rows, folder):
    log(rows).to_csv(folder / "log.csv", index=False)
    return partial(cm.read_log, folder / "log.csv")


def save_and_load(steps, folder):
    run = train(main(), steps=steps)
    return lambda: (run.save(folder / "run.zip"), cm.load_run(folder / "run.zip"))


def on_log(function, **options):
    return lambda rows, _: partial(function, log(rows), topology=main().network.topology, **options)


def agent(name, **options):
    return lambda steps, _: partial(train, main(), name, steps=steps, **options)


# The small size, and a function from a size and a scratch folder to the call that is timed.
CASES = {
    **{f"train {name}: steps": (3000, agent(name)) for name in ("ppo", "sac", "dqn", "d3qn")},
    "train, the paper's preset: steps": (1200, agent("ppo", preset="paper")),
    "train, the cascade: steps": (1200, lambda n, _: partial(train, cm.Scenario.cascade(SEED), steps=n)),
    "train, resuming: steps so far": (
        3000,
        lambda n, _: partial(train, main(), resume=train(main(), steps=n), steps=500),
    ),
    "train, 50 types: devices": (50, lambda n, _: partial(train, world(50, n))),
    "train, 50 devices: types": (10, lambda n, _: partial(train, world(n, 50))),
    "agents.train, cart-pole: steps": (
        3000,
        lambda n, _: partial(cm.agents.train, "CartPole-v1", steps=n, progress=False),
    ),
    "evaluate: episodes": (
        2000,
        lambda n, _: partial(cm.evaluate, main(), train(main(), steps=1000).policy, n),
    ),
    "record: steps": (10_000, lambda n, _: partial(cm.record, main(), cm.policies.random(), n)),
    "sweep, one process: runs": (
        1,
        lambda n, folder: partial(
            cm.sweep, main(), {"a": {"steps": 1000}}, range(n), folder=folder, n_jobs=1, progress=False
        ),
    ),
    "save and load_run: steps": (3000, save_and_load),
    "theory.survey: MDPs": (1000, lambda n, _: partial(cm.theory.survey, n, 0.9)),
    "read_log: rows": (20_000, read_log),
    "discover: rows": (20_000, on_log(cm.discover, progress=False)),
    "triage: rows": (20_000, on_log(cm.triage, graph=cm.graphs.table_e2())),
    "scenario_from_log: rows": (20_000, on_log(cm.scenario_from_log, graph=cm.graphs.table_e2())),
}


def measure(name, size):
    if name.startswith(("train", "sweep", "agents")):
        cm.agents.PPO()  # torch's import is timed apart
    with TemporaryDirectory() as folder:
        return timed(CASES[name][1](size, Path(folder)))[1], peak()


def from_cold(code):
    began = time.perf_counter()
    script = f"import causalmask as cm; {code}; from measure import peak; print(peak())"
    memory = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    return time.perf_counter() - began, float(memory)


if __name__ == "__main__":
    for code in ("cm.Scenario", "cm.agents", "cm.train(cm.Scenario.topology(), progress=False)"):
        seconds, memory = map(median, zip(*(from_cold(code) for _ in range(5)), strict=True))
        print(f"a new Python, to {code}: {seconds:.2f} s on the clock, {memory:.0f} MB", flush=True)
    for name, (small, _) in CASES.items():
        (a, low), (b, high) = (alone(measure, name, size) for size in (small, 10 * small))
        print(f"{name:34}{small:7,}: {a:5.2f} s {low:4.0f} MB   × 10: {b:5.2f} s {high:4.0f} MB", flush=True)
