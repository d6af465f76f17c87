"""A scenario fitted to a log, so that agents and widgets can play on the user's own network."""

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from .. import graphs
from ..alarms import Scenario
from ..discovery import fit
from .background import Background
from .events import Events
from .knowledge import edge_mask
from .model import Model, fields
from .passive import discover
from .timescale import choose_decay
from .topology import TopologySource
from .watch import Watch

ROOT_SITES = 50  # as in the paper's scenario
BROOD = 0.4  # alarms that the most prolific type raises in a step; about as in the paper's scenario


def scenario_from_log(
    log: pd.DataFrame,
    graph: nx.DiGraph | None = None,
    topology: TopologySource | None = None,
    seed: int = 0,
    **settings: Any,
) -> Scenario:
    """A simulator's scenario with the log's types and devices, and `graph` (by default, discovered).

    The log gives each edge's hop and its rate relative to the others, how often each type arrives
    by itself, and the sites where that happens most, which become the root causes. It cannot say
    how fast repairs are, so the clock is set to make storms grow about as they do in the paper's
    scenario. `settings` are those of `Scenario`: a longer `step_time` makes storms grow faster.
    """
    graph = discover(log, topology) if graph is None else graph
    graphs.check_dag(graph)
    watch = Watch.over(Events.of(log, topology))
    network, background = watch.network, Background(watch)
    edges = edge_mask(graph.edges, network.types)
    model = Model(background, fields(watch, choose_decay(background)))
    fitted = nx.empty_graph(network.types, nx.DiGraph)
    arrivals = np.zeros((network.n_devices, network.n_types))
    np.add.at(arrivals, (watch.devices, watch.types), 1)
    brood = np.zeros(network.n_types)
    for j in range(network.n_types):
        data = model.terms(j, edges[:, j], ties=True)
        crowds = np.arange(len(data.totals))[::-1] < len(model.fields)
        best = fit(data, ~crowds)  # the edges are given, and need not stand out
        # The alarms that neither a cause nor a repeat explains arrived by themselves.
        raised = data.features @ (best.rates * (data.causes < network.n_types))
        intensity = data.features @ best.rates + best.spontaneous[data.group]
        arrivals[:, j] -= np.bincount(data.devices, raised / intensity, network.n_devices)
        for i in np.flatnonzero(edges[:, j]):
            terms = np.flatnonzero(data.causes == i)
            explained = (best.rates * data.totals)[terms].round(3)
            # The simulator has one hop for an edge. An edge that the log never shows gets one alarm.
            hop, alarms = int(explained.argmax()), max(explained.sum(), 1)
            rate = alarms / (data.totals[terms[hop]] or data.duration)
            fitted.add_edge(network.types[i], network.types[j], rate=rate, hop=hop)
            brood[i] += alarms / (data.totals[terms[0]] or data.duration)
    for *_, edge in fitted.edges(data=True):
        edge["rate"] = float(edge["rate"] * BROOD / (brood.max() * Scenario.step_time))

    settings.setdefault("transient_share", 0.0)
    scenario = Scenario.from_graph(fitted, network.topology, seed, **settings)
    shuffled = [network.types.index(name) for name in scenario.network.types]
    causal = edges.any(axis=1) | ~edges.any()
    rank = np.where(causal, arrivals, 0)[:, shuffled].ravel()
    # Below half an alarm, a site's alarms were all raised by others.
    roots = rank >= min(max(np.sort(rank)[-ROOT_SITES:][0], 0.5), rank.max())
    spontaneous = np.maximum(arrivals.sum(axis=0), 1)[shuffled]
    return replace(
        scenario,
        roots=roots,
        spontaneous=spontaneous / spontaneous.sum(),
        transient=scenario.transient & ~roots,
    )
