"""Widgets for JupyterLab. Each keeps its state in traits, and leaves a still picture in the notebook."""

from .bound import BoundExplorer
from .cartpole import CartPoleExplorer
from .dashboard import TrainingDashboard
from .editor import GraphEditor
from .evidence import ATTExplorer, PruningExplorer
from .masks import MaskExplorer
from .panel import Panel
from .player import EpisodePlayer

__all__ = [
    "ATTExplorer",
    "BoundExplorer",
    "CartPoleExplorer",
    "EpisodePlayer",
    "GraphEditor",
    "MaskExplorer",
    "Panel",
    "PruningExplorer",
    "TrainingDashboard",
]
