"""Describe how each column was read and why, so that the user can see a wrong guess."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta

from .inputs import Category, Date, Input, Number
from .meaning import Reading
from .words import quoted

_MOST_NAMES = 24  # in a line
_KINDS = {"number": "numbers", "date": "dates", "time": "times of day", "category": "categories"}


def reading_lines(readings: Mapping[str, Reading]) -> Iterator[str]:
    groups: dict[tuple[str, str, str], list[str]] = {}
    for name, (column, why, other) in readings.items():
        kind = _KINDS[column.kind] if column else "left out"
        details = ", ".join(_details(column))
        described = quoted(name) + f" ({details})" * bool(details)
        groups.setdefault((kind, why, other), []).append(described)
    order = [*_KINDS.values(), "left out"]
    for (kind, why, other), names in sorted(groups.items(), key=lambda g: order.index(g[0][0])):
        rest = len(names) - _MOST_NAMES
        listed = ", ".join(names[:_MOST_NAMES]) + f" and {rest:,} more" * (rest > 0)
        remedy = f"; if not, give {other} COLUMN" * bool(other)
        yield f"  {kind}{f' ({why})' * bool(why)}: {listed}{remedy}"


def _details(column: Input | None) -> Iterator[str]:
    if isinstance(column, Category):
        yield str(len(column.categories))
    if isinstance(column, Date):
        with suppress(OverflowError):
            yield f"around {date(1970, 1, 1) + timedelta(column.fill)}"
        if column.day_first is not None:
            yield "day first" if column.day_first else "month first"
    if isinstance(column, Number):
        yield from (spline.name for spline in column.splines)
