"""The Gymnasium envs, against Gymnasium's own checker and wrappers, and a third party's agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO
from scipy import stats

import causalmask as cm
from causalmask.arrays import draw

ENV = "causalmask/FaultAlarm-v0"


def play(envs, episodes, seed):
    """The return and length of each env's first few episodes under random repairs, by Gymnasium's count."""
    envs, rng = gym.wrappers.vector.RecordEpisodeStatistics(envs), np.random.default_rng(seed)
    results, (_, info) = [[] for _ in range(envs.num_envs)], envs.reset(seed=seed)
    while min(map(len, results)) < episodes:
        *_, info = envs.step(draw(info["action_mask"] + 1e-9, rng))
        for k in np.flatnonzero(info.get("_episode", [])):
            results[k].append((info["episode"]["r"][k], info["episode"]["l"][k]))
    return np.concatenate([result[:episodes] for result in results])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", [None, cm.Scenario.topology_free(), cm.Scenario.small(0, 300)])
def test_check_env_passes_with_no_warning(scenario):
    check_env(gym.make(ENV, scenario=scenario).unwrapped)


def test_maskable_ppo_learns_on_the_env_as_it_is():
    scenario = cm.Scenario.small()
    model = MaskablePPO("MlpPolicy", gym.make(ENV, scenario=scenario), 2e-3, 256, 128, 4, gamma=0.8, seed=0)

    def policy(observations, network, rng):
        return model.predict(observations, action_masks=network.counts(observations) > 0)[0]

    before = cm.evaluate(scenario, policy, 300).steps.mean()
    model.learn(1536)
    assert cm.evaluate(scenario, policy, 300).steps.mean() < 0.7 * before


def test_single_and_vector_envs_agree_in_distribution():
    options = {"scenario": cm.Scenario.small(transient_share=0.2, max_steps=8)}
    single = play(gym.make_vec(ENV, 2, "sync", **options), 200, seed=0)
    native = play(gym.make_vec(ENV, 500, **options), 4, seed=9)
    assert (stats.ks_2samp(single, native).pvalue > 0.01).all()
    assert single[:, 1].max() == native[:, 1].max() == 8


def test_the_step_after_an_end_is_a_reset():
    envs = gym.make_vec(ENV, 4, scenario=cm.Scenario.small(max_steps=1))
    assert isinstance(envs.unwrapped, cm.alarms.FaultAlarmVectorEnv)
    envs.reset(seed=0)
    _, _, terminated, truncated, _ = envs.step(np.zeros(4, int))
    assert (terminated | truncated).all()
    observations, rewards, terminated, truncated, info = envs.step(np.zeros(4, int))
    assert not (rewards.any() or terminated.any() or truncated.any())
    assert observations in envs.observation_space
    assert info["action_mask"].any(axis=1).all()


def test_the_masks_and_the_log_describe_the_observation():
    env = gym.make(ENV)
    for seed in (0, None):
        observation, info = env.reset(seed=seed)
        assert len(env.unwrapped.log()) == observation[1::2].sum()
        observation, *_, info = env.step(env.action_space.sample(info["action_mask"]))
        mask = env.unwrapped.action_masks()
        assert (info["action_mask"].dtype, mask.dtype) == (np.int8, bool)
        assert np.array_equal(mask, observation[1::2] > 0) and np.array_equal(mask, info["action_mask"])


def test_one_seed_fixes_every_later_episode():
    def episodes(env, seed):
        return [env.reset(seed=seed)[0], env.step(0)[0], env.reset()[0], env.step(1)[0]]

    env = gym.make(ENV, scenario=cm.Scenario.small())
    first, other = episodes(env, 3), episodes(env, 4)
    assert np.array_equal(first, episodes(env, 3)) and not np.array_equal(first, other)


def test_an_overflow_is_reported_and_ends_the_episode():
    env = gym.make(ENV, scenario=cm.Scenario.small(max_alarms=30))
    env.reset(seed=0)
    terminated, symptom = False, env.unwrapped.scenario.network.site("west", "LTI")
    while not terminated:
        observation, _, terminated, _, info = env.step(symptom)
        assert info["overflow"] == terminated == (observation[1::2].sum() > 30)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(symptom)


@pytest.mark.parametrize("action", [-1, 900, 1.5, "LTI", None])
def test_a_bad_action_is_refused_and_loses_nothing(action):
    env, twin = gym.make(ENV).unwrapped, gym.make(ENV).unwrapped
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(ValueError, match="whole number from 0 to 899"):
        env.step(action)
    assert np.array_equal(env.step(0)[0], twin.step(0)[0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: gym.make(ENV, scenario="topology"), TypeError, "must be a Scenario"),
        (lambda: gym.make(ENV, senario=None), TypeError, "senario"),
        (lambda: gym.make_vec(ENV, 10**9), ValueError, "num_envs must be"),
        (lambda: gym.make_vec(ENV, 2).step(np.zeros(2, int)), gym.error.ResetNeeded, "reset"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
