"""The points of a sweep's grid of settings, and the names of their runs."""

import hashlib
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np

from ..checks import instance
from ..errors import UsageError
from ..run.config.portable import portable
from ..toml_text import as_toml

MAX_RUNS = 10_000
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Point:
    """One combination of the values in a sweep's grid."""

    values: dict[str, Any]  # keyed by a setting's name, or a dotted one such as env_kwargs.g

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, value in self.values.items():
            name, dot, entry = key.partition(".")
            settings[name] = settings.get(name, {}) | {entry: value} if dot else value
        return settings

    @property
    def shown(self) -> dict[str, Any]:
        """The values in a form that a table can hold, with text as it was given."""
        return {
            key: value if isinstance(value, str) else portable(key, value)
            for key, value in self.values.items()
        }

    def folder(self, seed: int) -> str:
        """Return a path-safe folder name for this point's run, independent of the key order."""
        name = "".join(
            f"{quote(key, safe='')}={quote(_text(value), safe='', errors='surrogateescape')},"
            for key, value in sorted(self.shown.items())
        )
        if len(name) > _LONGEST_NAME:
            name = f"{name[:_LONGEST_NAME]}-{hashlib.sha256(name.encode()).hexdigest()[:12]},"
        return f"{name}seed={seed}"


def points_of(grid: Mapping[str, Any], seeds: int) -> list[Point]:
    instance(Mapping, 'lists of values by setting, such as {"hidden": [4, 16]}')("grid", grid)
    for key, values in grid.items():
        instance(str, "a setting's name")("a key of the grid", key)
        if key in ("seed", "scheduler"):
            raise UsageError(f"{key} cannot be in the grid; give it once, beside seeds")
        if "." in key and key.partition(".")[0] in grid:
            raise UsageError(f"the grid has both {key} and its whole table; keep one of them")
        if not (isinstance(values, list | tuple | range | np.ndarray) and len(values)):
            raise UsageError(f"the grid's {key} cannot be {values!r}; give a list of values")
    if (runs := seeds * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise UsageError(f"a sweep cannot have {runs:,} runs; keep it to {MAX_RUNS:,}")
    for key, values in grid.items():
        if len({Point({key: value}).folder(0) for value in values}) < len(values):
            raise UsageError(f"two values of the grid's {key} have one name; give each once")
    return [
        Point(dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())
    ]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else as_toml({"": value}).removeprefix(" = ").strip()
