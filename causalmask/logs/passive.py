"""A causal graph from a log: orient by test repairs, or failing them by time order, then prune by BIC.

These are the online learner's two steps. Where nothing was repaired, the first has only the
weaker evidence of which type predicts the other.
"""

from collections.abc import Collection, Hashable, Mapping

import networkx as nx
import numpy as np
import pandas as pd

from .. import graphs
from ..discovery.pruning import Penalty
from ..progress import progress_bar
from .background import Background
from .events import Events
from .knowledge import Knowledge
from .model import Model, fields
from .selection import choose_causes
from .storms import LAGS
from .timescale import choose_decay
from .topology import TopologySource
from .watch import Watch

SLOW = 100  # a second kernel, this many times slower, catches the causes that take their time
LONG = 2_000_000  # alarms × types, past which the wait is worth a progress bar


def discover(
    log: pd.DataFrame,
    topology: TopologySource | None = None,
    *,
    tested: Mapping[Hashable, Collection[Hashable]] | None = None,
    required: Collection[graphs.Edge] = (),
    forbidden: Collection[graphs.Edge] = (),
    penalty: Penalty | None = None,
    progress: bool = True,
) -> nx.DiGraph:
    """The DAG over the log's types that explains it best. With no topology, devices are unlinked.

    `tested` maps each type that had a test repair to all the types that cleared with it. `required`
    and `forbidden` list (cause, effect) pairs. Each edge of the result carries:

    basis: what its direction rests on: a "test", a "pin", or "time order" alone.
    stability: the share of five parts of the log that bear it out.
    confidence: its share of the evidence from time order. At 0.5, the reverse is as plausible.
    strength: how many alarms of the effect one alarm of the cause raises, on average.
    gain: about the log-likelihood that it adds.
    lag, reach: if there is a decay time, how long the effect takes on average, and for how long
        after the cause it is worth blaming on it.

    `graph.graph["decay"]` is the time scale found, in the log's unit (seconds, for dates), or None
    if alarms excite for as long as they are active.
    """
    if not isinstance(penalty := penalty or Penalty(), Penalty):
        raise TypeError(f"penalty must be a Penalty, not {penalty!r}")
    events = Events.of(log, topology)
    types, size = events.network.types, events.network.n_types
    known = Knowledge(types, {} if tested is None else tested, required, forbidden)
    background = Background(Watch.over(events))
    alarms = np.bincount(background.watch.types)

    def prices(penalty: Penalty, rivals: int) -> np.ndarray:
        return np.tile([penalty(count, rivals) for count in alarms], (size, 1))

    with progress_bar(2 * size, progress and len(events.log) * size > LONG, "fit") as bar:
        decay = choose_decay(background)

        def advance() -> None:
            bar.update(int(bar.n < bar.total))

        # Orient. With cycles allowed, how much does each type's recent past add to each other type?
        everything, price = np.ones((size, size), bool), prices(Penalty(extended=0.5), size)
        quick = fields(background.watch, decay)
        leads = choose_causes(Model(background, quick), everything, price, None, advance)
        margin = np.where(known.allowed, leads.gains - (leads.gains * known.allowed).T, 0)
        proved = graphs.closure(known.cleared | known.required)
        order = graphs.closure(graphs.strongest_dag(np.where(proved, margin.max() + 1, margin)))

        # Prune. The fewer of all rates are plainly real, the more one must gain to be more than luck.
        # A pair that a test has linked was not picked from many, and pays nothing for luck.
        background = Background(background.watch, leads.unprompted)
        model = Model(background, quick + (fields(background.watch, SLOW * decay) if decay else []))
        rates = size * size * len(model.fields)
        odds = rates // max((leads.gains > prices(penalty, rates)).sum(), 1)
        price = np.where(known.cleared, prices(penalty, 1), prices(penalty, odds))
        price[known.required] = -np.inf
        found = choose_causes(model, known.allowed & ~order.T, price, order, advance)

    graph = nx.DiGraph(decay=decay)
    graph.add_nodes_from(
        (name, {"tested": True} if i in known.tested else {}) for i, name in enumerate(types)
    )
    # Each direction is credited with the price of an edge, so that slight evidence stays near 0.5.
    evidence = leads.gains + Penalty(extended=0.5)(alarms.mean(), size)
    for i, j in np.argwhere(known.complete((found.gains > 0) | known.required)):
        basis, first = known.basis(i, j), leads.by_part[:, i, j] >= leads.by_part[:, j, i]
        edge = {
            "stability": np.mean((found.by_part[:, i, j] > 0) & (first | (basis != "time order"))),
            "confidence": evidence[i, j] / (evidence[i, j] + evidence[j, i]),
            "strength": found.explained[i, j] / alarms[i],
            "gain": found.gains[i, j],
        }
        if decay:
            edge["lag"] = lag = found.lags[i, j] if found.gains[i, j] else decay
            edge["reach"] = LAGS * lag
            if lag == SLOW * decay:  # spread so thin, an edge soon sinks below chance
                above = np.log(max(edge["strength"] / lag / found.chance[j], 1))
                edge["reach"] = max(min(above, LAGS) * lag, LAGS * decay)
        graph.add_edge(types[i], types[j], basis=basis, **{name: float(x) for name, x in edge.items()})
    return graph
