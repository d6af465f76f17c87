"""Random MDPs with random masks, and every bound checked over many of them."""

from collections import Counter
from itertools import cycle, islice, product

import numpy as np

from .. import checks
from .arrays import Bools
from .bound import Bound, join
from .cost import mask_cost, wrongly_forbidden
from .mdp import MDP
from .pair import Pair, compare
from .paper import chain
from .sharp import sharper

MAX_ENTRIES = 100_000_000
SIZES = list(product(range(3, 11), range(2, 7)))


def random_pairs(
    count: int = 1000,
    states: int = 6,
    actions: int = 4,
    gamma: float = 0.9,
    rewards: tuple[float, float] = (0, 1),
    flip: float = 0.2,
    seed: int | np.random.Generator = 0,
) -> Pair:
    """A batch of random MDPs, each with one base policy under a true and a learned mask.

    Transitions are Dirichlet(0.3), the start and the base policy Dirichlet(1), and rewards are uniform
    between the two given. The true mask keeps each action with probability 0.6, and the learned mask
    flips each of its bits with probability `flip`. A state left with no action gets a random one.
    """
    for name, size in [("count", count), ("states", states), ("actions", actions)]:
        checks.whole(name, size)
    checks.whole("count × states² × actions", count * states**2 * actions, most=MAX_ENTRIES)
    checks.number("flip", flip, 0, 1)
    if np.shape(rewards) != (2,) or not -np.inf < rewards[0] <= rewards[1] < np.inf:
        raise ValueError(f"rewards must be two finite numbers (least, greatest), not {rewards!r}")
    rng, shape = np.random.default_rng(seed), (count, states, actions)
    transitions, start = rng.dirichlet([0.3] * states, shape), rng.dirichlet([1] * states, count)
    mdp = MDP(transitions, rng.uniform(*rewards, shape), start, gamma)
    true_mask = _never_empty(rng.random(shape) < 0.6, rng)
    mask = _never_empty(true_mask ^ (rng.random(shape) < flip), rng)
    return compare(mdp, true_mask, mask, base=rng.dirichlet([1] * actions, (count, states)))


def survey(
    count: int = 1000, gamma: float = 0.9, rewards: tuple[float, float] = (0, 1), seed: int = 0
) -> dict[str, Bound]:
    """Every true bound of this package, on `count` random MDPs of 3 to 10 states and 2 to 6 actions."""
    checks.whole("count", count, most=1_000_000)
    rng, parts = np.random.default_rng(seed), []
    for (states, actions), share in Counter(islice(cycle(SIZES), count)).items():
        pair = random_pairs(share, states, actions, gamma, rewards, seed=rng)
        forbidden = {"wrongly forbidden": wrongly_forbidden(pair.mdp, pair.true_mask, pair.mask)}
        parts.append(chain(pair) | sharper(pair) | mask_cost(pair.mdp, pair.mask) | forbidden)
    return {name: join([part[name] for part in parts]) for name in parts[0]}


def _never_empty(mask: Bools, rng: np.random.Generator) -> Bools:
    spare = rng.integers(mask.shape[-1], size=(*mask.shape[:-1], 1)) == np.arange(mask.shape[-1])
    return np.where(mask.any(-1, keepdims=True), mask, spare)
