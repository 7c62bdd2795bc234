"""The baseline policies, which take random or constant actions, written as a network's outputs."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..kernels.signals import LARGEST
from ..network.spaces import Head

_MOST_CONSTANTS = 12
_SATURATING = 30  # an output whose tanh is 1


class RandomOutputs:
    """Draws outputs that decode to uniform choices, and to uniform numbers between two bounds."""

    def __init__(self, heads: Sequence[Head]) -> None:
        widths = [max(choices, 1) for choices, _, _ in heads]
        is_bounded = [low > -LARGEST and high < LARGEST for _, low, high in heads]
        self._is_bounded = np.repeat(is_bounded, widths)

    def __call__(self, random: np.random.Generator) -> Array:
        size = len(self._is_bounded)
        # The tanh of this logistic distribution is uniform.
        return np.where(self._is_bounded, random.logistic(0, 0.5, size), random.normal(0, 1, size))


def baseline_generator(seed: int) -> np.random.Generator:
    """Return the generator for an episode's random actions. It differs from the environment's."""
    return np.random.default_rng([seed, 1])


def constant_outputs(heads: Sequence[Head]) -> Array:
    """Return outputs[constant, output] for a few constant actions, all different.

    A continuous action takes zero, its midpoint and each bound. A discrete one takes each choice,
    or an even spread of them if there are many.
    """
    count = min(max(choices or 4 for choices, _, _ in heads), _MOST_CONSTANTS)
    columns = []
    for choices, low, high in heads:
        if choices:
            chosen = np.rint(np.linspace(0, choices - 1, count)).astype(int)
            columns.append(np.arange(choices) == chosen[:, None])
        else:
            columns.append(np.resize(_notable_outputs(low, high), (count, 1)))
    rows = np.concatenate(columns, axis=1).astype(np.float32)
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def _notable_outputs(low: float, high: float) -> list[float]:
    """Return the outputs for the action nearest zero, the middle, and the two bounds."""
    zero, has_low, has_high = min(max(0, low), high), low > -LARGEST, high < LARGEST
    if not (has_low and has_high):  # with one bound, an output is the action's distance from it
        return [zero - low if has_low else high - zero if has_high else 0, 0, 0, 0]
    place = (2 * zero - low - high) / (high - low) if high > low else 0
    at_zero = np.arctanh(place) if abs(place) < 1 else place * _SATURATING
    return [float(at_zero), 0, -_SATURATING, _SATURATING]
