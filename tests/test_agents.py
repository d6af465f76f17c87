"""The four agents on envs whose answers are known, and the known pitfalls of masked RL."""

import copy
from contextlib import contextmanager
from dataclasses import astuple, replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st

import causalmask as cm
from causalmask import agents
from causalmask.agents import PPO, SAC, Shapes, Steps, View
from causalmask.agents.models import MODELS, _layer
from causalmask.agents.ppo import advantages

every_agent = pytest.mark.parametrize("name", agents.AGENTS)
SHAPES = Shapes(2, 2, np.arange(7) % 3)
QUICK = {"model": "scorer", "learning_rate": 1e-2, "gamma": 0.5}


class Bandit(gym.Env):
    """One state, in which each action pays a fixed reward. It ends after `length` steps."""

    observation_space = gym.spaces.Box(0, 1, (1,))

    def __init__(self, rewards, length=1, truncates=False, start=0):
        self.rewards, self.length, self.truncates, self.taken = rewards, length, truncates, []
        self.action_space = gym.spaces.Discrete(len(rewards), start=start)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.ones(1, np.float32), {}

    def step(self, action):
        self.taken.append(action)
        self.steps += 1
        over, reward = self.steps == self.length, self.rewards[action - self.action_space.start]
        return np.ones(1, np.float32), reward, over and not self.truncates, over and self.truncates, {}


def quick(name, **changes):
    schedule = (
        {"rollout": 32} if name == "ppo" else {"warm_up": 16, "update_every": 2, "batch": 16, "tau": 0.2}
    )
    return agents.AGENTS[name](**QUICK | schedule | changes)


def fixed(*weights):
    return lambda observations: np.tile(weights, (len(observations), 1))


def train(env, agent, mask=None, steps=400, **options):
    return agents.train(env, agent, mask, steps, progress=False, **options).policy


def value(policy):
    """What an agent thinks that the one state is worth."""
    agent, view = policy.agent, policy.see(np.ones((1, 1)))
    with torch.no_grad():
        return (agent.values(view) if hasattr(agent, "values") else agent.worth(view)).item()


def random_view(rng, states=5, actions=7, features=2, least=1):
    sizes = rng.integers(least, actions + 1, states)
    options = np.concatenate([np.sort(rng.choice(actions, size, replace=False)) for size in sizes])
    mask = rng.choice([0, 0.3, 1], len(options))
    mask[sizes.cumsum() - 1] = 1
    numbers = rng.normal(size=(states, 2)), rng.normal(size=(len(options), features)), mask
    state, feature, mask = map(np.float32, numbers)
    return View(state, sizes, options, feature, mask, options % 3)


@every_agent
@pytest.mark.parametrize("model", MODELS)
def test_it_finds_the_best_allowed_action_and_never_takes_a_masked_one(name, model):
    env = Bandit([0.0, 9.0, 1.0, 0.2], start=5)
    policy = train(env, quick(name, model=model), fixed(1, 0, 1, 1))
    assert set(env.taken) == {5, 7, 8}
    assert policy(np.ones((3, 1))).tolist() == [7, 7, 7]
    assert 6 not in policy.sample(np.ones((500, 1)), np.random.default_rng(0))


@every_agent
def test_a_mask_that_forbids_everything_falls_back_to_every_action(name):
    for best in (0, 1):  # with both, an agent that learns nothing cannot be right by luck
        env = Bandit(np.eye(2)[best])
        assert train(env, quick(name), fixed(0, 0), 200)(np.ones((1, 1))) == best
        assert set(env.taken) == {0, 1}


@every_agent
@pytest.mark.parametrize(("truncates", "expected"), [(True, 2), (False, 1)])
def test_a_time_limit_is_not_an_ending(name, truncates, expected):
    policy = train(Bandit([1.0], truncates=truncates), quick(name))
    assert value(policy) == pytest.approx(expected, abs=0.1)  # 1 / (1 − γ), or just the one reward


@every_agent
def test_the_step_that_only_resets_is_not_experience(name):
    seen = []

    class Spy:
        def __init__(self, shapes, rng):
            self.inner = quick(name)(shapes, rng)
            self.act, self.best = self.inner.act, self.inner.best

        def learn(self, steps):
            seen.extend(steps.rewards)
            self.inner.learn(steps)

    envs = SyncVectorEnv([lambda length=length: Bandit([1.0], length) for length in (1, 2, 3)])
    train(envs, Spy, steps=101)
    assert seen == [1] * 101


def test_other_autoreset_modes_are_refused():
    with pytest.raises(ValueError, match="NEXT_STEP"):
        train(SyncVectorEnv([lambda: Bandit([1.0])], autoreset_mode=AutoresetMode.SAME_STEP), "ppo")


@pytest.mark.parametrize("name", ["dqn", "d3qn", "sac"])
def test_value_targets_ignore_a_masked_action_however_good_it_looks(name):
    agent = agents.build(quick(name, model="mlp"), Shapes(1, 0, np.arange(2)), 0)
    for key, weights in agent.state_dict().items():
        if key.endswith("outputs.bias"):
            weights[:] = torch.tensor([0.0, 100.0])
    view = View(
        np.ones((1, 1), "f"),
        np.array([2]),
        np.arange(2),
        np.zeros((2, 0), "f"),
        np.ones(2, "f"),
        np.arange(2),
    )
    masked = replace(view, mask=np.float32([1, 0]))
    assert agent.worth(view).item() - agent.worth(masked).item() == pytest.approx(100, abs=1)
    assert (agent.best(view), agent.best(masked)) == (1, 0)


@every_agent
def test_a_thousand_actions_give_finite_weights(name):
    rng = np.random.default_rng(0)
    policy = train(Bandit(rng.random(1000)), quick(name), fixed(*rng.random(1000) < 0.5), steps=64)
    assert all(np.isfinite(weights).all() for weights in agents.weights_of(policy.agent).values())
    assert agents.probabilities(policy.agent, policy.see(np.ones((1, 1)))).sum() == pytest.approx(1, abs=1e-5)


def test_ppo_ratios_start_at_one_while_the_graph_and_exploration_change_the_mask():
    how = cm.Discovery(eta=0.5, aimed=False)
    run = cm.train(cm.Scenario.small(), PPO(minibatches=1), how, 800, progress=False)
    assert run.graphs[0][1].edges != run.graph.edges
    assert [abs(update["kl"]) < 1e-9 for update in run.policy.agent.updates] == [True] * 3


def test_sacs_temperature_holds_still_where_the_mask_leaves_one_action():
    policy = train(Bandit([1.0, 0.0, 0.0]), quick("sac"), fixed(1, 0, 0))
    assert policy.agent.log_temperature.exp().item() == pytest.approx(SAC().temperature)


def test_sac_keeps_its_share_of_the_entropy_that_the_mask_leaves():
    policy = train(
        Bandit([0.1, 0.0, 0.0, 0.0]),
        quick("sac", model="mlp", learning_rate=3e-3, entropy_share=0.8),
        fixed(1, 1, 0, 0),
        1200,
    )
    chances = policy.agent.probabilities(policy.see(np.ones((1, 1))))[0, :2]
    assert -chances @ np.log(chances) == pytest.approx(0.8 * np.log(2), abs=0.05)


@every_agent
def test_one_seed_fixes_the_run_and_leaves_global_generators_alone(name):
    before = torch.random.get_rng_state()
    a, b, c = (
        agents.weights_of(train("CartPole-v1", quick(name), steps=100, seed=s).agent) for s in (1, 1, 2)
    )
    assert all((a[key] == b[key]).all() for key in a) and any((a[key] != c[key]).any() for key in a)
    assert torch.equal(before, torch.random.get_rng_state())


def test_the_replay_buffer_gives_back_the_latest_steps_as_they_were():
    agent, rng = (
        agents.build(agents.DQN(capacity=5, gamma=0, warm_up=99), SHAPES, 0),
        np.random.default_rng(0),
    )
    feed(agent, rng, 3)
    view, order, no, samples = random_view(rng), np.arange(5), np.zeros(5, bool), []
    agent.learn(Steps(view, view.sizes - 1, np.float32(order), random_view(rng), no, no, order))
    agent.update = lambda *sample: samples.append(sample)
    agent.replay()
    [(seen, choices, targets)] = samples
    drawn = targets.numpy().astype(int)
    assert set(drawn) == set(order) and np.array_equal(choices, view.sizes[drawn] - 1)
    assert all(map(np.array_equal, astuple(seen), astuple(view[drawn])))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from(list(MODELS)))
def test_the_policy_is_mask_times_base_whatever_else_is_in_the_batch(seed, model):
    view = random_view(np.random.default_rng(seed))
    agent = agents.build(PPO(model), Shapes(2, 2, np.arange(7) % 3), seed)
    for weights in agent.state_dict().values():
        weights.mul_(3)
    together = agent.probabilities(view)
    for k, row in enumerate(together):
        one = view[np.array([k])]
        base = agent.probabilities(replace(one, mask=np.ones_like(one.mask)))[0]
        assert np.allclose(row[: len(base)], cm.masks.causal_policy(one.mask, base), atol=1e-5)
        assert not row[len(base) :].any()


@pytest.mark.parametrize("least", [1, 7], ids=["some actions open", "all open"])
def test_the_sparse_mlp_and_its_gradient_are_the_dense_ones(least):
    view = random_view(np.random.default_rng(0), least=least)
    model = MODELS["mlp"](Shapes(2, 2, np.arange(7)))
    state, position = view.places
    dense = torch.zeros(5, 7, 2)
    dense[state, view.actions] = torch.from_numpy(view.features)
    first = model.state(torch.from_numpy(view.states)) + dense.flatten(1) @ model.inputs
    expected = model.outputs(model.middle(first.relu()).relu())
    scores = model(view)[state, position], expected[state, view.actions]
    assert torch.allclose(*scores, atol=1e-6)
    ours, theirs = (torch.autograd.grad((1000 * s).square().sum(), model.inputs)[0] for s in scores)
    assert theirs.abs().max() > 1 and torch.allclose(ours, theirs, rtol=1e-3, atol=1e-2)


def test_advantages_match_stable_baselines():
    from stable_baselines3.common.buffers import RolloutBuffer

    rng = np.random.default_rng(0)
    rewards, values, ended = rng.normal(size=(20, 3)), rng.normal(size=(21, 3)), rng.random((20, 3)) < 0.2
    peer = RolloutBuffer(20, Bandit.observation_space, gym.spaces.Discrete(1), "cpu", 0.8, 0.9, 3)
    peer.rewards[:], peer.values[:], peer.episode_starts[1:] = rewards, values[:-1], ended[:-1]
    peer.compute_returns_and_advantage(torch.tensor(values[-1]), ended[-1])
    steps = Steps(None, np.zeros(60), rewards.ravel(), None, ended.ravel(), ended.ravel(), np.arange(60) % 3)
    ours = advantages(steps, values[:-1].ravel(), values[1:].ravel(), 0.9, 0.8)
    assert np.allclose(ours, peer.advantages.ravel(), atol=1e-5)


def feed(agent, rng, batches):
    """Let an agent act and learn on random views. Returns its choices."""
    choices, no = [], np.zeros(5, bool)
    for _ in range(batches):
        view = random_view(rng)
        choices.append(agent.act(view))
        agent.learn(Steps(view, choices[-1], rng.random(5, "f"), random_view(rng), no, no, np.arange(5)))
    return np.array(choices)


def same(a, b):
    a, b = agents.weights_of(a), agents.weights_of(b)
    return all(np.array_equal(a[key], b[key]) for key in a)


@every_agent
def test_a_copy_is_left_alone_and_then_goes_on_as_the_original_did(name):
    settings = quick(name) if name == "ppo" else quick(name, capacity=60)
    agent, twin = (agents.build(settings, SHAPES, 0) for _ in range(2))
    feed(agent, np.random.default_rng(0), 10), feed(twin, np.random.default_rng(0), 10)
    kept = copy.deepcopy(agent)
    stored = "rollout" if name == "ppo" else "memory"
    assert getattr(kept, stored)[-1] is getattr(agent, stored)[-1]
    choices = feed(agent, np.random.default_rng(1), 10)
    assert same(kept, twin) and not same(kept, agent)
    assert np.array_equal(feed(kept, np.random.default_rng(1), 10), choices) and same(kept, agent)


@every_agent
def test_loaded_weights_play_well_from_the_first_step_and_go_on_learning(name):
    settings = quick(name, warm_up=64, **({"epsilon": 0.1} if "q" in name else {}))
    weights = agents.weights_of(train(Bandit([0.0, 1.0, 0.0, 0.0]), settings).agent)

    def loaded(shapes, rng):
        agent = settings(shapes, rng)
        agents.set_weights(agent, weights)
        return agent

    env = Bandit([0.0, 1.0, 0.0, 0.0])
    agent = train(env, loaded, steps=128).agent
    assert np.mean(np.array(env.taken).reshape(2, 64) == 1, axis=1).min() > 0.6
    assert any((weights[key] != now).any() for key, now in agents.weights_of(agent).items())


def test_ppos_clip_holds_the_policy_near_where_it_began():
    def chance(clip):
        settings = PPO(
            rollout=64, minibatches=60, clip=clip, entropy_bonus=0, learning_rate=1e-3, model="mlp"
        )
        policy = train(Bandit([0.0, 1.0]), settings, steps=64)
        return agents.probabilities(policy.agent, policy.see(np.ones((1, 1))))[0, 1]

    assert 0.55 < chance(0.1) < 0.75 and chance(10) > 0.95


@pytest.mark.parametrize(("name", "expected"), [("dqn", 100), ("d3qn", -50)])
def test_double_targets_value_the_online_choice_and_dueling_centres_it(name, expected):
    agent = agents.build(quick(name, model="mlp"), Shapes(2, 2, np.arange(2)), 0)
    for key, weights in agent.state_dict().items():
        if key.endswith("outputs.bias"):
            weights[:] = torch.tensor([0.0, 100.0] if key.startswith("target") else [100.0, 0.0])
    view = replace(random_view(np.random.default_rng(0), 1, 2, least=2), mask=np.ones(2, "f"))
    assert agent.worth(view).item() == pytest.approx(expected, abs=1)


def test_each_networks_gradient_is_clipped_on_its_own():
    agent, norms = agents.build(PPO(), SHAPES, 0), []
    biases = agent.actor.score.bias, agent.critic.worth.bias
    agent.optimiser.register_step_pre_hook(lambda *_: norms.extend(bias.grad.item() for bias in biases))
    agent.descend((0.1 * biases[0] + 100 * biases[1]).sum(), [agent.actor, agent.critic], max_norm=0.5)
    assert norms == pytest.approx([0.1, 0.5], abs=1e-4)


def test_the_scorers_layer_and_its_gradients_are_the_plain_ones():
    linear, rows = torch.nn.Linear(3, 4), torch.tensor([0, 1, 1, 0, 1])
    inputs, offsets = (torch.randn(*shape, requires_grad=True) for shape in ((5, 3), (2, 4)))
    outputs = _layer(linear, inputs, offsets, rows), (linear(inputs) + offsets[rows]).relu()
    ours, plain = (
        [y, *torch.autograd.grad(y.square().sum(), [inputs, offsets, *linear.parameters()])] for y in outputs
    )
    torch.testing.assert_close(ours, plain)


def test_ppo_gathers_a_whole_new_rollout_after_forgetting():
    agent, rng, sizes = agents.build(PPO(rollout=20), SHAPES, 0), np.random.default_rng(0), []
    agent.update = lambda steps: sizes.append((agent.seen, len(steps)))
    feed(agent, rng, 7)
    agent.forget()
    feed(agent, rng, 4)
    assert sizes == [(20, 20), (55, 20)]


@contextmanager
def setting(change, value, usual):
    change(value)
    try:
        yield
    finally:
        change(usual)


def torch_state():
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
    return *modes, torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads()


@pytest.mark.parametrize("recipe", [quick("ppo"), quick("sac", model="mlp")], ids=["ppo", "sac"])
@pytest.mark.parametrize(
    "state",
    [
        torch.no_grad,
        torch.inference_mode,
        lambda: torch.autocast("cpu"),
        lambda: setting(torch.set_default_device, "meta", None),
        lambda: setting(torch.set_default_dtype, torch.float64, torch.float32),
        lambda: setting(torch.use_deterministic_algorithms, True, False),
        lambda: setting(torch.set_num_threads, 3, torch.get_num_threads()),
    ],
)
def test_the_state_that_torch_was_left_in_changes_nothing_and_is_restored(recipe, state):
    def trained():
        return cm.train(cm.Scenario.small(), recipe, None, 64, progress=False).policy.agent

    expected = trained()
    with state():
        before = torch_state()
        agent = trained()
        assert torch_state() == before
    assert same(agent, expected)


@pytest.mark.parametrize("env", ["FrozenLake-v1", "Acrobot-v1", "Blackjack-v1"])
def test_any_env_with_discrete_actions_trains(env):
    run = agents.train(env, quick("ppo"), steps=200, progress=False)
    assert run.steps == 200 and len(run.policy.agent.updates) == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: train("Pendulum-v1", "ppo"), "must be Discrete"),
        (lambda: train(3, "ppo"), "env must be"),
        (lambda: train("CartPole-v1", "a2c"), "agent must be one of"),
        (lambda: train("CartPole-v1", PPO), "not the class"),
        (lambda: train("CartPole-v1", "ppo", fixed(1, 1, 1)), "shape"),
        (lambda: train("CartPole-v1", "ppo", fixed(1, np.nan)), r"\[0, 1\]"),
        (lambda: train("CartPole-v1", "ppo", np.ones(2)), "mask must be a function"),
        (lambda: train(Bandit([np.nan]), quick("dqn")), "not finite"),
        (lambda: PPO(model="cnn"), "model must be"),
        (lambda: SAC(capacity=0), "capacity must be"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError, FloatingPointError), match=message):
        call()
