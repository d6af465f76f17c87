"""Our PPO beside sb3-contrib's MaskablePPO: the same env, 2 × 128 MLP, rollout, epochs and batch size."""

import itertools
import time
from statistics import median

import gymnasium as gym
import numpy as np
import torch
from measure import timed
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import causalmask as cm

SEEDS, MOST_STEPS = range(3), 40_000
OURS = cm.agents.PPO("mlp", 1e-3)


def peer(scenario, seed):
    """It is given 16 envs and a log scale on its observations, without which it is slower and learns less."""

    def env():
        made = gym.make("causalmask/FaultAlarm-v0", scenario=scenario)
        return gym.wrappers.TransformObservation(made, scaled, made.observation_space)

    return MaskablePPO(
        "MlpPolicy",
        make_vec_env(env, 16),
        OURS.learning_rate,
        n_steps=OURS.rollout // 16,
        batch_size=OURS.batch,
        n_epochs=OURS.minibatches * OURS.batch // OURS.rollout,
        gamma=OURS.gamma,
        gae_lambda=OURS.gae_lambda,
        ent_coef=OURS.entropy_bonus,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
        seed=seed,
    )


def scaled(observations):
    return np.log1p(observations) / 3


def good(scenario, policy):
    return cm.evaluate(scenario, policy, 200, 10_000).steps.mean() <= 7


def peer_until_good(scenario, seed):
    model, seconds = peer(scenario, seed), 0

    def policy(observations, network, rng):
        allowed = network.counts(observations) > 0
        return model.predict(scaled(observations), action_masks=allowed, deterministic=True)[0]

    for steps in itertools.count(1024, 1024):
        seconds += timed(model.learn, 1024, reset_num_timesteps=False)[1]
        if steps >= MOST_STEPS or good(scenario, policy):
            return steps, seconds


def ours_until_good(scenario, seed):
    judging = []

    def callback(run):
        done, seconds = timed(good, scenario, run.policy)
        judging.append(seconds)
        if done:
            raise StopIteration

    began = time.process_time()
    run = cm.train(scenario, seed=seed, callback=callback, progress=False)
    return run.steps, time.process_time() - began - sum(judging)


if __name__ == "__main__":
    rows = []
    for seed in SEEDS:
        scenario = cm.Scenario.topology(seed)
        _, theirs = timed(peer(scenario, seed).learn, 8192)
        _, ours = timed(cm.train, scenario, OURS, None, 8192, seed, progress=False)
        rows.append(
            (8192 / ours, 8192 / theirs, *ours_until_good(scenario, seed), *peer_until_good(scenario, seed))
        )
    ours, theirs, steps, seconds, their_steps, their_seconds = map(median, zip(*rows, strict=True))
    print(f"plain PPO {ours:,.0f} steps/s, MaskablePPO {theirs:,.0f}: {ours / theirs:.2f} times as fast")
    print(
        f"to 7 repairs: Causal PPO {steps:,} steps in {seconds:.2f} s, MaskablePPO {their_steps:,} steps",
        end=" ",
    )
    print(
        f"in {their_seconds:.1f} s (stopped at {MOST_STEPS:,}): 1/{their_seconds / seconds:.0f} of the time"
    )
