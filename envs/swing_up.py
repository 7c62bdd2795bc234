"""evo/CartPoleSwingUp-v0: swing a hanging pole up, and hold it near the middle of the track.

The constants are those of Gaier and Ha's Weight Agnostic Neural Networks (2019).
"""

import math

import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv

from .canvas import Frame
from .cart_picture import cart_picture

GRAVITY = 9.82
POLE_MASS, TOTAL_MASS = 0.5, 1.0
LENGTH = 0.6
FRICTION = 0.1
MAX_FORCE = 10.0
SECONDS_PER_STEP = 0.01
MAX_POSITION = 2.4

State = tuple[float, ...]  # position, speed, angle from upright, spin


def start(random: np.random.Generator) -> State:
    return tuple(random.normal([0, 0, math.pi, 0], 0.2))


def observe(state: State) -> tuple[float, ...]:
    position, speed, angle, spin = state
    return position, speed, math.cos(angle), math.sin(angle), spin


def step(state: State, action: tuple[float]) -> tuple[State, float, bool]:
    position, speed, angle, spin = state
    sin, cos = math.sin(angle), math.cos(angle)
    force = MAX_FORCE * min(max(action[0], -1.0), 1.0) - FRICTION * speed
    pull = POLE_MASS * LENGTH * spin * spin * sin
    inertia = 4 * TOTAL_MASS - 3 * POLE_MASS * cos * cos
    acceleration = (4 * force - 2 * pull + 3 * POLE_MASS * GRAVITY * sin * cos) / inertia
    spin_rate = (6 * TOTAL_MASS * GRAVITY * sin + (6 * force - 3 * pull) * cos) / (LENGTH * inertia)

    position += speed * SECONDS_PER_STEP
    angle += spin * SECONDS_PER_STEP
    speed += acceleration * SECONDS_PER_STEP
    spin += spin_rate * SECONDS_PER_STEP
    reward = (math.cos(angle) + 1) / 2 * math.cos(position / MAX_POSITION * (math.pi / 2))
    return (position, speed, angle, spin), reward, abs(position) > MAX_POSITION


def render(state: State) -> Frame:
    return cart_picture(state[0], MAX_POSITION, [(LENGTH, state[2])], top=0.8, bottom=-0.8)


SWING_UP = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    render=render,
    render_fps=1 / SECONDS_PER_STEP,
    observation_space=Box(-np.inf, np.inf, (5,)),
    action_space=Box(-1, 1, (1,)),
    observation_names=[
        "cart position (m)",
        "cart velocity (m/s)",
        "cos pole angle",
        "sin pole angle",
        "pole velocity (rad/s)",
    ],
    action_names=["force"],
    max_steps=1000,
)
