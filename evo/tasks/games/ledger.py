"""Count the rewards of a turn-based PettingZoo game, which reports them in two places."""

import math
from collections.abc import Sequence

import numpy as np


class Ledger:
    """The rewards of one game, as `env.rewards` announces them and as `env.last()` hands them out.

    PettingZoo's rule is that `last` gives the sum of `env.rewards` since the player's previous
    turn. Many games get only one of the two right. The ledger prefers `env.rewards`, which comes
    without delay, as long as `last` follows that rule, or gives only zeros, or gives totals that
    are never reset. Otherwise the game clears `env.rewards` too soon or too late, and the ledger
    counts what `last` gives.
    """

    def __init__(self, players: int) -> None:
        self._announced, self._collected, self._paid = np.zeros((3, players))
        self._since_turn = np.zeros(players)  # announced since each player's previous turn
        self._follows_rule = self._gives_zeros = self._gives_totals = True

    def announce(self, rewards: Sequence[float]) -> None:
        """Record `env.rewards` after a move."""
        self._announced += rewards
        self._since_turn += rewards

    def collect(self, player: int, reward: float) -> None:
        """Record the reward that `env.last()` gave a player."""
        self._follows_rule &= _is_close(reward, self._since_turn[player])
        self._gives_zeros &= reward == 0
        self._gives_totals &= _is_close(reward, self._announced[player])
        self._collected[player] += reward
        self._since_turn[player] = 0

    def pay(self, uncollected: Sequence[float] | float = 0.0) -> list[float]:
        """Return each player's reward since the previous call.

        When a game stops, `uncollected` is what `last` would have given each player next.
        """
        is_explained = self._follows_rule or self._gives_zeros or self._gives_totals
        is_all_zero = not (self._announced.any() or self._collected.any())
        if is_explained and not is_all_zero:
            returns = self._announced.copy()
        else:
            returns = self._collected + uncollected
        rewards: list[float] = (returns - self._paid).tolist()
        self._paid = returns
        return rewards


def _is_close(one: float, other: float) -> bool:
    """Compare two sums, of which the game may have added up one in float32."""
    return math.isclose(one, other, rel_tol=1e-4, abs_tol=1e-12)
