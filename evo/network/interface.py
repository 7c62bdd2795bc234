"""How a network meets its task: the two spaces, and the scaling of observations."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..kernels.cpu.act import act
from ..kernels.signals import LARGEST
from .spaces import Head, Numbers, Space

NOTHING_MASKED = np.zeros((0, 0), np.bool_)
NO_NOISE = np.zeros((0, 0), np.float32)


class Interface:
    """A network's input is (observation - centre) * gain; `scaling` is [centres, gains].

    With `memory`, so many further outputs pass through tanh and are the next step's last inputs.
    """

    def __init__(
        self,
        observations: Space,
        actions: Space,
        scaling: NDArray[np.float32] | None = None,
        memory: int = 0,
    ) -> None:
        self.observations, self.actions, self.memory = observations, actions, memory
        self.inputs, self.outputs = observations.width + memory, actions.width + memory
        self.heads: list[Head] = [*actions.heads, *[(0, -1.0, 1.0)] * memory]
        if scaling is None:
            scaling = np.array([[0] * self.inputs, [1] * self.inputs], np.float32)
        self.scaling = scaling
        with np.errstate(over="ignore"):  # a bound beyond float32 is as good as none
            self._heads = np.array(self.heads, np.float32)

    @staticmethod
    @cache
    def of_vectors(inputs: int, outputs: int, memory: int = 0) -> "Interface":
        """Plain numbers in and out, as they are."""
        return Interface(Numbers.unbounded(inputs), Numbers.unbounded(outputs), None, memory)

    def spaces_json(self) -> dict[str, Any]:
        spaces = {"observations": self.observations.to_json(), "actions": self.actions.to_json()}
        return spaces | ({"memory": self.memory} if self.memory else {})

    def with_scaling(self, scaling: NDArray[np.float32] | None) -> "Interface":
        return Interface(self.observations, self.actions, scaling, self.memory)

    def act(
        self,
        genes: Array,
        genomes: Array,
        observations: Array,
        masked: Array = NOTHING_MASKED,
        noise: Array = NO_NOISE,
    ) -> Array:
        """For each slot, what genes[genomes[slot]] makes of observations[slot], still encoded.

        The memory at the end of each row of observations moves on by a step.
        """
        actions = self.new_actions(len(genomes))
        self.actor(genes, genomes, observations, masked, noise, actions)()
        return actions

    def new_actions(self, slots: int) -> Array:
        return np.empty((slots, len(self._heads)), np.float32)

    def actor(
        self,
        genes: Array,
        genomes: Array,
        observations: Array,
        masked: Array,
        noise: Array,
        actions: Array,
    ) -> Callable[[], int]:
        """`act` for arrays that are used again and again. It gives a slot that saw NaN, or -1."""
        fixed = self.scaling, self._heads, genes.shape[2] - self.outputs, self.memory
        return partial(act, genes, genomes, observations, masked, noise, *fixed, actions)

    def scaled(self, observations: Array) -> Array:
        """The inputs that a network gets for observations[..., input]."""
        return cast(
            Array, np.clip((observations - self.scaling[0]) * self.scaling[1], -LARGEST, LARGEST)
        )

    def standardised(self, inputs: NDArray[np.float32], centred: bool = True) -> "Interface":
        """Rescale so that inputs[sample, input], seen under this scaling, get mean 0 and spread 1.

        One-hot and yes-or-no inputs stay as they are: a rare one would otherwise be enormous. So
        do inputs that were infinite, which have no spread to speak of, and the memory. Unless
        `centred`, zero stays zero, so that networks without biases keep a task's symmetry.
        """
        centres, gains = self.scaling.astype(np.float64)
        means = centres + inputs.mean(axis=0, dtype=np.float64) / gains
        spreads = inputs.std(axis=0, dtype=np.float64) / gains
        if not centred:
            means, spreads = np.zeros_like(means), np.hypot(means, spreads)
        measured = ~np.isin(inputs, (0, 1)).all(axis=0) & (np.abs(inputs) < LARGEST).all(axis=0)
        measured &= np.arange(self.inputs) < self.observations.width
        # What barely varies is rounding noise: centre it, but do not magnify it.
        spreads = np.where(spreads > 1e-6 * np.abs(means) + 1e-12, spreads, 1)
        scaling = np.where(measured, [means, 1 / spreads], self.scaling)
        return self.with_scaling(scaling.astype(np.float32))
