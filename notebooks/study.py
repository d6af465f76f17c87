"""The full study behind the notebooks' many-seed figures: `python notebooks/study.py [EXPERIMENT ...]`.

It rewrites those experiments' tables in `results/`, beside this file, and resumes if it is interrupted.
Every default was tuned on seeds from 100 up. Each of the seeds here draws its own scenario as well.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd

import causalmask as cm
from causalmask.agents import D3QN, DQN, PPO, SAC
from causalmask.discovery import Discovery, Learner
from causalmask.experiments.jobs import run_jobs
from causalmask.experiments.sweeps import EVALUATION_SEED, FOLDER

RESULTS = Path(__file__).with_name("results")
SEEDS = range(5)
CHECKPOINTS = [250, 500, 750, 1000, 1500, 2000, 3000, 4000, 8000]

WORLDS = {
    "topology": cm.Scenario.topology,
    "noisy clocks": partial(cm.Scenario.topology, timestamp_noise=300),
    "topology-free": cm.Scenario.topology_free,
}
FAST_WORLDS = {"cascade": cm.Scenario.cascade, "trees": cm.Scenario.trees}

# For each kind of plain agent, the settings that brought it soonest to 7 repairs in the cascade.
RACE = {"learning_rate": 1e-2, "gamma": 0, "batch": 32}
RACERS = {
    "PPO": PPO(rollout=32, **RACE),
    "SAC": SAC(update_every=8, entropy_share=0.8, **RACE),
    "DQN": DQN(update_every=4, epsilon=0.5, **RACE),
    "D3QN": D3QN(update_every=4, **RACE),
}


def sweep(
    worlds: list[str], settings: dict[str, dict], marks: list[int] = CHECKPOINTS, **shared: object
) -> pd.DataFrame:
    settings = {name: shared | keywords for name, keywords in settings.items()}
    return pd.concat(
        cm.sweep(WORLDS[world], settings, SEEDS, checkpoints=marks, episodes=1000).assign(world=world)
        for world in worlds
    )


def run(jobs: dict) -> pd.DataFrame:
    return run_jobs(jobs, FOLDER, n_jobs=-1, progress=True, version=Path(__file__).read_text("utf-8"))


def repairs(scenario: cm.Scenario, policy: Callable, seed: int) -> float:
    """The mean over 500 storms, or over 20 if those show that the policy is lost, which is slow to play."""
    score = partial(cm.evaluate, scenario, policy, seed=seed + EVALUATION_SEED)
    return few if (few := score(20).steps.mean()) > 10 else score(500).steps.mean()


def contestant(name: str, world: str, speed: float, seed: int) -> list[dict]:
    """One learner after 2,000 steps. The watcher is shown a fresh storm every 10, and then repairs by blame."""
    scenario, graph = FAST_WORLDS[world](seed, speed=speed), None
    if name == "watching only":
        learner = Learner(scenario.network, Discovery(att=None))
        learner.add(cm.record(replace(scenario, max_steps=10), cm.policies.watch(), 2000, seed).transitions)
        policy = cm.policies.most_blame(graph := learner.update())
    else:
        keywords = {
            "BIC alone": {"graph": Discovery(att=None)},
            "no graph": {"graph": None, "agent": RACERS["D3QN"]},
        }
        trained = cm.train(scenario, steps=2000, seed=seed, progress=False, **keywords.get(name, {}))
        policy, graph = trained.policy, trained.graph
    f1 = None if graph is None else cm.compare_graphs(graph, scenario.graph).f1
    return [{"world": world, "speed": speed, "steps": repairs(scenario, policy, seed), "f1": f1}]


def speeds() -> pd.DataFrame:
    """Where watching is enough, and where it stops."""
    names = ["watching only", "BIC alone", "ATT and BIC", "no graph"]
    return pd.concat(
        run({(name, seed): partial(contestant, name, world, speed, seed) for name in names for seed in SEEDS})
        for world in FAST_WORLDS
        for speed in (1, 10, 100, 1000, 10_000)
    )


def racer(keywords: dict, seed: int) -> list[dict]:
    """Repairs in the cascade every 125 steps, until they are at most 7, or for 4,000 steps."""
    scenario, rows = cm.Scenario.cascade(seed), []

    def score(so_far: cm.Run) -> None:
        step = so_far.steps // 125 * 125
        if step <= 500 or step % (250 if step <= 2000 else 500) == 0:
            rows.append({"step": step, "steps": repairs(scenario, so_far.policy, seed)})
            if rows[-1]["steps"] <= 7:
                raise StopIteration

    cm.train(scenario, steps=4000, seed=seed, callback=score, report_every=125, progress=False, **keywords)
    return rows


def race() -> pd.DataFrame:
    """The default agent against the four plain ones, each tuned for this race."""
    entrants = {
        "Causal PPO": {},
        "Causal PPO, no ATT": {"graph": Discovery(att=None)},
        "plain PPO, untuned": {"graph": None},
    }
    entrants |= {f"plain {name}": {"agent": agent, "graph": None} for name, agent in RACERS.items()}
    return run(
        {
            (name, seed): partial(racer, keywords, seed)
            for name, keywords in entrants.items()
            for seed in SEEDS
        }
    )


def headline() -> pd.DataFrame:
    """The defaults after 12,000 steps, beside their plain twin and the paper's method."""
    quick = {"agent": PPO(rollout=64, learning_rate=1e-2), "steps": 2000}
    settings: dict[str, dict] = {"Causal PPO": {}, "plain PPO": {"graph": None}}
    tuned = {"Causal PPO, quick": quick, "plain PPO, quick": quick | {"graph": None}}
    cascade = cm.sweep(cm.Scenario.cascade, {"Causal PPO": {}}, SEEDS, episodes=300)
    return pd.concat(
        [
            sweep(["topology", "noisy clocks"], settings | tuned),
            sweep(["topology"], {"the paper's method": {"preset": "paper"}}),
            sweep(["topology-free"], {"Causal PPO": {}}, []),
            cascade.assign(world="cascade"),
        ]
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
                means = cm.evaluate(scenario, policy, 1000, seed + EVALUATION_SEED).mean()
                rows.append({"name": name, "seed": seed, "world": world, **means})
    return pd.DataFrame(rows)


def graphs() -> pd.DataFrame:
    """The same defaults on other graphs, on one device and on twenty."""
    eight = cm.graphs.numbered(8)
    dags: dict[str, Callable[[int], nx.DiGraph]] = {
        "a chain of 8": lambda seed: nx.path_graph(eight, nx.DiGraph),
        "a tree of 12": lambda seed: nx.bfs_tree(nx.random_labeled_tree(12, seed=seed), 0),
        "12 types, 24 edges": partial(cm.graphs.random_dag, 12, 24),
        "40 types, 80 edges": partial(cm.graphs.random_dag, 40, 80),
    }

    def scenario(name: str, devices: int, seed: int) -> cm.Scenario:
        return cm.Scenario.from_graph(dags[name](seed), cm.alarms.random_topology(devices, seed), seed)

    return pd.concat(
        cm.sweep(partial(scenario, name, devices), {name: {}}, SEEDS, episodes=500).assign(world=world)
        for name in dags
        for world, devices in {"one device": 1, "20 devices": 20}.items()
    )


def assumptions() -> pd.DataFrame:
    """The paper's world with one assumption broken at a time, after 6,000 steps."""
    broken = {"rain": 0.2, "repair_failure": 0.2, "clear_delay": 1.5, "max_hop": 3}
    settings = {"ATT and BIC": {"steps": 6000}, "BIC alone": {"steps": 6000, "graph": Discovery(att=None)}}
    return pd.concat(
        cm.sweep(partial(cm.Scenario.topology, **{name: value}), settings, SEEDS, episodes=500).assign(
            world=f"{name}={value}"
        )
        for name, value in broken.items()
    )


def turn(seed: int) -> list[dict]:
    """Train for 4,000 steps, reverse one edge that can turn without making a cycle, and train on."""
    before = cm.Scenario.topology(seed)
    edges = sorted(nx.transitive_reduction(before.graph).edges)
    cause, effect = edges[cm.seeds.stream(seed, "turn").integers(len(edges))]
    graph = nx.DiGraph(before.graph)
    graph.add_edge(effect, cause, **graph.edges[cause, effect])
    graph.remove_edge(cause, effect)
    first = cm.train(before, steps=4000, seed=seed, progress=False)
    second = cm.train(replace(before, graph=graph), resume=first, steps=3000, progress=False)
    return [
        {
            "step": step - first.steps,
            "old": found.has_edge(cause, effect),
            "new": found.has_edge(effect, cause),
        }
        | vars(cm.compare_graphs(found, graph))
        for step, found in second.graphs[len(first.graphs) :]
    ]


def reversal() -> pd.DataFrame:
    return run({("one edge reversed", seed): partial(turn, seed) for seed in SEEDS})


def ladder() -> pd.DataFrame:
    """From the paper's method to ours, one change at a time, after 6,000 steps."""
    paper = {"preset": "paper"}
    rungs = {
        "the paper's method": paper,
        "+ clearing ATT": paper | {"graph": Discovery.paper(att="clearing")},
        "+ extended BIC": paper | {"graph": Discovery.paper(att="clearing", penalty=cm.Penalty())},
        "+ experiments": paper | {"graph": Discovery()},
        "+ root candidates": paper | {"graph": Discovery(), "mask": cm.masks.root_candidates},
        "+ the scorer": {"blame": False},
        "+ blame": {},
    }
    return sweep(["noisy clocks"], rungs, [1500], steps=6000)


def ablations() -> pd.DataFrame:
    """Which part does the work, and how right the graph must be. Clocks are noisy."""
    truth = cm.graphs.table_e2()
    settings = {
        "no graph": {"graph": None},
        "mask only": {"blame": False},
        "blame only": {"mask": cm.masks.active},
        "mask and blame": {},
        "no ATT": {"graph": Discovery(att=None)},
        "no pruning": {"graph": Discovery(penalty=None)},
        "no experiments": {"graph": Discovery(eta=0.15, aimed=False)},
        "true graph, fixed": {"graph": truth},
        "random graph, fixed": {"graph": cm.graphs.random_dag(sorted(truth), 94)},
        "reversed graph, fixed": {"graph": truth.reverse()},
        "from a random graph": {"graph": Discovery("random")},
        "from a passive log": {"graph": Discovery("passive")},
        "from the reversed graph": {"graph": Discovery(truth.reverse())},
    }
    return sweep(["noisy clocks"], settings, steps=4000)


def agents() -> pd.DataFrame:
    """Each agent beside its plain twin. With 100 types the graph starts at random, as in Appendix C."""

    def twins(start: str) -> dict[str, dict]:
        return {
            f"{kind} {agent.upper()}": {"agent": agent, "graph": graph}
            for agent in cm.agents.AGENTS
            for kind, graph in {"causal": Discovery(start), "plain": None}.items()
        }

    return pd.concat(
        [
            sweep(["noisy clocks"], twins("empty"), steps=4000),
            sweep(["topology-free"], twins("random"), steps=4000),
        ]
    )


def appendix_c() -> pd.DataFrame:
    """Figure C1 and Table C1, by the paper's method."""
    settings: dict[str, dict] = {f"K = {k}": {"mask": cm.masks.top_k(k)} for k in (1, 3, 8, 20)}
    settings["no mask"] = {"graph": None}
    settings["SAC, K = 8"] = {"agent": "sac", "graph": Discovery.paper(start="random", eta=0.2)}
    marks, graph = [1000, 2000, 4000, 6000], Discovery.paper(start="random")
    return sweep(["topology-free"], settings, marks, preset="paper", graph=graph, steps=8000)


def balance(agent: object, causal: bool, seed: int) -> list[dict]:
    """The mean return of the policy, as sampled, every 1,000 steps. The mask's own steps count too."""
    rows, spent = [], cm.cartpole.PROBE_STEPS * causal

    def score(run: cm.Run) -> None:
        if run.steps + spent >= 1000 * (len(rows) + 1):
            returns = cm.returns(cm.cartpole.ENV, run.policy.sample, 50, seed + EVALUATION_SEED)
            rows.append({"step": run.steps + spent, "reward": returns.mean()})

    mask = cm.cartpole.learn_mask(seed=seed) if causal else None
    cm.agents.train(
        cm.cartpole.ENV, agent, mask, 20_000 - spent, seed, callback=score, progress=False, report_every=200
    )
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
    return run(jobs)


THESIS = (speeds, race, headline, rules, graphs, assumptions, reversal)
EXPERIMENTS = {f.__name__: f for f in (*THESIS, ladder, ablations, agents, appendix_c, cartpole)}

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
