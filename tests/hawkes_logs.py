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


DAY = 86_400
MONTH = 30 * DAY


def _windows(rng, time, count, length):
    """(times, count): whether each time falls in each of some windows."""
    since = time[:, None] - rng.uniform(0, MONTH, count)
    return (since >= 0) & (since < length)


# How busy a device is at each time, for all types alike.
BACKGROUNDS = {
    "steady": lambda rng, time, device: np.ones(len(time)),
    "a week missing": lambda rng, time, device: 1.0 * (abs(time - 13.5 * DAY) > 3.5 * DAY),
    "busier by day": lambda rng, time, device: 1 + 9 * (time % DAY < 0.4 * DAY),
    "maintenance windows": lambda rng, time, device: 1 + 60 * _windows(rng, time, 4, 3600).any(axis=1),
    "the rate triples": lambda rng, time, device: 1 + 2 * (time > MONTH / 2),
    "windows on one device": lambda rng, time, device: (
        1 + 200 * _windows(rng, time, 3, 1800).any(1) * (device == 0)
    ),
    "devices in other time zones": lambda rng, time, device: 1 + 9 * ((time / DAY + device / 4) % 1 < 0.3),
    "devices come on line": lambda rng, time, device: 1.0 * (time > MONTH * device / 4),
}


def _first_row(column, value):
    return lambda log: log.assign(**{column: log[column].mask(log.index == 0, value)})


def _held_back(log):
    """For half a day in each week, alarms are queued, and then all stamped at once."""
    late = (-log["start"]) % (7 * DAY)
    return log.assign(start=log["start"] + late * (late < DAY / 2))


# What can befall the record afterwards.
FLAWS = {
    "a row stamped 1970": _first_row("start", 0),
    "an end in 2099": lambda log: _first_row("end", 4.1e9)(log.assign(end=log["start"] + 100)),
    "every row five times": lambda log: pd.concat([log] * 5),
    "every row sent again": lambda log: pd.concat([log, log.assign(start=log["start"] + 1 + log.index % 3)]),
    "stamped in batches": _held_back,
}


def month_log(graph, change="steady", *, rows=6000, delay=None, strength=0.5, uneven=False, seed=0):
    """About `rows` alarms on four devices, stamped to the second, under one of `BACKGROUNDS` or `FLAWS`."""
    rng, alarms = np.random.default_rng(seed), {}
    delay = delay or (lambda rng, size: rng.exponential(30, size))
    size = int(rows / (len(graph) + 1.2 * strength * graph.number_of_edges()))
    time, device = np.arange(0, MONTH, 60).repeat(4), np.tile(range(4), MONTH // 60)
    busy = BACKGROUNDS["steady" if change in FLAWS else change](rng, time, device)
    arrivals = rng.choice(len(time), (len(graph), size), p=busy / busy.sum())
    if uneven:  # each type has a rate of its own on each device
        arrivals = [own[rng.random(size) < rng.random(4)[device[own]] ** 3] for own in arrivals]
    for name, own in zip(nx.topological_sort(graph), arrivals, strict=True):
        born = [
            alarms[cause].repeat(rng.poisson(strength, len(alarms[cause])), 0) for cause in graph.pred[name]
        ]
        born = [some + np.outer(delay(rng, len(some)), [0, 1]) for some in born]
        alarms[name] = np.concatenate(
            [np.column_stack([device[own], time[own] + rng.uniform(0, 60, len(own))]), *born]
        )
    tables = [
        pd.DataFrame({"type": name, "device": some[:, 0].astype(int), "start": (1.7e9 + some[:, 1]).round()})
        for name, some in alarms.items()
    ]
    return FLAWS.get(change, pd.DataFrame.copy)(pd.concat(tables, ignore_index=True))
