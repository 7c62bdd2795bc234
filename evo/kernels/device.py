"""What the rest of the product may ask of the hardware, whichever it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from .scalar import Array

if TYPE_CHECKING:
    from .dynamics import Dynamics


@dataclass(frozen=True)
class Episodes:
    """The episodes that every genome of a rollout plays. The arrays are float32, on the host."""

    starts: Array  # [episode, state]
    centres: Array  # [input]
    gains: Array  # [input]
    max_steps: int
    recorded_steps: int = 0


class Outcome(NamedTuple):
    """What came of playing episodes, on the device that holds the population."""

    returns: Array  # [population, episode]; float32 from a kernel, float64 from Python
    steps: Array  # int32 [population, episode]
    inputs: Array  # float32 [population, episode, recorded step, input], zero after the end

    @classmethod
    def blank(
        cls, xp: Any, population: int, episodes: int, recorded: int, inputs: int
    ) -> "Outcome":
        shape = population, episodes
        kept = xp.zeros((*shape, recorded, inputs), np.float32)
        return cls(xp.zeros(shape, np.float32), xp.zeros(shape, np.int32), kept)


class Device(Protocol):
    name: str
    description: str
    remark: str  # what its user should be told, if anything
    default_population: int
    xp: Any  # the array library

    def to_host(self, array: Array) -> Array: ...

    def free_bytes(self) -> int: ...

    def fill(self, out: Array, function: Callable[..., Any], *args: Any) -> None:
        """Set every out[row, column] to the scalar `function(row, column, *args)`."""

    def forward(self, genes: Array, hidden: int, rows: Array) -> Array:
        """Every network on rows[row, input], as [population, row, output]."""

    def rollouts(
        self, dynamics: "Dynamics", genes: Array, hidden: int, episodes: Episodes
    ) -> Outcome:
        """Every network through every episode."""
