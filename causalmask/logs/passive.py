"""A causal graph from a passive log: orient by time order, then prune by BIC.

These are the online learner's two steps. With no repairs to orient by, the first has only the
weaker evidence of which type predicts the other.
"""

from collections.abc import Collection
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from .. import checks, graphs
from ..discovery.learner import Discovery
from ..discovery.pruning import Penalty, choose_parents, prune
from ..progress import progress_bar
from .events import Events
from .kernels import Excitations
from .labels import match
from .timescale import choose_decay, echoes
from .topology import TopologySource

PENALTY = Penalty(extended=0.5)  # one fit has fewer chances at luck than the online learner's many
SLOW = 100  # a second kernel, this many times slower, catches the causes that take their time
PASSES = 8  # about how often each type's features are built, which is what the progress bar counts
LONG = 2_000_000  # alarms × types, past which the wait is worth a progress bar


def discover(
    log: pd.DataFrame,
    topology: TopologySource | None = None,
    *,
    required: Collection[graphs.Edge] = (),
    forbidden: Collection[graphs.Edge] = (),
    penalty: Penalty | None = None,
    sure: float = 0.8,
    progress: bool = True,
) -> nx.DiGraph:
    """The DAG over the log's types that explains it best. With no topology, devices are unlinked.

    `required` and `forbidden` list (cause, effect) pairs. Each edge of the result carries:

    strength: how many alarms of the effect one alarm of the cause raises, on average.
    gain: the log-likelihood that the edge adds.
    confidence: its share of the evidence from time order. At 0.5, the reverse is as plausible.

    Pruning drops i → j when another type stands between them, which means little if their order is
    in doubt. So along a chain of edges whose confidence is below `sure`, the short cuts are put
    back, with a gain of 0 and the strength that passes by way of the others. `sure=0` adds none.

    `graph.graph["decay"]` is the time scale found, in the log's unit (seconds, for dates), or None
    if alarms excite for as long as they are active.
    """
    checks.number("sure", sure, 0, 1)
    penalty = penalty or PENALTY
    pins = Discovery(required=required, forbidden=forbidden, penalty=penalty)
    events = Events.of(log, topology)
    types = events.network.types
    must, allowed = edge_mask(pins.required, types), ~edge_mask(pins.forbidden, types)
    np.fill_diagonal(allowed, True)

    with progress_bar(PASSES * len(types), progress and len(events.log) * len(types) > LONG, "fit") as bar:

        def advance() -> None:
            bar.total = max(bar.total, bar.n + 2)
            bar.update()

        repeats = echoes(events)
        decay = choose_decay(events, repeats, advance)
        decays = [None] if decay is None else [decay, SLOW * decay]
        excitations = replace(Excitations.of(events, decays, repeats), on_build=advance)
        leads = _leads(replace(excitations, ties=False), penalty)
        margin = np.where(allowed, leads - leads.T * allowed.T, 0)
        ancestors = graphs.closure(graphs.strongest_dag(np.where(must, margin.max() + 1, margin)))
        pruned = prune(excitations, allowed & ~ancestors.T, must, penalty, ancestors, repeats=True)
        bar.update(bar.total - bar.n)

    # Each direction is credited with the price of an edge, so that slight evidence stays near 0.5.
    evidence = leads + PENALTY(len(events.types) / len(types), len(types))
    confidence = evidence / (evidence + evidence.T)
    in_doubt = pruned.edges & (confidence < sure) & ~must & allowed.T
    direct = pruned.edges * pruned.explained / np.bincount(events.types)[:, None]
    strength = np.where(pruned.edges, direct, np.linalg.inv(np.eye(len(types)) - direct))
    graph = nx.DiGraph(decay=decay)
    graph.add_nodes_from(types)
    for i, j in np.argwhere(pruned.edges | graphs.closure(in_doubt) & allowed):
        graph.add_edge(
            types[i],
            types[j],
            strength=float(strength[i, j]),
            gain=float(pruned.gains[i, j]),
            confidence=float(confidence[i, j]),
        )
    return graph


def _leads(excitations: Excitations, penalty: Penalty) -> np.ndarray:
    """(types, types): the log-likelihood that i's past adds to j, with cycles allowed."""
    size = len(excitations)
    leads, everything = np.zeros((size, size)), np.ones(size, bool)
    for j, data in enumerate(excitations):
        leads[:, j] = np.bincount(
            data.causes, choose_parents(data, everything, ~everything, penalty)[1], size
        )
    np.fill_diagonal(leads, 0)
    return leads


def edge_mask(edges: Collection[graphs.Edge], types: tuple) -> np.ndarray:
    """(types, types): the listed pairs, whose names may be spelt otherwise than in the log."""
    names = match({name for edge in edges for name in edge}, types)
    graphs.check_names([name for edge in edges for name in edge if name not in names], types)
    mask = np.zeros((len(types), len(types)), bool)
    for cause, effect in edges:
        mask[types.index(names[cause]), types.index(names[effect])] = True
    return mask
