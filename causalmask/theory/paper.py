"""The paper's chain of bounds, from the distance between masks to the gap in value."""

import numpy as np

from .arrays import Floats
from .bound import Bound, value_bound
from .pair import Pair, total_variation


def chain(pair: Pair) -> dict[str, Bound]:
    """Every link, read so that it is true.

    Rmax is the largest absolute reward, and the free state of Eq. B8 is averaged over h*.
    Lemma B2 has a case for each state; the other links have one for each MDP.
    """
    mdp, mean_tv = pair.mdp, pair.average(pair.tv)
    state_tv = total_variation(pair.true_occupancy, pair.occupancy)
    return {
        "Lemma B2": Bound(pair.tv, pair.mask_count / 2),
        "Lemma B3": Bound(state_tv, mdp.horizon * mean_tv),
        "Lemma B3, with gamma": Bound(state_tv, mdp.gamma * mdp.horizon * mean_tv),
        "Lemma B4": Bound(pair.state_action_tv, mdp.horizon * mean_tv),
        **_value_links(pair, mdp.max_reward, pair.average(pair.mask_count)),
    }


def as_printed(pair: Pair) -> dict[str, Bound]:
    """The statements that can fail when read to the letter.

    Rmax is the largest reward, Eq. B8 is claimed at every state, and the first line of Eq. B21
    has h where it needs h*.
    """
    policy_shift = (pair.true_policy - pair.policy) * pair.occupancy[..., None]
    state_shift = (pair.true_occupancy - pair.occupancy)[..., None] * pair.policy
    first_line = abs(policy_shift + state_shift).sum((-2, -1)) / 2
    links = _value_links(pair, pair.mdp.rewards.max((-2, -1)), pair.mask_count.min(-1))
    return {
        "Eq. B21, line 1": Bound(pair.state_action_tv, first_line),
        **links,
        # Eq. B8 is printed without the absolute value.
        "Eq. B8": value_bound(pair.mdp, pair.gap, links["Eq. B8"].right),
    }


def _value_links(pair: Pair, r_max: Floats, mask_count: Floats) -> dict[str, Bound]:
    horizon = pair.mdp.horizon
    rights = {
        "Eq. B4": 2 * r_max * horizon * pair.state_action_tv,
        "Eq. B6": 2 * r_max * horizon**2 * pair.average(pair.tv),
        "Eq. B8": r_max * horizon**2 * mask_count,
    }
    return {name: value_bound(pair.mdp, np.abs(pair.gap), right) for name, right in rights.items()}
