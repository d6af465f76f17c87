"""A tabular MDP, solved exactly: every quantity is one linear solve, with no sampling.

Shapes use S for states and A for actions. Leading axes are a batch, and broadcast: many MDPs
with a policy each, or one MDP with many policies.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..masks import causal_policy
from .arrays import Bools, Floats, allowed, batch_shape, discount, distribution, finite, numbers, refuse


class MDP:
    """A discounted MDP, or a batch of MDPs that share their size and discount.

    Args:
        transitions: (..., S, A, S), the probability of each next state.
        rewards: (..., S, A).
        start: (..., S), the distribution of the first state.
        gamma: the discount, in [0, 1).

    >>> coin = MDP(transitions=[[[1], [1]]], rewards=[[1, 0]], start=[1], gamma=0.5)
    >>> float(coin.expected_return([[0.5, 0.5]]))
    1.0
    """

    def __init__(self, transitions: ArrayLike, rewards: ArrayLike, start: ArrayLike, gamma: float) -> None:
        shape = numbers("rewards", rewards).shape
        if len(shape) < 2 or 0 in shape:
            raise ValueError(f"rewards must have shape (..., state, action), not {shape}")
        self.gamma = discount(gamma)
        self.states, self.actions = shape[-2:]
        self.axes = {"state": self.states, "action": self.actions}
        self.rewards = finite("rewards", rewards, **self.axes)
        self.transitions = distribution("transitions", transitions, **self.axes, next_state=self.states)
        self.start = distribution("start", start, state=self.states)
        self.batch = batch_shape(
            transitions=self.transitions.shape[:-3], rewards=shape[:-2], start=self.start.shape[:-1]
        )

    def __repr__(self) -> str:
        batch = f", batch={self.batch}" if self.batch else ""
        return f"MDP(states={self.states}, actions={self.actions}, gamma={self.gamma}{batch})"

    @property
    def horizon(self) -> float:
        """1 / (1 - gamma), the discounted number of steps."""
        return 1 / (1 - self.gamma)

    @property
    def max_reward(self) -> Floats:
        """Rmax, the largest absolute reward."""
        return np.asarray(abs(self.rewards).max((-2, -1)))

    @property
    def reward_range(self) -> Floats:
        """The largest reward less the smallest."""
        return np.asarray(np.ptp(self.rewards, axis=(-2, -1)))

    def values(self, policy: ArrayLike) -> Floats:
        """V (..., S), from the Bellman equation (I - gamma P) V = r."""
        policy = self.check_policy(policy)
        return _solve(self._bellman(policy), (policy * self.rewards).sum(-1))

    def q_values(self, policy: ArrayLike) -> Floats:
        """Q (..., S, A): take the action, then follow the policy."""
        return self._look_ahead(self.values(policy))

    def advantages(self, policy: ArrayLike) -> Floats:
        """Q - V (..., S, A): how much better each action is than the policy's own choice."""
        values = self.values(policy)
        return self._look_ahead(values) - values[..., None]

    def expected_return(self, policy: ArrayLike) -> Floats:
        """J (...), the expected discounted return from the start distribution."""
        return np.asarray((self.start * self.values(policy)).sum(-1))

    def occupancy(self, policy: ArrayLike) -> Floats:
        """h (..., S), the discounted share of time spent in each state (Eq. B14)."""
        flow = self._bellman(self.check_policy(policy)).swapaxes(-2, -1)
        return _solve(flow, (1 - self.gamma) * self.start)

    def greedy(self, q_values: Floats, mask: Bools) -> Floats:
        """The policy (..., S, A) that takes the allowed action with the largest Q."""
        best = np.where(mask, q_values, -np.inf).argmax(-1)
        return (best[..., None] == np.arange(self.actions)).astype(float)

    def optimal_policy(self, mask: ArrayLike | None = None) -> Floats:
        """A best policy (..., S, A) among those that the mask allows, by policy iteration."""
        mask = self.check_mask(np.ones((self.states, self.actions)) if mask is None else mask)
        policy = self.greedy(self.rewards, mask)
        values = self.values(policy)
        while True:
            rival = self.greedy(self._look_ahead(values), mask)
            rival_values = self.values(rival)
            # A strict rise in one number cannot cycle, however rounding breaks ties in Q.
            better = rival_values.sum(-1, keepdims=True) > values.sum(-1, keepdims=True)
            policy = np.where(better[..., None], rival, policy)
            values = np.where(better, rival_values, values)
            if not better.any():
                return policy

    def masked_policy(self, mask: ArrayLike, base: ArrayLike | None = None) -> Floats:
        """Mask times base policy, renormalised (Definition B2). The default base is uniform."""
        mask = self.check_mask(mask)
        return causal_policy(mask, self.check_base(base, mask))

    def check_base(self, base: ArrayLike | None, mask: Bools) -> Floats:
        """The base policy as an array, or a ValueError if the mask leaves nothing of it."""
        uniform = np.full((self.states, self.actions), 1 / self.actions)
        base = uniform if base is None else self.check_policy(base, "base")
        batch_shape(mask=mask.shape[:-2], base=base.shape[:-2])
        refuse((mask * base).sum(-1) == 0, "base gives no probability to any allowed action", "state")
        return base

    def check_policy(self, policy: ArrayLike, name: str = "policy") -> Floats:
        """The policy as an array, or a ValueError if it does not fit this MDP."""
        policy = distribution(name, policy, **self.axes)
        batch_shape(mdp=self.batch, **{name: policy.shape[:-2]})
        return policy

    def check_mask(self, mask: ArrayLike, name: str = "mask") -> Bools:
        """The mask as a boolean array, or a ValueError if it does not fit this MDP."""
        mask = allowed(name, mask, **self.axes)
        batch_shape(mdp=self.batch, **{name: mask.shape[:-2]})
        return mask

    def _bellman(self, policy: Floats) -> Floats:
        moves = np.einsum("...sa,...sat->...st", policy, self.transitions)
        return np.asarray(np.eye(self.states) - self.gamma * moves)

    def _look_ahead(self, values: Floats) -> Floats:
        ahead = np.einsum("...sat,...t->...sa", self.transitions, values)
        return np.asarray(self.rewards + self.gamma * ahead)


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0], dtype=float)
