"""Candidate classes for a sampled softmax. Labels and candidates are always on the host.

Rows have different numbers of true classes, so labels are one flat array with a count per row.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import whole
from ..errors import UsageError
from .arguments import require_whole

Integers = NDArray[np.int64]


class SampledValues(NamedTuple):
    sampled: Integers  # [sample]
    true_expected_counts: NDArray[np.float64]  # one for each label
    sampled_expected_counts: NDArray[np.float64]  # [sample]


def uniform_candidate_sampler(
    labels: Any, num_sampled: int, range_max: int, *, unique: bool = True, seed: Any = None
) -> SampledValues:
    """Draw candidate classes uniformly, for a sampled softmax.

    Args:
        labels: The true classes, as one flat array.
        num_sampled, range_max, unique: How many, of how many classes, and whether all differ.
        seed: A number or a NumPy generator.
    Returns: (sampled classes, each label's expected count, each sample's expected count).
    Raises: UsageError for a label out of range, or more unique samples than classes.
    """
    range_max, count = whole(1)("range_max", range_max), whole(1)("num_sampled", num_sampled)
    labels = class_numbers("labels", labels, range_max)
    if unique and count > range_max:
        raise UsageError(
            f"num_sampled must be at most the {range_max} classes for unique samples, not {count}"
        )
    random, tries = np.random.default_rng(seed), count
    sampled: Any
    if unique:
        sampled = random.choice(range_max, count, replace=False)
        # With i classes in hand, the number of draws until a new one comes is geometric.
        tries = int(random.geometric(1 - np.arange(count) / range_max).sum())
    else:
        sampled = random.integers(range_max, size=count)
    chance = 1 / range_max
    expected = chance * count if tries == count else -np.expm1(tries * np.log1p(-chance))
    return SampledValues(sampled, np.full(len(labels), expected), np.full(count, expected))


def accidental_hits(labels: Any, label_counts: Any, sampled: Any) -> tuple[Integers, Integers]:
    """Find the sampled classes that are among a row's true ones.

    Args:
        labels, label_counts, sampled: The true classes, flat; how many each row has; the samples.
    Returns: (row, position in `sampled`) of each.
    Raises: UsageError if the counts do not add up to the labels.
    """
    labels, sampled = class_numbers("labels", labels), class_numbers("sampled", sampled)
    counts = checked_counts(label_counts, labels)
    order = np.argsort(sampled, kind="stable")
    first, last = (np.searchsorted(sampled[order], labels, side) for side in ("left", "right"))
    label, offset = ragged_places(last - first)
    hits = np.unique(ragged_places(counts)[0][label] * len(sampled) + order[first[label] + offset])
    return np.divmod(hits, max(len(sampled), 1))


def ragged_places(counts: Integers) -> tuple[Integers, Integers]:
    """Return the row of each item of a flat ragged array, and its position in that row."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def class_numbers(name: str, given: Any, classes: int = 2**63) -> Integers:
    array = np.asarray(given)
    if array.ndim != 1:
        raise UsageError(f"{name} must be one flat array, not of the shape {array.shape}")
    require_whole(name, array, 0, classes - 1)
    return array.astype(np.int64)


def checked_counts(label_counts: Any, labels: Integers) -> Integers:
    """Validate the count of each row's labels. None means one label for each row."""
    if label_counts is None:
        return np.ones(len(labels), np.int64)
    counts = class_numbers("label_counts", label_counts)
    if counts.sum() != len(labels):
        raise UsageError(
            f"label_counts must add up to the {len(labels)} labels, not to {counts.sum()}"
        )
    return counts
