"""Acrobot-v1: swing the tip of a two-link chain above a line, with a motor at the elbow only.

The equations are those of Sutton and Barto's book. Both links have mass, length and moment of
inertia 1, with their centres of mass halfway, and those constants are multiplied out here.
"""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from evo import CompiledEnv

GRAVITY = 9.8
SECONDS_PER_STEP = 0.2
MAX_SHOULDER_SPIN = 4 * math.pi
MAX_ELBOW_SPIN = 9 * math.pi

State = tuple[float, ...]  # shoulder angle from hanging, elbow angle, and the spin of each


def start(random: np.random.Generator) -> State:
    return tuple(random.uniform(-0.1, 0.1, 4))


def observe(state: State) -> tuple[float, ...]:
    shoulder, elbow, shoulder_spin, elbow_spin = state
    angles = math.cos(shoulder), math.sin(shoulder), math.cos(elbow), math.sin(elbow)
    return angles[0], angles[1], angles[2], angles[3], shoulder_spin, elbow_spin


def rates(state: State, torque: float) -> State:
    shoulder, elbow, shoulder_spin, elbow_spin = state
    sin, cos = math.sin(elbow), math.cos(elbow)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    elbow_load = 0.5 * GRAVITY * math.sin(shoulder + elbow)
    shoulder_load = (
        1.5 * GRAVITY * math.sin(shoulder)
        - sin * elbow_spin * (0.5 * elbow_spin + shoulder_spin)
        + elbow_load
    )
    share = coupling / inertia
    net_torque = torque + share * shoulder_load - 0.5 * shoulder_spin**2 * sin - elbow_load
    elbow_rate = net_torque / (1.25 - coupling * share)
    shoulder_rate = -(coupling * elbow_rate + shoulder_load) / inertia
    return shoulder_spin, elbow_spin, shoulder_rate, elbow_rate


def moved(state: State, rate: State, seconds: float) -> State:
    return (
        state[0] + seconds * rate[0],
        state[1] + seconds * rate[1],
        state[2] + seconds * rate[2],
        state[3] + seconds * rate[3],
    )


def wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


def step(state: State, action: int) -> tuple[State, float, bool]:
    torque = action - 1.0
    first = rates(state, torque)  # the four slopes of a Runge-Kutta step
    second = rates(moved(state, first, SECONDS_PER_STEP / 2), torque)
    third = rates(moved(state, second, SECONDS_PER_STEP / 2), torque)
    fourth = rates(moved(state, third, SECONDS_PER_STEP), torque)
    slopes = moved(moved(moved(first, second, 2.0), third, 2.0), fourth, 1.0)
    shoulder, elbow, shoulder_spin, elbow_spin = moved(state, slopes, SECONDS_PER_STEP / 6)

    state = (
        wrapped(shoulder),
        wrapped(elbow),
        min(max(shoulder_spin, -MAX_SHOULDER_SPIN), MAX_SHOULDER_SPIN),
        min(max(elbow_spin, -MAX_ELBOW_SPIN), MAX_ELBOW_SPIN),
    )
    above = -math.cos(shoulder) - math.cos(shoulder + elbow) > 1
    return state, 0.0 if above else -1.0, above


_HIGH = np.array([1, 1, 1, 1, MAX_SHOULDER_SPIN, MAX_ELBOW_SPIN], np.float32)

ACROBOT = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    observation_space=Box(-_HIGH, _HIGH),
    action_space=Discrete(3),
    observation_names=[
        "cos shoulder angle",
        "sin shoulder angle",
        "cos elbow angle",
        "sin elbow angle",
        "shoulder velocity (rad/s)",
        "elbow velocity (rad/s)",
    ],
    action_names=["negative torque", "no torque", "positive torque"],
    max_steps=500,
    reward_threshold=-100,
    twin_of="gymnasium.envs.classic_control.acrobot:AcrobotEnv",
)
