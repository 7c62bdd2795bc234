"""Environments that the runs in tests/stored/ name. Those runs resume only while these stay."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete


class Board(gymnasium.Env):
    """Say which half of a board of bytes is lit. It has no time limit, and ends itself."""

    observation_space, action_space = Box(0, 255, (20, 20), np.uint8), Discrete(2)

    def __init__(self, title, prizes, rounds):
        assert title == "made-up-title"
        self.prizes, self.rounds = prizes, rounds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.played = 0
        return self._dealt(), {}

    def step(self, action):
        reward = self.prizes[int(action == self.half)]
        self.played += 1
        return self._dealt(), reward, self.played == self.rounds, False, {}

    def _dealt(self):
        self.half, board = self.np_random.integers(2), np.zeros((2, 10, 20), np.uint8)
        board[self.half] = self.np_random.integers(100, 255)
        return board.reshape(20, 20)


def parity(network):
    rows = np.float32([[0, 0], [0, 1], [1, 0], [1, 1]])
    return -float(np.sum((np.ravel(network(rows)) - [0, 1, 1, 0]) ** 2))
