"""The full study behind the notebooks' many-seed figures: `python notebooks/study.py [EXPERIMENT ...]`.

It rewrites those experiments' tables in `results/`, beside this file, and resumes if it is interrupted.
Every default was tuned on seeds from 100 up. Each of the seeds here draws its own scenario as well.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd

import causalmask as cm
from causalmask.experiments.sweeps import EVALUATION_SEED, FOLDER, run_jobs

RESULTS = Path(__file__).with_name("results")
SEEDS = range(5)
CHECKPOINTS = [250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 10_000, 12_000, 16_000]
PPO, Discovery = cm.agents.PPO, cm.Discovery

WORLDS = {
    "topology": cm.Scenario.topology,
    "noisy clocks": partial(cm.Scenario.topology, timestamp_noise=300),
    "topology-free": cm.Scenario.topology_free,
}
CLOCKS = ["topology", "noisy clocks"]


def sweep(worlds: list[str], settings: dict[str, dict], **shared: object) -> pd.DataFrame:
    settings = {name: shared | keywords for name, keywords in settings.items()}
    return pd.concat(
        cm.sweep(WORLDS[world], settings, SEEDS, checkpoints=CHECKPOINTS).assign(world=world)
        for world in worlds
    )


def rules() -> pd.DataFrame:
    """The policies that need no training."""
    rows = []
    for world, make in WORLDS.items():
        for seed in SEEDS:
            scenario = make(seed)
            for name, policy in {
                "random": cm.policies.random(),
                "oldest first": cm.policies.oldest_first(),
                "most blame, true graph": cm.policies.most_blame(scenario.graph),
                "oracle": cm.policies.oracle(),
            }.items():
                means = cm.evaluate(scenario, policy, 2000, seed + EVALUATION_SEED).mean()
                rows.append({"name": name, "seed": seed, "world": world, **means})
    return pd.DataFrame(rows)


def ladder() -> pd.DataFrame:
    """From the paper's method to ours, one change at a time."""
    paper, roots = {"preset": "paper"}, {"graph": Discovery(), "mask": cm.masks.root_candidates}
    rungs = {
        "the paper's method": paper,
        "+ clearing ATT": paper | {"graph": Discovery.paper(att="clearing")},
        "+ extended BIC": paper | {"graph": Discovery.paper(att="clearing", penalty=cm.Penalty())},
        "+ aimed exploring": paper | {"graph": Discovery()},
        "+ root candidates": paper | roots,
        "+ the scorer": {"blame": False},
        "+ blame": {},
    }
    return sweep(CLOCKS, rungs)


def plain() -> pd.DataFrame:
    """PPO with no graph. "Quick" has the settings that brought it soonest to 7 repairs, and a causal twin."""
    quick = PPO(rollout=64, learning_rate=1e-2)
    settings = {
        "plain": {},
        "causal, quick": {"agent": quick, "graph": "learn"},
        "plain, quick": {"agent": quick},
        "plain, MLP": {"agent": PPO("mlp", 1e-3), "steps": 20_000},
        "plain, the paper's settings": {"preset": "paper"},
    }
    return sweep(CLOCKS, settings, graph=None)


def ablations() -> pd.DataFrame:
    """Which part of the graph does the work, and how right it must be. Clocks are noisy."""
    truth = cm.graphs.table_e2()
    settings = {
        "no graph": {"graph": None},
        "mask only": {"blame": False},
        "blame only": {"mask": cm.masks.active},
        "mask and blame": {},
        "no pruning": {"graph": Discovery(penalty=None)},
        "true graph, fixed": {"graph": truth},
        "random graph, fixed": {"graph": cm.graphs.random_dag(sorted(truth), 94)},
        "reversed graph, fixed": {"graph": truth.reverse()},
        "from a random graph": {"graph": Discovery("random")},
        "from a passive log": {"graph": Discovery("passive")},
        "from the reversed graph": {"graph": Discovery(truth.reverse())},
    }
    return sweep(["noisy clocks"], settings)


def agents() -> pd.DataFrame:
    """Each agent beside its plain twin. With 100 types the graph starts at random, as in Appendix C."""

    def twins(start: str) -> dict[str, dict]:
        return {
            f"{kind} {agent.upper()}": {"agent": agent, "graph": graph}
            for agent in cm.agents.AGENTS
            for kind, graph in {"causal": Discovery(start), "plain": None}.items()
        }

    return pd.concat(
        [sweep(CLOCKS, twins("empty"), steps=20_000), sweep(["topology-free"], twins("random"), steps=20_000)]
    )


def appendix_c() -> pd.DataFrame:
    """Figure C1 and Table C1, by the paper's method."""
    settings: dict[str, dict] = {f"K = {k}": {"mask": cm.masks.top_k(k)} for k in (1, 3, 8, 20)}
    settings["no mask"] = {"graph": None}
    settings["SAC, K = 8"] = {"agent": "sac", "graph": Discovery.paper(start="random", eta=0.2)}
    return sweep(
        ["topology-free"], settings, preset="paper", graph=Discovery.paper(start="random"), steps=20_000
    )


def graphs() -> pd.DataFrame:
    """The same defaults on other graphs, on one device and on twenty."""
    eight = cm.graphs.numbered(8)
    dags: dict[str, Callable[[int], nx.DiGraph]] = {
        **{
            f"{n} types, {m} edges": partial(cm.graphs.random_dag, n, m)
            for n, m in [(5, 6), (12, 24), (40, 80)]
        },
        "a chain of 8": lambda seed: nx.path_graph(eight, nx.DiGraph),
        "8 types, no edges": lambda seed: nx.empty_graph(eight, nx.DiGraph),
    }

    def scenario(name: str, devices: int, seed: int) -> cm.Scenario:
        return cm.Scenario.from_graph(dags[name](seed), cm.alarms.random_topology(devices, seed), seed)

    return pd.concat(
        cm.sweep(partial(scenario, name, devices), {name: {}}, SEEDS).assign(world=world)
        for name in dags
        for world, devices in {"one device": 1, "20 devices": 20}.items()
    )


def balance(agent: object, causal: bool, seed: int) -> list[dict]:
    """The mean return of the policy, as sampled, every 1,000 steps. The mask's own steps count too."""
    rows, spent = [], cm.cartpole.PROBE_STEPS * causal

    def score(run: cm.agents.EnvRun) -> None:
        if run.steps + spent >= 1000 * (len(rows) + 1):
            returns = cm.returns(cm.cartpole.ENV, run.policy.sample, 50, seed + EVALUATION_SEED)
            rows.append({"step": run.steps + spent, "reward": returns.mean()})

    mask = cm.cartpole.learn_mask(seed=seed) if causal else None
    cm.agents.train(cm.cartpole.ENV, agent, mask, 30_000 - spent, seed, callback=score, progress=False)
    return [row | {"step": round(row["step"], -3)} for row in rows]


def cartpole() -> pd.DataFrame:
    """Appendix D. "Far-sighted" has the settings that suited plain PPO best."""
    far_sighted = PPO.general(learning_rate=1e-3, gamma=0.99, gae_lambda=0.95, rollout=512, minibatches=32)
    jobs = {
        (f"{kind} {name}", seed): partial(balance, agent, kind == "causal", seed)
        for name, agent in {"PPO": "ppo", "PPO, far-sighted": far_sighted, "DQN": "dqn"}.items()
        for kind in ("causal", "plain")
        for seed in SEEDS
    }
    return run_jobs(jobs, FOLDER, n_jobs=-1, progress=True)


EXPERIMENTS = {f.__name__: f for f in (rules, ladder, plain, ablations, agents, appendix_c, graphs, cartpole)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}; all by default")
    names = parser.parse_args().experiments or list(EXPERIMENTS)
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        parser.error(f"unknown experiments {unknown}: choose from {', '.join(EXPERIMENTS)}")
    for name in names:
        table = EXPERIMENTS[name]().dropna(axis=1, how="all")
        if "error" in table:
            raise SystemExit(f"{name} had a failed run, so its table is left as it was")
        with cm.files.replacing(RESULTS / f"{name}.csv") as draft:
            table.to_csv(draft, index=False, float_format="%.5g")
        print(f"{name}: {len(table)} rows", flush=True)
