"""A network as a random policy: noise on its outputs, before they are decoded into actions."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.signals import LARGEST
from ..network.spaces import Head
from ..tape.tracing import plain


class Exploration:
    """A number gets Gaussian noise. A choice gets Gumbel's, so that it is drawn by a softmax."""

    def __init__(self, heads: Sequence[Head]) -> None:
        self.parts: list[tuple[slice, bool]] = []  # some outputs, and whether they make one choice
        self.outputs = 0
        widths = [max(choices, 1) for choices, _, _ in heads]
        self.is_number = np.repeat([not choices for choices, _, _ in heads], widths)
        self._bounded = np.repeat([high - low < LARGEST for _, low, high in heads], widths)
        for is_choice, alike in groupby(heads, lambda head: head[0] > 0):
            counts = [choices for choices, _, _ in alike]
            for width in counts if is_choice else [len(counts)]:
                self.parts.append((slice(self.outputs, self.outputs + width), is_choice))
                self.outputs += width

    def noise(self, episodes: int, steps: int, scale: float, random: np.random.Generator) -> Array:
        noise = np.empty((episodes, steps, self.outputs), np.float32)
        for part, is_choice in self.parts:
            draw = random.gumbel if is_choice else random.normal
            noise[..., part] = draw(0, scale, noise[..., part].shape)
        return noise

    def with_masks(self, noise: Array, masked: Array) -> Array:
        """Return noise[..., output] with -inf for each choice that a mask ruled out.

        A bit that a mask held, and a choice with nothing allowed, keep their noise: to the learner
        it is as though the environment had ignored them.
        """
        ruled_out = np.zeros_like(masked)
        for part, is_choice in self.parts if masked.any() else ():
            if is_choice:
                own = masked[..., part]
                ruled_out[..., part] = own & ~own.all(axis=-1, keepdims=True)
        return np.where(ruled_out, -np.inf, noise)

    def output_scale(self, outputs: Array) -> float:
        """The scale of noise that it takes to change what these outputs do."""
        squares = 0.0
        for part, is_choice in self.parts:
            values = outputs[..., part]
            values = values - values.mean(axis=-1, keepdims=True) if is_choice else values
            squares += float((values * values).sum(dtype=np.float64))
        return max(1.0, float(np.sqrt(squares / outputs.size)))

    def log_probability(
        self, outputs: Array, noisy: Array, scale: float, log_std: Array | None = None
    ) -> Array:
        """Of acting as `noisy` did, up to a constant. Its entry for a masked choice is -inf.

        The noise on numbers may have a further scale for each, whose logarithm is log_std[output].
        """
        loss: Any = 0
        for part, is_choice in self.parts:
            ours, taken = outputs if len(self.parts) == 1 else outputs[..., part], noisy[..., part]
            if is_choice:
                chosen, allowed = taken.argmax(axis=-1), taken > -np.inf
                loss = loss + tape.softmax_cross_entropy(ours / scale, chosen, allowed)
                continue
            errors = tape.squared_error(ours, taken)
            if log_std is not None:
                errors, loss = errors * np.exp(-2 * log_std[part]), loss + log_std[part].sum()
            loss = loss + errors.sum(axis=-1) / (2 * scale**2)
        return cast(Array, -loss)

    def log_probability_of_choices(self, outputs: Array, noisy: Array) -> Array:
        """The same, of the choices alone."""
        losses = (
            tape.softmax_cross_entropy(outputs[..., part], taken.argmax(axis=-1), taken > -np.inf)
            for part, is_choice in self.parts
            if is_choice and len(taken := noisy[..., part])
        )
        return cast(Array, -sum(losses))

    def effect(self, outputs: Array, output_scale: float) -> Array:
        """What of the outputs matters to the actions: the probabilities of choices, and numbers."""
        bounded = np.asarray(self._bounded, like=plain(outputs))
        effects = [
            np.exp(tape.log_softmax(outputs[..., part] * (2 / output_scale)))
            if is_choice
            else np.where(
                bounded[part], np.tanh(outputs[..., part]), outputs[..., part] / output_scale
            )
            for part, is_choice in self.parts
        ]
        return np.concatenate(effects, axis=-1)
