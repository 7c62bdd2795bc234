"""Present a game to one player, or to a whole team that one network plays."""

import copy
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from ...arrays import Array
from ...compiler.opponents import seating
from ...network.interface import MASK_KEY
from ..gym.spaces import actions_of
from .game import Game, Turn
from .players import Player, random_player

_TRIALS, _TRIAL_TURNS = 6, 200  # games, and turns of each, played to see if a game is deterministic
# The number of random opening turns, and the fewest turns that a game must last to get them.
_OPENING, _SHORTEST_WITH_OPENING = 2, 5


class Seat(gymnasium.Env[Any, Any]):
    """A game as a Gymnasium environment, which runs to the game's own end or to `max_rounds`.

    Among rivals, the seed chooses the seat, and the one descriptor in the info is the best
    opponent's return. A team's players step one after another, and the reward is their mean.
    """

    seat: int
    _key: int  # the random key of the opponents' moves
    _count: int  # turns played so far
    _turns: dict[int, Turn]  # by player, for those who are to move
    _actions: dict[int, Any]  # by player: the actions chosen so far in this turn
    _returns: Array
    _paid: float  # the part of the return that `step` has already given
    _rounds: int  # completed so far
    _moved: set[int]  # the players who have moved in this round

    def __init__(self, game: Game, max_rounds: int | None = None) -> None:
        self.game, self.metadata, self.max_rounds = game, game.metadata, max_rounds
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
        """Set the opponent.

        Two networks would always repeat the same deterministic game, so against a network such a
        game opens with random moves.
        """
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
        if self._turns:  # the opponents may have ended the game before this seat's first move
            self._actions[self._moving[0]] = action
            if not self._moving:
                self._play(self._opponent)
        observation, info = self._next_turn()
        total = float(self._returns[self.seat] if self.has_rivals else self._returns.mean())
        reward, self._paid = total - self._paid, total
        is_cut = not self._turns and (self.game.is_truncated or self._rounds == self.max_rounds)
        return observation, reward, not (self._turns or is_cut), is_cut, info

    def render(self) -> Any:
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def random_action(self) -> Any:
        """Draw a legal action for the next `step`, independently of the other players' draws."""
        if not (moving := self._moving):
            return None
        key = self._key + self.game.players + moving[0]
        return self._random_player(self._turns[moving[0]], key, self._count)

    @cached_property
    def _needs_opening(self) -> bool:
        """Whether the game is deterministic, and long enough for a random opening."""
        first, *others = map(self._first_turns, range(_TRIALS))
        is_fixed = all(data_equivalence(first, other) for other in others)
        return is_fixed and len(first) >= _SHORTEST_WITH_OPENING

    def _first_turns(self, seed: int) -> list[dict[int, Turn]]:
        """Return what the players see early in a game, with the same draws for any seed."""
        self._begin(seed)
        self._key, seen = 0, []
        while self._turns and self._count < _TRIAL_TURNS:
            seen.append(copy.deepcopy(self._turns))
            self._play(self._random_player)
        return seen

    @property
    def _moving(self) -> list[int]:
        """The players that the network controls and that have yet to choose an action."""
        waiting = [player for player in self._turns if player not in self._actions]
        return [player for player in waiting if player == self.seat or not self.has_rivals]

    def _begin(self, seed: int) -> None:
        self.game.begin(seed)
        self.seat, self._key = seating(seed, self.game.players)
        self._returns, self._paid, self._count = np.zeros(self.game.players), 0.0, 0
        self._turns, self._actions = self.game.turns(), {}
        self._rounds, self._moved = 0, set()

    def _play(self, others: Player) -> None:
        for order, player in enumerate([p for p in self._turns if p not in self._actions]):
            self._actions[player] = others(self._turns[player], self._key + order, self._count)
        self._returns += self.game.play(dict(sorted(self._actions.items())))
        self._moved.update(self._actions)
        self._count, self._turns, self._actions = self._count + 1, self.game.turns(), {}
        if self.max_rounds and self._is_round_complete():
            self._rounds, self._moved = self._rounds + 1, set()
            if self._rounds == self.max_rounds:
                self._returns += self.game.stop()
                self._turns = {}

    def _is_round_complete(self) -> bool:
        """Return whether a round has ended, because a player is about to move a second time.

        Among rivals only this seat's player counts, as long as it is still in the game.
        """
        again = self._moved & self._turns.keys()
        if self.has_rivals and self.seat in self.game.present():
            return self.seat in again
        return bool(again)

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


def seat_with_rivals(env: Any) -> Seat | None:
    seat = env.unwrapped
    return seat if isinstance(seat, Seat) and seat.has_rivals else None


def is_team(env: Any) -> bool:
    seat = env.unwrapped
    return isinstance(seat, Seat) and seat.game.is_team


def steps_per_round(env: Any) -> int:
    """Return the most calls of `step` that one round takes: a team makes one for each player."""
    return int(env.unwrapped.game.players) if is_team(env) else 1
