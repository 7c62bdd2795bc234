"""Rows in time order: whether they are, and which are the latest."""

import shlex
from collections.abc import Iterator

import numpy as np

from ...errors import UsageError
from ...tables.features import Features
from ...tables.inputs import Date, Number
from ...tables.meaning import TIME, read_column, words_of
from ...tables.splines import Floats
from ...tables.table import Table
from .splitting import Rows

_LOOKED_AT = 5000  # rows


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
    head = table.take(np.arange(min(len(table), _LOOKED_AT)))
    for column in sorted(features.inputs, key=lambda column: not isinstance(column, Date)):
        if (
            isinstance(column, Number)
            and _is_a_time(column)
            and _is_ordered(column.values(head, column.name))
        ):
            yield (
                f"the rows are in order of {column.name!r}, so a random split flatters: each test "
                "row has neighbours in training. To test on the latest rows, give "
                f"--test-latest {shlex.quote(column.name)}"
            )
            return


def _is_a_time(column: Number) -> bool:
    words = words_of(column.name)
    has_trend = any(not spline.cyclic for spline in column.splines)
    return (
        isinstance(column, Date)
        or has_trend
        or bool(TIME.fullmatch(words) and words != "age" and not column.splines)
    )


def _is_ordered(times: Floats) -> bool:
    steps = np.diff(times[~np.isnan(times)])
    forward, backward = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(forward, backward) >= max(4, 8 * min(forward, backward)))
