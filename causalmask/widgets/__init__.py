"""Widgets for JupyterLab. Each keeps its state in traits, and leaves a still picture in the notebook."""

from .editor import GraphEditor
from .player import EpisodePlayer

__all__ = ["EpisodePlayer", "GraphEditor"]
