"""A softmax over each row's true classes and a few sampled ones, in place of all the classes."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import UsageError
from .arguments import on_device_of
from .candidates import (
    SampledValues,
    accidental_hits,
    checked_counts,
    class_numbers,
    ragged_places,
    uniform_candidate_sampler,
)
from .losses import softmax_cross_entropy
from .numpy_rules import take
from .tracing import Traced, plain


def sampled_softmax_loss(
    weights: Array,
    biases: Array,
    labels: Any,
    inputs: Array,
    num_sampled: int | None = None,
    *,
    label_counts: Any = None,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    seed: Any = None,
) -> Array:
    """Return the cross-entropy of a softmax over each row's true classes and a few sampled ones.

    Args:
        weights, biases, inputs: [..., class, input], [..., class] and [..., row, input].
        labels, label_counts: The true classes as one flat array, and how many each row has (by
            default one). A row's true classes share its target probability equally.
        num_sampled, seed: How many unique classes to draw uniformly, and the random seed.
        sampled_values: A result of `uniform_candidate_sampler`, to use in place of a new draw.
        remove_accidental_hits: Whether to mask a sample that is one of the row's true classes.
    Returns: A loss for each row, [..., row].
    Raises: UsageError for shapes or classes that do not fit.
    """
    weights, biases, inputs = (
        x if isinstance(x, Traced) else plain(x) for x in (weights, biases, inputs)
    )
    _require_shapes(weights, biases, inputs)
    labels = class_numbers("labels", labels, weights.shape[-2])
    counts = checked_counts(label_counts, labels)
    if len(counts) != inputs.shape[-2]:
        name = "labels" if label_counts is None else "label_counts"
        raise UsageError(
            f"{name} must have an entry for each of the {inputs.shape[-2]} rows of inputs, not "
            f"{len(counts)}; a row's several labels are counted in label_counts"
        )
    sampled, *expected = _candidates(labels, weights.shape[-2], num_sampled, sampled_values, seed)

    candidates = on_device_of(inputs, np.concatenate([labels, sampled]))
    correction = np.log(np.concatenate(expected)).astype(np.result_type(inputs.dtype, np.float32))
    weights = take(weights, candidates, axis=-2)
    biases = take(biases, candidates, axis=-1) - on_device_of(inputs, correction)
    (rows, positions), true = ragged_places(counts), len(labels)
    own_inputs = take(inputs, on_device_of(inputs, rows), axis=-2)
    true_logits = (own_inputs * weights[..., :true, :]).sum(axis=-1) + biases[..., :true]
    # From here the rows lie side by side in memory, since NumPy reduces short axes slowly.
    sampled_logits = weights[..., true:, :] @ inputs.swapaxes(-1, -2) + biases[..., true:, None]

    # Each row is padded to the most labels that any has, and the padding is masked.
    most = counts.max(initial=0)
    padded = np.zeros((most, len(counts)), np.int64)
    padded[positions, rows] = np.arange(true)
    targets = np.zeros((most + len(sampled), len(counts)), correction.dtype)
    targets[positions, rows] = 1 / counts[rows]
    allowed = (targets > 0) | (np.arange(len(targets))[:, None] >= most)
    if remove_accidental_hits:
        allowed[most:].T[accidental_hits(labels, counts, sampled)] = False
    logits = [take(true_logits, on_device_of(inputs, padded), axis=-1), sampled_logits]
    return softmax_cross_entropy(
        np.concatenate(logits, axis=-2).swapaxes(-1, -2), targets.T, allowed.T
    )


def _require_shapes(weights: Array, biases: Array, inputs: Array) -> None:
    if weights.ndim < 2:
        raise UsageError(f"weights must have the shape [..., classes, inputs], not {weights.shape}")
    if biases.shape != weights.shape[:-1]:
        raise UsageError(
            f"biases must have the shape {weights.shape[:-1]}, one for each class of the weights, "
            f"not {biases.shape}"
        )
    if inputs.ndim < 2 or inputs.shape[-1] != weights.shape[-1]:
        raise UsageError(
            f"inputs must have the shape [..., rows, {weights.shape[-1]}] to fit the weights "
            f"{weights.shape}, not {inputs.shape}"
        )


def _candidates(labels: Array, classes: int, count: Any, given: Any, seed: Any) -> SampledValues:
    if given is None:
        return uniform_candidate_sampler(labels, count, classes, seed=seed)
    if len(given) != 3:
        raise UsageError(
            "sampled_values must be (sampled, true expected counts, sampled expected counts), not "
            f"{len(given)} items"
        )
    sampled = class_numbers("the classes in sampled_values", given[0], classes)
    if count not in (None, len(sampled)):
        raise UsageError(f"num_sampled must be the {len(sampled)} of sampled_values, not {count}")
    true_counts, sampled_counts = (np.ravel(counts).astype(np.float64) for counts in given[1:])
    for counts, owners in [(true_counts, labels), (sampled_counts, sampled)]:
        if len(counts) != len(owners) or not (counts > 0).all():
            raise UsageError(
                f"sampled_values must hold a positive expected count for each of {len(owners)} "
                f"classes, not {np.array2string(counts, threshold=6)}"
            )
    return SampledValues(sampled, true_counts, sampled_counts)
