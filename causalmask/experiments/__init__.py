"""Putting the parts together: training, evaluation, sweeps and saved runs."""

from .playing import Recording, effect_of, evaluate, record
from .policy import CausalPolicy
from .runs import Run
from .training import train

__all__ = ["CausalPolicy", "Recording", "Run", "effect_of", "evaluate", "record", "train"]
