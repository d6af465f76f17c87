"""Causal masks (Definition B2): which repairs a graph allows, and how much each alarm is to blame.

A rule is a function `rule(observations, graph, network) -> weights`, from (batch, 2 × sites) to
(batch, sites), with weights in [0, 1]. The causal policy is weights × base policy, renormalised.
"""

from collections.abc import Callable
from dataclasses import dataclass

import networkx as nx
import numpy as np

from . import checks, graphs
from .arrays import expand
from .network import Network

Rule = Callable[[np.ndarray, nx.DiGraph, Network], np.ndarray]


def active(observations: np.ndarray, graph: nx.DiGraph | None, network: Network) -> np.ndarray:
    """Allow every site with an alarm, whatever the graph; in a quiet network, every site."""
    alarmed = network.counts(observations) > 0
    alarmed[~alarmed.any(axis=-1)] = True
    return alarmed


def root_candidates(observations: np.ndarray, graph: nx.DiGraph, network: Network) -> np.ndarray:
    """Allow the alarms that have no active direct cause on their own or a linked device."""
    allowed = active(observations, graph, network)
    alarms, _, effects = explanations(observations, graph, network)
    allowed.flat[alarms[effects]] = False
    return allowed


@dataclass(frozen=True)
class top_k:
    """Allow the alarms of the K active types with most descendants. Ties are all kept."""

    k: int

    def __post_init__(self) -> None:
        checks.whole("K", self.k)

    def __call__(self, observations: np.ndarray, graph: nx.DiGraph, network: Network) -> np.ndarray:
        alarmed = active(observations, graph, network).reshape(-1, network.n_devices, network.n_types)
        descendants = graphs.closure(graphs.to_matrix(graph, network.types)).sum(axis=1)
        rank = np.where(alarmed.any(axis=1), descendants, -1)
        cut = np.sort(rank, axis=1)[:, -min(self.k, network.n_types), None]
        return (alarmed & (rank >= cut)[:, None]).reshape(network.counts(observations).shape)


def apply(rule: Rule, observations: np.ndarray, graph: nx.DiGraph, network: Network) -> np.ndarray:
    """A rule's weights on the active sites. Where it leaves none, all of them are allowed."""
    valid = active(observations, graph, network)
    weights = checks.mask(rule(observations, graph, network), valid.shape) * valid
    empty = ~weights.any(axis=-1)
    weights[empty] = valid[empty]
    return weights


def causal_policy(weights: np.ndarray, base: np.ndarray) -> np.ndarray:
    """Mask × base policy, renormalised over the last axis.

    >>> causal_policy(np.array([1, 0, 1]), np.array([0.1, 0.6, 0.3])).round(2)
    array([0.25, 0.  , 0.75])
    """
    kept = weights * base
    kept = np.where(kept.any(axis=-1, keepdims=True), kept, base)
    return kept / kept.sum(axis=-1, keepdims=True)


def explanations(
    observations: np.ndarray, graph: nx.DiGraph, network: Network
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The active sites, and each pair of them in which one could have raised the other.

    Returns `alarms`, flat indices into (batch, sites), then `causes` and `effects`, which index `alarms`.
    """
    alarms = np.flatnonzero(network.counts(observations) > 0)
    place, kind = np.divmod(alarms, network.n_types)  # a place is one device of one observation
    device, near = place % network.n_devices, network.near
    causes, link = expand(near.indptr[device], np.diff(near.indptr)[device])
    nearby = (place - device)[causes] + near.indices[link]
    first = place.searchsorted(nearby)
    pair, effects = expand(first, place.searchsorted(nearby, "right") - first)
    causes = causes[pair]
    edge = graphs.to_matrix(graph, network.types)[kind[causes], kind[effects]]
    return alarms, causes[edge], effects[edge]


def blame(observations: np.ndarray, graph: nx.DiGraph, network: Network) -> np.ndarray:
    """(batch, sites): a site's own alarms, plus its share of the blame of each that it could have raised."""
    counts = network.counts(observations)
    alarms, causes, effects = explanations(observations, graph, network)
    total = np.zeros(counts.shape, np.float32)
    total.flat[alarms] = share_blame(counts.flat[alarms], causes, effects)
    return total


def share_blame(
    own: np.ndarray, causes: np.ndarray, effects: np.ndarray, odds: np.ndarray | None = None
) -> np.ndarray:
    """Pass each item's blame up the acyclic links `causes[k] -> effects[k]`, in equal shares or by `odds`."""
    share = (1 if odds is None else odds) / np.bincount(effects, odds)[effects]
    total = passed = own.astype(float)
    for _ in own:  # no chain is longer than this
        passed = np.bincount(causes, share * passed[effects], len(own))
        if not passed.any():
            break
        total = total + passed
    return total
