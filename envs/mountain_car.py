"""MountainCar-v0: rock a weak car out of a valley, in as few steps as possible."""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from evo import CompiledEnv

LEFT_WALL, RIGHT_WALL = -1.2, 0.6
GOAL = 0.5
MAX_SPEED = 0.07
ENGINE = 0.001
GRAVITY = 0.0025

State = tuple[float, float]  # position, speed


def start(random: np.random.Generator) -> State:
    return random.uniform(-0.6, -0.4), 0.0


def drive(state: State, push: float) -> State:
    position, speed = state
    speed = min(max(speed + push - GRAVITY * math.cos(3 * position), -MAX_SPEED), MAX_SPEED)
    position = min(max(position + speed, LEFT_WALL), RIGHT_WALL)
    return position, 0.0 if position == LEFT_WALL and speed < 0 else speed


def step(state: State, action: int) -> tuple[State, float, bool]:
    position, speed = drive(state, (action - 1) * ENGINE)
    return (position, speed), -1.0, position >= GOAL and speed >= 0


MOUNTAIN_CAR = CompiledEnv(
    start=start,
    step=step,
    observation_space=Box(
        np.array([LEFT_WALL, -MAX_SPEED], np.float32), np.array([RIGHT_WALL, MAX_SPEED], np.float32)
    ),
    action_space=Discrete(3),
    observation_names=["position", "velocity"],
    action_names=["push left", "coast", "push right"],
    max_steps=200,
    reward_threshold=-110,
    twin_of="gymnasium.envs.classic_control.mountain_car:MountainCarEnv",
)
