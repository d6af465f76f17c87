"""Pictures on matplotlib axes, which each function returns. The widgets show the same drawings as SVG."""

from .curves import curves, dots
from .graphs import edges, graph, matrix
from .storm import alarms, family_tree, history
from .style import PALETTE, figure, logarithmic
from .theory import bound, distributions, mask_changes, slack

__all__ = [
    "PALETTE",
    "alarms",
    "bound",
    "curves",
    "distributions",
    "dots",
    "edges",
    "family_tree",
    "figure",
    "graph",
    "history",
    "logarithmic",
    "mask_changes",
    "matrix",
    "slack",
]
