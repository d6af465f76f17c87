"""Steps a second through Gymnasium, resets included, beside CartPole-v1's. Choosing the actions is not timed."""

import time
from statistics import median

import gymnasium as gym
import numpy as np

import causalmask as cm

ENV = "causalmask/FaultAlarm-v0"
AUTHORS = 0.00029  # the authors' simulator, in CartPole-v1's steps a second


def rate(env, policy, calls):
    """The policy is played once, and its actions are then replayed against the clock."""
    actions, batch = [], getattr(env, "num_envs", None)
    for replay in (False, True):
        began, steps, ended = time.process_time(), 0, np.zeros(batch or 1, bool)
        observation, _ = env.reset(seed=0)
        for k in range(calls):
            if not replay:
                actions.append(policy(observation))
            observation, _, terminated, truncated, _ = env.step(actions[k])
            if batch:  # a step that only resets its episode is not counted
                steps, ended = steps + batch - ended.sum(), terminated | truncated
            elif terminated or truncated:
                observation, _ = env.reset()
    return (steps or calls) / (time.process_time() - began)


def oldest(observations):
    return observations[..., 0::2].argmax(axis=-1)


if __name__ == "__main__":
    cartpole, large = gym.make("CartPole-v1"), cm.Scenario.topology(devices=500)
    cases = {
        "gym.make": (gym.make(ENV), 5000),
        "gym.make, 500 devices": (gym.make(ENV, scenario=large), 5000),
        "gym.make_vec, 256 envs": (gym.make_vec(ENV, 256), 300),
        "gym.make_vec, 256 envs, 500 devices": (gym.make_vec(ENV, 256, scenario=large), 50),
    }
    for name, (env, calls) in cases.items():
        pairs = [
            (rate(env, oldest, calls), rate(cartpole, lambda o: int(o[2] > 0), 50_000)) for _ in range(5)
        ]
        speed, ratio = median(ours for ours, _ in pairs), median(ours / theirs for ours, theirs in pairs)
        print(
            f"{name:38}{speed:9,.0f} steps/s, {ratio:.3f} × CartPole's, {ratio / AUTHORS:,.0f} × the authors'"
        )
