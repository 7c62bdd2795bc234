"""Encoded rows with their answers, and how well networks do on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...arrays import Array
from ...network.population import Population
from ...tables.spans import side_by_side
from .answers import Answers

_OUTPUTS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Examples:
    inputs: Array  # float32 [row, input], on the host
    answers: list[Answers]  # for each target; their outputs lie side by side

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def outputs(self) -> int:
        return sum(answers.width for answers in self.answers)

    def take(self, rows: Any) -> "Examples":
        return Examples(self.inputs[rows], [answers.take(rows) for answers in self.answers])

    def errors(self, population: Population) -> list[Array]:
        """For each target, [population, row]: squared, or the full softmax's cross-entropy."""
        found = [
            [answers.errors(outputs[..., part]) for answers, part in side_by_side(some.answers)]
            for some, outputs in self._outputs(population)
        ]
        return [np.concatenate(own, axis=1).astype(np.float64) for own in zip(*found, strict=True)]

    def scores(self, network: Population) -> list[dict[str, Array]]:
        """For each target and metric, each row's score."""
        marks: list[list[dict[str, Array]]] = [[] for _ in self.answers]
        for some, outputs in self._outputs(network):
            outputs = network.device.to_host(outputs[0])
            for found, (answers, part) in zip(marks, side_by_side(some.answers), strict=True):
                found.append(answers.marks(outputs[:, part]))
        return [
            {name: answers.scores(np.concatenate([m[name] for m in found])) for name in found[0]}
            for answers, found in zip(self.answers, marks, strict=True)
        ]

    def _outputs(self, population: Population) -> Iterator[tuple["Examples", Array]]:
        widest = max(len(population) * self.outputs, self.inputs.shape[1])
        size = max(32, _OUTPUTS_AT_ONCE // widest)
        for first in range(0, len(self), size):
            some = self.take(slice(first, first + size))
            yield some, population(some.inputs)
