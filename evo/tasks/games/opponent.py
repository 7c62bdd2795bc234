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
from .players import named_player
from .seat import Seat, seat_with_rivals

RANDOM = "random"


def is_run(opponent: Any) -> bool:
    """As opposed to random play, a function, or a function's name."""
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
    """`opponent` is None, a policy or a function."""
    if is_network := isinstance(opponent, Policy):
        own = interface_of(seat, earlier=opponent.interface.observations)
        if (own.inputs, own.outputs) != (opponent.interface.inputs, opponent.interface.outputs):
            raise UsageError("the opponent has other spaces than this game; give a run of the game")
    elif not (opponent is None or callable(opponent)):
        raise UsageError(
            f"a {type(opponent).__name__} cannot be an opponent; give a function of the "
            "observation and the mask"
        )
    seat.face(opponent and named_player(opponent, seat.action_space, actions_of(seat)), is_network)


def no_rivals() -> UsageError:
    return UsageError(
        "the task is not a game between rivals, so it has no opponent; leave that out"
    )


def check_rivalry(env: Any, opponent: Any, settings: TaskSettings) -> bool:
    """Whether it has rivals. A named opponent makes its first moves now, not after the search."""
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
