"""Rows in time order: whether they are, and which are the latest."""

import re
import shlex
from collections.abc import Iterator

import numpy as np

from ...errors import UsageError
from ...tables.features import Features
from ...tables.inputs import Date, Number
from ...tables.meaning import TIME, read_column, words_of
from ...tables.table import Table
from .splitting import Rows

_PARSED_ROWS = 5000
_PART_OF_A_CYCLE = re.compile("day|hour|minute|month|second|week")


def latest_rows(table: Table, given: str, share: float) -> Rows:
    """The latest `share` of the rows, with all that are as late as the first of them."""
    name = table.find(given, "--test-latest")
    reading = read_column(table, name, "numeric" if table.column(name).is_numeric() else None, True)
    if not isinstance(reading.input, Number):
        raise UsageError(
            f"--test-latest needs dates or numbers, and column {name!r} of {table.origin} is read "
            f"as: {reading.why}"
        )
    times = reading.input.values(table, name)
    first = np.nanquantile(times, 1 - share, method="higher")
    if not (times < first).sum() >= len(times) / 5:
        raise UsageError(
            f"too few rows of {table.origin} are earlier in {name!r} than its latest; "
            "give --test-latest a column of finer times"
        )
    return np.flatnonzero(times >= first)


def split_remarks(table: Table, features: Features) -> Iterator[str]:
    """A warning if the rows follow a time, be it anew for each place or person."""
    for column in sorted(features.inputs, key=lambda column: not isinstance(column, Date)):
        if isinstance(column, Number) and _orders_rows(column, table):
            yield (
                f"the rows are in order of {column.name!r}, so a random split flatters: each test "
                "row has neighbours in training. To test on the latest rows, give "
                f"--test-latest {shlex.quote(column.name)}"
            )
            return


def _orders_rows(column: Number, table: Table) -> bool:
    words = words_of(column.name)
    if isinstance(column, Date) or any(not spline.cyclic for spline in column.splines):
        table = table.take(np.arange(min(len(table), _PARSED_ROWS)))
    elif not TIME.fullmatch(words) or words == "age" or column.splines:
        return False
    times = column.values(table, column.name)
    steps = np.diff(times[~np.isnan(times)])
    fewer, more = sorted([(steps > 0).sum(), (steps < 0).sum()])
    goes_round = fewer and _PART_OF_A_CYCLE.match(words)  # the 31st is not the latest day
    return bool(more >= max(4, 8 * fewer) and not goes_round)
