"""A game as one player meets it, or as a team that one network plays."""

import copy
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from ...arrays import Array
from ...kernels.games.opponents import seating
from ...network.interface import MASK_KEY
from ..gym.spaces import actions_of
from .game import Game, Turn
from .players import Player, random_player

_TRIALS, _TRIAL_TURNS = 6, 200
_OPENING, _SHORTEST_WITH_OPENING = 2, 5  # turns


class Seat(gymnasium.Env[Any, Any]):
    """The seed chooses the seat. The info's one descriptor is the best of the others' returns.

    A team's players take their steps one after another, and the reward is their mean.
    """

    seat: int
    _key: int  # of the others' draws
    _count: int  # of turns
    _turns: dict[int, Turn]  # by player, as are the actions chosen so far
    _actions: dict[int, Any]
    _returns: Array
    _paid: float

    def __init__(self, game: Game) -> None:
        self.game, self.metadata = game, game.metadata
        self.observation_space, self.action_space = game.observation_space, game.action_space
        self.has_rivals = game.players > 1 and not game.is_team
        self._random_player = random_player(actions_of(game))
        self.face(None)

    @property
    def render_mode(self) -> str | None:
        return self.game.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.game.render_mode = mode

    def face(self, opponent: Player | None, is_network: bool = False) -> None:
        """Two networks would play the same game every time, so then its first moves are random."""
        self._opponent = opponent or self._random_player
        self._opening = _OPENING if is_network and self._needs_opening else 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._begin(seed)
        while self._turns and self._count < self._opening:
            self._play(self._random_player)
        return self._next_turn()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._turns:  # the others may have ended it before its first move
            self._actions[self._moving[0]] = action
            if not self._moving:
                self._play(self._opponent)
        observation, info = self._next_turn()
        total = float(self._returns[self.seat] if self.has_rivals else self._returns.mean())
        reward, self._paid = total - self._paid, total
        is_cut = not self._turns and self.game.is_truncated
        return observation, reward, not (self._turns or is_cut), is_cut, info

    def render(self) -> Any:
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def random_action(self) -> Any:
        moving = self._moving
        return (
            self._random_player(self._turns[moving[0]], self._key, self._count) if moving else None
        )

    def trials(self, same_moves: bool = False) -> list[tuple[list[Any], Array]]:
        """Of games in which all play at random, what was seen, and each player's return."""
        found = []
        for seed in range(_TRIALS):
            self._begin(seed)
            self._key, seen = 0 if same_moves else self._key, []
            while self._turns and self._count < _TRIAL_TURNS:
                seen.append(copy.deepcopy(self._turns))
                self._play(self._random_player)
            found.append((seen, self._returns))
        return found

    @cached_property
    def _needs_opening(self) -> bool:
        """Whether the same moves always give the same game."""
        first, *others = (seen for seen, _ in self.trials(same_moves=True))
        is_fixed = all(data_equivalence(first, other) for other in others)
        return is_fixed and len(first) >= _SHORTEST_WITH_OPENING

    @property
    def _moving(self) -> list[int]:
        """Our players who have yet to choose."""
        waiting = [player for player in self._turns if player not in self._actions]
        return [player for player in waiting if player == self.seat or not self.has_rivals]

    def _begin(self, seed: int) -> None:
        self.game.begin(seed)
        self.seat, self._key = seating(seed, self.game.players)
        self._returns, self._paid, self._count = np.zeros(self.game.players), 0.0, 0
        self._turns, self._actions = self.game.turns(), {}

    def _play(self, others: Player) -> None:
        for order, player in enumerate([p for p in self._turns if p not in self._actions]):
            self._actions[player] = others(self._turns[player], self._key + order, self._count)
        self._returns += self.game.play(dict(sorted(self._actions.items())))
        self._count, self._turns, self._actions = self._count + 1, self.game.turns(), {}

    def _next_turn(self) -> tuple[Any, dict[str, Any]]:
        while self._turns and not self._moving:
            self._play(self._opponent)
        if self._turns:
            observation, mask = self._turns[self._moving[0]]
        else:
            observation, mask = self.game.last_seen(self.seat), None
        info = self.game.info() | ({} if mask is None else {MASK_KEY: mask})
        if self.has_rivals:
            info["descriptors"] = [np.delete(self._returns, self.seat).max()]
        return observation, info


def plays_as_team(game: Game) -> bool:
    """Two are a team if random games pay them alike, and more unless what some win, others lose."""
    returns = np.array([each for _, each in Seat(game).trials()])
    if game.players == 2:
        return bool(returns.any() and np.allclose(returns[:, 0], returns[:, 1]))
    return not (returns.any() and np.allclose(returns.sum(axis=1), 0, atol=1e-6))


def seat_with_rivals(env: Any) -> Seat | None:
    seat = env.unwrapped
    return seat if isinstance(seat, Seat) and seat.has_rivals else None
