"""All that a real log needs: reading it, discovering its graph, triage, and a scenario fitted to it."""

from .alarms import read_log
from .datasets import Dataset, fetch
from .edges import read_graph, write_graph
from .events import Events
from .from_log import scenario_from_log
from .knowledge import what_to_test
from .passive import discover
from .storms import triage, what_to_repair
from .topology import read_topology

__all__ = [
    "Dataset",
    "Events",
    "discover",
    "fetch",
    "read_graph",
    "read_log",
    "read_topology",
    "scenario_from_log",
    "triage",
    "what_to_repair",
    "what_to_test",
    "write_graph",
]
