"""Putting the parts together: training, evaluation, sweeps and saved runs."""

from . import cartpole
from .playing import Recording, effect_of, evaluate, record
from .policy import CausalPolicy
from .runs import Run
from .saving import load_run
from .summaries import medians, outcomes
from .sweeps import sweep
from .training import train

__all__ = [
    "CausalPolicy",
    "Recording",
    "Run",
    "cartpole",
    "effect_of",
    "evaluate",
    "load_run",
    "medians",
    "outcomes",
    "record",
    "sweep",
    "train",
]
