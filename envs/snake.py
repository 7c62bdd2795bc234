"""evo/Snake-v0: eat apples on a board of 10 by 10. Each makes the snake one cell longer."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from evo import CompiledEnv

from .canvas import BLUE, GREEN, RED, Canvas, Frame

SIDE, FIRST_LENGTH = 10, 3
STARVING = 2 * SIDE * SIDE  # steps without an apple
DIRECTIONS = (-1, 0), (0, 1), (1, 0), (0, -1)  # as (row, column), clockwise


class State(NamedTuple):
    entered: Any  # [row, column]: when the head was last there. The body is the latest `length`
    clock: int
    length: int
    row: int
    column: int
    heading: int
    apple: int  # a cell, counted along the rows
    hunger: int


def start(random: np.random.Generator) -> State:
    entered, middle = np.zeros((SIDE, SIDE), np.int32), SIDE // 2
    entered[middle, middle - FIRST_LENGTH + 1 : middle + 1] = range(1, FIRST_LENGTH + 1)
    apple = int(random.choice(np.flatnonzero(entered == 0)))
    return State(entered, FIRST_LENGTH, FIRST_LENGTH, middle, middle, 1, apple, 0)


def blocked_for(state: State, row: int, column: int) -> int:
    """Return the steps until a cell is free."""
    if not (0 <= row < SIDE and 0 <= column < SIDE):
        return SIDE * SIDE
    return max(0, int(state.entered[row, column]) - (state.clock - state.length))


def look(state: State, turn: int) -> tuple[float, ...]:
    """Return whether a step that way is fatal, how far it is clear, and how long it is blocked."""
    (down, across), reach = DIRECTIONS[(state.heading + turn) % 4], 1
    while not (wait := blocked_for(state, state.row + reach * down, state.column + reach * across)):
        reach += 1
    return reach == 1 and wait > 1, reach / SIDE, min(wait / state.length, 1.5)


def observe(state: State) -> tuple[float, ...]:
    """Look left, ahead and right from the head, and then give the apple's place and the length."""
    down, across = DIRECTIONS[state.heading]
    rows, columns = state.apple // SIDE - state.row, state.apple % SIDE - state.column
    ahead, right = rows * down + columns * across, rows * across - columns * down
    apple = np.sign(ahead), np.sign(right), ahead / SIDE, right / SIDE
    return *look(state, -1), *look(state, 0), *look(state, 1), *apple, state.length / SIDE**2


def step(state: State, action: int, random: Any) -> tuple[State, float, bool]:
    """Turn left, go straight or turn right. The tail leaves its cell as the head arrives."""
    heading = (state.heading + action - 1) % 4
    row, column = state.row + DIRECTIONS[heading][0], state.column + DIRECTIONS[heading][1]
    if blocked_for(state, row, column) > 1 or state.hunger == STARVING:
        return state, 0, True
    eats = row * SIDE + column == state.apple
    clock, length, apple = state.clock + 1, state.length + eats, state.apple
    state.entered[row, column] = clock
    if eats and length < SIDE * SIDE:
        apple = random.choice(np.flatnonzero(state.entered <= clock - length))
    hunger = 0 if eats else state.hunger + 1
    after = State(state.entered, clock, length, row, column, heading, apple, hunger)
    return after, eats, length == SIDE * SIDE


def render(state: State) -> Frame:
    canvas = Canvas((-0.5, -0.5), (SIDE - 0.5, SIDE - 0.5), 320)
    canvas.disc((state.apple % SIDE, state.apple // SIDE), 0.35, RED)
    body = np.argsort(state.entered, axis=None)[-state.length :]
    for cell, following in pairwise(body):
        canvas.line(divmod(cell, SIDE)[::-1], divmod(following, SIDE)[::-1], 0.7, GREEN)
    canvas.disc((state.column, state.row), 0.42, BLUE)
    return canvas.frame()


SNAKE = CompiledEnv(
    start=start,
    observe=observe,
    step=step,
    render=render,
    render_fps=15,
    observation_space=Box(-1.5, 1.5, (14,)),
    action_space=Discrete(3),
    observation_names=[
        *(
            f"{what} {side}"
            for side in ("left", "ahead", "right")
            for what in ("danger", "clearance", "wait")
        ),
        *("apple ahead", "apple right", "apple distance ahead", "apple distance right", "length"),
    ],
    action_names=["turn left", "go straight", "turn right"],
    max_steps=5000,
)
