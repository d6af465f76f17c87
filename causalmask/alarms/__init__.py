"""The alarm network: scenarios, the simulator, its Gymnasium envs and rule-based policies."""

from . import policies
from .envs import FaultAlarmEnv, FaultAlarmVectorEnv
from .recorder import Recorder
from .scenario import Scenario, random_topology
from .simulator import Simulator
from .wrapper import CausalMask
