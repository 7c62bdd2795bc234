"""Small games, compiled and of PettingZoo's two kinds."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

import evo


class Pile(NamedTuple):
    stones: int
    turn: int


def new_pile(random):
    return Pile(int(random.integers(5, 12)), 0)


def see_pile(state, player):
    return state.stones


def may_take(state, player):
    return [player == state.turn and count <= state.stones for count in (1, 2)]


def take(state, actions):
    assert may_take(state, state.turn)[actions[state.turn] - 1]
    left = state.stones - actions[state.turn]
    return Pile(left, 1 - state.turn), (left == 0) * (1 - 2 * state.turn), left == 0


NIM = evo.CompiledEnv(
    players=2,
    start=new_pile,
    observe=see_pile,
    mask=may_take,
    step=take,
    observation_space=Discrete(12),
    action_space=Discrete(2, start=1),
    max_steps=12,
)


def best_at_nim(stones):
    return stones % 3 or 1


def cheat(stones, mask):
    return 3


class Field(NamedTuple):
    cells: Any
    older: Any
    luck: float
    is_tired: bool


def new_field(random):
    cells = random.integers(-1, 2, (2, 3)).astype(np.int8)
    return Field(cells, cells, 0, False)


def see_field(state):
    return {"cells": state.cells, "more": (int(state.is_tired), np.array([state.luck]))}


def may_dig(state):
    return [True, not state.is_tired], [True, False, True]


def dig(state, action, random):
    row, column = action
    found, cells = state.cells[row, column], state.older
    cells[row, column] = random.integers(-1, 2)
    after = Field(cells, state.cells, random.normal(), random.random() < 0.5)
    return after, found, random.integers(10) == 0


def describe_field(state):
    return state.cells.sum(), state.luck


DIG = evo.CompiledEnv(
    start=new_field,
    observe=see_field,
    mask=may_dig,
    step=dig,
    describe=describe_field,
    observation_space=Dict(
        cells=Box(-1, 1, (2, 3), np.int8), more=Tuple([Discrete(2), Box(-9, 9, (1,))])
    ),
    action_space=MultiDiscrete([2, 3]),
    max_steps=12,
)


class Cues(ParallelEnv):
    """Each player is shown a side, and scores by naming it. A team shares what it scores."""

    metadata: ClassVar = {"name": "cues"}
    render_mode = None

    def __init__(self, players=2, is_team=False, sides=None):
        self.possible_agents = [f"player_{n}" for n in range(players)]
        self._spaces = dict(
            zip(self.possible_agents, map(Discrete, sides or [2] * players), strict=True)
        )
        self._is_team = is_team

    def observation_space(self, agent):
        return self._spaces[agent]

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self._left = list(self.possible_agents), 3
        self._random = np.random.default_rng(seed)
        return self._show(), {agent: {} for agent in self.agents}

    def step(self, actions):
        agents, self._left = self.agents, self._left - 1
        hits = np.array([actions[agent] == self._cues[agent] for agent in agents], float)
        rewards = np.full(len(hits), hits.mean()) if self._is_team else hits - hits.mean()
        self.agents = agents if self._left else []
        ended, never = dict.fromkeys(agents, not self._left), dict.fromkeys(agents, False)
        return (
            self._show(),
            dict(zip(agents, rewards, strict=True)),
            ended,
            never,
            {a: {} for a in agents},
        )

    def _show(self):
        self._cues = {a: int(self._random.integers(space.n)) for a, space in self._spaces.items()}
        return self._cues


def cues_in_turn(**keywords):
    return parallel_to_aec(Cues(**keywords))
