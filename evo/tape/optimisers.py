"""Optimisers that step a batch of independent models at once."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..arrays import Array
from ..checks import number
from ..errors import UsageError

_RATE, _DECAY = number(0, 1e6), number(0, 1 - 1e-9)


class Optimiser(ABC):
    """The base of optimisers. Each serves one array, whose first axis runs over genomes."""

    def __init__(self, rate: float, moments: int) -> None:
        self.rate = _RATE("rate", rate)
        self._moment_count = moments
        self._moments: list[Array] = []
        self._steps: Array = np.zeros(0, np.int32)  # each genome's count of steps

    def step(self, genes: Array, gradient: Array, at: Any = ...) -> None:
        """Take one step, in place. No gene becomes zero, and a zero with no gradient remains one.

        Args:
            genes, gradient: [genome, ...]. A genome whose gradient is not finite stays as it is.
            at: An index that keeps every genome, to change only genes[at].
        Raises: UsageError for shapes that differ from each other, or from the last step's.
        """
        old = genes[at]
        self._check(genes, gradient, old)
        within = tuple(range(1, old.ndim))
        # Check the square, since Adam stores it and it can overflow for a finite gradient.
        with np.errstate(over="ignore"):
            is_finite = np.isfinite(gradient * gradient).all(axis=within, keepdims=True)
        self._steps += is_finite
        before = [moment[at] for moment in self._moments]
        change, *after = self._advance(_either(is_finite, gradient, 0), *before)
        for moment, was, now in zip(self._moments, before, after, strict=True):
            moment[at] = _either(is_finite, now, was)
        new = old - self.rate * change
        genes[at] = np.where(is_finite & (new != 0) & ((old != 0) | (gradient != 0)), new, old)

    @abstractmethod
    def _advance(self, gradient: Array, *moments: Array) -> tuple[Array, ...]:
        """Return the step for a rate of 1, followed by the new moments."""

    def _check(self, genes: Array, gradient: Array, old: Array) -> None:
        if not self._moments:
            self._moments = [np.zeros_like(genes) for _ in range(self._moment_count)]
            by_genome = genes.shape[:1] + (1,) * (genes.ndim - 1)
            self._steps = np.zeros(by_genome, genes.dtype, like=genes)
        if genes.shape != self._moments[0].shape:
            raise UsageError(
                f"genes must keep the shape {self._moments[0].shape}, not take {genes.shape}; use "
                "an optimiser for each array"
            )
        if old.ndim != genes.ndim or old.shape[:1] != genes.shape[:1]:
            raise UsageError(
                f"at must keep every genome and axis of {genes.shape}, not give {old.shape}"
            )
        if gradient.shape != old.shape:
            raise UsageError(f"gradient must have the shape {old.shape}, not {gradient.shape}")


def _either(is_finite: Array, usual: Array, otherwise: Array | int) -> Array:
    return usual if is_finite.all() else np.where(is_finite, usual, otherwise)


class SGD(Optimiser):
    """Stochastic gradient descent, for a batch of independent models.

    Args:
        rate, momentum: The learning rate, and the share of the velocity that is kept.
    Raises: UsageError for a value out of range.
    """

    def __init__(self, rate: float = 0.01, momentum: float = 0.0) -> None:
        super().__init__(rate, moments=1)
        self.momentum = _DECAY("momentum", momentum)

    def _advance(self, gradient: Array, *moments: Array) -> tuple[Array, ...]:
        velocity = self.momentum * moments[0] + gradient
        return velocity, velocity


class Adam(Optimiser):
    """The Adam optimiser, for a batch of independent models.

    Args:
        rate, betas, epsilon: The learning rate, the moments' decays, and the divisor's floor.
    Raises: UsageError for a value out of range.
    """

    def __init__(
        self, rate: float = 0.01, betas: tuple[float, float] = (0.9, 0.999), epsilon: float = 1e-8
    ) -> None:
        super().__init__(rate, moments=2)
        self.betas = [_DECAY("betas", beta) for beta in betas]
        self.epsilon = number(0, 1, above=True)("epsilon", epsilon)

    def _advance(self, gradient: Array, *moments: Array) -> tuple[Array, ...]:
        (first, second), steps = self.betas, np.maximum(self._steps, 1)
        mean = first * moments[0] + (1 - first) * gradient
        square = second * moments[1] + (1 - second) * gradient * gradient
        size = np.sqrt(square / (1 - second**steps)) + self.epsilon
        return mean / (1 - first**steps) / size, mean, square
