"""Putting the parts together: training, evaluation, sweeps and saved runs."""

from . import cartpole
from .loading import load_run
from .playing import Recording, effect_of, evaluate, record
from .summaries import medians, outcomes
from .sweeps import sweep
from .training import train
