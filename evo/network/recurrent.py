"""A population with memory, as a batched fitness function is given it."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .interface import Interface
from .policy import Policy
from .population import Population


class RecurrentPopulation(Population):
    """Each call is one step. Every network has a memory for each row."""

    def __init__(self, population: Population, interface: Interface) -> None:
        super().__init__(population.layout, population.genes, population.device)
        self._interface = interface
        self._memory: Array | None = None  # [population, row, cell]

    def reset(self) -> None:
        """Start a new sequence."""
        self._memory = None

    def __call__(
        self, rows: Any, genes: Array | None = None, *, stop_at_hidden: bool = False
    ) -> Array:
        xp, cells = self.device.xp, self._interface.memory
        rows, inputs = xp.asarray(rows, dtype=np.float32), self._interface.observations.width
        if rows.ndim < 2 or rows.shape[-1] != inputs or stop_at_hidden:
            raise UsageError(
                f"with memory, a call takes [rows, {inputs} inputs], not {rows.shape}, to outputs"
            )
        shape = len(self), rows.shape[-2]
        if self._memory is None:
            self._memory = xp.zeros((*shape, cells), np.float32)
        if self._memory.shape[:2] != shape:
            raise UsageError(
                f"it remembers {self._memory.shape[1]} rows, not {shape[1]}; call reset() first"
            )
        seen = np.concatenate([np.broadcast_to(rows, (*shape, inputs)), self._memory], axis=2)
        outputs = super().__call__(seen, genes)
        self._memory = np.tanh(outputs[..., -cells:])
        return outputs[..., :-cells]

    def __getitem__(self, index: int) -> Policy:
        return Policy(super().__getitem__(index).genome, self._interface, layers=self.layout.layers)
