"""A model's columns and targets, as every format needs them. This needs the tables extra."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..tables import column, inputs, numerals
from ..tables.encoding import Encoding
from ..tables.inputs import Category, Number
from ..tables.spans import side_by_side
from ..tables.spool import PADDING
from ..tables.targets import Quantity, Target


class Columns:
    limit = inputs.LIMIT

    def __init__(self, encoding: Encoding) -> None:
        self.features, missing = encoding.features, list(encoding.missing or ())
        placed = [(part.start, each) for each, part in side_by_side(self.features.inputs)]
        # Each with its first input. Dates are among the numbers.
        self.numbers = [(first, each) for first, each in placed if isinstance(each, Number)]
        self.texts = [(first, each) for first, each in placed if isinstance(each, Category)]
        # Each with its outputs.
        self.targets: list[tuple[Any, slice]] = side_by_side(encoding.targets)

        self.missing_texts = sorted({*column.MISSING, *missing})
        as_numbers = numerals.as_numbers(pa.array(missing, pa.string()), ".")
        self.missing_numbers: list[float] = as_numbers[np.isfinite(as_numbers)].tolist()

    @staticmethod
    def labels(target: Target) -> list[Any]:
        """Of the type that `Model.predict` gives. A quantity has none."""
        if isinstance(target, Quantity):
            return []
        has_literals = {"inf", "-inf", "nan"}.isdisjoint(target.labels)  # in Python and in JSON
        return list(target.typed_labels().tolist()) if has_literals else target.labels

    def described(self) -> Iterator[dict[str, Any]]:
        """Each column as plain data, with what its categories mean, however they are spelt."""
        for each in self.features.inputs:
            more = column.meanings(each.categories) if isinstance(each, Category) else None
            yield inputs.input_to_json(each) | ({"meanings": more} if more else {})

    def conventions(self) -> dict[str, Any]:
        """How cells are read."""
        return {
            "padding": PADDING,
            "missing_texts": self.missing_texts,
            "missing_numbers": self.missing_numbers,
            "missing_among_numbers": sorted(column.MISSING_AMONG_NUMBERS),
            "truths": column.TRUTHS,
            "ornaments": numerals.ORNAMENTS,
            "numerals": {mark: numerals.written_with(mark) for mark in ".,"},
        }
