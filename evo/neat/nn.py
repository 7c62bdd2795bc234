"""Networks that take one observation at a time, for which plain Python beats a kernel."""

import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..errors import UsageError
from .activations import ACTIVATIONS
from .genome import DefaultGenome, checked_genome
from .unsupported import BY_HAND, refuses, unsupported
from .wiring import Wiring, input_keys

feed_forward = recurrent = sys.modules[__name__]
sys.modules.update({f"{__name__}.feed_forward": feed_forward, f"{__name__}.recurrent": recurrent})


class FeedForwardNetwork:
    """A genome's network, whose memory units, if it has any, stay at zero."""

    def __init__(self, wiring: Wiring | None = None, *others: Any, **named: Any) -> None:
        if not isinstance(wiring, Wiring):
            raise unsupported(f"networks that are made by hand, only {type(self).__name__}.create")
        self._wiring, self._inputs = wiring, wiring.inputs
        self._nodes = [(ACTIVATIONS[n].function, bias, links) for n, bias, links in wiring.nodes]
        self._memory_at = wiring.inputs + len(wiring.nodes)
        self._outputs = slice(self._memory_at - wiring.outputs, self._memory_at)
        self._memory, self._values = [0.0] * wiring.memory, list[float]()

    @classmethod
    def create(
        cls,
        genome: DefaultGenome,
        config: Any,
        unique_value: Any = False,
        random_values: Any = False,
    ) -> Self:
        if unique_value or random_values:
            raise unsupported(f"{BY_HAND} (unique_value, random_values)")
        return cls(checked_genome(genome).wiring)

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
    def node_evals(self) -> tuple[tuple[Any, ...], ...]:
        """Each node's key, activation, aggregation, bias, response and links. It is read-only."""
        keys, sources = self._wiring.node_keys, self._wiring.source_keys
        return tuple(
            (key, function, sum, bias, 1.0, tuple((sources[place], w) for place, w in links))
            for key, (function, bias, links) in zip(keys, self._nodes, strict=True)
        )

    @property
    def values(self) -> dict[int, float]:
        """Each node's value at the last call, by key. Some games draw these."""
        found = self._values or [0.0] * (self._memory_at + self._wiring.memory)
        own = [*found[: self._inputs], *found[self._inputs + self._wiring.memory :]]
        return dict(zip([*self.input_nodes, *self._wiring.node_keys], own, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._wiring,), {"_memory": self._memory}


@refuses("second set of values", "active")
class RecurrentNetwork(FeedForwardNetwork):
    """A genome's network, which keeps its memory units from one call to the next."""

    def reset(self) -> None:
        self._memory = [0.0] * self._wiring.memory

    def activate(self, inputs: Sequence[float]) -> list[float]:
        outputs = super().activate(inputs)
        self._memory = self._values[self._memory_at :]
        return outputs
