"""Pictures, drawn with matplotlib. Each function returns its axes."""

from .graphs import edges, graph, matrix
from .style import PALETTE, figure
from .theory import bound, distributions, mask_changes, slack

__all__ = ["PALETTE", "bound", "distributions", "edges", "figure", "graph", "mask_changes", "matrix", "slack"]
