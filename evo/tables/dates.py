"""The parser of dates and times of day. The Python export copies it, as it does `cells`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

LAST_YEAR = 2068  # the latest year that two digits can mean, as in POSIX
_EPOCH = datetime(1970, 1, 1)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
LIKE_A_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(\b|T\d)|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b"
    r"|(\d\d?[-/ ][A-Za-z]{3,9}[-/ ]|[A-Za-z]{3,9} \d\d?, )\d\d\b"
)
_TIME_OF_DAY = re.compile(
    r"(\d\d?)(?:([:.])(\d\d)(?:\2(\d\d(?:\.\d+)?))?)? ?(?:([ap])\.?m\.?)?", re.I | re.ASCII
)
_SHORTENED_ISO = re.compile(r"(\d{4})(?:[-/. M](\d\d?)|(\d\d)(?:(\d\d)([T ].*)?)?)?")
_CJK = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일])?")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_QUARTER = re.compile(r"(\d{4})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4})", re.IGNORECASE)
_WEEK = re.compile(r"(\d{4})-?W(\d\d)")
NAMED_MONTH = re.compile(r"([A-Za-z]{3,9})[-/ ']+(\d\d)|(\d\d?)-([A-Za-z]{3})")  # Jun-10, 10-Jun
# Hours ahead of UTC, for usual abbreviations that the zone database lacks.
_ZONES = {"EDT": -4, "CST": -6, "CDT": -5, "MDT": -6, "PST": -8, "PDT": -7, "BST": 1}
_ZONES |= {"WEST": 1, "CEST": 2, "EEST": 3}
_VERSION = re.compile(r"(\d\.\d\d?|\d\d\.\d)\.\d\d\b")  # 1.2.10, unlike 01.02.10
# What adds nothing to a date: weekdays, small words, the th of 4th, UTC, and a zone's comment.
_FILLERS = re.compile(
    r"(?=[a-z(])(\b((mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|at|on|of|and|ad)\b"
    r"|(?<=\d)(st|nd|rd|th)\b|(?<![a-z/])(z|utc|gmt)\b|(?<=\d{4} )\(\w+\)$)",
    re.IGNORECASE,
)
_DATE_AND_TIME = re.compile(
    r"""
    # Up to three parts of the date: words, or numbers that start no time of day.
    [,\ ]*
    (?P<before> (?: (?: \d+ (?!\d|:|h|\ ?[ap]\.?m) | [a-z]{3,9}(?![a-z]) ) [-/.,;'\ ]* ){0,3} )
    # A time of day, and its offset or zone.
    (?: (?: ^ | t | (?<=\ ) ) (?P<hour>\d\d?) [:h]?
        (?: (?P<minute>\d\d?) [:m]? (?: (?P<second>\d\d?) (?: \.(?P<fraction>\d*) )? s? )? )?
        \ ? (?: (?P<half>[ap]) \.?m\.? )? \ ?
        (?: (?P<sign>[-+]) (?P<hours>\d\d?) :? (?P<minutes>\d\d?)?
          | (?P<zone> (?-i: (?: [A-Z]{3} | [A-Z]{2,3}[SD]T ) \b | [A-Z]\w+/[\w/]+ ) ) )?
        (?P<after> [,\ ] [-/.,;'\w\ ]* )?  # the rest of the date, such as ctime's year
    )?
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


class Dates(NamedTuple):
    """A column's distinct texts, read as dates."""

    days: list[float | None]  # since 1970 in UTC; None for a text that is no date
    mostly_dates: bool
    day_first: bool | None  # None unless the texts show it
    ambiguous: bool  # the order of day and month matters, and nothing settles it


def parse_dates(
    texts: Sequence[str],
    day_first: bool | None = None,
    last_year: int = LAST_YEAR,
    expected: bool = False,
    local: bool = False,
) -> Dates:
    """Read a column's distinct texts in the order that fits the most, or else in the given one.

    Where dates are `expected`, periods such as 2024-01 and Jun-10 count, and so does 20240131.
    `local` ignores offsets and zones.
    """
    examples = list(filter(LIKE_A_DATE.match, texts[:: len(texts) // 20 + 1]))
    if expected or any(re.match(r"\d{4}([-/.]|\d{4})", example) for example in examples):
        texts = list(map(_completed, texts))
    pairs = [
        _days_in_both_orders(text, last_year, local) if expected or examples else (None, None)
        for text in texts
    ]
    by_day, by_month = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    day_misses, month_misses = by_day.count(None), by_month.count(None)
    mostly_dates = len(texts) - min(day_misses, month_misses) > 0.8 * len(texts)
    shown = day_misses < month_misses if mostly_dates and day_misses != month_misses else None
    order = day_first if shown is None else shown
    ambiguous = mostly_dates and order is None and by_day != by_month
    return Dates(by_day if order else by_month, mostly_dates, shown, ambiguous)


def parse_time(text: str) -> float | None:
    """Return the hours since midnight of a text such as 17:30, 17.30.00 or 5 PM, or None."""
    if not (found := _TIME_OF_DAY.fullmatch(text)):
        return None
    hour, minute, second = (float(found[group] or 0) for group in (1, 3, 4))
    if found[5] and hour <= 12:
        hour = hour % 12 + 12 * (found[5].lower() == "p")
    hours = hour + minute / 60 + second / 3600
    is_clock = found[2] == ":" or found[4] or found[5]
    return hours if is_clock and max(minute, second) < 60 and hours <= 24 else None


def is_shortened(text: str) -> bool:
    """Return whether a text has one of the forms that count only where dates are expected."""
    return _completed(text) != text


def _completed(text: str) -> str:
    """Write a shortened date in full. A year, a quarter, a month or a week is its first day."""
    if found := _SHORTENED_ISO.fullmatch(text):
        return f"{found[1]}-{found[2] or found[3] or 1}-{found[4] or 1}{found[5] or ''}"
    if found := _CJK.match(text):
        return f"{found[1]}-{found[2]}-{found[3] or 1}{text[found.end() :]}"
    if found := _MONTH_AND_YEAR.fullmatch(text):
        return f"{found[2]}-{found[1]}-1"
    if found := _QUARTER.fullmatch(text):
        return f"{found[1] or found[4]}-{3 * int(found[2] or found[3]) - 2}-1"
    if found := _WEEK.fullmatch(text):
        with suppress(ValueError):
            return str(datetime.fromisocalendar(int(found[1]), int(found[2]), 1))
    if found := NAMED_MONTH.fullmatch(text):
        return f"1 {found[1] or found[4]} {(found[2] or found[3]).zfill(2)}"
    return text


def _days_in_both_orders(text: str, last_year: int, local: bool) -> tuple[float | None, ...]:
    """Return a text's days since 1970, read with the day first and with the month first."""
    found = _DATE_AND_TIME.fullmatch(" ".join(_FILLERS.sub(" ", text).split()))
    if not found or _VERSION.match(text):
        return None, None
    by_day, by_month = _calendar_dates(f"{found['before']} {found['after'] or ''}", last_year)
    days = _days(by_day, found, local)
    return days, days if by_month == by_day else _days(by_month, found, local)


@lru_cache(maxsize=4096)  # many times share a date
def _calendar_dates(text: str, last_year: int) -> tuple[datetime | None, datetime | None]:
    numbers, words = re.findall(r"\d+", text), re.findall("[a-z]+", text.lower())
    if len(numbers) > 1 and len(numbers[0]) <= len(numbers[-1]) == 2:
        numbers[-1] = str(last_year - (last_year - int(numbers[-1])) % 100)
    if len(words) == 1 and words[0] in _MONTHS and len(numbers) in (1, 2):
        year, day, *_ = [*sorted(numbers, key=len, reverse=True), "1"]  # Jan 2024 is its first day
        return (date := _date(year, _MONTHS[words[0]], day)), date
    if words or len(numbers) != 3:
        return None, None
    first, second, third = numbers
    if len(first) == 4:
        return (date := _date(first, second, third)), date
    return _date(third, second, first), _date(third, first, second)


def _date(year: str, month: str, day: str) -> datetime | None:
    try:
        return datetime.strptime(f"{year} {month} {day}", "%Y %m %d")
    except ValueError:
        return None


def _days(date: datetime | None, time: re.Match[str], local: bool) -> float | None:
    hour, minute, second = (int(part or 0) for part in time.group("hour", "minute", "second"))
    offset = 60 * int(time["hours"] or 0) + int(time["minutes"] or 0)
    if date is None or hour > 23 or minute > 59 or second > 61 or offset >= 24 * 60:
        return None
    if time["half"] and hour <= 12:
        hour = hour % 12 + 12 * (time["half"].lower() == "p")
    if not local:
        minute += offset if time["sign"] == "-" else -offset
    seconds = (date - _EPOCH).days * 86_400 + hour * 3600 + minute * 60 + second
    if time["zone"] and not local:
        try:
            shown = _EPOCH + timedelta(seconds=seconds)
            seconds = int(shown.replace(tzinfo=ZoneInfo(time["zone"])).timestamp())
        except (KeyError, OSError, OverflowError, ValueError):
            if "/" in time["zone"]:
                return None
            # Any other abbreviation, such as the ambiguous IST, leaves the time as it is written.
            seconds -= 3600 * _ZONES.get(time["zone"], 0)
    fraction = (time["fraction"] or "").ljust(6, "0")[:9]
    per_second: int = 10 ** len(fraction)
    return (seconds * per_second + int(fraction)) / (86_400.0 * per_second)
