"""Choose each type's causes by BIC, as the online learner's pruning does, but among thousands of terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .. import graphs
from ..discovery.hawkes import Fit, dense, fit, weigh
from .model import Model, Terms
from .watch import PARTS


@dataclass(frozen=True)
class Causes:
    """What each chosen cause does for each effect, with `[cause, effect]` on the last two axes."""

    gains: np.ndarray  # the log-likelihood that it adds
    explained: np.ndarray  # how many of the effect's alarms it raised
    lags: np.ndarray  # the mean delay of the kernel that raised most of them
    chance: np.ndarray  # (types,) the rate that the effect typically had anyway, when one of its alarms came
    unprompted: np.ndarray  # (alarms,) the probability that no other type raised each
    by_part: np.ndarray  # (parts, types, types) what each part of the log would lose without it


def choose_causes(
    model: Model,
    candidates: np.ndarray,
    prices: np.ndarray,
    order: np.ndarray | None,
    on_fit: Callable[[], object],
) -> Causes:
    """The `candidates` that pay their `prices`, both (types, types).

    With no `order`, cycles are allowed and ties are left out. With one, a cycle loses its weakest edge,
    sparing the pairs in `order`, and that edge's effect is chosen afresh.
    """
    size = len(candidates)
    table, chance, stale = np.zeros((3 + PARTS, size + 1, size)), np.zeros(size), np.arange(size)
    unprompted = np.ones(len(model.background.watch.types))
    while len(stale):
        for j in stale.tolist():
            data, price = model.terms(j, candidates[:, j], ties=order is not None), np.append(prices[:, j], 0)
            best, gains = select(data, price[data.causes])
            # A cause that acts after a delay fits badly, and others make up for it. So give it its peak.
            if order is not None and (peaked := model.with_peaks(data, gains > 0)) is not data:
                data, (best, gains) = peaked, select(peaked, price[peaked.causes])
            explained = best.rates * data.totals * data.priced
            sums = [np.bincount(data.causes, x, size + 1) for x in (gains, explained, *losses(data, best))]
            table[1:, :, j], rising = sums, np.argsort(explained)
            table[0, data.causes[rising], j] = data.lags[rising]
            anyway = data.features @ (best.rates * ~data.priced) + best.spontaneous[data.group]
            chance[j] = np.median(anyway if len(anyway) else 1)
            unprompted[data.alarms] = anyway / (anyway + data.features @ (best.rates * data.priced))
            on_fit()
        lags, gains, explained, *by_part = table[:, :size]
        if order is None:
            break
        cut = (gains > 0) & ~graphs.strongest_dag(gains + (gains.max() + 1) * order)
        candidates, stale = candidates & ~cut, np.flatnonzero(cut.any(axis=0))
    return Causes(gains, explained, lags, chance, unprompted, np.array(by_part))


def sketch(data: Terms) -> Fit:
    """A rough fit of all the terms, by a few steps of EM. Unlike Newton's, they stay cheap for 500 types."""
    x, transposed = data.features, data.features.T
    scale = np.divide(1, data.totals, out=np.zeros(len(data.totals)), where=data.totals > 0)
    rates, spontaneous = scale, np.bincount(data.group) / data.duration / 10
    for _ in range(25):
        weights = 1 / (x @ rates + spontaneous[data.group])
        rates = rates * (transposed @ weights) * scale
        spontaneous = (spontaneous * np.bincount(data.group, weights) + 1e-6) / data.duration
    return Fit(rates, spontaneous, -np.log(weights).sum() - len(weights))


def losses(data: Terms, best: Fit) -> np.ndarray:
    """(parts, terms): the log-likelihood lost without each term, if no other rate moved to make up for it."""
    used = np.flatnonzero(best.rates * data.priced)
    x, intensity = data.features[:, used].tocoo(), data.features @ best.rates + best.spontaneous[data.group]
    # An alarm that nothing else explains can always be put down to chance, once on its device.
    shares = x.data * best.rates[used][x.col] / (intensity + 1 / data.duration)[x.row]
    lost = np.bincount(
        data.parts[x.row] * len(best.rates) + used[x.col],
        -np.log1p(-shares.clip(max=1 - 1e-12)),
        data.part_totals.size,
    )
    return lost.reshape(PARTS, -1) - best.rates * data.priced * data.part_totals


def select(data: Terms, prices: np.ndarray) -> tuple[Fit, np.ndarray]:
    """Drop the terms that do not pay their `prices`, weakest first.

    Returns the fit, and each term's gain. Only the close calls get a refit.
    """
    rough = sketch(data)
    terms = ~data.priced | (losses(data, rough).sum(axis=0) > prices / 2)
    if not (terms & data.priced).any():
        return replace(rough, rates=rough.rates * terms), np.zeros(len(terms))
    best = fit(data, terms, rough)
    terms &= (best.rates * data.totals > 0.05) | ~data.priced
    gains, own = _gains(data, best)
    for term in np.argsort(gains - prices, kind="stable"):
        if terms[term] and data.priced[term] and own[term] * gains[term] < 3 * prices[term]:
            fewer = terms & (np.arange(len(terms)) != term)
            without = fit(data, fewer, best)
            gains[term] = best.log_likelihood - without.log_likelihood
            if gains[term] <= prices[term]:
                terms, best = fewer, without
    return replace(best, rates=best.rates * terms), terms * np.maximum(gains, _gains(data, best)[0])


def _gains(data: Terms, best: Fit) -> tuple[np.ndarray, np.ndarray]:
    """About what each term adds, and the share of its information that no other term holds."""
    used, own = best.rates * data.totals > 0.05, np.zeros(len(best.rates))
    parts = data.columns(used, best.rates[used])
    parts = weigh(parts, 1 / (parts.sum(axis=1) + best.spontaneous[data.group]))
    information = dense(parts.T @ parts) + 1e-6 * np.eye(used.sum())
    own[used] = 1 / (np.diag(information) * np.diag(np.linalg.inv(information)))
    return own * losses(data, best).sum(axis=0).clip(0), own
