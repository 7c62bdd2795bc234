"""The interface that every game offers, whether it is compiled or from PettingZoo."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import gymnasium


class Turn(NamedTuple):
    observation: Any
    mask: Any  # None if every action is legal


class Game(Protocol):
    players: int
    observation_space: gymnasium.Space[Any]  # the same for every player
    action_space: gymnasium.Space[Any]
    metadata: dict[str, Any]
    render_mode: str | None
    max_steps: int | None = None  # the limit on calls of `play`, if the game has none of its own
    is_team: bool = False  # if so, one network takes every seat
    is_truncated: bool = False

    def begin(self, seed: int) -> None: ...

    def turns(self) -> dict[int, Turn]:
        """Return the turn of each player who is to move, or none once the game is over."""

    def present(self) -> Sequence[int]:
        """Return the players who are still in the game, whether or not it is their turn."""
        return range(self.players)

    def play(self, actions: dict[int, Any]) -> list[float]:
        """Make the moves, and return each player's reward."""

    def stop(self) -> list[float]:
        """Cut the game short, and return each player's reward that has yet to be paid."""
        return [0.0] * self.players

    def last_seen(self, player: int) -> Any:
        """Return an observation for a player once the game is over."""

    def info(self) -> dict[str, Any]:
        return {}

    def render(self) -> Any: ...

    def close(self) -> None:
        return None
