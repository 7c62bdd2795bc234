"""A network as a stochastic policy: noise is added to its outputs before they become actions."""

from collections.abc import Sequence
from itertools import accumulate
from typing import cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels import ppo as kernels
from ..kernels.device import Device
from ..kernels.signals import LARGEST
from ..network.spaces import Head


class Distribution:
    """The action distribution: Gaussian for continuous actions, and a softmax for discrete ones.

    Both are sampled by adding noise to the outputs. For the softmax, that is Gumbel noise.
    """

    def __init__(self, heads: Sequence[Head], device: Device) -> None:
        counts = [choices for choices, _, _ in heads]
        widths = [max(choices, 1) for choices in counts]
        places = list(zip(accumulate([0, *widths]), counts, strict=False))
        self.outputs, self._device = sum(widths), device
        self.heads = device.xp.asarray(np.array(places, np.int32))
        self._choices = [slice(first, first + count) for first, count in places if count]
        self._is_number = np.repeat([not choices for choices in counts], widths)
        self.is_number = device.xp.asarray(self._is_number)
        self._is_bounded = np.repeat([high - low < LARGEST for _, low, high in heads], widths)

    def noise(self, log_std: Array, width: int, samples: int, key: np.uint64, first: int) -> Array:
        """Draw noise[learner, output, sample] for learners that are numbered from `first`.

        The networks have `width` outputs. Those beyond the heads get no noise.
        """
        xp, learners = self._device.xp, len(log_std)
        scales, is_choice = (xp.zeros((learners, width), kind) for kind in (np.float32, np.int32))
        scales[:, : self.outputs], is_choice[:, : self.outputs] = np.exp(log_std), ~self.is_number
        noise = xp.empty((learners * width, samples), np.float32)
        given = scales.ravel(), is_choice.ravel(), key, np.int32(first * width)
        self._device.fill(noise, kernels.draw_noise, *given)
        return noise.reshape(learners, width, samples)

    def log_probability(self, outputs: Array, actions: Array, log_std: Array) -> Array:
        """Return log_p[learner, row] of actions[learner, output, row], unnormalised if Gaussian."""
        out = self._device.xp.empty((len(outputs), outputs.shape[2]), np.float32)
        given = outputs, actions, np.exp(-log_std), self.heads
        self._device.fill(out, kernels.log_probability, *given)
        return out

    def output_scale(self, outputs: Array) -> Array:
        """Return each learner's scale of noise, given its outputs[learner, row, output]."""
        outputs = outputs[..., : self.outputs].astype(np.float64)
        for part in self._choices:
            outputs[..., part] -= outputs[..., part].mean(axis=-1, keepdims=True)
        scales = np.maximum(np.sqrt((outputs * outputs).mean(axis=(1, 2))), 1)
        return cast(Array, scales.astype(np.float32))

    def effect(self, outputs: Array, output_scale: float) -> Array:
        """Return the continuous actions and the discrete ones' probabilities, for some outputs."""
        effects = [
            np.exp(tape.log_softmax(outputs[..., part] * (2 / output_scale)))
            for part in self._choices
        ]
        if self._is_number.any():
            places, xp = np.flatnonzero(self._is_number), self._device.xp
            numbers = outputs if self._is_number.all() else outputs[..., xp.asarray(places)]
            is_bounded = xp.asarray(self._is_bounded[places])
            effects.append(np.where(is_bounded, np.tanh(numbers), numbers / output_scale))
        return np.concatenate(effects, axis=-1)
