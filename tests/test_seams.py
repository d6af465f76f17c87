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
