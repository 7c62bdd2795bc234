"""evo/DoublePole-v0: balance a long and a short pole on one cart, for 100,000 steps.

The equations are Wieland's (1991); the constants, Gomez, Schmidhuber and Miikkulainen's (2008).
"""

import math

import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv

from .canvas import Frame
from .cart_picture import cart_picture

GRAVITY = 9.8
CART_MASS = 1.0
LONG_MASS, LONG_HALF_LENGTH = 0.1, 0.5
SHORT_MASS, SHORT_HALF_LENGTH = 0.01, 0.05
HINGE_FRICTION = 2e-6
MAX_FORCE, MIN_FORCE = 10.0, 10 / 256
SECONDS = 0.01  # of each of an action's two Runge-Kutta steps
MAX_POSITION, MAX_ANGLE = 2.4, math.radians(36)

State = tuple[float, ...]  # position and speed; then angle and spin, of the long and the short pole
OBSERVED = [
    *("cart position (m)", "cart velocity (m/s)"),
    *("long pole angle (rad)", "long pole velocity (rad/s)"),
    *("short pole angle (rad)", "short pole velocity (rad/s)"),
]


def start(random: np.random.Generator) -> State:
    return 0.0, 0.0, math.radians(4), 0.0, 0.0, 0.0


def pole(angle: float, spin: float, mass: float, half_length: float) -> State:
    """Return a pole's effective force and mass on the cart, its own fall, and its cosine."""
    sin, cos = math.sin(angle), math.cos(angle)
    fall = GRAVITY * sin - HINGE_FRICTION * spin / (mass * half_length)
    force = mass * (half_length * spin * spin * sin - 0.75 * cos * fall)
    return force, mass * (1 - 0.75 * cos * cos), fall, cos


def rates(state: State, force: float) -> State:
    long_force, long_mass, long_fall, long_cos = pole(
        state[2], state[3], LONG_MASS, LONG_HALF_LENGTH
    )
    short_force, short_mass, short_fall, short_cos = pole(
        state[4], state[5], SHORT_MASS, SHORT_HALF_LENGTH
    )
    acceleration = (force + long_force + short_force) / (CART_MASS + long_mass + short_mass)
    long_rate = 0.75 * (long_fall - acceleration * long_cos) / LONG_HALF_LENGTH
    short_rate = 0.75 * (short_fall - acceleration * short_cos) / SHORT_HALF_LENGTH
    return state[1], acceleration, state[3], long_rate, state[5], short_rate


def moved(state: State, rate: State, seconds: float) -> State:
    return (
        state[0] + seconds * rate[0],
        state[1] + seconds * rate[1],
        state[2] + seconds * rate[2],
        state[3] + seconds * rate[3],
        state[4] + seconds * rate[4],
        state[5] + seconds * rate[5],
    )


def integrated(state: State, force: float) -> State:
    first = rates(state, force)
    second = rates(moved(state, first, SECONDS / 2), force)
    third = rates(moved(state, second, SECONDS / 2), force)
    fourth = rates(moved(state, third, SECONDS), force)
    return moved(
        state, moved(moved(moved(first, second, 2.0), third, 2.0), fourth, 1.0), SECONDS / 6
    )


def step(state: State, action: tuple[float]) -> tuple[State, float, bool]:
    size = min(max(abs(action[0]) * MAX_FORCE, MIN_FORCE), MAX_FORCE)
    force = -size if action[0] < 0 else size
    state = integrated(integrated(state, force), force)
    fallen = abs(state[0]) > MAX_POSITION or abs(state[2]) > MAX_ANGLE or abs(state[4]) > MAX_ANGLE
    return state, 0.0 if fallen else 1.0, fallen


def render(state: State) -> Frame:
    poles = [(2 * LONG_HALF_LENGTH, state[2]), (2 * SHORT_HALF_LENGTH, state[4])]
    return cart_picture(state[0], MAX_POSITION, poles, top=1.2, bottom=-0.4)


DOUBLE_POLE = CompiledEnv(
    start=start,
    step=step,
    render=render,
    observation_space=Box(-np.inf, np.inf, (6,)),
    action_space=Box(-1, 1, (1,)),
    observation_names=OBSERVED,
    action_names=["force"],
    max_steps=100_000,
    reward_threshold=100_000,
)
