"""A policy's score, played a little at a time so that a widget stays quick."""

import numpy as np
import pandas as pd

from ..alarms import Scenario
from ..alarms.policies import Policy
from ..experiments import evaluate
from ..plots.charts import Estimate

EPISODES = 256
EFFORT = (
    1_000_000  # alarms × repairs. A policy that loses whole storms is slow to play, and plainly bad sooner
)


class Trial:
    """The episodes played so far. Every trial on a scenario meets the same start states, in the same order."""

    def __init__(self, scenario: Scenario, policy: Policy) -> None:
        self.scenario, self.policy = scenario, policy
        self.reward, self.steps, self.alarms = np.zeros((3, 0))

    @property
    def done(self) -> bool:
        return len(self.steps) >= EPISODES or bool(self.steps @ self.alarms > EFFORT)

    def play(self) -> None:
        batch = 8 if self.scenario.latched else 32  # a fast storm holds many more alarms
        played = evaluate(self.scenario, self.policy, batch, seed=len(self.steps) // batch)
        for name in ("reward", "steps", "alarms"):
            setattr(self, name, np.append(getattr(self, name), played[name]))


def estimate(values: np.ndarray) -> Estimate | None:
    """A mean, and the half-width of its 95% interval."""
    return (values.mean(), 1.96 * values.std(ddof=1) / np.sqrt(len(values))) if len(values) else None


def results(trials: dict[str, Trial]) -> pd.DataFrame:
    """The mean return `reward` and repairs `steps` of each trial, with the half-widths of 95% intervals."""
    rows = {name: [*estimate(t.reward), *estimate(t.steps)] for name, t in trials.items() if len(t.steps)}  # type: ignore[misc]
    return pd.DataFrame.from_dict(rows, "index", columns=["reward", "reward ±", "steps", "steps ±"])
