"""What a mask costs once the policy is optimised under it: only forbidden actions count."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .bound import Bound, value_bound
from .mdp import MDP
from .pair import Pair, compare_optimised


def mask_cost(mdp: MDP, mask: ArrayLike) -> dict[str, Bound]:
    """Bounds on the loss: the best return with no mask, less the best return with this one.

    *Regret* is how far the best allowed action falls short, judged by the unmasked optimum.
    *Advantage* is how far the best forbidden action is ahead, judged by the masked optimum.
    The loss is the right side of each lower bound, and the left side of the others.
    """
    pair = compare_optimised(mdp, np.ones((mdp.states, mdp.actions)), mask)
    loss, horizon = pair.gap, mdp.horizon
    shortfall = -mdp.advantages(pair.true_policy)
    greedy = mdp.greedy(-shortfall, pair.mask)
    regret = (greedy * shortfall).sum(-1)
    advantage = _forbidden_advantage(pair)
    sides = {
        "regret, lower": (horizon * (pair.occupancy * regret).sum(-1), loss),
        "regret": (loss, horizon * (mdp.occupancy(greedy) * regret).sum(-1)),
        "regret, worst state": (loss, horizon * regret.max(-1)),
        "advantage, lower": ((mdp.start * advantage).sum(-1), loss),
        "advantage": (loss, horizon * pair.average(advantage)),
        "advantage, worst state": (loss, horizon * advantage.max(-1)),
    }
    return {name: value_bound(mdp, *pair_of_sides) for name, pair_of_sides in sides.items()}


def wrongly_forbidden(mdp: MDP, true_mask: ArrayLike, mask: ArrayLike) -> Bound:
    """A bound on the signed gap between the best policies under two masks.

    It charges only for actions that the true mask allows and the learned mask forbids.
    """
    pair = compare_optimised(mdp, true_mask, mask)
    return value_bound(mdp, pair.gap, mdp.horizon * pair.average(_forbidden_advantage(pair)))


def _forbidden_advantage(pair: Pair) -> Floats:
    return np.asarray(pair.advantages.max(-1, where=pair.true_mask & ~pair.mask, initial=0))
