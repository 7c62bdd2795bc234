"""Dates, as days since 1970."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(\b|T\d)|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]")
_SHORT_YEAR = re.compile(r"\d\d?([-/])\d\d?\1\d\d( \d\d?:\d\d(:\d\d)?)?$")


def readings(texts: Sequence[str]) -> dict[bool, NDArray[np.float64]]:
    """The best readings of distinct texts, by whether the day comes first; NaN for no date.

    There are two where every date could be either, and none where few texts are dates.
    """
    days = {day_first: as_days(texts, day_first) for day_first in (True, False)}
    counts = {day_first: int(np.isfinite(found).sum()) for day_first, found in days.items()}
    most = max(counts.values())
    if most <= 0.8 * len(texts):
        return {}
    return {day_first: days[day_first] for day_first in days if counts[day_first] == most}


def differ(found: dict[bool, NDArray[np.float64]]) -> bool:
    return len(found) == 2 and not np.array_equal(found[True], found[False], equal_nan=True)


def as_days(texts: Sequence[str], day_first: bool) -> NDArray[np.float64]:
    days = np.full(len(texts), np.nan)
    examples = filter(_DATE.match, texts[:: len(texts) // 20 + 1])
    for form in dict.fromkeys(_form(example, day_first) for example in examples):
        if form:
            times = pd.to_datetime(pd.Series(texts), format=form, errors="coerce", utc=True)
            elapsed = (times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
            days = np.where(np.isnan(days), elapsed, days)
    return days


def _form(example: str, day_first: bool) -> str | None:
    if _YEAR_FIRST.match(example):
        return "ISO8601"
    if short := _SHORT_YEAR.match(example):
        date = short[1].join(["%d", "%m", "%y"] if day_first else ["%m", "%d", "%y"])
        return date + " %H:%M" * bool(short[2]) + ":%S" * bool(short[3])
    with warnings.catch_warnings(action="ignore"):
        form: str = guess_datetime_format(example, dayfirst=day_first) or ""
    # pandas takes the order as a wish, and turns it round for a day above 12.
    return None if form.startswith("%m" if day_first else "%d") and "%m" in form else form
