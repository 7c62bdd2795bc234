"""The encoding of a table's columns as a network's inputs, learnt from the training rows."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..checks import nearest
from ..errors import UsageError
from .cells import named, parse_dates
from .column import FEW
from .files.options import ReadingOptions
from .inputs import Category, Date, Input, Number, input_from_json, needs_indicator
from .spans import spans
from .table import Table
from .words import Note, counted

MAX_INPUTS = 8192
MAX_CATEGORIES = 256  # in a column
ONE_HOT_CELLS = 2**26  # in a table: 256 MiB as float32
_IDENTIFIER = re.compile(
    r"^(id .*|unnamed 0|index|idx|row|rowid|rownames|no|nr|)$|\b(id|uid|uuid|guid|identifier)$"
    r"|\b(account|case|customer|invoice|order|patient|phone|record|row|sample|serial|ticket) "
    r"(code )?(number|num|no|nr)$"
)
_TIME = re.compile(r"\b(t|age|date|day|hour|minute|month|period|second|step|time|week|year)s?\b")
# Dates that may as well be categories: a version such as 10.11.12, a month, or a local time.
_DATE_OR_CATEGORY = re.compile(
    r"\d\d\.\d\d\.\d\d$|[A-Za-z\W]+\d{4}$|\d{4}\W+[A-Za-z]+$"
    r"|.*:\d\d ?([AP]M )?(?!UTC|GMT)[A-Z]{3}\b"
)


@dataclasses.dataclass(frozen=True)
class Features:
    """The columns that a model uses, and why it leaves out the others."""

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
        """Learn to encode the columns `names`. A table without a header may lack `targets`."""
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
        inputs = [{"kind": column.kind, **dataclasses.asdict(column)} for column in self.inputs]
        return {**vars(self), "inputs": inputs}

    @classmethod
    def from_json(cls, described: dict[str, Any]) -> "Features":
        return cls(**{**described, "inputs": list(map(input_from_json, described["inputs"]))})


def _learn(table: Table, name: str, categorical: bool, keep_numbers: bool) -> Input | str:
    """How to encode a column, or why to leave it out."""
    column = table.column(name)
    filled = column.filled()
    if not filled.any():
        return "empty"
    if not categorical and (column.is_numeric() or column.is_numeric_with_mistakes()):
        values = table.numbers(name, ", or name the column in --categorical or --ignore")
        present = values[filled]
        if present.min() < present.max():
            if not keep_numbers and _is_numbering(table, name, present):
                return "identifier"
            return Number.learn(name, values)
    codes, texts = column.categories()
    if len(texts) == 1 and not needs_indicator(~filled):
        return "constant"
    counts = np.bincount(codes[filled])
    if not categorical and len(texts) > 1:
        dates, why = parse_dates(texts), _why_not_categories(texts, counts, len(table))
        days = np.array([*dates.days, None], np.float64)
        examples = (text for text, day in zip(texts, dates.days, strict=True) if day is not None)
        clearly_dates = dates.mostly_dates and not all(map(_DATE_OR_CATEGORY.match, examples))
        if clearly_dates or (why and None not in dates.days):
            if dates.ambiguous:
                return "dates whose day or month may come first; write them like 2024-01-31"
            return Date.learn(name, days[codes], day_first=dates.day_first)
        if why:
            return why
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    if not categorical and len(texts) > FEW:
        commonest = commonest[counts[commonest] > 1]
    return Category(name, needs_indicator(~filled), [texts[code] for code in commonest])


def _is_numbering(table: Table, name: str, values: NDArray[np.float64]) -> bool:
    """Whether whole numbers only label the rows. Being all different does not show that."""
    distinct = len(np.unique(values))
    if (values != np.rint(values)).any() or distinct * 3 < len(values):
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = " ".join(re.findall(r"[^\W_]+", spaced))
    if _IDENTIFIER.search(words):
        return distinct > FEW or distinct == len(values)
    counts_rows = distinct == len(values) >= FEW and np.ptp(values) < len(table.lines)
    could_be_years = values.min() >= 1500 and values.max() <= 2200
    return bool(
        counts_rows and name == table.names[0] and not could_be_years and not _TIME.search(words)
    )


def _why_not_categories(texts: list[str], counts: NDArray[np.intp], rows: int) -> str | None:
    """Why to leave out texts that seldom repeat, and so name a row or describe it."""
    filled, once = counts.sum(), (counts == 1).sum()
    wordy = np.mean([len(text.split()) for text in texts[:: len(texts) // 1000 + 1]]) >= 4
    seldom_repeated = len(texts) * 3 > filled if len(texts) > FEW else once > max(filled / 2, 4)
    if wordy and (seldom_repeated or (once > 1 and filled * 2 < rows)):
        return "free text"
    return "identifier" if seldom_repeated else None


def _check_width(table: Table, least: int) -> None:
    if least > MAX_INPUTS:
        raise UsageError(
            f"{table.origin} needs {least:,} inputs, and a network takes at most {MAX_INPUTS:,}; "
            "leave columns out with --ignore"
        )


def _narrowed(inputs: list[Input], table: Table) -> list[Input]:
    """Drop the rarest categories of the widest columns until the inputs fit."""
    sizes = np.array([len(column.categories) for column in inputs if isinstance(column, Category)])
    others = sum(len(column.input_names) for column in inputs) - sizes.sum()
    _check_width(table, int(others) + len(sizes))
    room = min(MAX_INPUTS - others, max(ONE_HOT_CELLS // len(table.lines), 4 * len(sizes)))
    cap = next(cap for cap in range(MAX_CATEGORIES, 0, -1) if np.minimum(sizes, cap).sum() <= room)
    return [
        dataclasses.replace(column, categories=sorted(column.categories[:cap]))
        if isinstance(column, Category)
        else column
        for column in inputs
    ]
