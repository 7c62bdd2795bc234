"""Check gradients against central differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from ..checks import number
from ..errors import UsageError
from .differentiating import Tree, grad, map_arrays, named_arrays
from .tracing import plain


class Entry(NamedTuple):
    """The numeric and the analytic gradient of one entry of the argument."""

    tensor: Any  # its key or position in the argument
    place: tuple[int, ...]
    numeric: float
    analytic: float

    @property
    def error(self) -> float:
        size = abs(self.numeric) + abs(self.analytic)
        return abs(self.numeric - self.analytic) / max(1e-12, size)


@dataclass(frozen=True)
class Report:
    """The result of `gradcheck`.

    It is true if each entry's error is within `tolerance`, or its difference within `floor`.
    """

    entries: list[Entry]
    tolerance: float
    floor: float

    @property
    def mismatches(self) -> list[Entry]:
        return [entry for entry in self.entries if self._excess(entry) > 1]

    @property
    def worst(self) -> Entry:
        return max(self.entries, key=self._excess)

    def __bool__(self) -> bool:
        return not self.mismatches

    def __repr__(self) -> str:
        tensor, place, numeric, analytic = self.worst
        return (
            f"<{len(self.mismatches)} of {len(self.entries)} entries differ; the worst is "
            f"{tensor!r} at {place}: numeric {numeric:.9g}, analytic {analytic:.9g}, error "
            f"{self.worst.error:.2g}>"
        )

    def _excess(self, entry: Entry) -> float:
        excess = min(entry.error / self.tolerance, abs(entry.numeric - entry.analytic) / self.floor)
        return np.inf if np.isnan(excess) else excess


def gradcheck(
    function: Callable[[Tree], Array],
    argument: Tree,
    entry: tuple[Any, ...] | None = None,
    *,
    step: float = 1e-4,
    tolerance: float = 1e-6,
) -> Report:
    """Compare a scalar function's gradient with central differences, in float64.

    Args:
        function, argument: As for `grad`, and the point to check at.
        entry: Only this (tensor, row, column). A tensor is a key or position; a lone array is 0.
        step, tolerance: The difference's half-width, and the relative error allowed.
    Returns: A report, which is true if every entry agrees.
    Raises: UsageError for an entry outside the argument.
    """
    step = number(0, 1, above=True)("step", step)
    tolerance = number(0, 1, above=True)("tolerance", tolerance)
    argument = map_arrays(lambda array: plain(array).astype(np.float64), argument)
    tensors, gradients = named_arrays(argument), named_arrays(grad(function)(argument))

    def measured(name: Any, place: tuple[int, ...]) -> Entry:
        tensor, centre, values = tensors[name], float(tensors[name][place]), []
        for offset in (step, -step):
            tensor[place] = centre + offset
            values.append(float(function(argument)))
        tensor[place] = centre
        numeric = (values[0] - values[1]) / (2 * step)
        return Entry(name, place, numeric, float(gradients[name][place]))

    everywhere = ((name, at) for name, array in tensors.items() for at in np.ndindex(array.shape))
    places = list(everywhere) if entry is None else [_located(entry, tensors)]
    if not places:
        raise UsageError("the argument must hold a number to check, but is empty")
    return Report([measured(*where) for where in places], tolerance, floor=tolerance / 100)


def _located(entry: tuple[Any, ...], tensors: dict[Any, Array]) -> tuple[Any, tuple[int, ...]]:
    name, *place = entry
    if name not in tensors:
        raise UsageError(f"entry must start with one of the tensors {list(tensors)}, not {name!r}")
    shape = tensors[name].shape
    is_inside = all(i in range(n) for i, n in zip(place, shape, strict=False))
    if len(place) != len(shape) or not is_inside:
        raise UsageError(f"entry must lie within the shape {shape} of {name!r}, not at {place}")
    return name, tuple(place)
