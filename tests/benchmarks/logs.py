"""`discover` on logs with known graphs: accuracy, time beside gCastle's TTPM, and scaling.

    python tests/benchmarks/logs.py FOLDER [--only PATTERN] [--ttpm TIMES] [--scale] [--tests CSV] [--backgrounds]

FOLDER holds a folder for each log, with Alarm.csv, DAG.npy and perhaps Topology.npy.
To time another version, put its folder on PYTHONPATH. Those named synthetic*
are scored for accuracy alone. Times are CPU seconds. Each measurement has a process of its own.
"""

import argparse
import logging
import signal
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
import pandas as pd
from measure import alone, peak, timed

import causalmask as cm

sys.path.append(str(Path(__file__).parents[1]))
from hawkes_logs import BACKGROUNDS, FLAWS, month_log


def accuracy(folder):
    data = cm.fetch(folder)
    graph, seconds = timed(cm.discover, data.log, data.topology, progress=False)
    print(f"{folder.name}: {data}, {data.graph.number_of_edges()} true edges")
    estimates = {
        "discover": graph,
        "every pair": nx.complete_graph(data.graph, nx.DiGraph),
    }
    for name, estimate in estimates.items():
        print(f"  {name:20}{cm.compare_graphs(estimate, data.graph)}")
    ours, guess, truth = (nx.DiGraph(g.to_undirected()) for g in (graph, estimates["every pair"], data.graph))
    scores = [cm.compare_graphs(estimate, truth).f1 for estimate in (ours, guess)]
    print(f"  {'ignoring direction':20}F1 {scores[0]:.3f}; every pair {scores[1]:.3f}")
    for name, stable in (("stability = 1", True), ("stability < 1", False)):
        edges = [(i, j) for i, j, stability in graph.edges(data="stability") if (stability == 1) == stable]
        right, wrong = (
            sum(dag.has_edge(*edge) for edge in edges) for dag in (data.graph, data.graph.reverse())
        )
        print(f"  {name:20}{len(edges)} edges: {right} right, {wrong} reversed")
    print(f"  {'time':20}{seconds:.2f} s, decay {graph.graph['decay']}", flush=True)
    return seconds


def repairs(folder):
    """F1 as the true graph answers tests: those that `what_to_test` names in turn, or random ones."""
    data, names, rows = cm.fetch(folder), [], []

    def after(names, choice, seed=0):
        tested = {name: nx.descendants(data.graph, name) for name in names}
        graph = cm.discover(data.log, data.topology, tested=tested, progress=False)
        rows.append(
            (folder.name, choice, seed, len(names), round(cm.compare_graphs(graph, data.graph).f1, 3))
        )
        return graph

    for _ in range(11):
        names.append(cm.what_to_test(after(names, "chosen"))[0])
    for seed in range(10):
        for count in (3, 5, 10):
            after(np.random.default_rng(seed).permutation(data.graph)[:count].tolist(), "random", seed)
    table = pd.DataFrame(rows, columns=["log", "choice", "seed", "tests", "f1"])
    print(table.groupby(["choice", "tests"])["f1"].agg(["mean", "min", "max"]).round(3), flush=True)
    return table


def backgrounds():
    """For seeds 0 to 4: false edges among independent types, and F1 for a graph of as many edges as types."""
    for types, change in [*((8, change) for change in [*BACKGROUNDS, *FLAWS]), (150, "steady")]:
        false, f1 = [], []
        for seed in range(5):
            none, truth = (cm.graphs.random_dag(types, edges, seed) for edges in (0, types))
            false.append(len(cm.discover(month_log(none, change, seed=seed), progress=False).edges))
            f1.append(
                cm.compare_graphs(cm.discover(month_log(truth, change, seed=seed), progress=False), truth).f1
            )
        print(f"{types:3} types, {change:28} false edges {false}, F1 {np.round(f1, 2).tolist()}", flush=True)


def many_types(rows):
    truth = cm.graphs.random_dag(500, 500)
    graph, seconds = timed(cm.discover, month_log(truth, rows=rows), progress=False)
    print(
        f"500 types, {rows:,} rows: {seconds:.0f} s, peak {peak():.0f} MB, {cm.compare_graphs(graph, truth)}"
    )


def ttpm(folder, cap):
    """Stock TTPM's time with its 20-edge limit lifted, and whether it finished within the cap."""
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    from castle.algorithms import TTPM

    class Capped(BaseException):
        pass

    def stop(*_):
        # TTPM has a bare `except` in its inner loop, so the timer repeats until one gets through.
        raise Capped

    data = cm.fetch(folder)
    topology = data.topology or nx.empty_graph(data.log["device"].max() + 1)
    events = data.log[["type", "start", "device"]].set_axis(["event", "timestamp", "node"], axis=1)
    model = TTPM(nx.to_numpy_array(topology), delta=0.1, max_hop=int(bool(data.topology)), max_iter=10_000)
    signal.signal(signal.SIGPROF, stop)
    began = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, cap, 0.5)
    try:
        model.learn(events)
    except Capped:
        return time.process_time() - began, False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - began, True


def lengthen(folder, rows, path):
    """The log repeated end to end, and cut to `rows`."""
    log = cm.fetch(folder).log
    span = log["end"].max() + 1
    copies = [
        log.assign(start=log.start + k * span, end=log.end + k * span) for k in range(rows // len(log) + 1)
    ]
    pd.concat(copies).head(rows).to_csv(path, index=False)


def scaling(folder, path):
    topology = cm.fetch(folder).topology
    log, reading = timed(cm.read_log, path)
    graph, discovering = timed(cm.discover, log, topology, progress=False)
    _, ranking = timed(cm.triage, log, graph, topology)
    print(
        f"{len(log):>9,} rows: read {reading:.1f} s, discover {discovering:.1f} s, triage {ranking:.1f} s,",
        f"peak {peak():.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", help="a pattern for the names of the logs")
    parser.add_argument("--ttpm", type=float, metavar="TIMES", help="run TTPM for up to TIMES our time")
    parser.add_argument(
        "--scale", action="store_true", help="repeat each log up to a million rows, and try 500 types"
    )
    parser.add_argument("--tests", metavar="CSV", help="let each real log's graph answer tests; save the F1s")
    parser.add_argument("--backgrounds", action="store_true", help="simulate each change of background")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.folder.glob(f"{options.only}/DAG.npy"))
    if not folders:
        parser.error(f"no {options.only}/DAG.npy in {options.folder}")
    curves = []
    for folder in folders:
        ours = alone(accuracy, folder)
        if folder.name.startswith("synthetic"):  # TTPM would add an hour
            continue
        if options.tests:
            curves.append(alone(repairs, folder))
            pd.concat(curves).to_csv(options.tests, index=False)
        if options.ttpm:
            theirs, finished = alone(ttpm, folder, options.ttpm * ours)
            outcome = "finished in" if finished else "unfinished after"
            print(f"  {'TTPM':20}{outcome} {theirs:.0f} s, {theirs / ours:.0f} times ours")
        for rows in (10_000, 100_000, 1_000_000) if options.scale else ():
            with TemporaryDirectory() as scratch:
                alone(lengthen, folder, rows, Path(scratch) / "log.csv")
                alone(scaling, folder, Path(scratch) / "log.csv")
    if options.backgrounds:
        alone(backgrounds)
    for rows in (50_000, 300_000) if options.scale else ():
        alone(many_types, rows)
