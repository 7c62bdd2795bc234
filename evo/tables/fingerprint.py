"""A hash of a table's content, which is the same however the table was saved.

Runs and champions store it, so it is part of their format and must never change. That is why it
reads dates with pandas, and not with the cell parser, which reads more of them.
"""

import hashlib
import json
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from .cells import folded, spelling_keys
from .column import Column
from .table import Table

_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(\b|T\d)|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]")
_SHORT_YEAR = re.compile(r"\d\d?([-/])\d\d?\1\d\d( \d\d?:\d\d(:\d\d)?)?$")


def fingerprint(table: Table) -> str:
    digest = hashlib.sha256(json.dumps([folded(name) for name in table.names]).encode())
    for name in table.names:
        values, texts = _content(table.column(name))
        digest.update(np.where(np.isfinite(values), values + 0.0, np.inf).tobytes())
        digest.update(json.dumps(texts).encode())
    return digest.hexdigest()


def _content(column: Column) -> tuple[NDArray[np.float64], Sequence[str]]:
    if column.is_numeric():
        return column.numbers, []
    codes, texts = column.categories()
    days = max(_days(texts, True), _days(texts, False), key=lambda days: np.isfinite(days).sum())
    if np.isfinite(days).sum() > 0.8 * len(texts):
        return np.append(days, np.nan)[codes], []
    return codes.astype(np.float64), spelling_keys(texts)


def _days(texts: Sequence[str], day_first: bool) -> NDArray[np.float64]:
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
