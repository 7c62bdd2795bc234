"""Present a two-player game whose players have different spaces as one with joint spaces."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ...errors import UsageError
from ...network.unlike import joint_mask, joint_observation
from ..gym.spaces import actions_of, interface_of
from .game import Game, Turn
from .players import Player, named_player, random_player

if TYPE_CHECKING:
    from .pettingzoo import PettingZooGame

_TRIAL_TURNS = 400
_LARGE_OFFSET, _OFFSET_PER_SPREAD = 64, 1000


class AsymmetricGame(Game):
    """A game whose spaces join those of both players. The observation says whose turn it is."""

    def __init__(self, game: "PettingZooGame") -> None:
        if game.players != 2:
            raise UsageError(
                f"its {game.players} players differ in what they see or do; pad their spaces to "
                "one kind, as SuperSuit's pad_observations_v0 and pad_action_space_v0 do"
            )
        self._game, self.players = game, 2
        self.env, self.agents = game.env, game.agents
        seen, self._actions = zip(*game.player_spaces, strict=True)
        self.observation_space = spaces.Tuple([spaces.Discrete(2), *seen])
        self.action_space = spaces.Tuple(self._actions)
        self.metadata, self.render_mode = game.metadata, game.render_mode
        self._blanks = list(map(_blank, seen))

    def begin(self, seed: int) -> None:
        self._game.begin(seed)

    def turns(self) -> dict[int, Turn]:
        turns = self._game.turns()
        self.is_truncated = self._game.is_truncated
        return {
            player: Turn(joint_observation(player, seen, self._blanks), joint_mask(player, mask))
            for player, (seen, mask) in turns.items()
        }

    def present(self) -> Sequence[int]:
        return self._game.present()

    def play(self, actions: dict[int, Any]) -> list[float]:
        return self._game.play({player: pair[player] for player, pair in actions.items()})

    def stop(self) -> list[float]:
        return self._game.stop()

    def last_seen(self, player: int) -> Any:
        return (player, *self._blanks)

    def render(self) -> Any:
        self._game.render_mode = self.render_mode
        return self._game.render()

    def close(self) -> None:
        self._game.close()

    def played_by(self, function: Callable[..., Any]) -> Player:
        """Make a player of a user's function, which sees each player's own spaces."""
        players = [
            named_player(
                _with_player_name(function, agent),
                space,
                actions_of(SimpleNamespace(action_space=space)),
            )
            for agent, space in zip(self.agents, self._actions, strict=True)
        ]

        def play(turn: Turn, key: int, count: int) -> Any:
            player, *seen = turn.observation
            own = Turn(seen[player], turn.mask and turn.mask[player])
            # Stands for the pair of actions, of which only this player's is read.
            return {player: players[player](own, key, count)}

        return play

    def refuse_large_offsets(self, on_move: Callable[[int], None]) -> None:
        """Refuse an observation that varies little about a large value.

        A player's observation is zero in the other player's turns. Input scaling would be fitted to
        that large jump, and so would hide the small variation.
        """
        observations, at_random = interface_of(self).observations, random_player(actions_of(self))
        rows: list[list[Any]] = [[], []]
        for turn_count in range(_TRIAL_TURNS):
            on_move(turn_count)
            if not (turn_count and self.turns()):
                self.begin(turn_count)
            turns = self.turns()
            for player, turn in turns.items():
                rows[player].append(np.empty(observations.width))
                observations.encode(turn.observation, rows[player][-1])
            if turns:
                self.play({p: at_random(turn, p, turn_count) for p, turn in turns.items()})
        for agent, seen in zip(self.agents, rows, strict=True):
            if not seen:
                continue
            sizes, ranges = np.abs(seen).min(axis=0), np.ptp(seen, axis=0)
            largest = np.maximum(_OFFSET_PER_SPREAD * ranges, _LARGE_OFFSET)
            is_lost = (ranges > 0) & (sizes > largest)
            if is_lost.any():
                raise UsageError(
                    f"an observation of {agent!r} varies little about {sizes[is_lost][0]:.6g}, "
                    "which cannot be scaled where the players' spaces differ; subtract that, or "
                    "pad their spaces to one kind, as SuperSuit's pad_observations_v0 does"
                )


def player_names(env: Any) -> tuple[str, ...]:
    """Return the names of an environment's players, if its champion must be told which it is."""
    game = getattr(env.unwrapped, "game", None)
    return tuple(map(str, game.agents)) if isinstance(game, AsymmetricGame) else ()


def _with_player_name(function: Callable[..., Any], agent: Any) -> Callable[..., Any]:
    """Bind the player's name to a function that has a parameter called `player`."""
    takes_player = "player" in inspect.signature(function).parameters
    return partial(function, player=agent) if takes_player else function


def _blank(space: Any) -> Any:
    """Return the value of a Gymnasium space that is all zeros, and the first of any choices."""
    if isinstance(space, spaces.Dict):
        return {key: _blank(part) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_blank, space))
    return getattr(space, "start", np.zeros(space.shape or (), space.dtype))
