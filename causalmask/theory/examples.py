"""MDPs small enough to solve by hand. Each attains a bound, or breaks a literal reading of one."""

from collections.abc import Sequence

import numpy as np

from .mdp import MDP
from .pair import Pair, compare


def bandit(
    rewards: Sequence[float],
    true_mask: Sequence[int],
    mask: Sequence[int],
    base: Sequence[float] | None = None,
    gamma: float = 0.9,
) -> Pair:
    """One state, which every action returns to."""
    mdp = MDP(np.ones((1, len(rewards), 1)), [rewards], [1], gamma)
    return compare(mdp, [true_mask], [mask], None if base is None else [base])


def cliff(slip: float = 0.1, gamma: float = 0.9) -> Pair:
    """Staying pays 1, and falling pays 0 for ever. Only the true mask forbids the fall.

    The base policy falls with probability `slip`. Attains the span and coupling bounds.
    """
    mdp = _deterministic([[0, 1], [1, 1]], [[1, 0], [0, 0]], gamma)
    return compare(mdp, [[1, 0], [1, 0]], [[1, 1], [1, 0]], np.array([[1 - slip, slip], [1, 0]]))


def fork(good: float = 1, bad: float = -1, gamma: float = 0.9) -> Pair:
    """One first choice, between `good` for ever and `bad` for ever. Each mask keeps one.

    Attains Lemma B3 with its gamma and Lemma B4, and Eqs. B4 and B6 if `bad` is `-good`.
    """
    mdp = _deterministic([[1, 2], [1, 1], [2, 2]], [[good, bad], [good, good], [bad, bad]], gamma)
    return compare(mdp, [[1, 0], [1, 0], [1, 0]], [[0, 1], [1, 0], [1, 0]])


def one_way_door(gamma: float = 0.5) -> Pair:
    """The true policy stays and earns 1; the other leaves for good. Breaks line 1 of Eq. B21."""
    mdp = _deterministic([[0, 1], [1, 1]], [[1, 0], [0, 0]], gamma)
    return compare(mdp, [[1, 0], [1, 0]], [[0, 1], [1, 0]])


def spare_state(gamma: float = 0.25) -> Pair:
    """The masks choose +1 or -1 for ever at the start, and agree in a state never visited.

    Breaks Eq. B8 at that state, for gamma below 1/2.
    """
    mdp = _deterministic([[0, 0], [1, 1]], [[1, -1], [0, 0]], gamma)
    return compare(mdp, [[1, 0], [1, 0]], [[0, 1], [1, 0]])


def _deterministic(next_states: list[list[int]], rewards: Sequence[Sequence[float]], gamma: float) -> MDP:
    certain = np.eye(len(next_states))
    return MDP(certain[np.array(next_states)], rewards, certain[0], gamma)
