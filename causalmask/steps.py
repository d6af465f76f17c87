"""One step of a batch of envs, twice over: as the agent saw it, and in the env's own terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


class Batch:
    """Columns of equal length, with a row for each step."""

    rewards: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(_join, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.rewards)


@dataclass(frozen=True)
class Steps(Batch):
    """What an agent learns from. `view` carries the mask that was used, and `next_view` the next step's."""

    view: Any
    choices: np.ndarray
    rewards: np.ndarray  # float32
    next_view: Any
    terminated: np.ndarray  # a true ending: there is no value after it
    ended: np.ndarray  # terminated, or cut short by a time limit
    envs: np.ndarray  # which of the parallel envs


@dataclass(frozen=True)
class Played(Batch):
    """What a learner of graphs learns from, in any env."""

    envs: np.ndarray
    observations: Any
    actions: np.ndarray
    rewards: np.ndarray
    next_observations: Any
    ended: np.ndarray
    testing: np.ndarray  # whether the learner chose the action, as an experiment

    @classmethod
    def of(cls, envs: np.ndarray, *columns: Any) -> "Played":
        """Only the rows of these `envs`."""
        return cls(envs, *(_rows(column, envs) for column in columns))


# Gymnasium batches a Dict or Tuple observation part by part.
def _rows(column: Any, rows: np.ndarray) -> Any:
    if isinstance(column, dict):
        return {key: _rows(part, rows) for key, part in column.items()}
    if isinstance(column, tuple):
        return tuple(_rows(part, rows) for part in column)
    if not isinstance(column, np.ndarray):
        raise TypeError(
            "observations must batch into arrays: wrap the env in gym.wrappers.FlattenObservation"
        )
    return column[rows]


def _join(parts: Sequence[Any]) -> Any:
    if isinstance(first := parts[0], dict):
        return {key: _join([part[key] for part in parts]) for key in first}
    if isinstance(first, tuple):
        return tuple(map(_join, zip(*parts, strict=True)))
    return np.concatenate(parts) if isinstance(first, np.ndarray) else first.join(parts)
