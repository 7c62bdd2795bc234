"""A model's columns and targets, as every format needs them. This needs the tables extra."""

import math
from typing import Any

from ..tables.cells import MISSING, parse_number
from ..tables.encoding import Encoding
from ..tables.inputs import LIMIT, Category, Number
from ..tables.splines import ROUNDING, YEAR
from ..tables.targets import Quantity, Target


class Columns:
    """A table's encoding, grouped into numbers, texts, splines and targets."""

    limit, year, rounding = LIMIT, YEAR, ROUNDING

    def __init__(self, encoding: Encoding) -> None:
        self.features, missing = encoding.features, list(encoding.missing or ())
        placed = [(part.start, each) for each, part in self.features.placed]
        # Pairs of (index of the column's first network input, column). Dates and times count as
        # numbers.
        self.numbers = [(first, each) for first, each in placed if isinstance(each, Number)]
        self.texts = [(first, each) for first, each in placed if isinstance(each, Category)]
        # Triples of (index of the column in `numbers`, index of the spline's first input, spline).
        self.splines = [
            (number, first + part.start, spline)
            for number, (first, each) in enumerate(self.numbers)
            for spline, part in each.placed_splines
        ]
        # Pairs of (target, its slice of the network's outputs).
        self.targets: list[tuple[Any, slice]] = encoding.placed_targets

        self.missing_texts = sorted({*MISSING, *missing})
        self.missing_numbers = list(filter(math.isfinite, map(parse_number, missing)))

    @staticmethod
    def labels(target: Target) -> list[Any]:
        """Return a target's labels, typed as `Model.predict` gives them. A quantity has none."""
        if isinstance(target, Quantity):
            return []
        # Inf and nan have no literal in Python or JSON, so such labels stay as text.
        has_literals = {"inf", "-inf", "nan"}.isdisjoint(target.labels)
        return list(target.typed_labels().tolist()) if has_literals else target.labels
