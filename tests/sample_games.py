"""Small games, compiled and of PettingZoo's two kinds."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from pettingzoo import AECEnv, ParallelEnv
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


class Scripted(ParallelEnv):
    """Players see only the round, and `pay(round, random)` gives their rewards whatever they do.

    `rounds` is its length, or each player's. Unless `is_tidy`, finished players stay in `agents`.
    """

    metadata: ClassVar = {"name": "scripted", "render_modes": ["rgb_array"]}
    render_mode = None

    def __init__(self, pay=None, players=2, rounds=3, is_tidy=True):
        self.possible_agents = [f"player_{n}" for n in range(players)]
        self._pay, self._is_tidy = pay or (lambda now, random: [1] * players), is_tidy
        self._ends = dict(zip(self.possible_agents, np.broadcast_to(rounds, players), strict=True))

    def observation_space(self, agent):
        return Box(0, np.inf, (1,))

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self._now = list(self.possible_agents), 0
        self._random = np.random.default_rng(seed)
        return {a: np.zeros(1, np.float32) for a in self.agents}, {a: {} for a in self.agents}

    def step(self, actions):
        agents, self._now = self.agents, self._now + 1
        paid = dict(zip(self.possible_agents, self._pay(self._now, self._random), strict=True))
        ended = {agent: self._now >= self._ends[agent] for agent in agents}
        self.agents = [agent for agent in agents if not (self._is_tidy and ended[agent])]
        return (
            {agent: np.float32([self._now]) for agent in agents},
            {agent: paid[agent] for agent in agents},
            ended,
            dict.fromkeys(agents, False),
            {agent: {} for agent in agents},
        )

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)


def scripted_in_turn(**keywords):
    return parallel_to_aec(Scripted(**keywords))


class Tolls(AECEnv):
    """A game of six moves. The mover gets 2 and the other 1, and at the end the first gets 10.

    So the returns are 19 and 9. `flaw` names the way in which it bends PettingZoo's interface.
    """

    metadata: ClassVar = {"name": "tolls"}
    possible_agents = ("first", "second")

    def __init__(self, flaw=None):
        self._flaw = flaw

    def observation_space(self, agent):
        return Discrete(2)

    action_space = observation_space

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self._moves = list(self.possible_agents), "first", 0
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover, flaw = self.agent_selection, self._flaw or ""
        if self.terminations[mover]:
            return None if flaw == "never retires" else self._was_dead_step(action)
        if flaw != "never resets totals":
            self._cumulative_rewards[mover] = 0
        self._moves += 1
        self.rewards = {agent: 2 if agent == mover else 1 for agent in self.agents}
        self.rewards["first"] += 10 * (self._moves == 6)
        self.terminations = dict.fromkeys(self.agents, self._moves == 6)
        self.agent_selection = self.agents[self._moves % 2]
        if flaw != "never accumulates":
            self._accumulate_rewards()
        if "clears rewards" in flaw:
            self._clear_rewards()
        if flaw == "shows totals as rewards":
            self.rewards = dict(self._cumulative_rewards)
        if "skips last turns" in flaw and self._moves == 6:
            self.agents = []
        return None


class Doors(ParallelEnv):
    """A game of three rounds. A player scores by naming its cue, and a locked door is an error.

    The cue is one-hot on top of `offset`. The mask comes `where`: in "observation" or "infos".
    """

    metadata: ClassVar = {"name": "doors"}
    render_mode = None
    possible_agents = ("guard", "thief")

    def __init__(self, where="infos", doors=(3, 3), is_team=False, offset=0.0):
        self._doors = dict(zip(self.possible_agents, doors, strict=True))
        self._where, self._is_team, self._offset = where, is_team, offset

    def observation_space(self, agent):
        cue = Box(-np.inf, np.inf, (self._doors[agent],), np.float64)
        mask = Box(0, 1, cue.shape, np.int8)
        return Dict(cue=cue, action_mask=mask) if self._where == "observation" else cue

    def action_space(self, agent):
        return Discrete(self._doors[agent])

    def reset(self, seed=None, options=None):
        self.agents, self._left = list(self.possible_agents), 3
        self._random = np.random.default_rng(seed)
        return self._show()

    def step(self, actions):
        agents, self._left = self.agents, self._left - 1
        assert all(actions[agent] != self._locked[agent] for agent in agents), "it is locked"
        hits = np.array([actions[agent] == self._cues[agent] for agent in agents], float)
        rewards = np.full(2, hits.mean()) if self._is_team else hits - hits[::-1]
        self.agents = agents if self._left else []
        ended, never = dict.fromkeys(agents, not self._left), dict.fromkeys(agents, False)
        seen, infos = self._show()
        return seen, dict(zip(agents, rewards, strict=True)), ended, never, infos

    def _show(self):
        self._cues, self._locked, seen, infos = {}, {}, {}, {}
        for agent, doors in self._doors.items():
            self._cues[agent], self._locked[agent] = self._random.permutation(doors)[:2]
            cue = np.eye(doors)[self._cues[agent]] + self._offset
            mask = {"action_mask": (np.arange(doors) != self._locked[agent]).astype(np.int8)}
            is_observed = self._where == "observation"
            seen[agent], infos[agent] = ({"cue": cue} | mask, {}) if is_observed else (cue, mask)
        return seen, infos


def doors_in_turn(**keywords):
    return parallel_to_aec(Doors(**keywords))
