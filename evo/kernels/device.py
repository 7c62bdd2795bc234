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
    noise: Array  # [episode, recorded step, output], added to the outputs of the first steps
    max_steps: int
    meanwhile: Callable[[], object] | None = None  # host work to do while the kernel runs
    opponents: Opponents | None = None  # in a two-player game; None means random play


class Outcome(NamedTuple):
    """The results of playing episodes, on the device that holds the population."""

    returns: Array  # [population, episode]; float32 from a kernel, float64 from Python
    steps: Array  # int32 [population, episode]
    descriptors: Array  # float32 [population, episode, descriptor]: none unless asked for
    # The next three arrays are [population, episode, recorded step, ...], and zero after an episode
    # ends. When an episode is truncated, the evaluators in Python record one extra step: the final
    # inputs, with every output marked as masked.
    inputs: Array  # float32 [..., input]
    rewards: Array  # float32
    masked: Array  # bool [..., output]: the choices that the action mask ruled out
    # The evaluator fills in this last array, which is not passed to the kernels.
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
    remark: str  # a note to show the user, such as why a GPU was not used; or ""
    default_population: int
    genes_at_once: int  # how many genes to handle at once, if a population is split into pieces
    xp: ArrayLibrary  # the array library

    def to_host(self, array: Array) -> Array: ...

    def free_bytes(self) -> int: ...

    def learners_at_once(self, values: int) -> int:
        """Return how many learners to train as one batch, if each records `values` numbers."""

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

        `changes` is an optional predicate with the same arguments. The device may skip the entries
        for which it is false. `reads` estimates how many genes are read to compute one entry.
        """

    def forward(self, architecture: Architecture, genes: Array, rows: Array) -> Array:
        """Run every network on rows[1 or population, row, input], to [population, row, result]."""

    def forward_and_back(
        self, architecture: Architecture, genes: Array, rows: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        """Return the result of `forward`, and a function that backpropagates to the genes."""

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
        """Step each network's environments to fill `batch`.

        On entry, `batch.actions` holds the exploration noise.
        """
