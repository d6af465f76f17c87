"""Choose the Hawkes kernel from the log itself, so that its unit of time does not matter."""

from functools import cache

import numpy as np

from ..discovery.pruning import Penalty
from .background import Background
from .model import Model, fields
from .selection import losses, sketch
from .watch import Watch, gaps

STRIDE = 3.0  # the factor between one decay time tried and the next
SAMPLE = 40_000  # alarms are enough to choose by


def choose_decay(background: Background) -> float | None:
    """The decay time that scores best, or None if "while the cause is active" beats it.

    Every type may excite every other here, so ties are left out: each would explain the other.
    """
    watch = background.watch
    if len(watch.starts) > 1.5 * SAMPLE:
        clock, moments = watch.clock
        watch = Watch.over(watch, 8 * moments / len(clock) % 1 < SAMPLE / len(moments))  # eight stretches
        background = Background(watch)

    size = watch.network.n_types

    @cache
    def score(decay: float | None) -> float:
        model, total = Model(background, fields(watch, decay)), 0.0
        for data in map(model.terms, range(size)):
            rough, price = sketch(data), Penalty()(len(data.counts), size)
            total += rough.log_likelihood - np.minimum(losses(data, rough).sum(axis=0), price).sum()
        return total

    def height(k: int) -> float:
        return score(first * STRIDE**k)

    first, k = gaps(watch.starts, watch.places, [0.2], watch.tick)[0], 0
    for step in (1, -1):
        while watch.tick / 2 < first * STRIDE ** (k + step) < watch.span and height(k + step) > height(k) + 1:
            k += step
    if (watch.ends > watch.starts).any() and score(None) > height(k):
        return None
    # The top of the parabola through the best point and its two neighbours.
    slope, bend = (height(k + 1) - height(k - 1)) / 2, 2 * height(k) - height(k + 1) - height(k - 1)
    return first * STRIDE ** (k + float(np.clip(slope / bend, -0.5, 0.5)) if bend > 1 else k)
