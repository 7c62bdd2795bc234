"""evo/DoublePoleNoVelocity-v0: the two poles, seeing no speeds, under Gruau's damping fitness.

An episode of t steps returns 0.1 t / 1000 + 0.9 x 0.75 / S, where S is how much the cart and the
long pole moved in the last 100 steps. With fewer steps than that, the second term is zero.
"""

import numpy as np
from gymnasium.spaces import Box

from evo import CompiledEnv

from . import double_pole
from .double_pole import State  # here: its six numbers, the steps so far, S, and its 100 terms

STEPS, WINDOW = 1000, 100


def start(random: np.random.Generator) -> State:
    return double_pole.start(random) + (0.0,) * (2 + WINDOW)


def observe(state: State) -> tuple[float, ...]:
    return state[0], state[2], state[4]


def step(state: State, action: tuple[float]) -> tuple[State, float, bool]:
    poles, _, fallen = double_pole.step(state[:6], action)
    steps = state[6] + 1
    motion = abs(poles[0]) + abs(poles[1]) + abs(poles[2]) + abs(poles[3])
    total = max(state[7] + motion - state[-1], motion)  # rounding must not take it to zero
    over = fallen or steps >= STEPS
    damping = 0.9 * 0.75 / total if over and steps >= WINDOW else 0.0
    return poles + (steps, total, motion) + state[8:-1], 0.1 / STEPS + damping, over  # noqa: RUF005


DOUBLE_POLE_NO_VELOCITY = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    render=double_pole.render,
    observation_space=Box(-np.inf, np.inf, (3,)),
    action_space=Box(-1, 1, (1,)),
    observation_names=double_pole.OBSERVED[::2],
    action_names=["force"],
    max_steps=STEPS,
)
