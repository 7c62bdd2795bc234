"""Decide whether a game's players are a team or rivals, from the rewards of random games."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ..gym.spaces import actions_of
from .game import Game
from .players import random_player

_FEWEST_MOVES, _MOST_MOVES = 20_000, 100_000  # random moves, over all the trial games
# The trials go on until this many games have had other returns than the most common ones, which
# shows that the moves affect the result.
_FEWEST_UNUSUAL = 5
_ROUNDING = 1e-6  # rewards count as equal within this share of their magnitude


class Verdict(NamedTuple):
    """The decision on whether a game's players are a team."""

    is_team: bool
    note: str  # for the user: what was seen, and how to overrule it


@dataclass
class _Trial:
    """The rewards of one random game."""

    returns: Array
    moves: int = 0
    size: float = 0.0  # the sum of each step's largest reward
    was_shared: bool = False  # some step paid several players, all alike
    was_unequal: bool = False  # some step paid the players who were present differently

    def add(self, rewards: list[float], present: list[int]) -> None:
        if not any(rewards):
            return
        paid = [reward for player, reward in enumerate(rewards) if reward or player in present]
        size = max(map(abs, paid))
        is_unequal = max(paid) - min(paid) > _ROUNDING * size
        self.was_unequal |= is_unequal
        self.was_shared |= len(paid) > 1 and not is_unequal
        self.returns += rewards
        self.size += size

    @property
    def returns_differ(self) -> bool:
        return bool(np.ptp(self.returns) > _ROUNDING * self.size)


def judge_players(
    game: Game, max_rounds: int | None, on_move: Callable[[int], None] = lambda seed: None
) -> Verdict:
    """Play random games until their rewards show whether the players are a team.

    One game with unequal rewards proves that the players are rivals. Equal rewards are weaker
    evidence, since rivals may tie or pay the same cost for each step, so it takes many games to
    conclude that they are a team. A player who leaves early misses the later rewards, and that
    alone does not make it a rival.
    """
    if game.players == 1:
        return Verdict(True, "the game has one player, and so no opponent")
    seen: Counter[tuple[float, ...]] = Counter()
    moves, was_shared, uneven = 0, False, None
    for trial in _trials(game, max_rounds, on_move):
        if trial.returns_differ and trial.was_unequal:
            return _rivals(trial)
        uneven = trial if trial.returns_differ else uneven
        was_shared |= trial.was_shared or (trial.size > 0 and not trial.returns_differ)
        seen[tuple(trial.returns)] += 1
        moves += trial.moves
        if moves >= _FEWEST_MOVES and seen.total() - max(seen.values()) >= _FEWEST_UNUSUAL:
            break
    if was_shared:
        return Verdict(
            True,
            f"the {game.players} players are a team, since {moves:,} random moves rewarded them "
            "equally: one network plays them all (team=false makes them rivals)",
        )
    if uneven:
        return _rivals(uneven)
    raise UsageError(
        f"the game paid no reward in {moves:,} random moves, so nothing shows whether its players "
        "are a team or rivals; check its rewards, or set team to true or false"
    )


def _rivals(trial: _Trial) -> Verdict:
    returns = ", ".join(f"{each:.6g}" for each in trial.returns)
    return Verdict(
        False,
        f"the {len(trial.returns)} players are rivals, since a random game gave them the returns "
        f"{returns}: the network takes one seat (team=true has it play them all, for their mean)",
    )


def _trials(game: Game, max_rounds: int | None, on_move: Callable[[int], None]) -> Iterator[_Trial]:
    """Yield random games until `_MOST_MOVES` moves are used. An overlong game is truncated."""
    at_random, moves = random_player(actions_of(game)), 0
    longest = min(max_rounds * game.players, _MOST_MOVES) if max_rounds else _MOST_MOVES
    for seed in count():
        on_move(seed)
        game.begin(seed)
        trial = _Trial(np.zeros(game.players))
        while (turns := game.turns()) and trial.moves < longest:
            on_move(seed)
            present, actions = list(game.present()), {}
            for player, turn in turns.items():
                actions[player] = at_random(turn, seed, trial.moves)
                trial.moves += 1
            trial.add(game.play(actions), present)
        if turns:
            trial.add(game.stop(), list(game.present()))
        yield trial
        if (moves := moves + max(trial.moves, 1)) >= _MOST_MOVES:
            return
