"""PPO, SAC, DQN and D3QN under a mask, for any env with discrete actions. Only this package imports torch."""

from .base import Agent, Recipe, build, one_thread, probabilities, set_weights, weights_of
from .catalogue import AGENTS, recipe
from .dqn import D3QN, DQN
from .general import EnvPolicy, EnvRun, train
from .loop import Played, Tally, interact, reports
from .ppo import PPO
from .sac import SAC
from .views import Shapes, Steps, View

__all__ = [
    "AGENTS",
    "D3QN",
    "DQN",
    "PPO",
    "SAC",
    "Agent",
    "EnvPolicy",
    "EnvRun",
    "Played",
    "Recipe",
    "Shapes",
    "Steps",
    "Tally",
    "View",
    "build",
    "interact",
    "one_thread",
    "probabilities",
    "recipe",
    "reports",
    "set_weights",
    "train",
    "weights_of",
]
