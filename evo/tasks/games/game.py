"""What is asked of a game, whichever interface it came with."""

from typing import Any, NamedTuple, Protocol

import gymnasium


class Turn(NamedTuple):
    observation: Any
    mask: Any  # None if all is legal


class Game(Protocol):
    players: int
    observation_space: gymnasium.Space[Any]  # of any player
    action_space: gymnasium.Space[Any]
    metadata: dict[str, Any]
    render_mode: str | None
    max_steps: int | None = None  # calls of `play`, if the game has no limit of its own
    is_team: bool = False  # then one network takes every seat
    is_truncated: bool = False

    def begin(self, seed: int) -> None: ...

    def turns(self) -> dict[int, Turn]:
        """Of the players who are to move. There are none once it is over."""

    def play(self, actions: dict[int, Any]) -> list[float]:
        """Gives each player's reward."""

    def last_seen(self, player: int) -> Any:
        """An observation, once it is over."""

    def info(self) -> dict[str, Any]:
        return {}

    def render(self) -> Any: ...

    def close(self) -> None:
        return None
