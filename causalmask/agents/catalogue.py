"""Our agents, by name."""

from .. import checks
from .base import Recipe
from .dqn import D3QN, DQN
from .ppo import PPO
from .sac import SAC

AGENTS: dict[str, type[PPO | SAC | DQN]] = {"ppo": PPO, "sac": SAC, "dqn": DQN, "d3qn": D3QN}


def recipe(agent: str | Recipe, preset: str | None = None) -> Recipe:
    """The settings that a name stands for: ours, "paper" or "general". Settings are returned as they are."""
    if any(agent is kind for kind in AGENTS.values()):
        raise TypeError(f"agent must be a settings object, such as {agent.__name__}(), not the class")  # type: ignore[union-attr]
    if callable(agent):
        return agent
    checks.one_of("agent", agent, AGENTS)
    return getattr(AGENTS[agent], preset)() if preset else AGENTS[agent]()
