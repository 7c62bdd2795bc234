"""What a network learns to predict: a quantity, a class, or several labels to a row."""

import dataclasses
import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import one_of
from ..errors import UsageError
from .column import MAX_CLASSES, positions, sorted_categories
from .inputs import Scale
from .numerals import is_number
from .screening import FEW, is_numbers_with_mistakes
from .table import Table
from .words import Note, counted, quoted

Outputs: TypeAlias = NDArray[np.floating[Any]]  # [rows, width]


@dataclasses.dataclass(frozen=True)
class Quantity:
    kind: ClassVar[str] = "regression"
    width: ClassVar[int] = 1
    name: str
    centre: float
    spread: float

    def encode(self, table: Table) -> NDArray[np.float32]:
        values = table.numbers(self.name)
        _refuse_unknown(table, self.name, np.isnan(values))
        return Scale(self.centre, self.spread)(values).astype(np.float32)

    def decode(self, outputs: Outputs) -> NDArray[np.float64]:
        return outputs[:, 0].astype(np.float64) * self.spread + self.centre

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}


@dataclasses.dataclass(frozen=True)
class _Labelled:
    kind: ClassVar[str]
    name: str
    labels: list[str]

    @property
    def width(self) -> int:
        return len(self.labels)

    def typed_labels(self) -> NDArray[Any]:
        """As numbers or truth values, if that is exactly how every one is written."""
        for kind in (int, float, {"False": False, "True": True}.__getitem__):
            with suppress(ValueError, KeyError):
                values = list(map(kind, self.labels))
                if list(map(str, values)) == self.labels:
                    return np.array(values)
        return np.array(self.labels, object)

    def decode(self, outputs: Outputs) -> NDArray[np.object_]:
        """The likeliest label of each row."""
        return np.asarray(np.array(self.labels, object)[outputs.argmax(axis=1)], object)

    def probabilities(self, outputs: Outputs) -> NDArray[np.float64]:
        odds: NDArray[np.float64] = outputs.astype(np.float64)
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}


@dataclasses.dataclass(frozen=True)
class Classes(_Labelled):
    kind: ClassVar[str] = "classification"

    def encode(self, table: Table) -> NDArray[np.int32]:
        codes, texts = table.column(self.name).written()
        classes = np.append(positions(texts, self.labels), -1)[codes]
        _refuse_unknown(table, self.name, classes < 0)
        return classes.astype(np.int32)


@dataclasses.dataclass(frozen=True)
class Labels(_Labelled):
    kind: ClassVar[str] = "multi-label"
    separator: str

    def encode(self, table: Table) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Every row's labels end to end, and how many each row has."""
        codes, texts = table.column(self.name).written()
        cells = [_split(text, self.separator) for text in texts]
        seen = list(dict.fromkeys(itertools.chain.from_iterable(cells)))
        index = dict(zip(seen, positions(seen, self.labels).tolist(), strict=True))
        sets = [sorted({index[label] for label in cell}) for cell in cells] + [[]]
        _refuse_unknown(table, self.name, np.array([min(s, default=-1) < 0 for s in sets])[codes])
        flat = itertools.chain.from_iterable(sets[code] for code in codes.tolist())
        return np.fromiter(flat, np.int32), np.array(list(map(len, sets)), np.int32)[codes]


Target: TypeAlias = Quantity | Classes | Labels
KINDS: dict[str, type[Target]] = {kind.kind: kind for kind in (Quantity, Classes, Labels)}


def target_from_json(described: dict[str, Any]) -> Target:
    fields = dict(described)
    return KINDS[fields.pop("kind")](**fields)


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
    if not column.is_numeric() and not is_numbers_with_mistakes(column):
        return Classes.kind
    values = table.numbers(name, ", or give --task classification")
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    few = len(distinct) <= 2 or len(distinct) <= min(FEW, len(values) / 3)
    # Nobody writes a quantity as 007.
    padded = column.texts is not None and any(
        text.isdigit() and text != "0" and text[0] == "0" for text in column.written()[1]
    )
    whole = (distinct == np.rint(distinct)).all()
    return Classes.kind if whole and (few or padded) else Quantity.kind


def learn_target(
    table: Table, training_rows: ArrayLike, name: str, kind: str, separator: str | None = None
) -> Target:
    """Labels come from all rows, so that each can be scored; a scale, from the training rows."""
    if one_of(*KINDS)("task", kind) == Quantity.kind:
        values = table.numbers(name, ", or give --task classification")
        training = values[np.asarray(training_rows, np.intp)]
        return _quantity(table, name, training[np.isfinite(training)])
    if kind == Classes.kind:
        return Classes(name, _checked(table, name, table.column(name).categories()[1]))
    if not separator:
        raise UsageError(f"the labels in {name!r} need a separator; give --labels-separated-by")
    cells = (_split(text, separator) for text in table.column(name).written()[1])
    seen = list(dict.fromkeys(itertools.chain.from_iterable(cells)))
    labels = sorted_categories(seen, all(map(is_number, seen)))
    return Labels(name, _checked(table, name, labels), separator)


def _quantity(table: Table, name: str, training: NDArray[np.float64]) -> Quantity:
    if len(training) == 0 or training.min() == training.max():
        raise UsageError(
            f"column {name!r} of {table.origin} is the same in every training row, so there is "
            "nothing to learn; add rows with other values, or give another --target"
        )
    scale = Scale.linear(training)
    return Quantity(name, scale.centre, scale.spread)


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


def _split(cell: str, separator: str) -> list[str]:
    return [label for part in cell.split(separator) if (label := part.strip())]


def _refuse_unknown(table: Table, name: str, unknown: NDArray[np.bool_]) -> None:
    if unknown.any():
        raise UsageError(
            f"column {name!r} has {table.cells(name, unknown)}, which is no value of this target; "
            "correct it, or give --missing TEXT if it means no value"
        )
