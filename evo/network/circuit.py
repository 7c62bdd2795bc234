"""A policy as plain lists of nodes and entries, for the exporters and the drawings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels import activations, signals
from .policy import Policy
from .spaces import Choices, Group, Space
from .wiring import without_dead_nodes

LARGEST = float(np.float32(signals.LARGEST))
ACTIVATIONS = activations.ACTIVATIONS
_MOST_REAL, _MOST_WHOLE = float(np.finfo(np.float32).max), 2**63 - 1


class Node(NamedTuple):
    """A hidden or output node, with its incoming links."""

    activation: str
    bias: float
    sources: NDArray[np.intp]  # node indices, counting the inputs first and then the earlier nodes
    weights: NDArray[np.float32]


class Entry(NamedTuple):
    """One number of a flat observation or action, with finite bounds of the number's own kind."""

    choices: int  # 0 for a plain number
    low: float
    high: float
    dtype: np.dtype[Any]

    @property
    def is_whole(self) -> bool:
        return self.dtype.kind != "f"

    @property
    def width(self) -> int:
        """The number of inputs or outputs that the entry takes."""
        return self.choices or 1


def live_nodes(policy: Policy) -> list[Node]:
    """Return the hidden nodes that affect an output, and then the outputs."""
    policy = policy._plain()
    lean = Policy(without_dead_nodes(policy.genome, policy.layout)[0], policy.interface)
    kinds = lean.activations + ["identity"] * lean.layout.outputs
    return [
        Node(kind, float(bias), np.flatnonzero(weights), weights[weights != 0])
        for kind, bias, weights in zip(kinds, lean.biases, lean.weights.T, strict=True)
    ]


def entries(space: Space) -> Iterator[Entry]:
    """Yield each number of a flat value of the space, after any pooling."""
    if isinstance(space, Group):
        for part in space.parts:
            yield from entries(part)
    elif isinstance(space, Choices):
        for count, start in zip(space.counts.flat, space.starts.flat, strict=True):
            yield Entry(int(count), int(start), int(start) + int(count) - 1, space.starts.dtype)
    else:
        kind, most = (float, _MOST_REAL) if space.dtype.kind == "f" else (int, _MOST_WHOLE)
        for bounds in zip(space.low.flat, space.high.flat, strict=True):
            low, high = (min(max(kind(bound), -most), most) for bound in bounds)
            yield Entry(0, low, high, space.dtype)
