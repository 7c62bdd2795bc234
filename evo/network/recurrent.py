"""A population as the user's own code is given it: with its memory and its names."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .interface import Interface
from .policy import Policy
from .population import Population


def handed_over(population: Population, interface: Interface) -> Population:
    spaces = interface.observations, interface.actions
    if interface.memory or any(getattr(space, "names", ()) for space in spaces):
        kind = RecurrentPopulation if interface.memory else NamedPopulation
        population = kind(population, interface)
    population._is_handed_over = True
    return population


class NamedPopulation(Population):
    def __init__(self, population: Population, interface: Interface) -> None:
        super().__init__(population.layout, population.genes, population.device)
        self._interface = interface

    def __getitem__(self, index: int) -> Policy:
        return Policy(super().__getitem__(index).genome, self._interface, layers=self.layout.layers)


class RecurrentPopulation(NamedPopulation):
    """Each call is one step. Every network has a memory for each row."""

    _memory: Array | None = None  # [population, row, cell]

    def reset(self) -> None:
        """Start a new sequence."""
        self._memory = None

    def __call__(
        self, rows: Any, genes: Array | None = None, *, stop_at_hidden: bool = False
    ) -> Array:
        rows = self.device.xp.asarray(rows, dtype=np.float32)
        inputs = self._interface.observations.width
        if rows.ndim < 2 or rows.shape[-1] != inputs or stop_at_hidden:
            raise UsageError(
                f"with memory, a call takes [rows, {inputs} inputs], not {rows.shape}, to outputs"
            )
        self._warn_of_shared(rows)
        rows = np.broadcast_to(rows, (len(self), *rows.shape[-2:]))
        return self._remembering(super().__call__(self._with_memory(rows), genes))

    def act(self, observations: Any) -> Array:
        rows = self._own_rows(observations, self._interface.observations.width)
        outputs = self._each_on(self._with_memory(rows[:, None])[:, 0])
        return self._remembering(outputs[:, None])[:, 0]

    def _with_memory(self, rows: Array) -> Array:
        if self._memory is None:
            self._memory = self.device.xp.zeros(
                (*rows.shape[:2], self._interface.memory), np.float32
            )
        if (known := self._memory.shape[1]) != rows.shape[1]:
            raise UsageError(f"it remembers {known} rows, not {rows.shape[1]}; call reset() first")
        return np.concatenate([rows, self._memory], axis=2)

    def _remembering(self, outputs: Array) -> Array:
        self._memory = np.tanh(outputs[..., -self._interface.memory :])
        return outputs[..., : -self._interface.memory]
