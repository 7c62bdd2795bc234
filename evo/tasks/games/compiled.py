"""The Python form of a compiled game."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...kernels.games.random import seeded
from ...kernels.games.state import copied
from ...network.interface import MASK_KEY
from .game import Game, Turn

if TYPE_CHECKING:
    from ..compiled.env import CompiledEnv


class CompiledGame(Game):
    def __init__(
        self,
        env: "CompiledEnv",
        takes_random: bool,
        metadata: dict[str, Any],
        render_mode: str | None = None,
    ) -> None:
        self._env, self._takes_random = env, takes_random
        self.players, self.max_steps = env.players, env.max_steps
        self.metadata, self.render_mode = metadata, render_mode
        self.observation_space = copy.deepcopy(env.observation_space)
        self.action_space: Any = copy.deepcopy(env.action_space)

    def begin(self, seed: int) -> None:
        self.state = copied(self._env.start(generator := np.random.default_rng(seed)))
        self._further = (seeded(generator),) if self._takes_random else ()
        self._steps, self._is_over, self.is_truncated = 0, False, False

    def turns(self) -> dict[int, Turn]:
        if self._is_over:
            return {}
        every = {player: self._turn(player) for player in range(self.players)}
        moving = {p: turn for p, turn in every.items() if turn.mask is None or turn.mask.any()}
        # If both wait, the game still takes its step, for a player who is neither.
        return moving or {1 - self.players: every[0]}

    def play(self, actions: dict[int, Any]) -> list[float]:
        given = tuple(self._taken(actions.get(player)) for player in range(self.players))
        action = given if self.players > 1 else given[0]
        state, reward, is_over = self._env.step(self.state, action, *self._further)
        self.state, self._steps = copied(state), self._steps + 1
        self.is_truncated = self.players > 1 and not is_over and self._steps == self.max_steps
        self._is_over = bool(is_over) or self.is_truncated
        rewards = reward if np.ndim(reward) else [reward, -float(reward)][: self.players]
        return list(map(float, rewards))

    def last_seen(self, player: int) -> Any:
        return _fitted(self.observation_space, self._asked(self._env.observe, player))

    def info(self) -> dict[str, Any]:
        return {"descriptors": self._env.describe(self.state)} if self._env.describe else {}

    def render(self) -> Any:
        return self._env.render(self.state) if self._env.render and self.render_mode else None

    def _asked(self, function: Any, player: int) -> Any:
        return function(*(self.state, player)[: self.players]) if function else self.state

    def _turn(self, player: int) -> Turn:
        seen, is_choice = self.last_seen(player), hasattr(self.action_space, "start")
        mask = seen.get(MASK_KEY) if isinstance(seen, dict) and is_choice else None
        if self._env.mask:
            mask = self._asked(self._env.mask, player)
        return Turn(seen, mask if mask is None else (np.hstack(mask) != 0).astype(np.int8))

    def _taken(self, action: Any) -> Any:
        """A player who waits is given the first choice."""
        action = self.action_space.start if action is None else action
        taken = np.asarray(action, self.action_space.dtype).tolist()
        return tuple(taken) if isinstance(taken, list) else taken


def _fitted(space: Any, value: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _fitted(part, value[key]) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_fitted(part, value[place]) for place, part in enumerate(space))
    return int(value) if isinstance(space, spaces.Discrete) else np.array(value, space.dtype)
