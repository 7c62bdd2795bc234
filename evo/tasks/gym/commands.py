"""The commands of a task that is steered, as a robot is by a joystick.

Such an environment has a `command_space`. It keeps to a command that is passed as
`reset(options={"command": ...})`, and follows any value later assigned to its `command` attribute.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from ...arrays import Array
from ...errors import UsageError
from .spec import Env


def command_space_of(env: Env) -> Box | None:
    space = getattr(env.unwrapped, "command_space", None)
    is_flat = isinstance(space, Box) and len(space.shape) == 1
    return space if space and is_flat and space.is_bounded() else None


def checked_command(given: Any, space: Box | None, note: Callable[[str], None]) -> Array:
    """Return a command from its numbers, or from a text such as "1,0,0.5"."""
    if space is None:
        raise UsageError(
            "this task takes no command; leave it out, or give the task a bounded Box as its "
            "command_space"
        )
    command = np.empty(0)
    with suppress(TypeError, ValueError):
        command = np.array(given.split(",") if isinstance(given, str) else given, float, ndmin=1)
    bounds = f"from {_text(space.low)} to {_text(space.high)}"
    if command.shape != space.shape or not np.isfinite(command).all():
        raise UsageError(f"command cannot be {given!r}; give a number for each part, {bounds}")
    if not space.contains(command.astype(space.dtype)):
        note(f"warning: the task's own commands go only {bounds}, so the champion may fail")
    return command


def _text(numbers: Array) -> str:
    return ",".join(f"{number:.3g}" for number in numbers)
