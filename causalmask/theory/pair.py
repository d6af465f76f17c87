"""Two masked policies on one MDP, and the exact quantities that the bounds are about."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats, batch_shape, refuse
from .mdp import MDP


def total_variation(p: ArrayLike, q: ArrayLike) -> Floats:
    """Half the L1 distance along the last axis: the probability that must move to make p into q.

    >>> float(total_variation([1, 0], [0.75, 0.25]))
    0.25
    """
    return np.asarray(abs(np.subtract(p, q)).sum(-1) / 2)


class Pair:
    """A policy under the true graph's mask beside a policy under a learned graph's mask.

    Masks and policies are (..., S, A). `compare` and `compare_optimised` build the usual two.
    """

    def __init__(
        self,
        mdp: MDP,
        true_mask: ArrayLike,
        mask: ArrayLike,
        true_policy: ArrayLike,
        policy: ArrayLike,
    ) -> None:
        true_mask, mask = mdp.check_mask(true_mask, "true_mask"), mdp.check_mask(mask)
        true_policy, policy = mdp.check_policy(true_policy, "true_policy"), mdp.check_policy(policy)
        given = {"true_mask": true_mask, "mask": mask, "true_policy": true_policy, "policy": policy}
        batch = batch_shape(mdp=mdp.batch, **{name: array.shape[:-2] for name, array in given.items()})
        self.mdp, shape = mdp, (*batch, mdp.states, mdp.actions)
        self.true_mask, self.mask = np.broadcast_to(true_mask, shape), np.broadcast_to(mask, shape)
        self.true_policy, self.policy = np.broadcast_to(true_policy, shape), np.broadcast_to(policy, shape)
        for name, breach in [
            ("true_policy", (self.true_policy > 0) & ~self.true_mask),
            ("policy", (self.policy > 0) & ~self.mask),
        ]:
            refuse(breach, f"{name} takes a masked action", *mdp.axes)

    def __repr__(self) -> str:
        return f"Pair({self.mdp}, gap={np.array2string(self.gap, precision=4, threshold=4)})"

    @cached_property
    def gap(self) -> Floats:
        """J(true policy) - J(policy), (...)."""
        returns = self.mdp.expected_return
        return np.asarray(returns(self.true_policy) - returns(self.policy))

    @cached_property
    def tv(self) -> Floats:
        """The total variation between the two policies in each state, (..., S)."""
        return total_variation(self.true_policy, self.policy)

    @cached_property
    def true_occupancy(self) -> Floats:
        """h*, (..., S)."""
        return self.mdp.occupancy(self.true_policy)

    @cached_property
    def occupancy(self) -> Floats:
        """h, (..., S)."""
        return self.mdp.occupancy(self.policy)

    @cached_property
    def state_action_tv(self) -> Floats:
        """The total variation between the state-action occupancies rho* and rho, (...)."""
        true_rho = self.true_occupancy[..., None] * self.true_policy
        rho = self.occupancy[..., None] * self.policy
        return np.asarray(total_variation(true_rho, rho).sum(-1))

    @cached_property
    def advantages(self) -> Floats:
        """Q - V of the policy under the learned mask, (..., S, A)."""
        return self.mdp.advantages(self.policy)

    @cached_property
    def mask_count(self) -> Floats:
        """The bracket of Eq. B7, (..., S): actions where the masks differ, plus those in both."""
        differ, shared = self.true_mask != self.mask, self.true_mask & self.mask
        return np.asarray(differ.sum(-1) + shared.sum(-1), dtype=float)

    def average(self, per_state: Floats) -> Floats:
        """The expectation over the states that the true policy visits, s ~ h*."""
        return np.asarray((self.true_occupancy * per_state).sum(-1))


def compare(mdp: MDP, true_mask: ArrayLike, mask: ArrayLike, base: ArrayLike | None = None) -> Pair:
    """One base policy, uniform by default, under each of the two masks."""
    true_policy = mdp.masked_policy(mdp.check_mask(true_mask, "true_mask"), base)
    return Pair(mdp, true_mask, mask, true_policy, mdp.masked_policy(mask, base))


def compare_optimised(mdp: MDP, true_mask: ArrayLike, mask: ArrayLike) -> Pair:
    """The best policy under each of the two masks: what is left after perfect training."""
    true_policy = mdp.optimal_policy(mdp.check_mask(true_mask, "true_mask"))
    return Pair(mdp, true_mask, mask, true_policy, mdp.optimal_policy(mask))
