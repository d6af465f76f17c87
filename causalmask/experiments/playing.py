"""Play a policy on a scenario: to score it, to record what it sees, or to measure true effects."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from .. import checks
from ..alarms import Recorder, Scenario, Simulator, policies
from ..discovery import Transitions
from ..seeds import stream

S = TypeVar("S", bound=Simulator)
BATCH_CELLS = 2_000_000  # episodes × sites played at once, which bounds the memory


def evaluate(
    scenario: Scenario, policy: policies.Policy, episodes: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """A row for each episode: its return `reward`, its repairs `steps`, and its mean count of `alarms`.

    Every episode is played to its end, and two policies with one seed meet the same start states.

    >>> results = evaluate(Scenario.topology(seed=0), policies.oldest_first(), episodes=200)
    >>> bool(results.steps.mean() < 7)
    True
    """
    checks.whole("episodes", episodes, 1, 10_000_000)
    simulator, rng = _begin(Simulator, scenario, policy, episodes, seed)
    batches: list[pd.DataFrame] = []
    for _ in range(0, episodes, simulator.episodes):
        if batches:
            simulator.restart(np.ones(simulator.episodes, bool))
        reward, steps, alarms = np.zeros((3, simulator.episodes))
        while (totals := simulator.totals).any():
            rewards, terminated, truncated = simulator.step(policies.act(policy, simulator, rng))
            simulator.stop(terminated | truncated)
            reward, steps, alarms = reward + rewards * (totals > 0), steps + (totals > 0), alarms + totals
        batches.append(pd.DataFrame({"reward": reward, "steps": steps.astype(int), "alarms": alarms / steps}))
    return pd.concat(batches, ignore_index=True).head(episodes)


@dataclass(frozen=True, repr=False)
class Recording:
    """What an operator saw while a policy played."""

    log: pd.DataFrame  # a row for each alarm: episode, type, device, start, end, repaired
    repairs: pd.DataFrame  # a row for each repair: episode, type, device, time
    transitions: Transitions  # the counts before and after each repair
    true_att: pd.DataFrame | None  # cause × effect, from forks: hidden from any operator

    def __repr__(self) -> str:
        return f"Recording({len(self.transitions)} steps, {len(self.log)} alarms)"


def record(
    scenario: Scenario, policy: policies.Policy, steps: int = 2000, seed: int = 0, forks: int = 0
) -> Recording:
    """Play for `steps` repairs. With `forks`, also measure the true ATT of those very repairs.

    Each step is then run `forks` more times with its repair, and as often with none.
    """
    checks.whole("steps", steps, 1, 10_000_000)
    checks.whole("forks", forks, 0, 10_000)
    simulator, rng = _begin(Recorder, scenario, policy, min(steps // 100 + 1, 256), seed)
    network, parts, effects = scenario.network, [], []
    for done in range(0, steps, simulator.episodes):
        running = np.arange(simulator.episodes) < steps - done
        simulator.stop(~running)
        before, actions = simulator.observe(), policies.act(policy, simulator, rng)
        if forks:
            effects.append(effect_of(simulator, actions, forks, seed + done)[running])
        _, terminated, truncated = simulator.step(actions)
        parts.append(
            Transitions.observed(
                network,
                before[running],
                actions[running],
                simulator.observe(running),
                np.flatnonzero(running),
            )
        )
        if done + simulator.episodes < steps:
            simulator.restart(terminated | truncated)
    transitions, true_att = Transitions.join(parts), None
    if forks:
        treated = transitions.treated
        true_att = network.table(
            treated @ np.concatenate(effects) / np.maximum(treated.sum(axis=1), 1)[:, None]
        )
    return Recording(simulator.log(), simulator.repairs(), transitions, true_att)


def effect_of(simulator: Simulator, actions: np.ndarray, forks: int = 1000, seed: int = 0) -> np.ndarray:
    """(episodes, types): each type's mean count one step after these repairs, less that with no repair."""
    checks.whole("forks", forks)
    n_types, counts = simulator.scenario.network.n_types, []
    for repair in (True, False):
        fork = simulator.fork(forks, seed)
        if repair:
            fork.repair(np.repeat(actions, forks))
        fork.advance()
        cell = fork.alarms["episode"] // forks * n_types + fork.alarms["site"] % n_types
        counts.append(np.bincount(cell, minlength=simulator.episodes * n_types).reshape(-1, n_types))
    return (counts[0] - counts[1]) / forks


def _begin(
    kind: type[S], scenario: Scenario, policy: policies.Policy, episodes: int, seed: int
) -> tuple[S, np.random.Generator]:
    if not callable(policy):
        raise TypeError(
            f"a policy is a function of (observations, network, rng), not {type(policy).__name__}"
        )
    if policy in (
        policies.random,
        policies.watch,
        policies.uniform,
        policies.oldest_first,
        policies.most_blame,
        policies.oracle,
    ):
        raise TypeError(f"{policy.__name__} makes a policy, so call it first: {policy.__name__}(...)")
    checks.whole("seed", seed, 0)
    batch = min(episodes, BATCH_CELLS // Scenario.checked(scenario).network.n_sites + 1, 4096)
    return kind(scenario, batch, seed), stream(seed, "policy")
