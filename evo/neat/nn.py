"""Networks to call, one row at a time. At these sizes plain Python is quicker than a kernel."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..errors import UsageError
from .activations import ACTIVATIONS
from .genome import DefaultGenome
from .wiring import Wiring, input_keys

feed_forward = recurrent = sys.modules[__name__]


class FeedForwardNetwork:
    """Any memory stays at zero."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self._inputs = wiring, wiring.inputs
        self._nodes = [(ACTIVATIONS[n].function, bias, links) for n, bias, links in wiring.nodes]
        self._memory_at = wiring.inputs + len(wiring.nodes)
        self._outputs = slice(self._memory_at - wiring.outputs, self._memory_at)
        self._memory, self._values = [0.0] * wiring.memory, list[float]()

    @classmethod
    def create(cls, genome: DefaultGenome, config: Any) -> Self:
        if not isinstance(genome, DefaultGenome):
            kind = f"{type(genome).__module__}.{type(genome).__name__}"
            raise UsageError(f"a {kind} is no genome of evo.neat; evolve one with it")
        return cls(genome.wiring)

    def activate(self, inputs: Sequence[float]) -> list[float]:
        values = inputs.tolist() if isinstance(inputs, np.ndarray) else [*inputs]
        if len(values) != self._inputs:
            raise UsageError(
                f"the network takes {self._inputs} inputs, not {len(values)}; see num_inputs"
            )
        values += self._memory
        for function, total, links in self._nodes:
            for source, weight in links:
                total += weight * values[source]
            values.append(function(total))
        self._values = values
        return values[self._outputs]

    @property
    def input_nodes(self) -> list[int]:
        return input_keys(self._inputs)

    @property
    def output_nodes(self) -> list[int]:
        return list(range(self._wiring.outputs))

    @property
    def values(self) -> dict[int, float]:
        """By key, at the last call. Some games draw them."""
        found = self._values or [0.0] * (self._memory_at + self._wiring.memory)
        own = [*found[: self._inputs], *found[self._inputs + self._wiring.memory :]]
        return dict(zip([*self.input_nodes, *self._wiring.node_keys], own, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._wiring,), {"_memory": self._memory}


class RecurrentNetwork(FeedForwardNetwork):
    def reset(self) -> None:
        self._memory = [0.0] * self._wiring.memory

    def activate(self, inputs: Sequence[float]) -> list[float]:
        outputs = super().activate(inputs)
        self._memory = self._values[self._memory_at :]
        return outputs
