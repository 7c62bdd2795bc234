"""Notice edits to a robot's model, whose values the compiled physics holds as constants."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from . import fields
from .features import field_names
from .intrinsic import Traced

_STARTS_TRIED = 256


def edited(names: Sequence[str]) -> str:
    """Describe edits to these fields, for a message."""
    return f"a model that is edited during the run ({field_names(names)})"


def watch_over(program: Any, start: Callable[[int], Any]) -> "ModelWatch":
    """Return a watch on the models of the robots that a program steps.

    The models are checked after each of many episode starts, since only some starts may edit them.
    """
    watch = ModelWatch(*program.notes.get(Traced, ()))
    for seed in range(_STARTS_TRIED):
        start(seed)
        if watch.look():
            break
    return watch


class ModelWatch:
    """Compares some robots' models with what they were when the watch was made.

    Only the fields that bear on the dynamics count, so a colour may change.
    """

    def __init__(self, *robots: Any) -> None:
        self.robots = robots
        self._originals = [_Original(robot) for robot in robots]
        self._edit: str | None = None

    def look(self) -> str | None:
        """Describe the first edit that any call has found, even if it was later undone."""
        if not self._edit and (names := [n for each in self._originals for n in each.edited()]):
            self._edit = edited(names)
        return self._edit


class _Original:
    """A snapshot of one robot's model. It is compared at every start, which has to be quick."""

    def __init__(self, robot: Any) -> None:
        names = fields.not_among(fields.DERIVED + fields.WITHOUT_EFFECT)
        paths = {name: f"model.{name}" for name in names} | {n: n for n in ("model", "frame_skip")}
        values = {name: attrgetter(path)(robot) for name, path in paths.items()}
        # MuJoCo's arrays are views, which show every later edit. Numbers must be read again.
        self._views = {n: v.data for n, v in values.items() if isinstance(v, np.ndarray) and v.size}
        self._numbers = {n: v for n, v in values.items() if not isinstance(v, np.ndarray)}
        self._bytes = {name: view.tobytes() for name, view in self._views.items()}
        self._all_at_once = b"".join(self._bytes.values()), tuple(self._numbers.values())
        self._robot, self._read_numbers = robot, attrgetter(*map(paths.__getitem__, self._numbers))

    def edited(self) -> list[str]:
        """Return the names of the fields whose values are not the original ones."""
        present = self._read_numbers(self._robot)
        if (b"".join(self._views.values()), present) == self._all_at_once:
            return []
        numbers = zip(self._numbers.items(), present, strict=True)
        return [
            *(name for (name, was), now in numbers if now != was),
            *(name for name, view in self._views.items() if view.tobytes() != self._bytes[name]),
        ]
