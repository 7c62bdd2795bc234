"""The opponent that the user names, against whom a champion is scored."""

import os
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...network.policy import CHAMPION_FILE, Policy
from ..failures import users_code
from ..gym.spaces import actions_of, interface_of
from ..naming import split
from ..settings import TaskSettings
from .asymmetric import AsymmetricGame
from .players import named_player
from .seat import Seat, is_team, seat_with_rivals

RANDOM = "random"


def is_run(opponent: Any) -> bool:
    """Return whether an opponent names a run, as opposed to random play or a function."""
    if not isinstance(opponent, str):
        return isinstance(opponent, os.PathLike)
    return opponent not in (RANDOM, "auto") and (not split(opponent)[0] or Path(opponent).exists())


def champion_at(run: str | os.PathLike[str]) -> Policy:
    path = Path(run)
    if not path.exists():
        raise UsageError(
            f"there is no opponent at {path}; give a run, a champion file, file.py:NAME or random"
        )
    return Policy.load(path / CHAMPION_FILE if path.is_dir() else path)


def seat_opposite(seat: Seat, opponent: Any) -> None:
    """Give the other seats to a policy or a function, or to random play if it is None."""
    if is_network := isinstance(opponent, Policy):
        own = interface_of(seat, earlier=opponent.interface.observations)
        if (own.inputs, own.outputs) != (opponent.interface.inputs, opponent.interface.outputs):
            raise UsageError("the opponent has other spaces than this game; give a run of the game")
    elif not (opponent is None or callable(opponent)):
        raise UsageError(
            f"a {type(opponent).__name__} cannot be an opponent; give a function of the "
            "observation and the mask"
        )
    if opponent is None:
        seat.face(None)
    elif isinstance(seat.game, AsymmetricGame) and not is_network:
        seat.face(seat.game.played_by(opponent))
    else:
        seat.face(named_player(opponent, seat.action_space, actions_of(seat)), is_network)


def no_rivals() -> UsageError:
    return UsageError(
        "the task is not a game between rivals, so it has no opponent; leave that out"
    )


def check_team(env: Any, team: bool | None, is_new: bool) -> None:
    """Refuse a `team` setting that does not apply to the task.

    A stored champion that was trained as a team may still play a single-player task.
    """
    has_rivals = seat_with_rivals(env) is not None
    if team and has_rivals:
        raise UsageError(
            "the two players of a compiled game are always rivals; leave out team, or write the "
            "team as one player with both actions"
        )
    if is_new and team is not None and not (has_rivals or is_team(env)):
        raise no_players()


def no_players() -> UsageError:
    return UsageError("team is for a game of several players, and this task is not; leave it out")


def check_rivalry(env: Any, opponent: Any, settings: TaskSettings) -> bool:
    """Return whether the task has rivals, and try a named opponent before the search begins."""
    if not (seat := seat_with_rivals(env)):
        if settings.opponent:
            raise no_rivals()
        return False
    refused = {
        "memory": settings.memory,
        "descriptors (map-elites)": settings.descriptors,
        "EnvPool": settings.evaluator == "envpool",
    }
    for name in filter(refused.get, refused):
        raise UsageError(f"self-play does not work with {name}; leave that out")
    seat_opposite(seat, opponent)
    with users_code("the environment"):
        for seed in range(seat.game.players if opponent else 0):
            seat.reset(seed=seed)
            seat.step(seat.random_action())
    return True
