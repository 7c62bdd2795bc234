"""Make paths absolute as they are given, because the user's code may call `os.chdir`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...checks import is_auto
from ...tasks.games.opponent import is_run
from ...tasks.naming import is_file, split
from .portable import is_placeholder


class AnchoredPath:
    """A path and the working directory that it was given in."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._given, self._folder = Path(path), working_folder()

    @property
    def path(self) -> Path:
        """The path as it was given, or made absolute if the working directory has changed since."""
        return self._given if working_folder() == self._folder else self._folder / self._given


def working_folder() -> Path:
    with suppress(FileNotFoundError):  # a process may outlive its working directory
        return Path.cwd()
    return Path()


def with_absolute_paths(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with an absolute path for each file that evo itself will read."""
    is_table = has_target(given)

    def absolute(name: str, value: Any) -> Any:
        if name == "wrappers" and isinstance(value, list | tuple):
            return [absolute(name, wrapper) for wrapper in value]
        if not isinstance(value, str | os.PathLike) or is_placeholder(value):
            return value
        if (name == "task" and is_table) or (name == "from_run" and value and not is_auto(value)):
            return _absolute(value)
        if name == "opponent" and is_run(value):
            return _absolute(value)
        if name in ("task", "wrappers", "strategy", "opponent") and isinstance(value, str):
            home, member = split(value)
            return f"{_absolute(home)}:{member}" if is_file(home) else value
        return value

    return {name: absolute(name, value) for name, value in given.items()}


def has_target(given: Mapping[str, Any]) -> bool:
    """Return whether the settings name a column to predict, and so are for a table."""
    target = given.get("target")
    return bool(target) if isinstance(target, list | tuple | None) else True


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(working_folder() / Path(path).expanduser())
