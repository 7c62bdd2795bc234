"""A quadrotor learns to hover at a target, from random starts: `python hover.py x2.xml`."""

import sys

import numpy as np
from gymnasium.spaces import Box

import evo

robot = evo.Robot(sys.argv[1], frame_skip=2)
TARGET = np.array([0.0, 0.0, 2.0])
THRUST = robot.model.body_subtreemass[1] * 9.81 / robot.model.nu  # of each rotor, at rest


def start(random):
    tilt = np.r_[1, random.uniform(-0.25, 0.25, 3)]
    qpos = np.r_[TARGET + random.uniform(-1, 1, 3), tilt / np.linalg.norm(tilt)]
    return robot.start(qpos, random.uniform(-0.5, 0.5, 6))


def observe(state):
    axes = state.xmat[1].reshape(3, 3)  # vectors times this are in the drone's own frame
    away, velocity = (state.qpos[:3] - TARGET) @ axes, state.qvel[:3] @ axes
    return np.concatenate([away, velocity, axes[2], state.qvel[3:]])


def step(state, action):
    after = robot.step(state, THRUST * (1 + action))
    distance, spin = np.linalg.norm(after.qpos[:3] - TARGET), np.linalg.norm(after.qvel[3:])
    terms = {"near": np.exp(-distance) + np.exp(-8 * distance), "spin": -0.03 * spin}
    return after, terms, distance > 3 or after.xmat[1, 8] < 0


hover = evo.CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    render=robot.render,
    observation_space=Box(-np.inf, np.inf, (12,)),
    action_space=Box(-1, 1, (robot.model.nu,)),
    max_steps=250,
    horizon=70,
)

if __name__ == "__main__":
    policy, misses = evo.evolve(hover, time_limit=60, out="runs/hover").policy, []
    env = hover.make()
    for seed in range(50):
        observation, _ = env.reset(seed=seed)
        for _ in range(hover.max_steps):
            observation, *_ = env.step(policy(observation))
        misses.append(np.linalg.norm(env.unwrapped.state.qpos[:3] - TARGET))
    print(f"after 5 s it is {np.mean(misses):.3f} m away on average, and {max(misses):.3f} at most")
