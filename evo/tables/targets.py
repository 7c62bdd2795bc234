"""The targets that a network learns to predict, with their losses and metrics."""

import dataclasses
import itertools
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import tape
from ..arrays import Array
from ..errors import UsageError
from ..tape.candidates import ragged_places
from .cells import is_number, match_categories
from .column import FEW, MAX_CLASSES, sorted_categories
from .inputs import Scale
from .table import Table
from .words import Note, counted, quoted

TOP = 5
_SMALLEST_ERROR = 1e-5  # a floor on the mean squared error of a standardised target


@dataclasses.dataclass(frozen=True)
class Answers:
    """One target's true values for some rows: standardised numbers, or indices of labels."""

    values: Array  # every row's, end to end, on the host
    counts: Array  # [row]

    @classmethod
    def one_each(cls, values: Array) -> "Answers":
        return cls(values, np.ones(len(values), np.int32))

    @property
    def is_one_each(self) -> bool:
        return len(self.values) == len(self.counts)

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.counts) - self.counts)

    def take(self, rows: Array | slice) -> "Answers":
        counts = self.counts[rows]
        if self.is_one_each:
            return Answers(self.values[rows], counts)
        row, position = ragged_places(counts)
        return Answers(self.values[self.starts[rows][row] + position], counts)


@dataclasses.dataclass(frozen=True)
class Quantity:
    """A regression target, which takes one standardised output."""

    kind: ClassVar[str] = "regression"
    metric: ClassVar[str] = "r2"
    width: ClassVar[int] = 1
    name: str
    centre: float
    spread: float

    def encode(self, table: Table) -> Answers:
        values = table.numbers(self.name)
        _refuse_unknown(table, self.name, np.isnan(values))
        return self.standardised(values)

    def standardised(self, values: Array) -> Answers:
        return Answers.one_each(Scale(self.centre, self.spread)(values).astype(np.float32))

    def decode(self, outputs: Array) -> Array:
        return outputs[:, 0].astype(np.float64) * self.spread + self.centre

    def errors(self, outputs: Array, answers: Answers) -> Array:
        """Return the squared errors of outputs[population, row, 1]."""
        return tape.squared_error(outputs[..., 0], answers.values)

    def loss(self, mean_error: Array) -> Array:
        """Return the Gaussian negative log-likelihood per row, with the errors' own variance."""
        loss: Array = np.log(mean_error + _SMALLEST_ERROR) / 2
        return loss

    def trivial_outputs(self, answers: Answers) -> Array:
        return np.asarray(answers.values.mean(keepdims=True))

    def scores(self, outputs: Array, answers: Answers, rows: slice) -> dict[str, Array]:
        """Return a score for each of `rows`, whose mean over all rows is R squared."""
        errors = (outputs[:, 0].astype(np.float64) - answers.values[rows]) ** 2
        return {"r2": 1 - errors / (answers.values.var(dtype=np.float64) or 1)}

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}


@dataclasses.dataclass(frozen=True)
class Labels:
    """A classification target, with an output for each label. A row may have several labels."""

    metric: ClassVar[str] = "accuracy"
    name: str
    labels: list[str]
    separator: str | None = None  # between a row's labels; None if it has one

    @property
    def kind(self) -> str:
        return "multi-label" if self.separator else "classification"

    @property
    def width(self) -> int:
        return len(self.labels)

    def encode(self, table: Table) -> Answers:
        codes, texts = table.column(self.name).written()
        cells = [_split(text, self.separator) for text in texts]
        seen = list(dict.fromkeys(itertools.chain.from_iterable(cells)))
        index = dict(zip(seen, match_categories(seen, self.labels), strict=True))
        sets = [sorted({index[label] for label in cell}) for cell in cells] + [[]]
        _refuse_unknown(table, self.name, np.array([min(s, default=-1) < 0 for s in sets])[codes])
        values = np.fromiter(itertools.chain.from_iterable(sets), np.int32)
        return Answers(values, np.array(list(map(len, sets[:-1])), np.int32)).take(codes)

    def typed_labels(self) -> Array:
        """Return the labels as numbers or booleans, if that is exactly how all are written."""
        for kind in (int, float, {"False": False, "True": True}.__getitem__):
            with suppress(ValueError, KeyError):
                values = list(map(kind, self.labels))
                if list(map(str, values)) == self.labels:
                    return np.array(values)
        return np.array(self.labels, object)

    def decode(self, outputs: Array) -> Array:
        """Return the likeliest label of each row."""
        return np.asarray(self.typed_labels()[outputs.argmax(axis=1)])

    def probabilities(self, outputs: Array) -> NDArray[np.float64]:
        odds: NDArray[np.float64] = outputs.astype(np.float64)
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def errors(self, outputs: Array, answers: Answers) -> Array:
        """Return the cross-entropies of outputs[population, row, label]."""
        if answers.is_one_each:
            return tape.softmax_cross_entropy(outputs, answers.values)
        shares = np.zeros((len(answers.counts), self.width), np.float32)
        row = ragged_places(answers.counts)[0]
        shares[row, answers.values] = 1 / answers.counts[row]
        return tape.softmax_cross_entropy(outputs, shares)

    def loss(self, mean_error: Array) -> Array:
        return mean_error

    def trivial_outputs(self, answers: Answers) -> Array:
        seen = np.bincount(answers.values, minlength=self.width) + 0.5
        return np.asarray(np.log(seen / seen.sum()), np.float32)

    def scores(self, outputs: Array, answers: Answers, rows: slice) -> dict[str, Array]:
        """Return each row's top-1 and top-5 accuracy: 1 if any of its labels ranks so high."""
        answers = answers.take(rows)
        row, labels = ragged_places(answers.counts)[0], answers.values
        outputs = np.ascontiguousarray(outputs if answers.is_one_each else outputs[row])
        own = np.take_along_axis(outputs, labels[:, None], axis=1)
        earlier = np.arange(self.width) < labels[:, None]
        ahead = np.count_nonzero((outputs > own) | ((outputs == own) & earlier), axis=1)
        place = np.minimum.reduceat(ahead, answers.starts)
        tops = {"accuracy": 1} | ({f"top_{TOP}_accuracy": TOP} if self.width > 2 * TOP else {})
        return {name: (place < top).astype(np.float64) for name, top in tops.items()}

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **{k: v for k, v in vars(self).items() if v is not None}}


Classes = Labels  # pickled models may name it
Target: TypeAlias = Quantity | Labels


def target_from_json(described: dict[str, Any]) -> Target:
    fields = dict(described)
    kinds = {Quantity.kind: Quantity, "classification": Labels, "multi-label": Labels}
    target: Target = kinds[fields.pop("kind")](**fields)
    return target


def rows_with_targets(table: Table, names: Sequence[str], note: Note) -> NDArray[np.intp]:
    kept = np.ones(len(table), np.bool_)
    for name in names:
        filled = table.column(name).filled()
        if len(lacking := np.flatnonzero(kept & ~filled)) == kept.sum():
            raise UsageError(
                f"no row of {table.origin} has a value for {' and '.join(map(repr, names))}; "
                "fill some in, or give another --target"
            )
        if len(lacking):
            note(
                f"left out {counted(len(lacking), 'row')} with no {name!r}, "
                f"the first on {table.place(lacking[0])}"
            )
        kept &= filled
        _note_spellings(table, name, note)
    return np.flatnonzero(kept)


def _note_spellings(table: Table, name: str, note: Note) -> None:
    column = table.column(name)
    if column.is_numeric():
        return
    (codes, texts), labels = column.written(), set(column.categories()[1])
    respelt = np.array([text not in labels for text in texts] + [False])[codes]
    if respelt.any():
        note(f"column {name!r} has {table.cells(name, respelt)}, taken for a commoner spelling")


def infer_kind(table: Table, name: str) -> str:
    column = table.column(name)
    if name in table.categorical or not (column.is_numeric() or column.is_numeric_with_mistakes()):
        return "classification"
    values = table.numbers(name, ", or give --task classification")
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    few = len(distinct) <= 2 or len(distinct) <= min(FEW, len(values) / 3)
    whole = (distinct == np.rint(distinct)).all()
    return "classification" if whole and (few or column.is_zero_padded()) else Quantity.kind


def learn_target(
    table: Table, training_rows: ArrayLike, name: str, kind: str, separator: str | None = None
) -> Target:
    """Learn a target: its labels from all rows, or its scale from the training rows."""
    if kind == Quantity.kind:
        values = table.numbers(name, ", or give --task classification")
        training = values[np.asarray(training_rows, np.intp)]
        training = training[np.isfinite(training)]
        if len(training) == 0 or training.min() == training.max():
            raise UsageError(
                f"column {name!r} of {table.origin} is the same in every training row, so there is "
                "nothing to learn; add rows with other values, or give another --target"
            )
        scale = Scale.linear(training)
        return Quantity(name, scale.centre, scale.spread)
    if kind == "classification":
        return Labels(name, _checked(table, name, table.column(name).categories()[1]))
    if not separator:
        raise UsageError(f"the labels in {name!r} need a separator; give --labels-separated-by")
    cells = (_split(text, separator) for text in table.column(name).written()[1])
    seen = list(dict.fromkeys(itertools.chain.from_iterable(cells)))
    labels = sorted_categories(seen, all(map(is_number, seen)))
    return Labels(name, _checked(table, name, labels), separator)


def _checked(table: Table, name: str, labels: list[str]) -> list[str]:
    if len(labels) < 2:
        only = f"a single class, {quoted(labels[0])}" if labels else "no class"
        raise UsageError(
            f"column {name!r} of {table.origin} has {only}; "
            "add rows of another class, or give another --target"
        )
    if len(labels) > MAX_CLASSES:
        raise UsageError(
            f"column {name!r} of {table.origin} has {len(labels):,} classes, and the most is "
            f"{MAX_CLASSES:,}; merge rare ones, or check --target, --task and --labels-separated-by"
        )
    return labels


def _split(cell: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell]
    return [label for part in cell.split(separator) if (label := part.strip())]


def _refuse_unknown(table: Table, name: str, unknown: NDArray[np.bool_]) -> None:
    if unknown.any():
        raise UsageError(
            f"column {name!r} has {table.cells(name, unknown)}, which is no value of this target; "
            "correct it, or give --missing TEXT if it means no value"
        )
