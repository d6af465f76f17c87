"""A run: a policy, and the record of how it came to be."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from . import saving
from .graphs import compare_graphs
from .steps import Played


@dataclass(repr=False, eq=False)
class Run:
    policy: Any  # an `agents.Policy`
    agent: Any  # the agent's settings
    seed: int
    scenario: Any = None  # None in an env of your own
    discovery: Any = None  # the settings of our learner, if that learned the graph
    learner: Any = None
    steps: int = 0
    interrupted: bool = False  # whether training stopped before it was done
    graphs: list[tuple[int, nx.DiGraph]] = field(default_factory=list)  # each graph, and from which step
    gathered: int = 0  # how many steps `records` holds
    records: list[Any] = field(default_factory=list)
    rows: list[tuple] = field(default_factory=list)  # of `episodes`
    _sums: dict[int, np.ndarray] = field(default_factory=dict, init=False)  # of each env's present episode

    def __repr__(self) -> str:
        graph = "no graph" if self.graph is None else f"{self.graph.number_of_edges()} edges"
        return f"Run({self.steps:,} steps, {len(self.rows):,} episodes, {graph})"

    @property
    def graph(self) -> nx.DiGraph | None:
        """A copy of the last graph, or None for a plain agent."""
        return self.graphs[-1][1].copy() if self.graphs else None

    @property
    def episodes(self) -> pd.DataFrame:
        """A row for each training episode: the `step` at its end, its `reward` and `steps`, and means over them."""
        columns = ["step", "reward", "steps", *self.policy.sight.notes, "testing"]
        return pd.DataFrame(self.rows, columns=columns, dtype=float).astype({"step": int, "steps": int})

    @property
    def transitions(self) -> Any:
        """Every step taken in this world, as the learner is given them; None if there is none."""
        return self.records[0].join(self.records) if self.records else None

    @property
    def scores(self) -> pd.DataFrame:
        """Each of `graphs` against the scenario's truth: step, f1, precision, recall, accuracy, shd."""
        truth = self._in_a_scenario("scored").graph
        rows = [{"step": step, **vars(compare_graphs(graph, truth))} for step, graph in self.graphs]
        return pd.DataFrame(rows, columns=["step", "f1", "precision", "recall", "accuracy", "shd"])

    def add(self, played: Played) -> Any:
        """Count one step of some envs, and return the record of it that a learner is given."""
        record, notes = self.policy.sight.record(played)
        self.records.append(record)
        self.steps, self.gathered = self.steps + len(played), self.gathered + len(played)
        table = np.column_stack([played.rewards, np.ones(len(played)), *notes.values(), played.testing])
        for env, ended, row in zip(played.envs.tolist(), played.ended.tolist(), table, strict=True):
            self._sums[env] = self._sums.get(env, 0) + row
            if ended:
                reward, steps, *sums = self._sums.pop(env).tolist()
                self.rows.append((self.steps, reward, int(steps), *(total / steps for total in sums)))
        return record

    def adopt(self, graph: nx.DiGraph) -> None:
        """Put a graph in force from now on."""
        if not isinstance(graph, nx.DiGraph):
            raise TypeError(f"a graph must be an nx.DiGraph from cause to effect, not {type(graph).__name__}")
        self.policy.graph = graph.copy()
        self.graphs.append((self.steps, graph.copy()))

    def copy(self) -> "Run":
        """A run that no further training of this one changes. Our learner is left out: its steps rebuild it."""
        policy = self.policy.copy()
        learner = None if self.discovery else deepcopy(self.learner)
        graphs = [(step, graph.copy()) for step, graph in self.graphs]
        return replace(
            self, policy=policy, learner=learner, graphs=graphs, records=[*self.records], rows=[*self.rows]
        )

    def save(self, path: str | PathLike) -> None:
        """Write the run to one file, which `load_run` reads. If this fails, a file at `path` is left as it was."""
        self._in_a_scenario("saved")
        names = ("scenario", "agent", "discovery", "seed", "steps", "graphs", "transitions")
        parts = {name: getattr(self, name) for name in names} | {"kinds": self.policy.sight.kinds}
        parts |= {name: getattr(self.policy, name) for name in ("mask", "blame", "graph")}
        parts["episodes"] = [(name, column.to_numpy()) for name, column in self.episodes.items()]
        if self.learner is not None and self.discovery is None:
            loaded = isinstance(self.learner, saving.Own)
            parts["learner"] = self.learner if loaded else saving.Own(type(self.learner).__name__)
        saving.write(path, parts, self.policy.weights())

    def _in_a_scenario(self, what: str) -> Any:
        if self.scenario is None:
            raise ValueError(f"only a run in an alarm scenario can be {what}")
        return self.scenario
