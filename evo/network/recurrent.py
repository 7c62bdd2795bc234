"""The populations that a user's code receives, which carry their memory and their names."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .interface import Interface
from .policy import Policy
from .population import Population


def handed_over(population: Population, interface: Interface) -> Population:
    """Wrap a population for the user's code, if its interface has memory or names."""
    spaces = interface.observations, interface.actions
    if interface.memory or any(getattr(space, "names", ()) for space in spaces):
        kind = RecurrentPopulation if interface.memory else NamedPopulation
        population = kind(population, interface)
    population._is_handed_over = True
    return population


class NamedPopulation(Population):
    """A population whose policies keep the names of their inputs and outputs."""

    def __init__(self, population: Population, interface: Interface) -> None:
        super().__init__(population.layout, population.genes, population.device)
        self._interface = interface

    def __getitem__(self, index: int) -> Policy:
        return Policy(super().__getitem__(index).genome, self._interface, layers=self.layout.layers)


class RecurrentPopulation(NamedPopulation):
    """A population in which each network has a memory for each row, and a call is one step."""

    _memory: Array | None = None  # [population, row, memory unit]

    def reset(self) -> None:
        """Clear the memory, to start a new sequence."""
        self._memory = None

    def __call__(
        self, rows: Any, genes: Array | None = None, *, stop_at_hidden: bool = False
    ) -> Array:
        rows = self.device.xp.asarray(rows, dtype=np.float32)
        inputs = self._interface.observations.width
        if rows.ndim < 2 or rows.shape[-1] != inputs or stop_at_hidden:
            raise UsageError(
                f"with memory, a call takes [rows, {inputs} inputs] and cannot stop_at_hidden; "
                f"these rows have the shape {rows.shape}"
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
            raise UsageError(
                f"each network remembers {known} rows, not {rows.shape[1]}; call reset() first"
            )
        return np.concatenate([rows, self._memory], axis=2)

    def _remembering(self, outputs: Array) -> Array:
        self._memory = np.tanh(outputs[..., -self._interface.memory :])
        return outputs[..., : -self._interface.memory]
