"""CartPole-v1: keep a pole upright by pushing its cart left or right."""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from evo import CompiledEnv

GRAVITY = 9.8
POLE_MASS = 0.1
TOTAL_MASS = 1.1
HALF_LENGTH = 0.5
PUSH = 10.0
SECONDS_PER_STEP = 0.02
MAX_POSITION = 2.4
MAX_ANGLE = math.radians(12)

State = tuple[float, ...]  # position, speed, angle from upright, spin


def start(random: np.random.Generator) -> State:
    return tuple(random.uniform(-0.05, 0.05, 4))


def step(state: State, action: int) -> tuple[State, float, bool]:
    position, speed, angle, spin = state
    sin, cos = math.sin(angle), math.cos(angle)
    force = PUSH if action == 1 else -PUSH
    drive = (force + POLE_MASS * HALF_LENGTH * spin**2 * sin) / TOTAL_MASS
    inertia = HALF_LENGTH * (4 / 3 - POLE_MASS / TOTAL_MASS * cos**2)
    spin_rate = (GRAVITY * sin - cos * drive) / inertia
    acceleration = drive - POLE_MASS * HALF_LENGTH / TOTAL_MASS * spin_rate * cos

    position += speed * SECONDS_PER_STEP
    speed += acceleration * SECONDS_PER_STEP
    angle += spin * SECONDS_PER_STEP
    spin += spin_rate * SECONDS_PER_STEP
    fallen = abs(position) > MAX_POSITION or abs(angle) > MAX_ANGLE
    return (position, speed, angle, spin), 1.0, fallen


_HIGH = np.array([2 * MAX_POSITION, np.inf, 2 * MAX_ANGLE, np.inf], np.float32)

CART_POLE = CompiledEnv(
    start=start,
    step=step,
    observation_space=Box(-_HIGH, _HIGH),
    action_space=Discrete(2),
    observation_names=[
        "cart position (m)",
        "cart velocity (m/s)",
        "pole angle (rad)",
        "pole velocity (rad/s)",
    ],
    action_names=["push left", "push right"],
    max_steps=500,
    reward_threshold=475,
    twin_of="gymnasium.envs.classic_control.cartpole:CartPoleEnv",
)
