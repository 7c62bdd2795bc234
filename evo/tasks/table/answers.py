"""What one target should be for some rows, and how far a network's outputs are from it.

Answers stay on the host. Outputs are [population, row, output], on any device.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np

from ... import tape
from ...arrays import Array
from ...tape.candidates import ragged_places

TOP = 5
_SMALLEST_ERROR = 1e-5  # of a standardised quantity, squared: no fit is credited with less


@dataclass(frozen=True)
class Amounts:
    metric: ClassVar[str] = "r2"
    width: ClassVar[int] = 1
    values: Array  # [row], standardised

    def take(self, rows: Any) -> "Amounts":
        return Amounts(self.values[rows])

    def errors(self, outputs: Array) -> Array:
        """[population, row]."""
        return tape.squared_error(outputs[..., 0], self.values)

    def nats(self, mean_error: Array) -> Array:
        """The surprise of a row, up to a constant, if the noise is as large as the errors."""
        return np.log(mean_error + _SMALLEST_ERROR) / 2

    def trivial_outputs(self) -> Array:
        return self.values.mean(keepdims=True)

    def marks(self, outputs: Array) -> dict[str, Array]:
        """Each metric for each of outputs[row, output], on the host; see `scores`."""
        return {"r2": (outputs[:, 0].astype(np.float64) - self.values) ** 2}

    def scores(self, marks: Array) -> Array:
        """For each row, such that their mean is the metric."""
        return 1 - marks / (self.values.var(dtype=np.float64) or 1)


@dataclass(frozen=True)
class Labels:
    """One class to a row, or several."""

    metric: ClassVar[str] = "accuracy"
    width: int
    flat: Array  # every row's labels, end to end
    counts: Array  # [row]

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    @property
    def _single(self) -> bool:
        return len(self.flat) == len(self.counts)

    def take(self, rows: Any) -> "Labels":
        counts = self.counts[rows]
        if self._single:
            return Labels(self.width, self.flat[rows], counts)
        row, position = ragged_places(counts)
        return Labels(self.width, self.flat[self._starts[rows][row] + position], counts)

    def errors(self, outputs: Array) -> Array:
        return tape.softmax_cross_entropy(outputs, self.flat if self._single else self._shares())

    def nats(self, mean_error: Array) -> Array:
        return mean_error

    def trivial_outputs(self) -> Array:
        seen = np.bincount(self.flat, minlength=self.width) + 0.5
        return np.log(seen / seen.sum()).astype(np.float32)

    def marks(self, outputs: Array) -> dict[str, Array]:
        """A row is right if one of its labels is the likeliest, or among the likeliest few."""
        row = ragged_places(self.counts)[0]
        outputs = np.ascontiguousarray(outputs)
        outputs, own = outputs if self._single else outputs[row], outputs[row, self.flat][:, None]
        earlier = np.arange(self.width) < self.flat[:, None]
        ahead = np.count_nonzero((outputs > own) | ((outputs == own) & earlier), axis=1)
        place = np.minimum.reduceat(ahead, self._starts)
        top = {f"top_{TOP}_accuracy": place < TOP} if self.width > 2 * TOP else {}
        return {"accuracy": place == 0} | top

    def scores(self, marks: Array) -> Array:
        return marks.astype(np.float64)

    def _shares(self) -> Array:
        shares = np.zeros((len(self.counts), self.width), np.float32)
        row = ragged_places(self.counts)[0]
        shares[row, self.flat] = 1 / self.counts[row]
        return shares


Answers: TypeAlias = Amounts | Labels
