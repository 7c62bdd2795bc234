"""Dates that are written as numbers: Unix times, spreadsheets' serial days, and 20240131."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from .splines import Floats, Spline, calendar_splines
from .table import Table

_STAMP = re.compile(r"\b(date|datetime|day|time|timestamp|ts|epoch|unix|unixtime|yyyymmdd)\b|. at$")
_DATE = re.compile(r"\b(date|datetime|timestamp|yyyymm|yearmonth)\b|^(day|week|month|period)$")


class Clock(NamedTuple):
    """A way of counting time. Its values from `low` to `high` are plausible dates."""

    name: str
    low: float
    high: float
    per_day: float
    epoch: float = 0  # its value at the start of 1970

    def holds(self, values: Floats | float) -> NDArray[np.bool_]:
        return np.asarray((self.low < values) & (values < self.high))

    def splines(self, values: Floats) -> list[Spline]:
        days = (values - self.epoch) / self.per_day
        return [spline.in_units(self.per_day, self.epoch) for spline in calendar_splines(days)]


_UNIX = [
    Clock(f"Unix time in {unit}seconds", 3e8 * per_second, 4e9 * per_second, 86_400 * per_second)
    for unit, per_second in {"": 1, "milli": 1e3, "micro": 1e6, "nano": 1e9}.items()
]
_SERIAL_DAYS = Clock("a spreadsheet's serial days", 1e4, 7e4, 1, epoch=25_569)


def read_clock(table: Table, name: str, words: str) -> Clock | None:
    """Return the clock that a column of numbers follows, going by its name's `words` and range."""
    values = table.numbers(name)
    present = values[~np.isnan(values)]
    if _DATE.search(words) and _SERIAL_DAYS.holds(present).all():
        return _SERIAL_DAYS
    if _STAMP.search(words) and np.any([clock.holds(present) for clock in _UNIX], axis=0).all():
        require_one_clock(table, name, values, usual=present[0])
        return next(clock for clock in _UNIX if clock.holds(present[0]))
    return None


def require_one_clock(table: Table, name: str, values: Floats, usual: float) -> None:
    """Refuse Unix times in another unit than that of the `usual` value, if that is a Unix time."""
    for ours in (clock for clock in _UNIX if clock.holds(usual)):
        for other in _UNIX:
            if other is not ours and (strays := other.holds(values)).any():
                raise UsageError(
                    f"column {name!r} holds {ours.name} but has {table.cells(name, strays)}, which "
                    f"is {other.name}; convert them to one unit"
                )


def date_in_digits(words: str, values: Floats) -> str | None:
    """Return an example of the form, if a column's name and range suggest 20240131 or 202401."""
    if (_STAMP.search(words) or _DATE.search(words)) and (values == np.rint(values)).all():
        for example, year in {"20240131": 1e4, "202401": 1e2}.items():
            if 1500 * year < values.min() and values.max() < 2100 * year:
                return example
    return None
