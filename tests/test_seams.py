"""A learner, an estimator, a world and an agent of one's own, through the one loop."""

from dataclasses import replace

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from sb3_contrib import MaskablePPO

import causalmask as cm

SMALL = cm.Scenario.small()


class Told:
    """Counts its steps, and always answers with the same graph object."""

    def __init__(self, graph):
        self.answer, self.steps = graph, 0

    def add(self, steps):
        self.steps += len(steps)

    def update(self):
        return self.answer


def test_your_learner_gets_every_step_and_sets_the_mask(tmp_path):
    learner = Told(nx.DiGraph([("LTI", "ETH_LOS")]))
    run = cm.train(SMALL, graph=learner, steps=300, progress=False)
    learner.answer.clear()
    assert learner.steps == 300 and list(run.policy.graph.edges) == list(run.graph.edges) == [
        ("LTI", "ETH_LOS")
    ]
    assert cm.train(SMALL, resume=run, steps=10, progress=False).learner.steps == 310 and learner.steps == 300
    run.save(tmp_path / "run.zip")
    with pytest.raises(ValueError, match="your own 'Told'"):
        cm.train(SMALL, resume=cm.load_run(tmp_path / "run.zip"))


def test_a_resumed_run_keeps_its_graph_and_a_new_learner_catches_up():
    learner = Told(SMALL.graph)
    learner.graph = nx.DiGraph()  # only its first
    run = cm.train(SMALL, graph=learner, steps=50, progress=False)
    new = Told(SMALL.graph)
    new.graph = nx.DiGraph()
    for graph in ("learn", learner, new):
        further = cm.train(SMALL, graph=graph, resume=run, steps=10, progress=False)
        assert further.graphs[-2][1].edges == SMALL.graph.edges
        assert (run.learner.steps, further.learner.steps) == (50, 60)


def test_your_learner_moves_to_another_network_only_if_you_say_so():
    run = cm.train(SMALL, graph=Told(SMALL.graph), steps=20, progress=False)
    elsewhere = cm.Scenario.from_graph(cm.graphs.small())
    with pytest.raises(ValueError, match="remembers another network"):
        cm.train(elsewhere, resume=run, steps=10)
    assert cm.train(elsewhere, graph=run.learner, resume=run, steps=10, progress=False).learner.steps == 30


def test_a_slip_in_your_code_is_not_taken_for_a_request_to_stop():
    with pytest.raises(StopIteration):
        cm.train(SMALL, mask=lambda *_: next(iter(())), steps=20, progress=False)


def test_your_agent_may_answer_with_a_list_but_not_with_another_states_option():
    class First:
        def __init__(self, shapes, rng): ...
        def learn(self, steps): ...

        def act(self, view):
            return [0] * len(view)

        def best(self, view):
            return [-1] * len(view)

    run = cm.train(SMALL, First, None, steps=40, progress=False)
    assert np.array_equal(run.transitions.repaired, (run.transitions.before.toarray() > 0).argmax(axis=1))
    with pytest.raises(ValueError, match="must choose a position"):
        cm.evaluate(SMALL, run.policy, 2)


def test_an_env_may_reuse_its_array_of_observations():
    a, b = (
        cm.agents.train(gym.make_vec("CartPole-v1", 2, "sync", {"copy": copy}), steps=20, progress=False)
        for copy in (True, False)
    )
    assert np.array_equal(a.transitions.observations, b.transitions.observations)


@pytest.mark.parametrize(
    ("answer", "message"),
    [(None, "nx.DiGraph"), (nx.DiGraph(["ab"]), "unknown alarm"), (nx.DiGraph(["aa"]), "cycle")],
)
def test_a_bad_answer_from_a_learner_is_named(answer, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cm.train(SMALL, graph=Told(answer), steps=20, progress=False)


def test_your_estimator_orients_the_graph(tmp_path):
    def backwards(steps):
        att = cm.discovery.clearing_att(steps)
        return replace(att, p=att.p.T)

    run = cm.train(SMALL, graph=cm.Discovery(att=backwards, penalty=None), steps=1000, progress=False)
    assert run.graph.edges and run.graph.edges <= nx.transitive_closure(SMALL.graph).reverse().edges
    run.save(tmp_path / "run.zip")
    assert cm.load_run(tmp_path / "run.zip").graph.edges == run.graph.edges
    with pytest.raises(ValueError, match="your own 'backwards'"):  # before any step is spent
        cm.train(SMALL, resume=cm.load_run(tmp_path / "run.zip"), callback=pytest.fail, report_every=1)


class Lamps(gym.Env):
    """Switch k lights lamp (k + 1) % 4, and pays if that is the lamp asked for. One switch is always stuck."""

    action_space = gym.spaces.Discrete(4)
    observation_space = gym.spaces.Dict(asked=gym.spaces.Discrete(4), lit=gym.spaces.Discrete(4))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked = self.np_random.integers(4)
        self.info = {"action_mask": np.int8(np.arange(4) != self.asked)}
        return {"asked": self.asked, "lit": 0}, self.info

    def step(self, action):
        assert action != self.asked, "the env's own mask was ignored"
        lit = (action + 1) % 4
        return {"asked": self.asked, "lit": lit}, float(lit == self.asked), True, False, self.info


class Wiring:
    def __init__(self):
        self.graph = nx.DiGraph()

    def add(self, steps):
        self.graph.add_edges_from(zip(steps.actions, steps.next_observations["lit"], strict=True))

    def update(self):
        return self.graph


def wired(observations, graph):
    return np.array([[graph.has_edge(k, asked) for k in range(4)] for asked in observations["asked"]])


@pytest.mark.parametrize("agent", cm.agents.AGENTS)
def test_any_env_has_its_graph_learned_and_its_action_mask_honoured(agent):
    envs = gym.vector.SyncVectorEnv([Lamps] * 4)
    run = cm.agents.train(envs, agent, wired, 240, graph=Wiring(), progress=False)
    early, late = (run.episodes.query(when).reward.mean() for when in ("step < 120", "step > 130"))
    assert run.graph.edges == nx.cycle_graph(4, nx.DiGraph).edges and early < 0.5 < 0.75 < late
    assert len(run.transitions.observations["asked"]) == 240
    observations, stuck = {"asked": np.arange(4), "lit": np.zeros(4, int)}, np.eye(4)[[3, 0, 1, 2]]
    assert run.policy(observations).tolist() == [3, 0, 1, 2]
    assert not (run.policy.probabilities(observations, action_mask=1 - stuck) * stuck).any()
    assert cm.agents.train(envs, resume=run, steps=40, progress=False).episodes.reward[-40:].mean() > 0.7


def test_the_wrapper_gives_maskable_ppo_a_learned_mask():
    env = cm.CausalMask(gym.make("causalmask/FaultAlarm-v0", scenario=SMALL))
    MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=1, seed=0).learn(512)
    assert env.graph.edges == SMALL.graph.edges

    env = cm.CausalMask(gym.make("causalmask/FaultAlarm-v0", scenario=SMALL), env.graph)
    for seed in range(10):
        observation, info = env.reset(seed=seed)
        expected = cm.masks.root_candidates(observation[None], SMALL.graph, SMALL.network)[0]
        assert np.array_equal(env.action_masks(), expected) and np.array_equal(info["action_mask"], expected)


def test_wrappers_that_share_a_learner_keep_their_episodes_apart():
    steps = []
    learner = Told(nx.DiGraph())
    learner.add = steps.append
    envs = [cm.CausalMask(gym.make("causalmask/FaultAlarm-v0", scenario=SMALL), learner) for _ in range(2)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)[0].fill(0)  # the caller's array, to do with as it likes
    for env in envs * 3:
        env.step(int(env.action_masks().argmin()))
    steps = cm.discovery.Transitions.join(steps)
    assert steps.before.sum(axis=1).all() and np.array_equal(steps.follows.toarray(), np.eye(6, k=2))


@pytest.mark.parametrize("options", [{"graph": "learn"}, {"graph": cm.Discovery("random")}, {"eta": 5}])
def test_the_wrapper_refuses_what_it_cannot_do(options):
    with pytest.raises((TypeError, ValueError), match=r"graph must|only train|eta must"):
        cm.CausalMask(gym.make("causalmask/FaultAlarm-v0", scenario=SMALL), **options)
