"""Read an archive.csv, and describe its elites."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import columns_of
from .curves import Column
from .text import printable

_GOOD_SHARE = 1 / 3  # `far_apart` chooses among this top share of the elites


@dataclass(frozen=True)
class Archive:
    """The score and the descriptors of each elite, best first."""

    fitness: Column  # [elite]
    descriptors: NDArray[np.float64]  # [elite, descriptor]
    names: list[str]  # of the descriptors

    @classmethod
    def read(cls, table: Path, info: Mapping[str, Any]) -> "Archive":
        """Read a run's archive.csv. `info` is the `info` of that run's champion."""
        with columns_of(table) as columns:
            count = sum(name.startswith("low_") for name in columns)
            descriptors = np.column_stack([columns[f"descriptor_{n}"] for n in range(count)])
            if not (np.isfinite(descriptors).all() and np.isfinite(columns["fitness"]).all()):
                raise ValueError("an elite lacks a figure")
            return cls(columns["fitness"], descriptors, descriptor_names(info, count))

    def __len__(self) -> int:
        return len(self.fitness)

    @property
    def places(self) -> NDArray[np.float64]:
        """The descriptors, each scaled to run from 0 to 1."""
        span = np.ptp(self.descriptors, axis=0)
        above = self.descriptors - self.descriptors.min(axis=0)
        return np.asarray(above / np.where(span > 0, span, 1))

    def far_apart(self, count: int) -> list[int]:
        """Return the rows of the best elite and of other good ones, by farthest-point sampling."""
        places = self.places[: max(count, math.ceil(_GOOD_SHARE * len(self)))]
        rows, to_nearest = [0], np.full(len(places), np.inf)
        while len(rows) < min(count, len(places)):
            to_nearest = np.minimum(to_nearest, np.linalg.norm(places - places[rows[-1]], axis=1))
            to_nearest[rows] = -1
            rows.append(int(to_nearest.argmax()))
        return sorted(rows)


def descriptor_names(info: Mapping[str, Any], count: int) -> list[str]:
    """Return the descriptor names that a run recorded, or else numbered ones."""
    names = info.get("descriptor_names") or ()
    if len(names) == count:
        return list(map(printable, names))
    return [f"descriptor {number}" for number in range(count)]


def survivor_text(info: Mapping[str, Any]) -> str:
    """Describe a survivor, or return "" for a champion.

    The score and descriptors are included because a resume renumbers the rows.
    """
    if not (which := info.get("survivor")):
        return ""
    if "fitness" not in which:
        return f"survivor {which['row']}"
    values = which["descriptors"]
    named = zip(descriptor_names(info, len(values)), values, strict=True)
    descriptors = ", ".join(f"{name} {value:.3g}" for name, value in named)
    return f"survivor {which['row']} (archive score {which['fitness']:.5g}, {descriptors})"
