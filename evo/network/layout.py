"""The shape of a genome: which nodes there are, and which links are allowed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array, ArrayLibrary
from ..checks import TRUTH, whole
from ..kernels.operators import BIAS, FORBIDDEN, LINK

MAX_HIDDEN = 2048
MAX_INPUTS = MAX_OUTPUTS = 8192


@dataclass(frozen=True)
class Layout:
    """Nodes are numbered inputs, hidden, outputs, and a link goes from a lower to a higher one.

    A genome is genes[1 + source, target]: row 0 holds the biases, sources are the inputs and hidden
    nodes, and targets are the hidden nodes and outputs. A weight of zero is an absent link.
    If activations are `mixed`, a last row gives each hidden node's. Otherwise all are tanh.
    """

    inputs: int
    hidden: int
    outputs: int
    mixed: bool = False
    biased: bool = True  # or else every bias stays zero

    @classmethod
    def checked(
        cls, inputs: object, hidden: object, outputs: object, activations: list[str], biases: object
    ) -> "Layout":
        return cls(
            whole(1, MAX_INPUTS)("inputs", inputs),
            whole(0, MAX_HIDDEN)("hidden", hidden),
            whole(1, MAX_OUTPUTS)("outputs", outputs),
            mixed=activations != ["tanh"],
            biased=TRUTH("biases", biases),
        )

    def __str__(self) -> str:
        return f"{self.inputs}-{self.hidden}-{self.outputs}"

    @property
    def sizes(self) -> dict[str, Any]:
        return {"inputs": self.inputs, "hidden": self.hidden, "outputs": self.outputs}

    @property
    def shape(self) -> tuple[int, int]:
        return 1 + self.inputs + self.hidden + self.mixed, self.hidden + self.outputs

    @property
    def weight_rows(self) -> slice:
        return slice(1, 1 + self.inputs + self.hidden)

    @property
    def genes(self) -> int:
        return self.shape[0] * self.shape[1]

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """[source, target]: whether the link is allowed."""
        sources = np.arange(self.inputs + self.hidden)
        return sources[:, None] < self.inputs + np.arange(self.hidden + self.outputs)

    @cached_property
    def roles(self) -> NDArray[np.int32]:
        """[1 + source, target]: what each gene is to an operator that changes numbers."""
        roles = np.full(self.shape, FORBIDDEN, np.int32)
        roles[0] = BIAS if self.biased else FORBIDDEN
        roles[self.weight_rows] = np.where(self.mask, LINK, FORBIDDEN)
        return roles

    def resized(self, genes: Array, old: "Layout", xp: ArrayLibrary = np) -> Array:
        """genes[genome, ...] of another layout in this one.

        The last hidden nodes are dropped, or further ones come last and have no links.
        """
        kept = min(old.hidden, self.hidden)
        new, rows = xp.zeros((len(genes), *self.shape), np.float32), 1 + self.inputs + kept
        new[:, :rows, :kept] = genes[:, :rows, :kept]
        new[:, :rows, self.hidden :] = genes[:, :rows, old.hidden :]
        if old.mixed:
            new[:, -1, :kept] = genes[:, -1, :kept]
        return new
