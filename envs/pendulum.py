"""Pendulum-v1: swing a pendulum upright, and hold it there, with a motor too weak to lift it."""

import math

import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv

GRAVITY = 10.0
SECONDS_PER_STEP = 0.05
MAX_SPEED = 8.0
MAX_TORQUE = 2.0

State = tuple[float, float]  # angle from upright, angular speed


def start(random: np.random.Generator) -> State:
    return random.uniform(-math.pi, math.pi), random.uniform(-1, 1)


def observe(state: State) -> tuple[float, ...]:
    angle, speed = state
    return math.cos(angle), math.sin(angle), speed


def step(state: State, action: tuple[float]) -> tuple[State, float, bool]:
    angle, speed = state
    torque = min(max(action[0], -MAX_TORQUE), MAX_TORQUE)
    lean = (angle + math.pi) % math.tau - math.pi
    cost = lean**2 + 0.1 * speed**2 + 0.001 * torque**2
    speed += (1.5 * GRAVITY * math.sin(angle) + 3 * torque) * SECONDS_PER_STEP
    speed = min(max(speed, -MAX_SPEED), MAX_SPEED)
    return (angle + speed * SECONDS_PER_STEP, speed), -cost, False


_HIGH = np.array([1, 1, MAX_SPEED], np.float32)

PENDULUM = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    observation_space=Box(-_HIGH, _HIGH),
    action_space=Box(-MAX_TORQUE, MAX_TORQUE, (1,)),
    observation_names=["cos angle", "sin angle", "angular velocity (rad/s)"],
    action_names=["torque (N m)"],
    max_steps=200,
    twin_of="gymnasium.envs.classic_control.pendulum:PendulumEnv",
)
