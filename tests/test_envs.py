"""The Gymnasium envs, against Gymnasium's own checker and wrappers, and a third party's agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from sb3_contrib import MaskablePPO
from scipy import stats

import causalmask as cm
from causalmask.arrays import draw

ENV = "causalmask/FaultAlarm-v0"
SMALL = cm.Scenario.small()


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


def both(count=3, **options):
    """Ours, and Gymnasium's own batch of single envs, which sets the conventions."""
    return [gym.make_vec(ENV, count, mode, scenario=SMALL, **options) for mode in (None, "sync")]


@pytest.mark.parametrize("seeds", [[4, 9, 4], np.array([4, 9, 4])], ids=["list", "array"])
def test_a_list_of_seeds_gives_gymnasiums_starts_and_fixes_what_follows(seeds):
    ours, theirs = both()
    (seen, info), (expected, expected_info) = ours.reset(seed=seeds), theirs.reset(seed=[4, 9, 4])
    assert np.array_equal(seen, expected) and data_equivalence(info, expected_info)
    repairs = seen[:, 0::2].argmax(axis=1)  # the oldest alarm, which takes its descendants with it
    after, *_ = ours.step(repairs)
    assert np.array_equal(after[:, 1::2][range(3), repairs] == 0, [True] * 3)
    ours.reset(seed=seeds)
    assert np.array_equal(ours.step(repairs)[0], after)


@pytest.mark.parametrize("seed", [None, 7, [1, 2, 3]])
def test_a_reset_mask_restarts_only_its_episodes(seed):
    which, results = np.array([False, True, False]), []
    for envs in both(max_episode_steps=2):
        envs.reset(seed=0)
        before, *_ = envs.step(np.zeros(3, int))
        after, info = envs.reset(seed=seed, options={"reset_mask": which})
        assert np.array_equal((before != after).any(axis=1), which)
        assert np.array_equal(info["_action_mask"], which)
        assert np.array_equal(envs.step(np.zeros(3, int))[3], ~which)
        results.append(after[1])
    assert np.array_equal(*results) == (seed is not None)


@pytest.mark.parametrize("limit", [1, 3, -1, None])
def test_max_episode_steps_is_gymnasiums_time_limit(limit):
    ends = []
    for envs in both(max_episode_steps=limit):
        envs.reset(seed=0)
        ends.append([envs.step(np.full(3, SMALL.network.site("west", "LTI")))[3] for _ in range(8)])
    assert np.array_equal(*ends) and np.any(ends) == (limit in (1, 3))


def test_numpy_seeds_and_a_generator_of_ones_own_are_honoured():
    env = gym.make(ENV, scenario=SMALL, render_mode=None).unwrapped
    for one in (env, both()[0]):
        assert np.array_equal(one.reset(seed=np.int64(5))[0], one.reset(seed=5)[0])
    env.np_random = np.random.default_rng(5)
    assert np.array_equal(env.reset()[0], env.reset(seed=5)[0])


def test_a_frame_shows_the_sites_that_have_an_alarm():
    ours, theirs = both(render_mode="rgb_array")
    _, info = ours.reset(seed=[1, 2, 3])
    theirs.reset(seed=[1, 2, 3])
    frames = np.array(ours.render())
    assert np.array_equal(frames, theirs.render()) and frames.dtype == np.uint8
    side = frames.shape[1] // SMALL.network.n_types
    red = frames[:, ::side, ::side, 2] < 255
    assert side % 2 == 0 and np.array_equal(red.mT.reshape(3, -1), info["action_mask"])


def test_returns_end_where_the_env_has_no_time_limit():
    def up(observations, rng):
        return np.zeros_like(observations)

    with pytest.warns(UserWarning, match="2 episodes had not ended"):
        assert cm.returns("CliffWalking-v1", up, np.int64(2), np.int64(0)).tolist() == [-10_000] * 2
        assert cm.returns("CliffWalking-v1", up, 2, max_steps=7).tolist() == [-7] * 2


@pytest.mark.filterwarnings("error")
def test_returns_hand_over_the_envs_mask_and_count_one_episode_each():
    def legal(observations, rng, action_mask):
        return draw(action_mask.astype(float), rng)

    taxi = next(name for name in gym.registry if name.startswith("Taxi"))
    assert cm.returns(taxi, legal, 5).min() == -200  # an illegal move would cost 10, and not 1
    pushed = cm.returns("CartPole-v1", lambda observations, rng: np.zeros(len(observations), int))
    assert 8 <= pushed.min() < pushed.max() <= 11


def test_returns_of_neighbouring_seeds_share_no_start():
    starts = []

    def spy(observations, rng):
        starts.extend(observations[:, 0])
        return np.zeros(len(observations), int)

    with pytest.warns(UserWarning, match="had not ended"):
        for seed in (0, 1):
            cm.returns("MountainCar-v0", spy, 5, seed, max_steps=1)
    assert len(set(starts)) == 10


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
        (lambda: gym.make_vec(ENV, render_mode="ansi"), ValueError, "render_mode must be"),
        (lambda: gym.make_vec(ENV, max_episode_steps=0), ValueError, "max_episode_steps must be"),
        (lambda: gym.make_vec(ENV, 2).reset(seed=[1]), ValueError, "a seed for each of 2"),
        (lambda: gym.make_vec(ENV, 2).reset(options={"reset_mask": [0, 1]}), ValueError, "2 booleans"),
        (lambda: gym.make_vec(ENV, 10**9), ValueError, "num_envs must be"),
        (lambda: gym.make_vec(ENV, 2).step(np.zeros(2, int)), gym.error.ResetNeeded, "reset"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
