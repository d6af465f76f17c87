"""PPO, SAC, DQN and D3QN under a mask, for any env with discrete actions. Only this package imports torch."""

from ..steps import Steps
from .base import Agent, Recipe, build, one_thread, probabilities, set_weights, weights_of
from .catalogue import AGENTS, recipe
from .dqn import D3QN, DQN
from .general import train
from .policy import Policy
from .ppo import PPO
from .sac import SAC
from .views import Shapes, View
