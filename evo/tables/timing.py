"""What a column of dates shows beyond each date: its century, its local time and its cycles."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray

from .dates import LAST_YEAR, parse_dates
from .inputs import Date, in_local_time
from .splines import YEAR, Floats, calendar_splines

_YEARS_AHEAD = 5  # a date further ahead than this is taken for the century before
_PARTS_OF_A_YEAR = 73  # of five days, each with its offset from UTC


def learn_date(
    name: str,
    codes: NDArray[np.intp],
    texts: Sequence[str],
    days: Sequence[float | None],
    day_first: bool | None,
) -> Date:
    """From each row's index among the `texts`, and their `days` by the usual century."""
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
    """The end of the century that keeps the dates together, and out of the future."""
    candidates = range(date.today().year + _YEARS_AHEAD, 1998, -1)
    years = (1970 + _days(examples, day_first, last) / YEAR for last in candidates)
    ranges = [(np.nanmin(each), np.nanmax(each)) for each in years]
    best = int(np.argmin([round(latest - earliest) for earliest, latest in ranges]))
    earliest, latest = ranges[best]
    # Dates to predict from may lie on either side.
    return int((earliest + latest) / 2) + 50 if latest - earliest < 95 else candidates[best]


def _utc_offsets(utc: Floats, local: Floats) -> list[float]:
    """For each part of the year, the offset of the dates nearest to it, so summer time counts."""
    offsets = np.rint((local - utc) * 1440) / 1440
    if offsets.min() == offsets.max():
        return [float(offsets[0])] if offsets[0] else []
    middles = (np.arange(_PARTS_OF_A_YEAR) + 0.5) / _PARTS_OF_A_YEAR
    apart = np.abs((utc / YEAR - middles[:, None] + 0.5) % 1 - 0.5)
    nearest = np.argsort(apart, axis=1, kind="stable")[:, : len(utc) // _PARTS_OF_A_YEAR | 1]
    return list(np.median(offsets[nearest], axis=1).tolist())
