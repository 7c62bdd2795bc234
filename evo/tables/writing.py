"""Predictions as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .spans import side_by_side
from .targets import Outputs, Quantity, Target
from .words import as_text

FEW_CLASSES = 20
DEFAULT_TOP = 5


def prediction_csv(
    targets: Sequence[Target], output_batches: Iterable[Outputs], top: int | None = None
) -> Iterator[bytes]:
    """A header, then a row for each row of outputs, in which the targets lie side by side."""
    names = [target.name for target in targets]
    names += [name for target in targets for name in _probability_names(target, top)]
    yield _csv([map(as_text, names)])
    for outputs in output_batches:
        parts = [(target, outputs[:, part]) for target, part in side_by_side(targets)]
        columns = [_predictions(target, part) for target, part in parts]
        columns += [cells for target, part in parts for cells in _probabilities(target, part, top)]
        yield _csv(zip(*columns, strict=True))


def _ranks(target: Target, top: int | None) -> int:
    """How many of the likeliest labels to write; 0 for a column to each class."""
    return min(top or DEFAULT_TOP * (target.width > FEW_CLASSES), target.width)


def _probability_names(target: Target, top: int | None) -> list[str]:
    if isinstance(target, Quantity):
        return []
    if ranks := _ranks(target, top):
        places = [f"{target.name} {rank + 1}" for rank in range(ranks)]
        return [name for place in places for name in (place, f"P({place})")]
    return [f"P({target.name} = {label})" for label in target.labels]


def _predictions(target: Target, outputs: Outputs) -> list[str]:
    if isinstance(target, Quantity):
        decimals = 6 - math.floor(math.log10(target.spread))  # all that float32 outputs hold
        return [repr(round(value, decimals)) for value in target.decode(outputs).tolist()]
    return [as_text(label) for label in target.decode(outputs)]


def _probabilities(target: Target, outputs: Outputs, top: int | None) -> Iterator[list[str]]:
    if isinstance(target, Quantity):
        return
    chances = target.probabilities(outputs)
    if not (ranks := _ranks(target, top)):
        yield from map(_rounded, chances.T)
        return
    rows = np.arange(len(chances))
    for _ in range(ranks):  # cheaper than sorting thousands of classes for a few
        best = chances.argmax(axis=1)
        yield [as_text(target.labels[label]) for label in best.tolist()]
        yield _rounded(chances[rows, best])
        chances[rows, best] = -1


def _rounded(chances: Outputs) -> list[str]:
    return [f"{chance:.6g}" for chance in chances.tolist()]


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
