"""Sharper accounts of the value gap. They go beyond the paper, and are standard or elementary."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Bools, Floats, batch_shape
from .bound import Bound, value_bound
from .mdp import MDP
from .pair import Pair


def mask_tv(mdp: MDP, true_mask: ArrayLike, mask: ArrayLike, base: ArrayLike | None = None) -> Floats:
    """The exact TV (..., S) between two maskings of one base policy b, uniform by default.

    With A and A* the allowed sets, it is 1 - b(A and A*) / max(b(A), b(A*)).
    """
    true_mask, mask = mdp.check_mask(true_mask, "true_mask"), mdp.check_mask(mask)
    batch_shape(true_mask=true_mask.shape[:-2], mask=mask.shape[:-2])
    base = mdp.check_base(mdp.check_base(base, true_mask), mask)
    true_mass, mass, shared = ((base * m).sum(-1) for m in (true_mask, mask, true_mask & mask))
    return np.asarray(1 - shared / np.maximum(true_mass, mass))


def gap_by_state(pair: Pair) -> Floats:
    """Each state's share (..., S) of the gap. They sum to it exactly.

    This is the performance-difference identity of Kakade and Langford (2002).
    """
    gain = (pair.true_policy * pair.advantages).sum(-1)
    return np.asarray(pair.mdp.horizon * pair.true_occupancy * gain)


def gap_interval(pair: Pair) -> tuple[Floats, Floats]:
    """Limits on the signed gap, from which actions gain probability and which lose it."""
    shift = pair.true_policy - pair.policy
    gain_low, gain_high = _extremes(pair.advantages, shift > 0)
    loss_low, loss_high = _extremes(pair.advantages, shift < 0)
    moved = pair.mdp.horizon * pair.tv
    lower, upper = moved * (gain_low - loss_high), moved * (gain_high - loss_low)
    return pair.average(lower), pair.average(upper)


def sharper(pair: Pair) -> dict[str, Bound]:
    """Bounds on |gap|. Only the two span bounds need Q."""
    mdp, horizon, worst_tv = pair.mdp, pair.mdp.horizon, pair.tv.max(-1)
    trivial = mdp.reward_range * horizon
    low, high = _extremes(pair.advantages, pair.true_mask | pair.mask)
    lower, upper = gap_interval(pair)
    rights = {
        "trivial": trivial,
        "Eq. B4, with range": trivial * pair.state_action_tv,
        "Eq. B6, with range": trivial * horizon * pair.average(pair.tv),
        "coupling": trivial * worst_tv / (1 - mdp.gamma + mdp.gamma * worst_tv),
        "span": horizon * pair.average(pair.tv * (high - low)),
        "signed span": np.maximum(upper, -lower),
    }
    return {name: value_bound(mdp, np.abs(pair.gap), right) for name, right in rights.items()}


def _extremes(values: Floats, among: Bools) -> tuple[Floats, Floats]:
    """The least and greatest value among the marked actions, or 0 where none is marked."""
    low = values.min(-1, where=among, initial=np.inf)
    high = values.max(-1, where=among, initial=-np.inf)
    return np.where(among.any(-1), low, 0), np.where(among.any(-1), high, 0)
