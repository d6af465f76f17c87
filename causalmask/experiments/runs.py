"""The result of training."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import networkx as nx
import pandas as pd

from ..alarms import Scenario
from ..discovery import Discovery
from ..graphs import compare_graphs
from .policy import CausalPolicy

if TYPE_CHECKING:
    from ..agents import Recipe


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    scenario: Scenario
    policy: CausalPolicy
    agent: Recipe  # the agent's settings
    discovery: Discovery | None  # None where the graph was not learned
    seed: int
    steps: int  # taken so far
    episodes: pd.DataFrame  # a row for each training episode: step (at its end), reward, steps, alarms
    graphs: list[tuple[int, nx.DiGraph]]  # each graph that was in force, and from which step

    def __repr__(self) -> str:
        graph = "no graph" if self.graph is None else f"{self.graph.number_of_edges()} edges"
        return f"Run({self.steps:,} steps, {len(self.episodes):,} episodes, {graph})"

    @property
    def graph(self) -> nx.DiGraph | None:
        """A copy of the last graph, or None for a plain agent."""
        return self.graphs[-1][1].copy() if self.graphs else None

    @property
    def scores(self) -> pd.DataFrame:
        """Each of `graphs` against the truth: step, f1, precision, recall, accuracy, shd."""
        rows = [
            {"step": step, **vars(compare_graphs(graph, self.scenario.graph))} for step, graph in self.graphs
        ]
        return pd.DataFrame(rows, columns=["step", "f1", "precision", "recall", "accuracy", "shd"])

    def save(self, path: str | PathLike) -> None:
        """Write the run to one file, which `load_run` reads."""
        from .saving import save_run

        save_run(self, path)
