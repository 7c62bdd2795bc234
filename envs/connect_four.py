"""evo/ConnectFour-v0: drop discs in turn; four in a line win. It is observed as PettingZoo's is."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from evo import CompiledEnv

from .canvas import BLUE, RED, Canvas, Frame

ROWS, COLUMNS, LINE = 6, 7, 4
EMPTY = -1


class State(NamedTuple):
    board: Any  # [row, column], from the top: the player whose disc is there
    turn: int


def start(random: np.random.Generator) -> State:
    return State(np.full((ROWS, COLUMNS), EMPTY, np.int8), 0)


def mask(state: State, player: int) -> Any:
    return (state.board[0] == EMPTY) & (player == state.turn)


def observe(state: State, player: int) -> dict[str, Any]:
    discs = np.zeros((ROWS, COLUMNS, 2), np.int8)
    discs[..., 0], discs[..., 1] = state.board == player, state.board == 1 - player
    return {"observation": discs, "action_mask": mask(state, player)}


def run_from(board: Any, row: int, column: int, down: int, across: int) -> int:
    """Count the same player's discs that follow this one in one direction."""
    player, count = board[row, column], 0
    row, column = row + down, column + across
    while 0 <= row < ROWS and 0 <= column < COLUMNS and board[row, column] == player:
        count, row, column = count + 1, row + down, column + across
    return count


def step(state: State, actions: tuple[int, int]) -> tuple[State, float, bool]:
    board, column = state.board, actions[state.turn]
    row = int((board[:, column] == EMPTY).sum()) - 1
    board[row, column] = state.turn
    has_won = any(
        run_from(board, row, column, down, across) + run_from(board, row, column, -down, -across)
        >= LINE - 1
        for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)]
    )
    reward = has_won * (1 if state.turn == 0 else -1)
    return State(board, 1 - state.turn), reward, has_won or EMPTY not in board[0]


def render(state: State) -> Frame:
    canvas = Canvas((-0.6, -0.6), (COLUMNS - 0.4, ROWS - 0.4), 360)
    for (row, column), player in np.ndenumerate(state.board):
        canvas.disc((column, row), 0.43, (RED, BLUE, "#EEEEEE")[player])
    return canvas.frame()


CONNECT_FOUR = CompiledEnv(
    players=2,
    start=start,
    observe=observe,
    mask=mask,
    step=step,
    render=render,
    render_fps=1.5,
    observation_space=Dict(
        {
            "action_mask": Box(0, 1, (COLUMNS,), np.int8),
            "observation": Box(0, 1, (ROWS, COLUMNS, 2), np.int8),
        }
    ),
    action_space=Discrete(COLUMNS),
    action_names=[f"column {column}" for column in range(COLUMNS)],
    max_steps=ROWS * COLUMNS,
)
