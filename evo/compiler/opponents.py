"""The random draws of a game's opponent, which an episode's seed decides.

Python runs this file and the compiler inlines it, so a kernel plays the same games as Python.
"""

import math

from .frontend.random import fraction, key_of, whole

_NOISY_TURNS = 48  # enough to make games differ; in a long one, more would only be a handicap
_LONGEST_OPENING = 16  # turns, in which it moves at random. A third of the games have none


def seating(seed: int, players: int = 2) -> tuple[int, int]:
    """Return the seat, and the key of the opponent's draws. Seeds of one purpose lie four apart."""
    return (seed // 4 + seed % 4) % players, seed % 16_777_213


def member_for(key: int, turn: int, members: int, last_share: float) -> int:
    """Return the network that plays, which is the same all game, or -1 for a random move."""
    game = key_of(key, 0)
    opening = whole(game, 2, 3 * _LONGEST_OPENING // 2) - _LONGEST_OPENING // 2 + 1
    if members == 0 or turn < opening:
        return -1
    return members - 1 if fraction(game, 0) < last_share else int(whole(game, 1, members))


def output_noise(key: int, turn: int, output: int, member: int) -> float:
    """Draw logistic noise. Alone it gives a uniform choice, or a uniform number within bounds."""
    size = 1.0 if member < 0 else fraction(key_of(key, 0), 3) if turn < _NOISY_TURNS else 0.0
    drawn = fraction(key_of(key, 1 + turn), 1 + output)
    return size * 0.5 * math.log((drawn + 2.0**-25) / (1 - drawn))
