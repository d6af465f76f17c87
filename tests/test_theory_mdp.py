"""The exact solver against independent methods, and its refusals."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from causalmask import theory

GOOD = {
    "transitions": np.full((3, 2, 3), 1 / 3),
    "rewards": np.zeros((3, 2)),
    "start": [1, 0, 0],
    "gamma": 0.9,
}
ALL = np.ones((3, 2))


def one(pairs, k):
    mdp = pairs.mdp
    return theory.MDP(mdp.transitions[k], mdp.rewards[k], mdp.start[k], mdp.gamma)


def changed(array, index, value):
    array = np.array(array, float)
    array[index] = value
    return array


@pytest.mark.parametrize("gamma", [0, 0.5, 0.9])
def test_linear_solves_match_a_sum_over_time(gamma):
    pairs = theory.random_pairs(50, gamma=gamma, rewards=(-1, 1))
    mdp, policy = pairs.mdp, pairs.policy
    q, where, occupancy = np.zeros_like(policy), mdp.start, 0
    for t in range(300):
        q = mdp.rewards + gamma * np.einsum("nsat,ntb,ntb->nsa", mdp.transitions, policy, q)
        occupancy += (1 - gamma) * gamma**t * where
        where = np.einsum("ns,nsa,nsat->nt", where, policy, mdp.transitions)
    assert_allclose(mdp.q_values(policy), q, atol=1e-10)
    assert_allclose(mdp.values(policy), (policy * q).sum(-1), atol=1e-10)
    assert_allclose(mdp.occupancy(policy), occupancy, atol=1e-10)
    by_occupancy = np.einsum("ns,nsa,nsa->n", occupancy, policy, mdp.rewards) / (1 - gamma)
    assert_allclose(mdp.expected_return(policy), by_occupancy, atol=1e-10)


@pytest.mark.parametrize("gamma", [0, 0.9, 0.999])
def test_optimal_policy_matches_a_linear_programme(gamma):
    pairs = theory.random_pairs(10, gamma=gamma, rewards=(-1, 1))
    best = pairs.mdp.optimal_policy(pairs.mask)
    assert not best[~pairs.mask].any()
    for k, values in enumerate(pairs.mdp.values(best)):
        mdp, mask = one(pairs, k), pairs.mask[k]
        rows = gamma * mdp.transitions - np.eye(mdp.states)[:, None]
        solution = linprog(np.ones(mdp.states), rows[mask], -mdp.rewards[mask], bounds=(None, None))
        assert_allclose(values, solution.x, atol=1e-6)


def test_one_mdp_with_every_policy_finds_the_same_optimum():
    mdp = one(theory.random_pairs(1, states=4, actions=3), 0)
    policies = np.eye(3)[np.array(list(product(range(3), repeat=4)))]
    assert_allclose(mdp.values(policies).max(0), mdp.values(mdp.optimal_policy()))


def test_policy_iteration_stops_when_every_action_ties():
    noise = theory.random_pairs(200).mdp
    mdp = theory.MDP(noise.transitions, np.full((6, 4), 0.1), noise.start, 0.999999)
    assert_allclose(mdp.expected_return(mdp.optimal_policy()), 0.1 * mdp.horizon)


def test_masked_policy_is_renormalised():
    mdp = theory.MDP(np.ones((1, 3, 1)), [[0, 0, 0]], [1], 0.9)
    assert_allclose(mdp.masked_policy([[1, 0, 1]], [[0.1, 0.6, 0.3]]), [[0.25, 0, 0.75]])
    assert_allclose(mdp.masked_policy([[1, 0, 1]]), [[0.5, 0, 0.5]])


def test_an_mdp_keeps_its_own_copy():
    rewards = np.zeros((3, 2))
    mdp = theory.MDP(**GOOD | {"rewards": rewards})
    rewards += 1
    assert not mdp.rewards.any()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        (
            "transitions",
            changed(GOOD["transitions"], (2, 1, 0), 0.5),
            "does not sum to 1 at state 2, action 1$",
        ),
        ("transitions", changed(GOOD["transitions"], (1, 0), [2, -1, 0]), "is negative at state 1, action 0"),
        (
            "transitions",
            changed(GOOD["transitions"], (1, 1, 2), np.nan),
            "is NaN .* state 1, action 1, next state 2",
        ),
        ("transitions", np.full((2, 3, 3), 1 / 3), r"must have shape .*state=3, action=2.* not \(2, 3, 3\)"),
        ("rewards", changed(ALL, (2, 0), np.inf), "is NaN or infinite at state 2, action 0"),
        (
            "rewards",
            changed(np.ones((5, 3, 2)), (4, 1, 0), np.nan),
            r"is NaN .* state 1, action 0 in MDP \[4\]",
        ),
        ("rewards", [1, 2, 3], "must have shape"),
        ("rewards", [[1, 2], [3]], "must be a rectangular array"),
        ("start", [0.5, 0, 0], "does not sum to 1$"),
        ("start", [1, 0], "must have shape"),
        *[("gamma", gamma, r"must be a number in \[0, 1\)") for gamma in (1, -0.1, np.nan, "0.9", None)],
    ],
)
def test_a_bad_mdp_is_refused(name, value, message):
    with pytest.raises(ValueError, match=f"^{name} {message}"):
        theory.MDP(**GOOD | {name: value})


@pytest.mark.parametrize("function", [theory.compare, theory.mask_tv])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ALL, changed(ALL, 1, 0)), "^mask allows no action at state 1"),
        ((changed(ALL, 2, 0), ALL), "^true_mask allows no action at state 2"),
        ((ALL, changed(ALL, (0, 1), 0.5)), "^mask is neither 0 nor 1 at state 0, action 1"),
        ((ALL, ALL.T), "^mask must have shape"),
        ((ALL, ALL, ALL), "^base does not sum to 1 at state 0"),
        ((ALL, changed(ALL, (1, 0), 0), [[1, 0]] * 3), "^base gives no probability .* at state 1"),
        (([ALL] * 2, [ALL] * 3), r"batch shapes do not match: .*true_mask \(2,\), mask \(3,\)"),
    ],
)
def test_bad_masks_and_bases_are_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(theory.MDP(**GOOD), *arguments)


def test_a_policy_must_obey_its_mask():
    with pytest.raises(ValueError, match=r"^policy takes a masked action at state 2, action 1"):
        theory.Pair(theory.MDP(**GOOD), ALL, changed(ALL, (2, 1), 0), ALL / 2, ALL / 2)


@pytest.mark.parametrize(
    ("name", "value"), [("count", 0), ("count", 10**9), ("states", 2.5), ("flip", 2), ("rewards", (1, 0))]
)
def test_the_generator_refuses_bad_settings(name, value):
    with pytest.raises(ValueError, match=name):
        theory.random_pairs(**{name: value})


def test_one_seed_fixes_a_survey():
    first, again, other = (theory.survey(7, seed=seed)["span"].right for seed in (0, 0, 1))
    assert len(first) == 7
    assert (first == again).all() and (first != other).any()
