"""Causal reinforcement learning on a network of alarms: learn which alarm causes which, and act on it."""

from importlib import import_module
from types import ModuleType

from . import graphs, masks
from .alarms import CausalMask, Scenario, Simulator, policies
from .discovery import Discovery, Penalty
from .episodes import returns
from .exercises import check
from .experiments import (
    cartpole,
    effect_of,
    evaluate,
    load_run,
    medians,
    outcomes,
    record,
    sweep,
    train,
)
from .graphs import compare_graphs
from .logs import (
    discover,
    fetch,
    read_graph,
    read_log,
    read_topology,
    scenario_from_log,
    triage,
    what_to_repair,
    what_to_test,
    write_graph,
)
from .network import Network
from .runs import Run


def __getattr__(name: str) -> ModuleType:
    """Load on first use the parts that bring torch, matplotlib or the widget libraries."""
    if name in ("agents", "plots", "theory", "widgets"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
