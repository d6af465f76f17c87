"""Alarm logs, topologies and graphs, read from the files that people have."""

from .alarms import read_log
from .datasets import Dataset, fetch
from .edges import read_graph, write_graph
from .events import Events
from .topology import read_topology

__all__ = ["Dataset", "Events", "fetch", "read_graph", "read_log", "read_topology", "write_graph"]
