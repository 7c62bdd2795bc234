"""Infer a column's type: a quantity, a code, a date, a time of day, or nothing to learn from."""

import dataclasses
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cells import has_currency, is_number, numbered, split_amount
from .clocks import date_in_digits, read_clock
from .column import FEW, Column
from .date_columns import read_dates, refuse_unread_dates
from .dates import parse_time
from .inputs import Category, Input, Number, Time, needs_indicator
from .splines import HOURS, Floats, Spline
from .table import Table

MAX_CATEGORIES = 256  # in a column
_IDENTIFIER = re.compile(
    r"^(id .*|unnamed 0.*|level 0|index|idx|row|rowid|rownames|no|nr|)$"
    r"|\b(id|uid|uuid|guid|identifier)$"
    r"|\b(account|case|customer|invoice|order|patient|phone|record|row|sample|serial|ticket) "
    r"(code )?(number|num|no|nr)$"
)
TIME = re.compile(r"\b(t|age|date|day|hour|minute|month|period|second|step|time|week|year)s?\b")
_CODE = re.compile(r"(?<!of )\b(code|id)$|\b(zip|zipcode|postcode|postal|pincode|plz|fips|naics)\b")
_PARTS_OF_A_TIME = {  # as whole numbers, by the column's name
    r"\b(hour|hr)( of( the)? day)?$": HOURS,
    r"\b(weekday|dow|dayofweek|day of( the)? week)$": Spline("weekday", 0, 1, 7),
    r"\b(month|mnth)$": Spline("month", 1, 1, 12),
}
_WITH_A_UNIT = re.compile(r"[-+]?[\d.,]+ ?([^\d\s.,:+-]+)")


class Reading(NamedTuple):
    """The encoder that was chosen for a column, and the reason."""

    input: Input | None  # None if it is left out
    why: str
    other: str = ""  # the flag that overrides this reading


def with_amounts(table: Table, categorical: Collection[str]) -> Table:
    """Return the table with amounts such as $5.6M, and asterisks among numbers, read as numbers."""
    columns = dict(table.columns)
    for name in columns.keys() - categorical:
        sample = columns[name].take(np.arange(0, len(table), len(table) // 5000 + 1))
        amounts = _has_amounts(sample)
        if amounts or np.isfinite(sample.numbers).any():
            read = columns[name].with_amounts(amounts)
            if read.is_numeric() or read.is_numeric_with_mistakes():
                columns[name] = read
    return dataclasses.replace(table, columns=columns)


def _has_amounts(column: Column) -> bool:
    """Return whether a column has amounts. A few texts like 4K and 8K may be categories instead."""
    texts = column.written()[1]
    split = zip(texts, map(split_amount, texts), strict=True)
    amounts = [text for text, (stem, factor) in split if factor != 1 and is_number(stem)]
    are_plain = any(has_currency(text) or "." in text or "(" in text for text in amounts)
    return are_plain or len(amounts) > FEW / 2


def read_column(table: Table, name: str, given: str | None, keep_numbers: bool) -> Reading:
    """Choose a column's encoder.

    `given` is "categorical" or "numeric" if the user says so, and "time" if it orders the rows.
    """
    column = table.column(name)
    if not column.filled().any():
        return Reading(None, "empty")
    if given == "time":  # even a few months with many rows each are then dates
        dates = None if column.is_numeric() else _as_dates(table, name, seldom_repeated=True)
        return dates or read_column(table, name, None, keep_numbers=True)
    if given == "categorical":
        return _as_categories(column, name, "as given", keep_rare=True)
    if given or column.is_numeric() or column.is_numeric_with_mistakes():
        values = table.numbers(name, ", or name the column in --categorical or --ignore")
        if np.nanmin(values) == np.nanmax(values):
            return _as_categories(column, name, "one value, or none")
        if given:
            return Reading(Number.learn(name, values, amounts=column.amounts), "as given")
        return _of_numbers(table, name, values, keep_numbers)
    return _of_texts(table, name)


def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return " ".join(re.findall(r"[^\W_]+", spaced))


def _of_numbers(table: Table, name: str, values: Floats, keep_numbers: bool) -> Reading:
    column, words, present = table.column(name), words_of(name), values[~np.isnan(values)]
    distinct = np.unique(present)
    are_whole = (distinct == np.rint(distinct)).all()
    if (digits := date_in_digits(words, present)) and (dates := read_dates(table, name, True)):
        return Reading(dates, f"as {digits}", "--numeric")
    if clock := read_clock(table, name, words):
        splines = clock.splines(present)
        return Reading(Number.learn(name, values, splines=splines), clock.name, "--numeric")
    if splines := _cycles(words, present, are_whole):
        return Reading(Number.learn(name, values, splines=splines), "by the name", "--numeric")
    repeat = len(distinct) * 3 <= len(present)
    if are_whole and not (repeat or keep_numbers) and _labels_rows(table, name, present):
        return Reading(None, "identifier", "--numeric")
    if are_whole and (why := _why_codes(table, name)):
        if repeat or len(distinct) <= FEW:
            return _as_categories(column, name, why)._replace(other="--numeric")
        if not keep_numbers and name not in table.textual:
            return Reading(None, "identifier", "--numeric")
    why = "with suffixes such as K and M" * column.amounts
    return Reading(Number.learn(name, values, amounts=column.amounts), why, "--categorical")


def _cycles(words: str, present: Floats, are_whole: bool) -> list[Spline]:
    """Return the cycle of numbers that are named as a part of a time, such as the hour."""
    low, high = present.min(), present.max()
    for pattern, spline in _PARTS_OF_A_TIME.items():
        if are_whole and re.search(pattern, words) and 0 <= low < high <= spline.knots:
            return [spline]
    return []


def _labels_rows(table: Table, name: str, values: Floats) -> bool:
    """Return whether a column of whole numbers that seldom repeat is an identifier."""
    distinct, words = len(np.unique(values)), words_of(name)
    could_be_years = values.min() >= 1500 and values.max() <= 2200
    is_unnamed_index = table.has_header and name == numbered(0) and not could_be_years
    if is_unnamed_index or _IDENTIFIER.search(words):
        return distinct > FEW or distinct == len(values)
    counts_rows = distinct == len(values) >= FEW and np.ptp(values) < len(table.lines)
    could_be_time = could_be_years or TIME.search(words)
    return bool(counts_rows and name == table.names[0] and not could_be_time)


def _why_codes(table: Table, name: str) -> str | None:
    words = words_of(name)
    if _CODE.search(words):
        return "codes, by the name"
    if TIME.search(words):  # 0830 is a time
        return None
    if table.column(name).is_zero_padded():
        return "codes, by their leading zeros"
    return "codes, as they are typed as text" if name in table.textual else None


def _of_texts(table: Table, name: str) -> Reading:
    column = table.column(name)
    codes, texts = column.categories()
    why = _why_not_categories(texts, np.bincount(codes[codes >= 0]), len(table))
    if len(texts) > 1 and (reading := _as_dates(table, name, seldom_repeated=bool(why))):
        return reading
    if (why or len(texts) > FEW) and None not in (hours := list(map(parse_time, texts))):
        values = np.array([*hours, None], np.float64)[codes]
        return Reading(Time.learn(name, values, splines=[HOURS]), "", "--categorical")
    if not why:
        return _as_categories(column, name, "text")
    refuse_unread_dates(table, name, words_of(name))
    units = {found and found[1] for found in map(_WITH_A_UNIT.fullmatch, texts[:200])}
    if len(units) == 1 and None not in units:
        why = f"numbers with the unit {units.pop()!r}; move that into the column's name"
    return Reading(None, why, "--categorical")


def _as_dates(table: Table, name: str, seldom_repeated: bool) -> Reading | None:
    dates = read_dates(table, name, seldom_repeated)
    return Reading(dates, "", "--categorical") if dates else None


def _as_categories(column: Column, name: str, why: str, keep_rare: bool = False) -> Reading:
    codes, texts = column.categories()
    marks_missing, counts = needs_indicator(codes < 0), np.bincount(codes[codes >= 0])
    if len(texts) == 1 and not marks_missing:
        return Reading(None, "constant")
    commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
    if not keep_rare and len(texts) > FEW:
        commonest = commonest[counts[commonest] > 1]
    return Reading(Category(name, marks_missing, [texts[code] for code in commonest]), why)


def _why_not_categories(texts: list[str], counts: NDArray[np.intp], rows: int) -> str | None:
    """Return "free text" or "identifier" for texts that seldom repeat, and else None."""
    filled, once = counts.sum(), (counts == 1).sum()
    wordy = np.mean([len(text.split()) for text in texts[:: len(texts) // 1000 + 1]]) >= 4
    seldom_repeated = len(texts) * 3 > filled if len(texts) > FEW else once > max(filled / 2, 4)
    if wordy and (seldom_repeated or (once > 1 and filled * 2 < rows)):
        return "free text"
    return "identifier" if seldom_repeated else None
