"""evo/DoublePoleNoVelocity-v0: the two poles, seeing no speeds, under Gruau's damping fitness.

An episode of t steps returns 0.1 t / 1000 + 0.9 x 0.75 / S, where S is how much the cart and the
long pole moved in the last 100 steps. With fewer steps than that, the second term is zero.
"""

import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv

from . import double_pole
from .double_pole import State  # here: its six numbers, the steps so far, and the recent motion

STEPS, WINDOW = 1000, 100


def start(random: np.random.Generator) -> State:
    return double_pole.start(random) + (0.0,) * (1 + WINDOW)


def observe(state: State) -> tuple[float, ...]:
    return state[0], state[2], state[4]


def step(state: State, action: tuple[float]) -> tuple[State, float, bool]:
    poles, _, fallen = double_pole.step(state[:6], action)
    steps = state[6] + 1
    motion = abs(poles[0]) + abs(poles[1]) + abs(poles[2]) + abs(poles[3])
    recent = (motion,) + state[7:-1]  # noqa: RUF005
    over = fallen or steps >= STEPS
    damping = 0.9 * 0.75 / total(recent) if over and steps >= WINDOW else 0.0
    return poles + (steps,) + recent, 0.1 / STEPS + damping, over  # noqa: RUF005


def total(amounts: State) -> float:
    result = 0.0
    for amount in amounts:
        result += amount
    return result


DOUBLE_POLE_NO_VELOCITY = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    render=double_pole.render,
    observation_space=Box(-np.inf, np.inf, (3,)),
    action_space=Box(-1, 1, (1,)),
    max_steps=STEPS,
)
