"""Choose the Hawkes kernel from the log itself, so that its unit of time does not matter."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ..discovery.hawkes import fit
from .events import Events
from .kernels import Excitations, Field

ECHOES = 5
STRIDE = 3.0  # the factor between one decay time tried and the next


def echoes(events: Events) -> list[Field]:
    """Kernels for a type to repeat itself by, spanning the gaps between one site's alarms.

    Without them, two types that each come in bursts would be taken for cause and effect.
    """
    gaps = events.gaps(events.places * events.network.n_types + events.types)
    if not len(gaps):
        return []
    short, long = np.quantile(gaps, [0.01, 0.9])
    return [Field(events, 0, decay) for decay in np.geomspace(short, long, ECHOES if long > 2 * short else 1)]


def choose_decay(
    events: Events, echoes: list[Field], on_build: Callable[[], object] = lambda: None
) -> float | None:
    """The decay time of greatest likelihood, or None if "while the cause is active" beats it.

    Every type may excite every other here, so ties are left out: each would explain the other.
    """

    def likelihood(decay: float | None) -> float:
        excitations = replace(Excitations.of(events, [decay], echoes), ties=False, on_build=on_build)
        return sum(fit(data).log_likelihood for data in excitations)

    gaps = events.gaps(events.places)
    first = float(np.quantile(gaps, 0.2)) if len(gaps) else events.tick
    height = cache(lambda k: likelihood(first * STRIDE**k))
    k, longest = 0, np.ptp(events.starts)
    for step in (1, -1):
        while (
            events.tick / 2 < first * STRIDE ** (k + step) < 2 * longest and height(k + step) > height(k) + 1
        ):
            k += step
    if (events.ends > events.starts).any() and likelihood(None) > height(k):
        return None
    # The top of the parabola through the best point and its two neighbours.
    slope, bend = (height(k + 1) - height(k - 1)) / 2, 2 * height(k) - height(k + 1) - height(k - 1)
    return first * STRIDE ** (k + float(np.clip(slope / bend, -0.5, 0.5)) if bend > 1 else k)
