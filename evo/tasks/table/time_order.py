"""Find the columns that put a table's rows in time order, and read each row's time."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ...errors import UsageError
from ...tables.cells import numbered
from ...tables.clocks import date_in_digits, read_clock
from ...tables.inputs import Date, Number
from ...tables.meaning import read_column, words_of
from ...tables.splines import Floats
from ...tables.table import Table

INDEX = "the index"  # stands for a data frame's index among the names of columns
# A large table is checked for time order on a sample: this many runs of this many adjacent rows.
_STRETCHES, _STRETCH_ROWS = 20, 250
# Matches columns such as a date of birth, which describe a person and not the time of the row.
_ATTRIBUTE = re.compile(r"birth|\b(born|dob)\b")
_YEAR = re.compile(r"((calendar|fiscal) )?(year|yr)|date")
_COUNTER = re.compile(r"t|time|timestamp|(time ?)?step|period|day|week|month|hour")
_CYCLES = {"hour": 24, "day": 31, "week": 53, "month": 12}
# Names of columns that subdivide a year, each with a weight that is added to the year per unit. The
# weights are not true lengths: they only need to sort the rows correctly.
_PARTS_OF_A_YEAR = {
    "quarter|qtr": 1 / 5,
    "month|mnth|mo": 1 / 5 / 13,
    "week": 1 / 5 / 13 / 54,
    "day": 1 / 5 / 13 / 54 / 367,
}


def time_columns(table: Table, targets: Collection[str]) -> Iterator[tuple[list[str], Floats]]:
    """Yield (column names, the rows' times) for each time by which the rows are ordered.

    A time is one column, or a year column with others such as the month and the day.
    """
    sample = _sample(table)
    names = [n for n in table.names if n not in targets and not _ATTRIBUTE.search(words_of(n))]
    numeric = [name for name in names if table.columns[name].is_numeric()]
    candidates = [[INDEX]] * (table.index_times is not None)
    candidates += [[name] for name in names if _holds_dates(sample, name)]
    candidates += [_with_parts(sample, n, numeric) for n in numeric if _holds_years(sample, n)]
    candidates += [[name] for name in numeric if _counts_time(sample, name)]
    for time in candidates:
        with suppress(UsageError):  # an unreadable cell is reported if its column is an input
            if _is_ordered(times_of(sample, time)):
                yield time, times_of(table, time)


def times_of(table: Table, time: Sequence[str]) -> Floats:
    """Return a number for each row that grows with its time, or NaN where that is missing."""
    if time == [INDEX] and table.index_times:
        return table.index_times.numbers[slice(None) if table.rows is None else table.rows]
    name, *parts = (table.find(name, "the time") for name in time)
    if table.column(name).is_numeric():
        return table.numbers(name) + sum(table.numbers(part) * _length(part) for part in parts)
    reading = read_column(table, name, "time", keep_numbers=True)
    if not isinstance(reading.input, Number):
        raise UsageError(
            f"--test-latest needs dates or numbers, and column {name!r} of {table.origin} is read "
            f"as: {reading.why}"
        )
    return reading.input.values(table, name)


def _sample(table: Table) -> Table:
    if len(table) <= _STRETCHES * _STRETCH_ROWS:
        return table
    starts = np.linspace(0, len(table) - _STRETCH_ROWS, _STRETCHES).astype(np.intp)
    return table.take((starts[:, None] + np.arange(_STRETCH_ROWS)).ravel())


def _holds_dates(table: Table, name: str) -> bool:
    column, words = table.column(name), words_of(name)
    with suppress(UsageError):
        if not column.is_numeric():
            return isinstance(read_column(table, name, "time", keep_numbers=True).input, Date)
        if (filled := column.filled()).any():
            values = column.numbers[filled]
            return bool(date_in_digits(words, values) or read_clock(table, name, words))
    return False


def _holds_years(table: Table, name: str) -> bool:
    if not (_YEAR.fullmatch(words_of(name)) or (table.has_header and name == numbered(0))):
        return False
    years = table.numbers(name)
    return not ((years < 1500) | (years > 2200)).any()


def _with_parts(table: Table, year: str, numeric: Sequence[str]) -> list[str]:
    parts = [name for name in numeric if _length(name) and table.column(name).filled().all()]
    # A day without its month would put the 31st of January after the 1st of December.
    return [year] if list(map(words_of, parts)) == ["day"] else [year, *parts]


def _length(name: str) -> float:
    lengths = _PARTS_OF_A_YEAR.items()
    return next((length for part, length in lengths if re.fullmatch(part, words_of(name))), 0)


def _counts_time(table: Table, name: str) -> bool:
    """Return whether a column counts time in even steps, as a sorted duration does not."""
    if not _COUNTER.fullmatch(words := words_of(name)):
        return False
    times = table.numbers(name)
    times = times[~np.isnan(times)]
    steps = np.diff(np.unique(times))
    if len(steps) < 4:
        return False
    # A counter that wraps round, such as the day of the month, does not order the rows.
    goes_round = times.max() <= _CYCLES.get(words, -np.inf) and np.ptp(np.sign(np.diff(times))) == 2
    is_even = np.isclose(steps, np.median(steps), rtol=0.2).mean() >= 0.8
    return bool(words == "timestamp" or (is_even and not goes_round))


def _is_ordered(times: Floats) -> bool:
    """Return whether times rise or fall down the table, or within each group of a panel."""
    times = times[~np.isnan(times)]
    steps = np.diff(times)
    fewer, more = sorted([(steps > 0).sum(), (steps < 0).sum()])
    if not more:
        return False
    # In shuffled rows, half of the steps go each way.
    if more >= max(4, 8 * fewer) or (more >= 1.9 * fewer and more - fewer > 4 * len(steps) ** 0.5):
        return True
    # Fall back on rank correlation, for a log that is only roughly sorted, or a panel with so few
    # dates that the time seldom changes.
    ranks = pd.Series(times).rank()
    return bool(abs(np.corrcoef(ranks, np.arange(len(times)))[0, 1]) > 0.9)
