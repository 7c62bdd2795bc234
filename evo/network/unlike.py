"""One network for two players whose spaces differ.

Its observation is (player, the first's observation, the second's), in which the other player's
part is blank. Its action is a pair, of which the player takes its own.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import UsageError
from .interface import MASK_KEY, Interface
from .spaces import Choices, Codes, Group, Numbers, filled, raw_shape


def joint_observation(player: int, own: Any, blanks: Sequence[Any]) -> tuple[int, Any, Any]:
    return (0, own, blanks[1]) if player == 0 else (1, blanks[0], own)


def joint_mask(player: int, own: Any) -> tuple[Any, Any] | None:
    return None if own is None else [(own, None), (None, own)][player]


def has_unlike_players(interface: Interface) -> bool:
    match interface.observations, interface.actions:
        case Group(keys=None, parts=[Choices(width=2), _, _]), Group(keys=None, parts=[_, _]):
            return True
    return False


def player_number(player: Any, names: Sequence[str]) -> int:
    """Return a player's index in `possible_agents`, given its name or that index."""
    if str(player) in names:
        return names.index(str(player))
    if player not in (0, 1):
        raise UsageError(f"player cannot be {player!r}; {how_to_name_player(names)}")
    return int(player)


def how_to_name_player(names: Sequence[str]) -> str:
    first, second = names or (0, 1)
    return f"say whose observation it is, with player={first!r} or player={second!r}"


def as_joint(interface: Interface, player: int, observation: Any, mask: Any) -> tuple[Any, Any]:
    """Return the network's observation and mask, given a player's own."""
    blanks = filled(interface.observations, _blank)[1:]
    if mask is None and isinstance(observation, Mapping):
        mask = observation.get(MASK_KEY)
    return joint_observation(player, observation, blanks), joint_mask(player, mask)


def _blank(part: Numbers | Choices) -> Any:
    """Return a placeholder for a part of an observation: zeros, or each entry's first choice."""
    if isinstance(part, Choices) and not isinstance(part, Codes):
        return part.starts
    return np.zeros(raw_shape(part), np.uint8)
