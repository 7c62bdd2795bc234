"""A command that the keyboard changes, while an episode plays in a window."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array

_NOTCHES = 5  # key presses from zero to the command's largest bound
_KEYS = "arrows steer, shift+arrows go sideways, space stops"


class Steering:
    """Turns key presses into commands, and gives each to `send`.

    A command's first number is the forward speed, and its last is the rate of turning left. With
    three or more, the second is the speed to the left.
    """

    def __init__(self, command: Array, space: Any, send: Callable[[Array], None]) -> None:
        self._command, self._low, self._high, self._send = command, space.low, space.high, send

    def press(self, key: str, is_shifted: bool) -> None:
        command, count = self._command.copy(), len(self._command)
        if key == "space":
            command = np.clip(np.zeros(count), self._low, self._high)
        elif key in ("up", "down"):
            command[0] = self._moved(0, 1 if key == "up" else -1)
        elif key in ("left", "right") and count > 1 + is_shifted:
            part = 1 if is_shifted else -1
            command[part] = self._moved(part, 1 if key == "left" else -1)
        else:
            return
        self._command = command
        self._send(command)

    def __str__(self) -> str:
        return f"command {', '.join(f'{x:.2f}' for x in self._command)} ({_KEYS})"

    def _moved(self, part: int, notches: int) -> float:
        """Move one number of the command by whole notches, so that it can return to zero."""
        low, high = float(self._low[part]), float(self._high[part])
        notch = max(-low, high) / _NOTCHES or 1
        return min(max(notch * (round(self._command[part] / notch) + notches), low), high)
