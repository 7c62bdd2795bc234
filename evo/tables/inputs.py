"""How one column becomes inputs of a network. Each kind is plain data that JSON can hold."""

import dataclasses
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from .cells import parse_dates
from .table import Table
from .words import Note

Floats: TypeAlias = NDArray[np.float64]
Block: TypeAlias = NDArray[np.float32]  # [rows, the column's inputs]
LIMIT = 1e6  # spreads from the centre; keeps a wild value finite in float32


@dataclasses.dataclass(frozen=True)
class Scale:
    """Standardisation: (x - centre) / spread, after sign(x) * log1p(|x| / log_unit) if set."""

    centre: float
    spread: float
    log_unit: float | None = None

    @classmethod
    def linear(cls, values: Floats) -> "Scale":
        size = float(np.abs(values).max()) or 1.0
        small = values / size  # whose squares neither overflow nor vanish
        return cls(float(small.mean()) * size, float(small.std()) * size or 1.0)

    @classmethod
    def reducing_skew(cls, values: Floats) -> "Scale":
        linear = cls.linear(values)
        skew = linear.skew(values)
        if skew < 3 or len(np.unique(values)) < 20:
            return linear
        unit = float(np.quantile(np.abs(values[values != 0]), 0.1))
        logged = dataclasses.replace(cls.linear(_signed_log(values, unit)), log_unit=unit)
        return logged if logged.skew(values) < skew / 3 else linear

    def __call__(self, values: Floats) -> Floats:
        if self.log_unit:
            values = _signed_log(values, self.log_unit)
        with np.errstate(over="ignore"):
            return np.clip((values - self.centre) / self.spread, -LIMIT, LIMIT)

    def skew(self, values: Floats) -> float:
        scaled = self(values)
        return abs(float(np.mean(scaled * scaled * scaled)))


def _signed_log(values: Floats, unit: float) -> Floats:
    with np.errstate(over="ignore"):
        return np.copysign(np.log1p(np.minimum(np.abs(values) / unit, 1e300)), values)


@dataclasses.dataclass(frozen=True)
class Number:
    """A column of numbers, as one scaled input."""

    kind: ClassVar[str] = "number"
    name: str
    marks_missing: bool  # one more input is a missing-value indicator
    fill: float
    scale: Scale

    @classmethod
    def learn(cls, name: str, values: Floats, **more: Any) -> "Number":
        absent = ~np.isfinite(values)
        present = values[~absent]
        fill, scale = float(np.median(present)), Scale.reducing_skew(present)
        return cls(name, needs_indicator(absent), fill, scale, **more)

    @property
    def input_names(self) -> list[str]:
        return [self.name] + [f"{self.name} is missing"] * self.marks_missing

    def values(self, table: Table, name: str) -> Floats:
        return table.numbers(name)

    def encode(self, table: Table, name: str, block: Block, note: Note) -> None:
        values = self.values(table, name)
        absent = np.isnan(values)
        block[:, 0] = self.scale(np.where(absent, self.fill, values))
        if self.marks_missing:
            block[:, 1] = absent


@dataclasses.dataclass(frozen=True)
class Date(Number):
    """A column of dates, as the number of days since 1970."""

    kind: ClassVar[str] = "date"
    day_first: bool | None  # None where the training rows did not show it

    def values(self, table: Table, name: str) -> Floats:
        column = table.column(name)
        codes, texts = column.categories()
        dates = parse_dates(texts, self.day_first)
        if dates.ambiguous:
            raise UsageError(
                f"column {name!r} has {table.cells(name, codes >= 0)}, where the day or the month "
                "may come first; write dates like 2024-01-31"
            )
        values: Floats = np.array([*dates.days, None], np.float64)[codes]
        if (unread := np.isnan(values) & (column.words() | np.isfinite(column.numbers))).any():
            raise UsageError(
                f"column {name!r} should hold dates but has {table.cells(name, unread)}; "
                "write it like the others, or give --missing TEXT if it means no value"
            )
        return values


@dataclasses.dataclass(frozen=True)
class Category:
    """A column of categories, one-hot. A rare or unseen category sets no input."""

    kind: ClassVar[str] = "category"
    name: str
    marks_missing: bool
    categories: list[str]

    @property
    def input_names(self) -> list[str]:
        names = [f"{self.name} = {category}" for category in self.categories]
        return names + [f"{self.name} is missing"] * self.marks_missing

    def encode(self, table: Table, name: str, block: Block, note: Note) -> None:
        column = table.column(name)
        chosen = column.positions(self.categories)
        known = chosen >= 0
        block[known, chosen[known]] = 1
        unseen = ~known & column.filled()
        if self.marks_missing:
            block[:, -1] = ~known & ~unseen
        if unseen.any():
            note(
                f"column {name!r} has {table.cells(name, unseen)}, unseen or rare in training; "
                "it counts as none of the known categories"
            )


Input: TypeAlias = Number | Category


def needs_indicator(absent: NDArray[np.bool_]) -> bool:
    return bool(absent.sum() >= max(5, 0.02 * len(absent)))


def input_from_json(described: dict[str, Any]) -> Input:
    fields = dict(described)
    kind = fields.pop("kind")
    if kind == Category.kind:
        return Category(**fields)
    fields["scale"] = Scale(**fields["scale"])
    return Date(**fields) if kind == Date.kind else Number(**fields)
