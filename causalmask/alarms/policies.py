"""Rule-based policies. A policy is `policy(observations, network, rng) -> actions`, batched."""

from collections.abc import Callable

import networkx as nx
import numpy as np

from .. import graphs, masks
from ..arrays import draw
from ..network import Network
from .simulator import Simulator

Policy = Callable[[np.ndarray, Network, np.random.Generator], np.ndarray]


def random() -> Policy:
    """Repair a random site that has an alarm."""
    return uniform(nx.DiGraph(), masks.active)


def uniform(graph: nx.DiGraph, mask: masks.Rule = masks.root_candidates) -> Policy:
    """Choose at random among the repairs that a mask allows: what the mask buys with no training."""
    graphs.check_dag(graph)
    return lambda observations, network, rng: draw(masks.apply(mask, observations, graph, network), rng)


def watch() -> Policy:
    """Only watch. Every step must name a site, so it names a quiet one, if there is any."""
    return lambda observations, network, rng: network.counts(observations).argmin(axis=1)


def oldest_first() -> Policy:
    """Repair the site whose alarm has the earliest recorded start."""
    return lambda observations, network, rng: _best(
        network.ages(observations), masks.active(observations, None, network), rng
    )


def most_blame(graph: nx.DiGraph) -> Policy:
    """Repair the root candidate with most blame under `graph`."""
    graphs.check_dag(graph)
    return lambda observations, network, rng: _best(
        masks.blame(observations, graph, network), masks.root_candidates(observations, graph, network), rng
    )


class oracle:
    """Repair the root with the largest hidden tree. This one policy sees the simulator's parent links."""

    def __call__(self, observations: np.ndarray, network: Network, rng: np.random.Generator) -> np.ndarray:
        raise TypeError("the oracle needs hidden state: pass it to evaluate, or call its .act(simulator)")

    def act(self, simulator: Simulator) -> np.ndarray:
        alarms, n_sites = simulator.alarms, simulator.scenario.network.n_sites
        root = alarms["parent"]
        while (root[root] != root).any():
            root = root[root]
        tree = (alarms["episode"] * n_sites + alarms["site"])[root]
        # A root that will clear by itself, at a site that is not transient, has lost its cause already.
        orphan = (np.isfinite(alarms["expires"]) & ~simulator.scenario.transient[alarms["site"]])[root]
        sizes = np.bincount(tree, np.where(orphan, 1e-6, 1), simulator.episodes * n_sites)
        return sizes.reshape(-1, n_sites).argmax(axis=1)


def act(policy: Policy, simulator: Simulator, rng: np.random.Generator) -> np.ndarray:
    """A policy's action in each of the simulator's episodes. Those that are over get action 0."""
    if isinstance(policy, oracle):
        return policy.act(simulator)
    running = simulator.totals > 0
    chosen = np.asarray(policy(simulator.observe(running), simulator.scenario.network, rng))
    if chosen.shape != (running.sum(),):
        raise ValueError(f"given {running.sum()} observations, the policy returned shape {chosen.shape}")
    actions = np.zeros(simulator.episodes, chosen.dtype)
    actions[running] = chosen
    return actions


def _best(scores: np.ndarray, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The allowed action of highest score, with ties drawn at random."""
    scores = np.where(allowed, scores, -np.inf)
    return draw(scores == scores.max(axis=1, keepdims=True), rng)
