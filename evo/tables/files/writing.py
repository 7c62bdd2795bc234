"""Write predictions as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...arrays import Array
from ..spans import spans
from ..targets import Labels, Quantity, Target
from ..words import as_text

FEW_CLASSES = 20
DEFAULT_TOP = 5


def prediction_csv(
    targets: Sequence[Target], output_batches: Iterable[Array], top: int | None = None
) -> Iterator[bytes]:
    """Yield a CSV header, then a row of predictions and probabilities for each row of outputs."""
    placed = list(zip(targets, spans(target.width for target in targets), strict=True))
    for number, outputs in enumerate(output_batches):
        columns = [(t.name, _predictions(t, outputs[:, part])) for t, part in placed]
        for target, part in placed:
            if isinstance(target, Labels):
                columns += _probabilities(target, outputs[:, part], top)
        if number == 0:
            yield _csv([[as_text(name) for name, _ in columns]])
        yield _csv(zip(*(cells for _, cells in columns), strict=True))


def _predictions(target: Target, outputs: Array) -> list[str]:
    if isinstance(target, Quantity):
        decimals = 6 - math.floor(math.log10(target.spread))  # all that float32 outputs hold
        return [repr(round(value, decimals)) for value in target.decode(outputs).tolist()]
    return [as_text(target.labels[label]) for label in outputs.argmax(axis=1).tolist()]


def _probabilities(
    target: Labels, outputs: Array, top: int | None
) -> Iterator[tuple[str, list[str]]]:
    """Yield named columns: one for each label, or two for each of the likeliest labels."""
    chances = target.probabilities(outputs)
    if not top and target.width <= FEW_CLASSES:
        for label, own in zip(target.labels, chances.T, strict=True):
            yield f"P({target.name} = {label})", _rounded(own)
        return
    rows = np.arange(len(chances))
    for rank in range(min(top or DEFAULT_TOP, target.width)):  # cheaper than sorting them all
        best, name = chances.argmax(axis=1), f"{target.name} {rank + 1}"
        yield name, [as_text(target.labels[label]) for label in best.tolist()]
        yield f"P({name})", _rounded(chances[rows, best])
        chances[rows, best] = -1


def _rounded(chances: Array) -> list[str]:
    return [f"{chance:.6g}" for chance in chances.tolist()]


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
