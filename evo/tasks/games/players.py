"""The opponents in a game: random play, earlier champions, a named run or a function."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ...compiler.opponents import member_for, output_noise
from ...errors import UsageError
from ...kernels.opponents import Opponents
from ...network.interface import NOTHING_MASKED, Interface
from ...network.layout import Layout
from ...network.spaces import Numbers
from ..failures import users_code
from .game import Turn

Player = Callable[[Turn, int, int], Any]  # (turn, random key, turn count) -> action


def random_player(actions: Any) -> Player:
    """Make a player of random legal moves: a network whose outputs are all noise."""
    interface, layout = Interface(Numbers.unbounded(1), actions), Layout(1, 0, actions.width)
    genes, row = np.zeros((1, layout.genes), np.float32), np.zeros((1, 1), np.float32)

    def play(turn: Turn, key: int, count: int) -> Any:
        noise = _noise(key, count, actions.width, -1)
        return _acted(interface, layout, genes, 0, row, turn, noise)

    return play


def archived_player(opponents: Opponents, interface: Interface) -> Player:
    own, at_random = interface.replaced(scaling=opponents.scaling), random_player(interface.actions)
    layout: Any = opponents.architecture
    row = np.zeros((1, own.inputs), np.float32)

    def play(turn: Turn, key: int, count: int) -> Any:
        member = member_for(key, count, len(opponents.genes), opponents.last_share)
        if member < 0:
            return at_random(turn, key, count)
        own.encode(turn.observation, row[0])
        noise = _noise(key, count, own.outputs, member)
        return _acted(own, layout, opponents.genes, member, row, turn, noise)

    return play


def named_player(function: Callable[..., Any], space: Any, actions: Any) -> Player:
    """Make a player of a user's function, which gets the mask if it takes a second argument."""
    try:
        inspect.signature(function).bind(None, None)
        arguments = 2
    except TypeError:
        arguments = 1

    def play(turn: Turn, key: int, count: int) -> Any:
        with users_code("the opponent"):
            action = function(*turn[:arguments])
        if not hasattr(space, "n") or space.shape:
            return action
        is_known = isinstance(action, int | np.integer) and 0 <= action - space.start < space.n
        forbidden = actions.forbidden(turn.mask)
        # A parallel game asks even a player who has no legal move for an action.
        if not is_known or (forbidden[action - space.start] and not forbidden.all()):
            raise UsageError(
                f"the opponent chose {action!r}, which is not legal there; heed the mask"
            )
        return action

    return play


def _noise(key: int, turn: int, outputs: int, member: int) -> Any:
    return np.array([[output_noise(key, turn, n, member) for n in range(outputs)]], np.float32)


def _acted(
    interface: Interface, layout: Layout, genes: Any, member: int, row: Any, turn: Turn, noise: Any
) -> Any:
    masked = NOTHING_MASKED if turn.mask is None else interface.actions.forbidden(turn.mask)[None]
    acted = interface.act(layout, genes, np.array([member], np.int64), row, masked, noise)
    return interface.actions.decode(acted[0])
