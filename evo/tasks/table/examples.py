"""Encoded rows with their true values, and the errors and scores of networks on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...network.population import Population
from ...tables.spans import spans

if TYPE_CHECKING:
    from ...tables.targets import Answers, Target

_OUTPUTS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Examples:
    """Rows of inputs, with each target's answers."""

    inputs: Array  # float32 [row, input], on the host
    targets: list["Target"]
    answers: list["Answers"]

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def outputs(self) -> int:
        return sum(target.width for target in self.targets)

    @property
    def placed(self) -> list[tuple["Target", "Answers", slice]]:
        """Each target, with its answers and the network's outputs that it takes."""
        parts = spans(target.width for target in self.targets)
        return list(zip(self.targets, self.answers, parts, strict=True))

    def take(self, rows: Array | slice) -> "Examples":
        return Examples(self.inputs[rows], self.targets, [own.take(rows) for own in self.answers])

    def errors(self, population: Population) -> list[Array]:
        """Return each target's squared errors or full cross-entropies, as [population, row]."""
        found = [
            [t.errors(outputs[..., part], answers.take(rows)) for t, answers, part in self.placed]
            for rows, outputs in self._batches(population)
        ]
        return [np.concatenate(own, axis=1).astype(np.float64) for own in zip(*found, strict=True)]

    def scores(self, network: Population) -> list[dict[str, Array]]:
        """Return each row's score, by target and metric."""
        found = []
        for rows, outputs in self._batches(network):
            outputs = network.device.to_host(outputs[0])
            found.append([t.scores(outputs[:, part], own, rows) for t, own, part in self.placed])
        return [
            {metric: np.concatenate([batch[metric] for batch in own]) for metric in own[0]}
            for own in zip(*found, strict=True)
        ]

    def _batches(self, population: Population) -> Iterator[tuple[slice, Array]]:
        widest = max(len(population) * self.outputs, self.inputs.shape[1])
        size = max(32, _OUTPUTS_AT_ONCE // widest)
        for first in range(0, len(self), size):
            rows = slice(first, first + size)
            yield rows, population(self.inputs[rows])
