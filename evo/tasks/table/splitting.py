"""Split rows into training, validation and test sets, at random or by time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Parts = tuple[Rows, Rows, Rows]  # for training, validation and test

_GOLDEN = (math.sqrt(5) - 1) / 2
_FEWEST_TO_VALIDATE = 5


def split_rows(
    keys: NDArray[Any], are_classes: bool, validation_share: float, test_share: float, random: Any
) -> Parts:
    """Split rows at random, stratified by `keys`. Each class keeps a training row.

    If the validation set would be very small, it is left empty, and its rows are used for training.
    """
    order = random.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    # A golden-ratio (low-discrepancy) sequence spreads each set evenly over the sorted rows.
    turns = (random.random() + _GOLDEN * np.arange(len(keys))) % 1
    if are_classes:
        turns[np.unique(keys[order], return_index=True)[1]] = 2
    spare = int((turns < 2).sum())
    test = math.ceil(spare * test_share)
    validation = int(spare * validation_share)
    validation *= validation >= _FEWEST_TO_VALIDATE
    parts = np.split(order[np.argsort(turns, kind="stable")], [test, test + validation])
    test_rows, validation_rows, training_rows = map(random.permutation, parts)
    return training_rows, validation_rows, test_rows


def start_of_latest(times: NDArray[np.float64], share: float) -> float:
    """Return the time at which the latest `share` of the rows begins."""
    if not share or np.isnan(times).all():
        return math.inf
    return float(np.nanquantile(times, 1 - share, method="higher"))


def split_by_time(
    times: NDArray[np.float64],
    classes: NDArray[Any] | None,
    validation_share: float,
    tested_from: float,
    random: Any,
) -> Parts:
    """Test on the rows from `tested_from` on, and validate on the latest of the others.

    Rows with the same time stay in the same set. Rows with no time go to training, and so do the
    validation rows of a class that training would otherwise lack.
    """
    is_test = times >= tested_from
    earlier = times[~is_test]
    first = start_of_latest(earlier, min(1, validation_share * len(times) / len(earlier)))
    is_validation = (times >= first) & ~is_test
    if classes is not None:
        is_validation &= np.isin(classes, classes[~is_validation & ~is_test])
    if not _FEWEST_TO_VALIDATE <= is_validation.sum() <= len(earlier) - len(times) / 5:
        is_validation[:] = False
    parts = ~is_validation & ~is_test, is_validation, is_test
    training, validation, test = (random.permutation(np.flatnonzero(part)) for part in parts)
    return training, validation, test
