"""Rows for training, for choosing the champion, and for the reported score."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]

_GOLDEN = (math.sqrt(5) - 1) / 2
_FEWEST_TO_VALIDATE = 5


def split_rows(
    keys: NDArray[Any], are_classes: bool, validation_share: float, test_share: float, random: Any
) -> tuple[Rows, Rows, Rows]:
    """Training, validation and test rows, stratified by `keys`. Each class keeps a training row.

    Too few rows to validate on are better used for training, and then none are set aside.
    """
    order = random.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    # Multiples of the golden ratio fill every stretch of the order evenly.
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
