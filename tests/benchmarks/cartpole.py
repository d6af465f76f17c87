"""Plain PPO and DQN on CartPole-v1, beside Stable-Baselines3's at equal steps and settings."""

import numpy as np
import stable_baselines3 as sb3
import torch
from measure import timed
from stable_baselines3.common.env_util import make_vec_env

import causalmask as cm

ENV, STRETCH, STRETCHES = "CartPole-v1", 2048, 15
SEEDS = {"ppo": 10, "dqn": 5}
MLP = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}


def peer(name, seed):
    ours = cm.agents.recipe(name, "general")
    shared = {"learning_rate": ours.learning_rate, "batch_size": ours.batch, "gamma": ours.gamma}
    shared |= {"policy_kwargs": MLP, "seed": seed}
    if name == "ppo":
        schedule = {"n_steps": ours.rollout // 8, "n_epochs": ours.minibatches * ours.batch // ours.rollout}
        return sb3.PPO("MlpPolicy", make_vec_env(ENV, 8), gae_lambda=ours.gae_lambda, **schedule, **shared)
    schedule = {"train_freq": 1, "gradient_steps": 8 // ours.update_every, "learning_starts": ours.warm_up}
    schedule |= {"target_update_interval": 8, "tau": 1 - (1 - ours.tau) ** (8 / ours.update_every)}
    schedule |= {"exploration_initial_eps": ours.epsilon, "exploration_final_eps": ours.epsilon}
    return sb3.DQN("MlpPolicy", make_vec_env(ENV, 8), buffer_size=ours.capacity, **schedule, **shared)


def score(policy):
    return cm.returns(ENV, policy, 20, 10_000).mean()


def theirs(name, seed):
    model, curve, seconds = peer(name, seed), [], 0
    for _ in range(STRETCHES):
        seconds += timed(model.learn, STRETCH, reset_num_timesteps=False)[1]
        curve.append(score(lambda observations, rng: model.predict(observations, deterministic=True)[0]))
    return curve, seconds


def ours(name, seed):
    scores = []

    def callback(run):
        if run.steps >= STRETCH * (len(scores) + 1):
            scores.append(timed(score, run.policy))

    _, seconds = timed(
        cm.agents.train, ENV, name, None, STRETCH * STRETCHES, seed, callback=callback, progress=False
    )
    curve, judging = zip(*scores, strict=True)
    return curve, seconds - sum(judging)


if __name__ == "__main__":
    print(
        f"The most probable action's return over {STRETCH * STRETCHES:,} steps: mean ± standard error over seeds"
    )
    for name, seeds in SEEDS.items():
        for side in (ours, theirs):
            curves, seconds = map(np.array, zip(*(side(name, seed) for seed in range(seeds)), strict=True))
            whole, last = (
                f"{c.mean():.0f} ± {c.mean(axis=1).std(ddof=1) / seeds**0.5:.0f}"
                for c in (curves, curves[:, -5:])
            )
            print(
                f"{name} {side.__name__:7} throughout {whole}, last third {last}, {np.median(seconds):.1f} s",
                flush=True,
            )
