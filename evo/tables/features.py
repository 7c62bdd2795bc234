"""The encoding of a table's columns as a network's inputs, learnt from the training rows."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import nearest
from ..errors import UsageError
from .cells import named
from .files.options import ReadingOptions
from .inputs import MAX_INPUTS, Category, Input, input_from_json, require_width
from .meaning import MAX_CATEGORIES, Reading, read_column
from .spans import spans
from .table import Table
from .words import Note, counted

ONE_HOT_CELLS = 2**26  # in a table: 256 MiB as float32


@dataclasses.dataclass(frozen=True)
class Features:
    """The columns that a model uses, and why it leaves out the others."""

    inputs: list[Input]
    left_out: dict[str, str]
    orders: list[list[str]]  # the columns that a table without a header may hold
    by_position: bool  # the training table had no header
    # The readings are only for the report before training, and are not stored.
    readings: dict[str, Reading] = dataclasses.field(default_factory=dict, compare=False)

    @classmethod
    def learn(
        cls,
        table: Table,
        names: Sequence[str],
        options: ReadingOptions,
        keep_all: bool = False,
        targets: Sequence[str] = (),
        time: Sequence[str] = (),
    ) -> "Features":
        """Learn to encode the columns `names`. A table without a header may lack `targets`.

        `time` names the columns that put the rows in time order.
        """
        require_width(table.origin, len(names))
        given = dict.fromkeys(time, "time") | given_kinds(table, options)
        keep_numbers = keep_all or len(names) == 1
        readings = {name: read_column(table, name, given.get(name), keep_numbers) for name in names}
        left_out = {name: each.why for name, each in readings.items() if not each.input}
        inputs = [each.input for each in readings.values() if each.input]
        if not inputs and not keep_all:
            reasons = ", ".join(f"{name!r}: {why}" for name, why in list(left_out.items())[:8])
            raise UsageError(
                f"{table.origin} has no column to learn from ({reasons or 'none is left'}); "
                "add one, or check --ignore, --categorical and --separator"
            )
        without_targets = [name for name in table.names if name not in targets]
        orders = [table.names, without_targets, names, [column.name for column in inputs]]
        distinct = [list(order) for order in dict.fromkeys(map(tuple, orders))]
        inputs = _narrowed(inputs, table)
        readings |= {column.name: readings[column.name]._replace(input=column) for column in inputs}
        return cls(inputs, left_out, distinct, not table.has_header, readings)

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def input_names(self) -> list[str]:
        return [name for column in self.inputs for name in column.input_names] or ["nothing"]

    @property
    def width(self) -> int:
        return len(self.input_names)

    @property
    def placed(self) -> list[tuple[Input, slice]]:
        """Each column, with the network's inputs that it takes."""
        widths = (len(column.input_names) for column in self.inputs)
        return list(zip(self.inputs, spans(widths), strict=True))

    def encode(self, table: Table, note: Note) -> NDArray[np.float32]:
        sources = self._sources(table)
        encoded = np.zeros((len(table), self.width), np.float32)
        for column, part in self.placed:
            column.encode(table, sources[column.name], encoded[:, part], note)
        return encoded

    def _sources(self, table: Table) -> dict[str, str]:
        """Return the table's name for each of the model's columns."""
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
        inputs = [{"kind": column.kind, **dataclasses.asdict(column)} for column in self.inputs]
        stored = {key: value for key, value in vars(self).items() if key != "readings"}
        return stored | {"inputs": inputs}

    @classmethod
    def from_json(cls, described: dict[str, Any]) -> "Features":
        return cls(**{**described, "inputs": list(map(input_from_json, described["inputs"]))})


def given_kinds(table: Table, options: ReadingOptions) -> dict[str, str]:
    """Return the columns that a data frame or the user calls "categorical" or "numeric"."""
    categorical = {table.find(name, "--categorical") for name in options.categorical or ()}
    numeric = {table.find(name, "--numeric") for name in options.numeric or ()}
    if both := categorical & numeric:
        raise UsageError(f"column {min(both)!r} is in --categorical and --numeric; leave out one")
    declared = dict.fromkeys(categorical | table.categorical, "categorical")
    return declared | dict.fromkeys(numeric, "numeric")


def _narrowed(inputs: list[Input], table: Table) -> list[Input]:
    """Drop the rarest categories of the widest columns until the inputs fit."""
    sizes = np.array([len(column.categories) for column in inputs if isinstance(column, Category)])
    others = sum(len(column.input_names) for column in inputs) - sizes.sum()
    require_width(table.origin, int(others) + len(sizes))
    room = min(MAX_INPUTS - others, max(ONE_HOT_CELLS // len(table.lines), 4 * len(sizes)))
    cap = next(cap for cap in range(MAX_CATEGORIES, 0, -1) if np.minimum(sizes, cap).sum() <= room)
    return [
        dataclasses.replace(column, categories=sorted(column.categories[:cap]))
        if isinstance(column, Category)
        else column
        for column in inputs
    ]
