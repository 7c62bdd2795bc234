"""The encoders that turn one column into a network's inputs. Each is stored as JSON."""

import dataclasses
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from .cells import MISSING
from .clocks import require_one_clock
from .dates import LAST_YEAR, parse_dates, parse_time
from .spans import spans
from .splines import YEAR, Floats, Spline
from .table import Table
from .words import Note

Block: TypeAlias = NDArray[np.float32]  # [rows, the column's inputs]
MAX_INPUTS = 8192
LIMIT = 1e6  # standardised values are clipped to this, to stay finite in float32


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
    """A column of numbers, as one scaled input, and any splines of it."""

    kind: ClassVar[str] = "number"
    name: str
    marks_missing: bool  # one more input is a missing-value indicator
    fill: float
    scale: Scale
    _: dataclasses.KW_ONLY
    amounts: bool = False  # cells may have a suffix, as in 825K
    splines: list[Spline] = dataclasses.field(default_factory=list)
    utc_offsets: list[float] = dataclasses.field(default_factory=list)  # see `in_local_time`

    @classmethod
    def learn(cls, name: str, values: Floats, **more: Any) -> Self:
        absent = ~np.isfinite(values)
        present = values[~absent]
        fill, scale = float(np.median(present)), Scale.reducing_skew(present)
        return cls(name, needs_indicator(absent), fill, scale, **more)

    @property
    def input_names(self) -> list[str]:
        knots = (f"{self.name}, {s.name} {knot}" for s in self.splines for knot in range(s.knots))
        return [self.name, *[f"{self.name} is missing"] * self.marks_missing, *knots]

    @property
    def placed_splines(self) -> list[tuple[Spline, slice]]:
        """Each spline, with those of the column's inputs that it takes."""
        parts = spans([1 + self.marks_missing, *(spline.knots for spline in self.splines)])
        return list(zip(self.splines, parts[1:], strict=True))

    def values(self, table: Table, name: str) -> Floats:
        column = table.columns[name].with_amounts(self.amounts)
        values = dataclasses.replace(table, columns={name: column}).numbers(name)
        if self.splines:
            require_one_clock(table, name, values, usual=self.fill)
        return values

    def encode(self, table: Table, name: str, block: Block, note: Note) -> None:
        values = self.values(table, name)
        absent = np.isnan(values)
        block[:, 0] = self.scale(np.where(absent, self.fill, values))
        if self.marks_missing:
            block[:, 1] = absent
        for spline, part in self.placed_splines:
            spline.encode(in_local_time(values, self.utc_offsets), block[:, part])


def in_local_time(days: Floats, utc_offsets: list[float]) -> Floats:
    """Convert days in UTC to local time, given the offset in each equal part of the year."""
    if not utc_offsets:
        return days
    parts = (np.nan_to_num(days) / YEAR % 1 * len(utc_offsets)).astype(np.intp)
    return days + np.array(utc_offsets, np.float64)[parts % len(utc_offsets)]


@dataclasses.dataclass(frozen=True)
class Date(Number):
    """A column of dates, as the number of days since 1970 in UTC."""

    kind: ClassVar[str] = "date"
    day_first: bool | None  # None where the training rows did not show it
    last_year: int = LAST_YEAR  # the latest that two digits can mean

    def values(self, table: Table, name: str) -> Floats:
        codes, texts = table.column(name).categories()
        order = self.day_first if table.day_first is None else table.day_first
        dates = parse_dates(texts, order, self.last_year, expected=True)
        if dates.ambiguous:
            raise UsageError(
                f"column {name!r} has {table.cells(name, codes >= 0)}, where the day or the month "
                "may come first; give --day-first or --month-first"
            )
        return _all_read(table, name, np.array([*dates.days, None], np.float64)[codes], "dates")


@dataclasses.dataclass(frozen=True)
class Time(Number):
    """A column of times of day, as hours since midnight."""

    kind: ClassVar[str] = "time"

    def values(self, table: Table, name: str) -> Floats:
        codes, texts = table.column(name).written()
        hours = np.array([*map(parse_time, texts), None], np.float64)
        return _all_read(table, name, hours[codes], "times of day")


def _all_read(table: Table, name: str, values: Floats, what: str) -> Floats:
    column = table.column(name)
    if (unread := np.isnan(values) & (column.words() | np.isfinite(column.numbers))).any():
        raise UsageError(
            f"column {name!r} should hold {what} but has {table.cells(name, unread)}; "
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
        unseen = ~known & column.filled() & ~column.is_among(MISSING)
        if self.marks_missing:
            block[:, -1] = ~known & ~unseen
        if unseen.any():
            note(
                f"column {name!r} has {table.cells(name, unseen)}, unseen or rare in training; "
                "it counts as none of the known categories"
            )


Input: TypeAlias = Number | Category


def require_width(origin: str, inputs: int) -> None:
    if inputs > MAX_INPUTS:
        raise UsageError(
            f"{origin} needs {inputs:,} inputs, and a network takes at most {MAX_INPUTS:,}; "
            "leave columns out with --ignore"
        )


def needs_indicator(absent: NDArray[np.bool_]) -> bool:
    return bool(absent.sum() >= max(5, 0.02 * len(absent)))


def input_from_json(described: dict[str, Any]) -> Input:
    fields = dict(described)
    kind = fields.pop("kind")
    if kind == Category.kind:
        return Category(**fields)
    fields["scale"] = Scale(**fields["scale"])
    fields["splines"] = [Spline(**spline) for spline in fields["splines"]]
    return {each.kind: each for each in (Number, Date, Time)}[kind](**fields)
