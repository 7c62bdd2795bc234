"""The random draws of a game's opponent, which an episode's seed decides.

Python runs this file and the compiler inlines it, so a kernel plays the same games as Python.
"""

import math

from .frontend.random import fraction, key_of, whole

# The opponent's outputs get noise for this many turns. That is enough to make games differ, and
# more would only weaken the opponent in a long game.
_NOISY_TURNS = 48
# The most turns of random moves with which the opponent opens a game. A third of the games have no
# random opening.
_LONGEST_OPENING = 16


def seating(seed: int, players: int = 2) -> tuple[int, int]:
    """Return the network's seat, and the key of the opponent's random draws.

    Consecutive episodes have seeds that are four apart, so the seat alternates between them.
    """
    return (seed // 4 + seed % 4) % players, seed % 16_777_213


def member_for(key: int, turn: int, members: int, last_share: float) -> int:
    """Return the opponent network's index, which is fixed for a game, or -1 for a random move."""
    game = key_of(key, 0)
    opening = whole(game, 2, 3 * _LONGEST_OPENING // 2) - _LONGEST_OPENING // 2 + 1
    if members == 0 or turn < opening:
        return -1
    return members - 1 if fraction(game, 0) < last_share else int(whole(game, 1, members))


def output_noise(key: int, turn: int, output: int, member: int) -> float:
    """Draw the logistic noise that is added to one of the opponent's outputs.

    For a random move the outputs are zero, and the noise then decodes to a uniform choice, or a
    uniform number within the action's bounds.
    """
    size = 1.0 if member < 0 else fraction(key_of(key, 0), 3) if turn < _NOISY_TURNS else 0.0
    drawn = fraction(key_of(key, 1 + turn), 1 + output)
    return size * 0.5 * math.log((drawn + 2.0**-25) / (1 - drawn))
