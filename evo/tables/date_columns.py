"""Decide whether a column holds dates, and learn their order, century, time zone and cycles."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from .column import FEW
from .dates import LAST_YEAR, NAMED_MONTH, is_shortened, parse_dates
from .inputs import Date, in_local_time
from .splines import YEAR, Floats, calendar_splines
from .table import Table

# Dates that may as well be categories: a version such as 10.11.12, a month, or a local time.
_DATE_OR_CATEGORY = re.compile(
    r"\d\d\.\d\d\.\d\d$|[A-Za-z\W]+\d{4}$|\d{4}\W+[A-Za-z]+$"
    r"|.*:\d\d ?([AP]M )?(?!UTC|GMT)[A-Z]{3,5}\b"
)
_FULL_DATE = re.compile(r"\d{8}|.*[日일]")  # whole dates, although `is_shortened` holds
_YEAR = re.compile(r"(?<!\d)(1[5-9]|20)\d\d")
_NAMED_AS_A_DATE = re.compile(r"\b(date|datetime|timestamp|datum|fecha)$|^(month|quarter|week)$")
_IN_ANY_LANGUAGE = re.compile(r"\d\d?\.?[- ](de )?[^\W\d]{3,}\.?[- ](de )?(19|20)\d\d\b")
_YEARS_AHEAD = 5  # a date further ahead than this is taken for the century before
_PARTS_OF_A_YEAR = 73  # of five days, each with its offset from UTC


def read_dates(table: Table, name: str, seldom_repeated: bool) -> Date | None:
    """Learn a column as dates, or return None if it holds something else.

    Raises: UsageError if it holds dates that can be read in two ways.
    """
    codes, texts = table.column(name).categories()
    are_short = all(map(_is_short_date, texts))
    dates = parse_dates(texts, table.day_first, expected=are_short)
    examples = (text for text, day in zip(texts, dates.days, strict=True) if day is not None)
    clearly_dates = dates.mostly_dates and not all(map(_could_be_category, examples))
    if not (clearly_dates or ((seldom_repeated or len(texts) > FEW) and None not in dates.days)):
        return None
    # How dates are written is judged on all rows: the earliest may end before the 13th.
    if all(map(NAMED_MONTH.fullmatch, texts)) and not _are_months(_every_text(table, name)):
        if not seldom_repeated:
            return None
        raise _unreadable(table, name, "whose number may be a day or a year")
    order = table.day_first if dates.day_first is None else dates.day_first
    if dates.ambiguous:
        if (order := _is_day_first(_every_text(table, name))) is None:
            raise UsageError(
                f"column {name!r} has {table.cells(name, codes >= 0)}, dates whose day or month "
                "may come first; give --day-first or --month-first, or write them like 2024-01-31"
            )
        dates = parse_dates(texts, order, expected=are_short)
    return _learn_date(name, codes, texts, dates.days, order)


def refuse_unread_dates(table: Table, name: str, words: str) -> None:
    """Stop at dates in an unknown form, which would otherwise be left out as identifiers."""
    texts = table.column(name).written()[1][:200]
    looks_right = _YEAR.search if _NAMED_AS_A_DATE.search(words) else _IN_ANY_LANGUAGE.match
    if sum(len(text) < 40 and bool(looks_right(text)) for text in texts) > 0.8 * len(texts):
        raise _unreadable(table, name, "in a form that is not read")


def _unreadable(table: Table, name: str, why: str) -> UsageError:
    return UsageError(
        f"column {name!r} has {table.cells(name, table.column(name).filled())}, dates {why}; "
        "write them like 2024-01-31, or name the column in --categorical or --ignore"
    )


def _is_short_date(text: str) -> bool:
    """Return whether a text is a shortened date. A bare year is not, nor is a code like 1234-05."""
    has_year = _YEAR.search(text) or NAMED_MONTH.fullmatch(text)
    return bool(has_year and len(text) > 4 and is_shortened(text))


def _could_be_category(text: str) -> bool:
    is_period = is_shortened(text) and not _FULL_DATE.match(text)
    return is_period or bool(_DATE_OR_CATEGORY.match(text))


def _every_text(table: Table, name: str) -> list[str]:
    return table.columns[name].categories()[1]


def _is_day_first(texts: Sequence[str]) -> bool | None:
    """Settle the order by a day above 12, or by years of monthly dates whose day is always 1."""
    if (shown := parse_dates(texts).day_first) is not None:
        return shown
    for day_first in (True, False):
        days = _calendar_days(texts, day_first)
        months = days.astype("datetime64[M]")
        gaps = np.diff(months).astype(int)
        if (days == months).all() and gaps.sum() >= 12 and gaps.max() <= 6:
            return day_first
    return None


def _are_months(texts: Sequence[str]) -> bool:
    """Return whether texts such as Jun-10 are months of years, and not days without a year."""
    numbers = [int(number) for text in texts for number in re.findall(r"\d+", text)]
    if min(numbers) == 0 or max(numbers) > 31:
        return True
    # Days that are taken for years leave long gaps, unless they fill whole months.
    gaps = np.diff(_calendar_days(texts, None).astype("datetime64[M]")).astype(int)
    return bool(len(gaps) and gaps.max() <= 6 and (max(numbers) < 28 or np.ptp(gaps) == 0))


def _calendar_days(texts: Sequence[str], day_first: bool | None) -> NDArray[np.datetime64]:
    days = _days(texts, day_first, local=True)
    return np.unique(days[~np.isnan(days)] // 1).astype(np.int64).astype("datetime64[D]")


def _learn_date(
    name: str,
    codes: NDArray[np.intp],
    texts: Sequence[str],
    days: Sequence[float | None],
    day_first: bool | None,
) -> Date:
    """Learn a date input from each row's index among the `texts`, and their `days` by LAST_YEAR."""
    distinct = np.array(days, np.float64)
    read = np.flatnonzero(~np.isnan(distinct))
    one_a_year = read[np.unique(distinct[read] // YEAR, return_index=True)[1]]
    examples = [texts[place] for place in one_a_year]
    last_year = _last_year(examples, day_first)
    if not np.array_equal(_days(examples, day_first, last_year), distinct[one_a_year]):
        distinct = _days(texts, day_first, last_year)

    sample = read[np.argsort(distinct[read])][:: len(read) // 2000 + 1]
    local = _days([texts[place] for place in sample], day_first, last_year, local=True)
    offsets = _utc_offsets(distinct[sample], local)
    values = np.append(distinct, np.nan)[codes]
    splines = calendar_splines(in_local_time(values, offsets))
    more = {"day_first": day_first, "last_year": last_year, "utc_offsets": offsets}
    return Date.learn(name, values, splines=splines, **more)


def _days(
    texts: Sequence[str], day_first: bool | None, last_year: int = LAST_YEAR, local: bool = False
) -> Floats:
    return np.array(parse_dates(texts, day_first, last_year, True, local).days, np.float64)


def _last_year(examples: Sequence[str], day_first: bool | None) -> int:
    """Return the last year of the century that keeps the dates together and out of the future."""
    candidates = range(date.today().year + _YEARS_AHEAD, 1998, -1)
    years = (1970 + _days(examples, day_first, last) / YEAR for last in candidates)
    ranges = [(np.nanmin(each), np.nanmax(each)) for each in years]
    best = int(np.argmin([round(latest - earliest) for earliest, latest in ranges]))
    earliest, latest = ranges[best]
    # Dates to predict from may lie on either side.
    return int((earliest + latest) / 2) + 50 if latest - earliest < 95 else candidates[best]


def _utc_offsets(utc: Floats, local: Floats) -> list[float]:
    """Return the offset from UTC in each part of the year, so that summer time is followed."""
    offsets = np.rint((local - utc) * 1440) / 1440
    if offsets.min() == offsets.max():
        return [float(offsets[0])] if offsets[0] else []
    middles = (np.arange(_PARTS_OF_A_YEAR) + 0.5) / _PARTS_OF_A_YEAR
    apart = np.abs((utc / YEAR - middles[:, None] + 0.5) % 1 - 0.5)
    nearest = np.argsort(apart, axis=1, kind="stable")[:, : len(utc) // _PARTS_OF_A_YEAR | 1]
    return list(np.median(offsets[nearest], axis=1).tolist())
