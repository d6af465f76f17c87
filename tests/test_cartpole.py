"""The cart-pole mask, against the env's own physics."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import causalmask as cm

MASK = cm.cartpole.learn_mask()


def test_the_fitted_effect_of_a_push_is_the_forked_one():
    env, after = gym.make("CartPole-v1"), []
    for action in (0, 1):
        env.reset(seed=0)
        env.unwrapped.state = np.array([0, 0, 0.05, 0])
        after.append(env.step(action)[0])
    assert np.allclose(MASK.effects[1] - MASK.effects[0], after[1] - after[0], atol=0.005)
    assert after[0][2] == after[1][2] and after[1][3] < 0 < after[0][3]


def test_the_default_mask_helps_and_leaves_something_to_learn():
    none, default, hard = (
        m.alone(500).mean() for m in (replace(MASK, strength=0), MASK, replace(MASK, strength=1))
    )
    assert none == pytest.approx(22, abs=2) and 100 < default < 200 and hard > 475


def test_ppo_improves_on_the_mask():
    run = cm.agents.train("CartPole-v1", mask=MASK, steps=8000, progress=False)
    assert cm.returns("CartPole-v1", run.policy.sample, 50).mean() > 1.5 * MASK.alone().mean()


def test_a_strength_outside_0_to_1_is_refused():
    with pytest.raises(ValueError, match="strength"):
        cm.cartpole.learn_mask(strength=2)
