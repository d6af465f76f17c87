"""The true bounds hold and are attained; their literal readings fail, and the checks catch that."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from causalmask import theory
from causalmask.theory import examples

REGIMES = list(product([0.25, 0.5, 0.9, 0.99], [(0, 1), (-1, 1), (-100, 0)]))


def broken(bounds):
    return [name for name, bound in bounds.items() if not bound.holds.all()]


def every_bound(pair):
    forbidden = {"wrongly forbidden": theory.wrongly_forbidden(pair.mdp, pair.true_mask, pair.mask)}
    return theory.chain(pair) | theory.sharper(pair) | theory.mask_cost(pair.mdp, pair.mask) | forbidden


@pytest.mark.parametrize(("gamma", "rewards"), REGIMES)
def test_no_violation_on_12000_random_mdps(gamma, rewards):
    bounds = theory.survey(1000, gamma, rewards, seed=REGIMES.index((gamma, rewards)))
    assert bounds["Eq. B8"].left.shape == (1000,)
    assert broken(bounds) == []
    for tight, loose in [
        ("Eq. B4", "Eq. B6"),
        ("Eq. B6", "Eq. B8"),
        ("signed span", "span"),
        ("coupling", "trivial"),
    ]:
        assert (bounds[tight].right <= bounds[loose].right + 1e-7).all()


@pytest.mark.parametrize(("gamma", "rewards"), REGIMES)
def test_identities(gamma, rewards):
    pair = theory.random_pairs(1000, gamma=gamma, rewards=rewards)
    assert_allclose(theory.gap_by_state(pair).sum(-1), pair.gap, rtol=0, atol=1e-9)
    base = np.random.default_rng(0).dirichlet(np.ones(4), (1000, 6))
    for arguments in [(pair.mdp, pair.true_mask, pair.mask, b) for b in (base, None)]:
        assert_allclose(theory.mask_tv(*arguments), theory.compare(*arguments).tv, rtol=0, atol=1e-9)
    lower, upper = theory.gap_interval(pair)
    assert (lower - 1e-9 <= pair.gap).all() and (pair.gap <= upper + 1e-9).all()


@st.composite
def awkward_pairs(draw):
    """Sparse, nearly deterministic MDPs with tied rewards of any size, and unrelated base policies."""
    states, actions = draw(st.integers(1, 4)), draw(st.integers(1, 3))

    def weights(*shape):
        w = draw(arrays(float, shape, elements=st.sampled_from([0, 0, 1, 100]), fill=st.nothing()))
        w[w.sum(-1) == 0, 0] = 1
        return w / w.sum(-1, keepdims=True)

    rewards = draw(arrays(int, (states, actions), elements=st.integers(-2, 2), fill=st.nothing()))
    unit, gamma = draw(st.sampled_from([1e-12, 1, 1e12])), draw(st.floats(0, 0.999))
    mdp = theory.MDP(weights(states, actions, states), unit * rewards, weights(states), gamma)
    true_policy, policy = weights(states, actions), weights(states, actions)
    return theory.Pair(mdp, true_policy > 0, policy > 0, true_policy, policy)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(awkward_pairs())
def test_bounds_hold_for_any_two_policies(pair):
    assert broken(every_bound(pair)) == []


def test_the_span_bound_is_tight_where_the_papers_is_loose():
    slack = theory.table(theory.survey(2000))["slack"]
    assert 1 < slack["signed span"] < slack["span"] <= 3
    assert 100 < slack["Eq. B8"] < 1000


@pytest.mark.parametrize(
    ("pair", "gap", "b8", "attained"),
    [
        (examples.bandit([1, 0], [1, 0], [1, 1]), 5, 200, ["span", "signed span"]),
        (examples.bandit([1, 0], [1, 0], [0, 1]), 10, 200, ["Lemma B2", "trivial"]),
        (examples.cliff(), 100 / 19, 200, ["span", "coupling"]),
        (
            examples.fork(),
            20,
            110,
            ["Lemma B3, with gamma", "Lemma B4", "Eq. B4", "Eq. B6", "span", "coupling"],
        ),
        (examples.fork(bad=0), 10, 110, ["Eq. B4, with range", "Eq. B6, with range"]),
        (
            examples.bandit([1, 0.7], [1, 1], [0, 1]),
            1.5,
            200,
            ["regret, lower", "regret", "regret, worst state", "advantage", "advantage, worst state"],
        ),
        (examples.fork(gamma=0), 2, 2, ["Eq. B8", "advantage, lower", "wrongly forbidden"]),
    ],
)
def test_an_mdp_attains_each_tight_bound(pair, gap, b8, attained):
    bounds = every_bound(pair)
    assert_allclose([pair.gap, bounds["Eq. B8"].right], [gap, b8])
    assert_allclose([bounds[name].slack.item() for name in attained], 1)
    assert broken(bounds) == []


@pytest.mark.parametrize(
    ("pair", "name", "left", "right"),
    [
        (examples.one_way_door(), "Eq. B21, line 1", 1, 0.5),
        (examples.spare_state(), "Eq. B8", 8 / 3, 16 / 9),
        (examples.bandit([1, -100], [1, 0], [0, 1]), "Eq. B4", 1010, 20),
        (examples.bandit([1, -100], [1, 0], [0, 1]), "Eq. B6", 1010, 200),
        (examples.bandit([1, -100], [1, 0], [0, 1]), "Eq. B8", 1010, 200),
    ],
)
def test_a_literal_reading_is_caught(pair, name, left, right):
    bound = theory.as_printed(pair)[name]
    assert_allclose([bound.left, bound.right], [left, right])
    assert theory.table({name: bound}).violations[name] == 1
    assert broken(theory.chain(pair)) == []


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_a_violation_is_caught_in_any_unit_of_reward(unit):
    assert not theory.as_printed(examples.bandit([unit, -100 * unit], [1, 0], [0, 1]))["Eq. B8"].holds


def test_the_last_steps_of_eq_b21():
    pair = examples.one_way_door()
    links = theory.chain(pair)
    second_line = pair.occupancy @ pair.tv + links["Lemma B3"].left
    third_line = pair.average(pair.tv) + links["Lemma B3"].left
    assert_allclose([second_line, third_line], [1, 1.5])  # printed as equal
    assert_allclose(pair.average(pair.tv) + links["Lemma B3"].right, 3)
    assert_allclose([pair.average(pair.tv) + links["Lemma B3, with gamma"].right, links["Lemma B4"].right], 2)


def test_lemma_b2_counts_the_union_and_needs_its_overlap_term():
    pairs = theory.random_pairs(100)
    assert_allclose(theory.chain(pairs)["Lemma B2"].right, (pairs.true_mask | pairs.mask).sum(-1) / 2)
    pair = examples.bandit([0, 0], [1, 1], [0, 1], base=[0.9, 0.1])
    without_overlap = theory.Bound(pair.tv, (pair.true_mask != pair.mask).sum(-1) / 2)
    assert_allclose([without_overlap.left, without_overlap.right], [[0.9], [0.5]])
    assert not without_overlap.holds.any()


def test_definition_b2_is_not_a_policy_until_renormalised():
    pair = examples.bandit([1, 1], [1, 0], [1, 0])
    with pytest.raises(ValueError, match="policy does not sum to 1 at state 0"):
        pair.mdp.values(pair.mask * 0.5)
    assert_allclose(pair.mdp.expected_return(pair.policy), 10)
    # Read literally, the lost half of the probability ends the episode, as a fall from the cliff does.
    leaky = examples.cliff(slip=0.5)
    assert_allclose([leaky.mdp.expected_return(leaky.policy), leaky.occupancy[0]], [10 / 11, 2 / 11])


def test_the_true_mask_need_not_be_the_better_one():
    assert_allclose(examples.bandit([0, 1], [1, 0], [0, 1]).gap, -10)


def test_equal_masks_have_a_zero_span_bound_and_no_slack():
    pair = theory.random_pairs(50, flip=0)
    assert not theory.sharper(pair)["span"].right.any()
    assert (theory.chain(pair)["Eq. B8"].right > 0).all()
    assert theory.table(theory.chain(pair))["slack"].isna().all()


def test_allowing_more_is_free_once_optimised():
    pair = theory.random_pairs(200)
    bound = theory.wrongly_forbidden(pair.mdp, pair.true_mask, pair.true_mask | pair.mask)
    assert not bound.right.any() and bound.holds.all()
    assert bound.left.min() < -0.1
