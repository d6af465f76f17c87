"""The Hawkes model of a log, one effect type at a time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..discovery.hawkes import Excitation
from .background import Background
from .kernels import Field, late_peak
from .watch import PARTS, Watch


@dataclass(frozen=True, kw_only=True)
class Terms(Excitation):
    """One effect's `Excitation`. Term `field * n_types + i` is cause i, felt through that field.

    The background's terms follow. Their cause is the effect itself for a repeat, and otherwise `n_types`.
    """

    alarms: np.ndarray  # (rows,) positions in the watch
    parts: np.ndarray  # (rows,) the part of the log
    priced: np.ndarray  # (terms,) whether the term would be an edge
    lags: np.ndarray  # (terms,) the mean time from cause to effect
    part_totals: np.ndarray  # (parts, terms), and 0 for the background


def fields(watch: Watch, decay: float | None) -> list[Field]:
    """One kernel at each of the network's hops."""
    return [Field(watch, hop, decay) for hop in range(len(watch.network.hops))]


@dataclass(frozen=True)
class Model:
    """Every type felt through each of `fields`, over a background."""

    background: Background
    fields: list[Field]

    def terms(self, effect: int, candidates: np.ndarray | bool = True, ties: bool = False) -> Terms:
        """The effect's alarms, and all that might explain them. `candidates` is a mask of causes."""
        watch, size = self.background.watch, self.background.watch.network.n_types
        chosen, kept = (watch.types == effect) & watch.scored, candidates | (np.arange(size) == effect)
        alarms, before = np.flatnonzero(chosen), np.concatenate([[0], chosen.cumsum()])
        felt = [field.at(effect, kept, before, watch.starts[alarms], ties) for field in self.fields]
        blocks, parts = [block for block, _ in felt], np.array([part for _, part in felt])
        x, totals, echoes = self.background.at(effect, alarms)
        # Each field's crowd comes last: all the candidates at one rate. An edge has to stand out from it.
        x = np.column_stack([x, *(block.sum(axis=1) for block in blocks)])
        causes = np.concatenate(
            [np.tile(np.arange(size), len(felt)), [effect] * echoes, [size] * (x.shape[1] - echoes)]
        )
        hops, lags = np.pad(
            np.repeat([(f.hop, f.decay) for f in self.fields], size, 0), [(0, x.shape[1]), (0, 0)]
        ).T
        return Terms(
            features=sparse.hstack([*blocks, sparse.csc_array(x)], "csc"),
            counts=np.ones(len(alarms)),
            devices=watch.devices[alarms],
            causes=causes,
            hops=hops.astype(int),
            totals=np.concatenate([parts.sum(axis=1).ravel(), totals, parts.sum(axis=(1, 2))]),
            duration=watch.span,
            alarms=alarms,
            parts=watch.parts[alarms],
            priced=(causes != effect) & (causes != size),
            lags=lags,
            part_totals=np.hstack([*parts, np.zeros((PARTS, x.shape[1]))]),
        )

    def with_peaks(self, data: Terms, chosen: np.ndarray) -> Terms:
        """`data`, with more terms for those of the `chosen` whose effects peak after a delay."""
        chosen = chosen & (data.lags < np.inf)
        for cause, hop in sorted(set(zip(data.causes[chosen], data.hops[chosen], strict=True))):
            if peak := late_peak(self.background.watch, hop, cause, data.alarms):
                x, totals, delay = peak
                same = {"causes": cause, "hops": hop, "priced": True, "lags": delay}
                more: dict[str, Any] = {
                    name: np.append(getattr(data, name), [value] * x.shape[1]) for name, value in same.items()
                }
                data = replace(
                    data,
                    features=sparse.hstack([data.features, sparse.csc_array(x)], "csc"),
                    totals=np.append(data.totals, totals.sum(axis=0)),
                    part_totals=np.hstack([data.part_totals, totals]),
                    **more,
                )
        return data
