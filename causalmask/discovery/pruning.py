"""Prune candidate edges by BIC (Theorem B2): keep a rate only if it pays for itself in likelihood.

The score is the Hawkes log-likelihood less a price for each rate. It is a sum over effect types, so
each type's parents are chosen alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import checks, graphs
from .hawkes import Excitation, Fit, fit, weigh


@dataclass(frozen=True)
class Penalty:
    """The price of a rate: `scale` · (½ log n + `extended` · log p), for n alarms and p candidate rates.

    `Penalty(extended=0)` is the paper's BIC. The second term, from extended BIC, allows for the luck of
    the best among many candidates.
    """

    scale: float = 1.0
    extended: float = 1.0

    def __post_init__(self) -> None:
        checks.number("scale", self.scale)
        checks.number("extended", self.extended)

    def __call__(self, alarms: float, candidates: int) -> float:
        return float(self.scale * (np.log(max(alarms, 2)) / 2 + self.extended * np.log(max(candidates, 1))))


@dataclass(frozen=True)
class Pruned:
    """The edges that survive, with `[cause, effect]` on the last two axes."""

    edges: np.ndarray  # (types, types) bool
    gains: np.ndarray  # (types, types) the log-likelihood that each edge adds
    rates: np.ndarray  # (hops, types, types) α


def choose_parents(
    data: Excitation, candidates: np.ndarray, required: np.ndarray, penalty: Penalty, proved: np.ndarray
) -> tuple[Fit, np.ndarray]:
    """Drop one effect type's rates, weakest first, while the score does not fall.

    `candidates`, `required` and `proved` are (types,) masks of causes. A proved ancestor is no lucky find
    among many, so it pays plain BIC. Returns the fit and each term's gain.
    """
    terms, pinned = (candidates | required)[data.causes], required[data.causes]
    price, gains = penalty(data.counts.sum(), int(terms.sum())), np.zeros(len(terms))
    plain = proved[data.causes]
    prices = np.where(plain, penalty(data.counts.sum(), 1), price)
    best = fit(data, terms)
    explained = best.rates * data.totals
    terms &= pinned | (explained > 0.05)  # the others are at 0, and leaving them out changes nothing
    if not terms.any():
        return fit(data, terms), gains
    best = fit(data, terms, best)
    guesses = np.zeros(len(terms))
    guesses[terms] = _significance(data, best, terms) / 2
    for term in np.flatnonzero(terms)[np.argsort(guesses[terms], kind="stable")]:
        if plain[term] and guesses[term] > 2 * prices[term]:  # safe by far, so spare the refit
            gains[term] = guesses[term]
            continue
        fewer = terms & (np.arange(len(terms)) != term)
        without = fit(data, fewer, best)
        gain = best.log_likelihood - without.log_likelihood
        if gain > prices[term] or pinned[term]:
            gains[term] = max(gain, 0)
        else:
            terms, best = fewer, without
    return best, gains


def _significance(data: Excitation, best: Fit, terms: np.ndarray) -> np.ndarray:
    """Each rate over its standard error, squared: a quick guess at the order of the gains."""
    parts = data.columns(terms, best.rates[terms])
    _, bend = data.slope_and_bend(parts.sum(axis=1) + best.spontaneous[data.group])
    information = parts.T @ weigh(parts, bend)
    return 1 / np.diag(np.linalg.inv(information + 1e-6 * np.eye(len(information))))


def prune(
    excitations: Sequence[Excitation],
    candidates: np.ndarray,
    required: np.ndarray | None = None,
    penalty: Penalty | None = None,
    ancestors: np.ndarray | None = None,
) -> Pruned:
    """The best DAG within `candidates`, a (types, types) mask, given each type's excitation.

    Where the survivors form a cycle, the edge of least gain goes, and its effect is pruned afresh.
    `required` edges always stay. `ancestors`, pairs whose direction is known, win any such contest and pay
    plain BIC; where one of them is far above its price, its gain is Wald's estimate.
    """
    size, penalty = len(excitations), penalty or Penalty()
    nothing = np.zeros((size, size), bool)
    required, ancestors = (nothing if pairs is None else pairs for pairs in (required, ancestors))
    candidates, gains = candidates & ~np.eye(size, dtype=bool), np.zeros((size, size))
    rates = np.zeros((excitations[0].hops.max(initial=0) + 1, size, size))
    stale = np.arange(size)
    while len(stale):
        for j in stale.tolist():
            data = excitations[j]
            best, term_gains = choose_parents(
                data, candidates[:, j], required[:, j], penalty, ancestors[:, j]
            )
            gains[:, j] = np.bincount(data.causes, term_gains, size)
            rates[data.hops, data.causes, j] = best.rates
        edges = (gains > 0) | required
        kept = graphs.strongest_dag(edges * (gains + (gains.max() + 1) * (ancestors + 2 * required)))
        candidates = candidates & ~(edges & ~kept)
        stale = np.flatnonzero((edges & ~kept & ~required).any(axis=0))
    return Pruned(edges, gains, rates)
