"""The forward pass."""

import math
from collections.abc import Callable
from dataclasses import dataclass


def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@dataclass
class Network:
    largest: float
    activations: dict[str, Callable[[float], float]]
    outputs: int
    # Activation, bias, and each source with its weight. Sources are the inputs, then earlier nodes.
    nodes: list[tuple[str, float, list[tuple[int, float]]]]

    def __call__(self, inputs: list[float]) -> list[float]:
        values = [self._finite(x) for x in inputs]
        for activation, bias, links in self.nodes:
            total = sum([weight * values[source] for source, weight in links], bias)
            values.append(self.activations[activation](self._finite(total)))
        return values[-self.outputs :]

    def _finite(self, x: float) -> float:
        return 0.0 if math.isnan(x) else clip(x, -self.largest, self.largest)
