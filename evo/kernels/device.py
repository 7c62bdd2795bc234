"""The interface that the CPU and the GPU both offer to the rest of evo."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

import numpy as np

from ..arrays import ArrayLibrary
from .architecture import Architecture
from .opponents import Opponents
from .scalar import Array, Scalar
from .transitions import Collection, Environments, Transitions

if TYPE_CHECKING:
    from ..compiler.environment import Dynamics

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Episodes:
    """The episodes that every genome of a rollout plays. The arrays are on the host."""

    starts: Array  # int32 [episode, word]
    scaling: Array  # [centres, gains] of the inputs
    noise: Array  # [episode, step, output], added to the outputs; these steps are recorded
    max_steps: int
    meanwhile: Callable[[], object] | None = None  # for the host, while the kernel runs
    opponents: Opponents | None = None  # in a game of two; without them, random play


class Outcome(NamedTuple):
    """The results of playing episodes, on the device that holds the population."""

    returns: Array  # [population, episode]; float32 from a kernel, float64 from Python
    steps: Array  # int32 [population, episode]
    descriptors: Array  # float32 [population, episode, descriptor]: none unless asked for
    # What follows is [population, episode, recorded step, ...], and zero after the end. Evaluators
    # in Python also record the inputs at which an episode was cut, with all the outputs masked.
    inputs: Array  # float32 [..., input]
    rewards: Array  # float32
    masked: Array  # bool [..., output]: the choices that were ruled out
    # An evaluator fills this in, and a kernel is not given it.
    terms: Array  # float32 [population, episode, term]: the sum of each reward term

    @classmethod
    def blank(
        cls,
        xp: ArrayLibrary,
        population: int,
        inputs: int,
        noise: tuple[int, ...],
        described: int = 0,
        terms: int = 0,
    ) -> Outcome:
        """Allocate a zeroed outcome. `noise` is the shape [episode, recorded step, output]."""
        shape = population, *noise
        return cls(
            xp.zeros(shape[:2], np.float32),
            xp.zeros(shape[:2], np.int32),
            xp.zeros((*shape[:2], described), np.float32),
            xp.zeros((*shape[:3], inputs), np.float32),
            xp.zeros(shape[:3], np.float32),
            xp.zeros(shape, np.bool_),
            xp.zeros((*shape[:2], terms), np.float32),
        )


class Device(Protocol):
    name: str
    description: str
    remark: str  # what its user should be told, if anything
    default_population: int
    genes_at_once: int  # that keep it busy, where a population can be handled piece by piece
    xp: ArrayLibrary  # the array library

    def to_host(self, array: Array) -> Array: ...

    def free_bytes(self) -> int: ...

    def learners_at_once(self, values: int) -> int:
        """Return how many learners to train as one batch, if each records so many numbers."""

    def side_by_side(self, jobs: Sequence[Callable[[Device], Answer]]) -> list[Answer]:
        """Run jobs that share nothing, each with a part of this device, and list their answers."""

    def fill(
        self,
        out: Array,
        function: Scalar,
        *args: Any,
        changes: Scalar | None = None,
        reads: int = 1,
    ) -> None:
        """Set every out[row, column] to `function(row, column, *args)`.

        Entries of which `changes`, with the same arguments, says false may be passed over.
        `reads` is about how many genes one entry looks at.
        """

    def forward(self, architecture: Architecture, genes: Array, rows: Array) -> Array:
        """Run every network on rows[1 or population, row, input], to [population, row, result]."""

    def forward_and_back(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        """Return what `forward` does, and a function from its gradient to that of the genes."""

    def rollouts(
        self,
        dynamics: Dynamics,
        architecture: Architecture,
        genes: Array,
        episodes: Episodes,
    ) -> Outcome:
        """Play every network through every episode."""

    def collect(
        self,
        dynamics: Dynamics,
        architecture: Architecture,
        genes: Array,
        how: Collection,
        environments: Environments,
        batch: Transitions,
    ) -> None:
        """Step each network's environments to fill `batch`, whose actions hold the noise."""
