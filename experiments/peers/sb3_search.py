"""Stable-Baselines3's PPO, until 32 episodes reach a goal: TASK GOAL SEED SECONDS.

Its settings are the tuned ones of rl-baselines3-zoo. Those episodes are played only once the
training episodes come near the goal.
"""

import sys
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

task, goal, seed, seconds = sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
deadline, is_grid = time.perf_counter() + seconds, task.startswith("minigrid:")
torch.set_num_threads(1)  # two are slower, for a network this small


def make() -> gymnasium.Env:
    env = gymnasium.make(task)
    return sys.modules["minigrid"].wrappers.FlatObsWrapper(env) if is_grid else env


def score(episodes: int, first_seed: int) -> float:
    fresh = make_vec_env(make, 8, first_seed)
    if is_grid:
        fresh = VecNormalize(fresh, training=False, norm_reward=False)
        fresh.obs_rms = envs.obs_rms
    return evaluate_policy(model, fresh, episodes)[0]


if is_grid:
    envs = VecNormalize(make_vec_env(make, 8, seed))
    model = PPO("MlpPolicy", envs, 2.5e-4, n_steps=128, seed=seed)
else:
    envs = make_vec_env(make, 16, seed)
    tuned = {"n_steps": 1024, "n_epochs": 4, "gamma": 0.999, "gae_lambda": 0.98, "ent_coef": 0.01}
    model = PPO("MlpPolicy", envs, **tuned, seed=seed)

while time.perf_counter() < deadline:
    model.learn(4096, reset_num_timesteps=False)
    is_near = np.mean([episode["r"] for episode in model.ep_info_buffer]) > goal / 2
    if is_near and score(32, 1000) >= goal:
        break
print(f"{score(100, 2000):.4g} over 100, after {model.num_timesteps:,} steps")
