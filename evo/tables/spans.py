"""Columns take a network's inputs in turn, and targets its outputs."""

from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import Protocol, TypeVar


class _Wide(Protocol):
    @property
    def width(self) -> int: ...


Part = TypeVar("Part", bound=_Wide)


def side_by_side(parts: Sequence[Part]) -> list[tuple[Part, slice]]:
    """Each with the nodes that it takes."""
    ends = accumulate((part.width for part in parts), initial=0)
    return list(zip(parts, starmap(slice, pairwise(ends)), strict=True))
