"""From a table's columns to a network's inputs, as learnt from the training rows."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import nearest
from ..errors import UsageError
from . import dates, screening
from .inputs import Category, Date, Input, Number, input_from_json, input_to_json, worth_marking
from .options import ReadingOptions
from .spans import side_by_side
from .table import Table
from .words import Note, counted, named

MAX_INPUTS = 8192
MAX_CATEGORIES = 256  # in a column
ONE_HOT_CELLS = 2**26  # in a table: 256 MiB as float32


@dataclasses.dataclass(frozen=True)
class Features:
    inputs: list[Input]
    left_out: dict[str, str]
    orders: list[list[str]]  # the columns that a table without a header may hold
    by_position: bool  # the training table had no header

    @classmethod
    def learn(
        cls,
        table: Table,
        names: Sequence[str],
        options: ReadingOptions,
        keep_all: bool = False,
        targets: Sequence[str] = (),
    ) -> "Features":
        """`targets` tells them from ignored columns, for a table to predict with no header."""
        _check_width(table, len(names))
        categorical = {table.find(name, "--categorical") for name in options.categorical or ()}
        categorical |= table.categorical
        keep_numbers = keep_all or len(names) == 1
        learnt = {name: _learn(table, name, name in categorical, keep_numbers) for name in names}
        left_out = {name: why for name, why in learnt.items() if isinstance(why, str)}
        inputs = [column for column in learnt.values() if not isinstance(column, str)]
        if not inputs and not keep_all:
            reasons = ", ".join(f"{name!r}: {why}" for name, why in list(left_out.items())[:8])
            raise UsageError(
                f"{table.origin} has no column to learn from ({reasons or 'none is left'}); "
                "add one, or check --ignore, --categorical and --separator"
            )
        orders = [
            table.names,
            [name for name in table.names if name not in targets],
            list(names),
            [column.name for column in inputs],
        ]
        distinct = [list(order) for order in dict.fromkeys(map(tuple, orders))]
        return cls(_narrowed(inputs, table), left_out, distinct, not table.has_header)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def input_names(self) -> list[str]:
        return [name for column in self.inputs for name in column.input_names] or ["nothing"]

    @property
    def width(self) -> int:
        return len(self.input_names)

    def encode(self, table: Table, note: Note) -> NDArray[np.float32]:
        sources = self._sources(table)
        encoded = np.zeros((len(table), self.width), np.float32)
        for column, part in side_by_side(self.inputs):
            column.encode(table, sources[column.name], encoded[:, part], note)
        return encoded

    def _sources(self, table: Table) -> dict[str, str]:
        """The table's name for each of our columns."""
        names = table.names
        if self.by_position or not table.has_header:
            for order in self.orders:
                if len(order) == len(names):
                    return dict(zip(order, names, strict=True))
            widths = " or ".join(map(str, sorted({len(order) for order in self.orders})))
            raise UsageError(
                f"{table.origin} has {counted(len(names), 'column')}, which go by position for "
                f"want of a header; give {widths}, in the order of the training table"
            )
        sources = {name: named(name, names) or "" for name in self.columns}
        if absent := [name for name, source in sources.items() if not source]:
            match = nearest(absent[0], set(names) - {*sources.values(), *self.orders[0]})
            more = f" (and lacks {len(absent) - 1:,} more)" * (len(absent) > 1)
            remedy = f"rename {match!r} if that is it" if match else "add it, even if empty"
            raise UsageError(
                f"{table.origin} has no column {absent[0]!r}{more}, which the model needs; {remedy}"
            )
        return sources

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "inputs": [input_to_json(column) for column in self.inputs]}

    @classmethod
    def from_json(cls, described: dict[str, Any]) -> "Features":
        return cls(**{**described, "inputs": list(map(input_from_json, described["inputs"]))})


def _learn(table: Table, name: str, categorical: bool, keep_numbers: bool) -> Input | str:
    """How to encode a column, or why to leave it out."""
    column = table.column(name)
    filled = column.filled()
    if not filled.any():
        return "empty"
    if not categorical and (column.is_numeric() or screening.is_numbers_with_mistakes(column)):
        values = table.numbers(name, ", or name the column in --categorical or --ignore")
        present = values[filled]
        if present.min() < present.max():
            if not keep_numbers and screening.is_numbering(table, name, present):
                return "identifier"
            return Number.learn(name, values)
    codes, texts = column.categories()
    if len(texts) == 1 and not worth_marking(~filled):
        return "constant"
    counts = np.bincount(codes[filled])
    if not categorical and len(texts) > 1:
        if found := dates.readings(texts):
            if dates.differ(found):
                return "dates whose day or month may come first; write them like 2024-01-31"
            day_first, days = next(iter(found.items()))
            shown = day_first if len(found) == 1 else None
            return Date.learn(name, np.append(days, np.nan)[codes], day_first=shown)
        if why := screening.why_not_categories(texts, counts, len(table)):
            return why
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    if not categorical and len(texts) > screening.FEW:
        commonest = commonest[counts[commonest] > 1]
    return Category(name, worth_marking(~filled), [texts[code] for code in commonest])


def _check_width(table: Table, least: int) -> None:
    if least > MAX_INPUTS:
        raise UsageError(
            f"{table.origin} needs {least:,} inputs, and a network takes at most {MAX_INPUTS:,}; "
            "leave columns out with --ignore"
        )


def _narrowed(inputs: list[Input], table: Table) -> list[Input]:
    """Drop the rarest categories of the widest columns until the inputs fit."""
    sizes = np.array([len(column.categories) for column in inputs if isinstance(column, Category)])
    others = sum(column.width for column in inputs) - sizes.sum()
    _check_width(table, int(others) + len(sizes))
    room = min(MAX_INPUTS - others, max(ONE_HOT_CELLS // len(table.lines), 4 * len(sizes)))
    cap = next(cap for cap in range(MAX_CATEGORIES, 0, -1) if np.minimum(sizes, cap).sum() <= room)
    return [
        dataclasses.replace(column, categories=sorted(column.categories[:cap]))
        if isinstance(column, Category)
        else column
        for column in inputs
    ]
