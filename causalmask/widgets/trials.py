"""Policies' scores, played a little at a time so that a widget stays quick."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ..alarms import Scenario
from ..alarms.policies import Policy
from ..experiments import evaluate
from ..plots import charts
from ..plots.drawing import Drawing

EPISODES = 256
EFFORT = 1_000_000  # alarms × repairs: a policy that loses storms is slow to play, and soon known to be bad
Score = tuple[charts.Estimate | None, charts.Estimate | None]  # the return, and the repairs


class Trial:
    """The episodes played so far. Every trial on a scenario meets the same start states, in the same order."""

    def __init__(self, scenario: Scenario, policy: Policy) -> None:
        self.scenario, self.policy = scenario, policy
        self.reward, self.steps, self.alarms = np.zeros((3, 0))

    @property
    def score(self) -> Score:
        return charts.estimate(self.reward), charts.estimate(self.steps)

    def play(self) -> None:
        batch = 8 if self.scenario.latched else 32  # a fast storm holds many more alarms
        played = evaluate(self.scenario, self.policy, batch, seed=len(self.steps) // batch)
        for name in ("reward", "steps", "alarms"):
            setattr(self, name, np.append(getattr(self, name), played[name]))


def unplayed(trials: Iterable[Trial]) -> list[Callable[[], object]]:
    """The next batch of each trial that wants one, those with fewest episodes first."""
    wanting = [t for t in trials if len(t.steps) < EPISODES and t.steps @ t.alarms < EFFORT]
    return [trial.play for trial in sorted(wanting, key=lambda trial: len(trial.steps))]


def results(trials: Mapping[str, Trial]) -> pd.DataFrame:
    """The mean return `reward` and repairs `steps` of each trial, with the half-widths of 95% intervals."""
    rows = {name: np.array(trial.score).ravel() for name, trial in trials.items() if len(trial.steps)}
    return pd.DataFrame.from_dict(rows, "index", columns=["reward", "reward ±", "steps", "steps ±"])


def scoreboard(scores: Mapping[str, Score], width: float, colours: Sequence[str] = ()) -> Drawing:
    """A bar for each return. One that is far worse than the best runs off the axis."""
    rows = {name: reward for name, (reward, _) in scores.items()}
    ends = [value + side * half for value, half in filter(None, rows.values()) for side in (-1, 1)]
    scale = [*charts.near([0, *ends], max(ends, default=0)), -0.2 * (min(ends, default=0) < 0)]
    repairs = ["repairs", *(charts.plus_minus(steps) for _, steps in scores.values())]
    return charts.bars("return", rows, width, colours, repairs, scale)
