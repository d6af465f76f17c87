"""Logs drawn from a known Hawkes process, by its branching form: independent of the likelihood code."""

import networkx as nx
import numpy as np
import pandas as pd


def branching_log(
    graph, *, devices=4, arrivals=60, strength=0.5, decay=5.0, span=100_000, repeats=0.0, seed=0
):
    """Each alarm raises a Poisson number of each effect on its device, after exponential delays."""
    rng, rows = np.random.default_rng(seed), {}

    def children(parents, mean, delay):
        born = parents.repeat(rng.poisson(mean, len(parents)), axis=0)
        return born + np.outer(rng.exponential(delay, len(born)), [0, 1])

    for name in nx.topological_sort(graph):
        size = arrivals * devices
        own = [np.column_stack([rng.integers(devices, size=size), rng.uniform(0, span, size)])]
        own = [np.concatenate(own + [children(rows[cause], strength, decay) for cause in graph.pred[name]])]
        while len(own[-1]):
            own.append(children(own[-1], repeats, 40 * decay))
        rows[name] = np.concatenate(own)
    tables = [
        pd.DataFrame({"type": name, "device": alarms[:, 0].astype(int), "start": alarms[:, 1]})
        for name, alarms in rows.items()
    ]
    return pd.concat(tables).sort_values("start", ignore_index=True)
