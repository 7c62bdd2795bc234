"""The cell parser: numbers, missing values, categories, dates and column names.

The Python export copies this module, so it may use only the standard library of Python 3.10.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

PADDING = " \t\r\n\0\x1a\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{IDEOGRAPHIC SPACE}\ufeff"
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among texts these may be categories: "-" beside "+", "None" beside "Mild".
MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "na", "n.a.", "none", "missing"}
    | {text.lower() for text in MISSING}
)
DECIMAL_SAMPLE = 2000  # cells of a column that decide its decimal mark

_BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_AFFIXES = frozenset("$€£¥₹%")
_CURRENCY_OR_PERCENT = re.compile(r"^([-+]?)[$€£¥₹] ?| ?[$€£¥₹%]$")
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE | re.ASCII)


def parse_number(text: str, mark: str = ".") -> float:
    """The value of a text such as 1,234.5, 1 234, $12 or 40%, or NaN if it is no number.

    `mark` is the decimal mark for a text that can be read with either.
    """
    bare = _bare(text)
    for decimal in (mark, _OTHER_MARK[mark]):
        if _NUMBER[decimal].fullmatch(bare) and bare.isascii():
            digits = bare.replace(_OTHER_MARK[decimal], "").replace(" ", "").replace("'", "")
            return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)
    return float(bare.replace("∞", "inf")) if _INFINITY.fullmatch(bare) else math.nan


def is_number(text: str) -> bool:
    bare = _bare(text)
    return any(pattern.fullmatch(bare) for pattern in _NUMBER.values())


def has_ambiguous_comma(text: str) -> bool:
    """Whether a text is like 1,234, whose comma may mark decimals or thousands."""
    return "," in text and bool(re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", _bare(text)))


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """The mark that most columns of numbers use, going by cells that can be read only one way."""
    lead = 0
    for texts in columns:
        numbers = [_bare(text) for text in texts if is_number(text)]
        if len(numbers) * 2 > len(texts):
            points, commas = (sum(map(bool, map(_NUMBER[m].fullmatch, numbers))) for m in ".,")
            lead += (points > commas) - (points < commas)
    return None if lead == 0 else "." if lead > 0 else ","


def format_number(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def _bare(text: str) -> str:
    """A text without a currency or percent sign, and with plain digits, spaces and minus."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return plain if _AFFIXES.isdisjoint(plain) else _CURRENCY_OR_PERCENT.sub(r"\1", plain)


def match_categories(texts: Sequence[str], known: Sequence[str]) -> list[int]:
    """Each text's index among the known ones: exactly, else by spelling, else by value; or -1."""
    found = [-1] * len(texts)
    for keys in (list, spelling_keys, value_keys):
        if unmatched := [i for i, position in enumerate(found) if position < 0]:
            index = {key: position for position, key in enumerate(keys(known))}
            for i, key in zip(unmatched, keys([texts[i] for i in unmatched]), strict=True):
                found[i] = index.get(key, -1)
    return found


def spelling_keys(texts: Sequence[str]) -> list[str]:
    """Texts without case or a full stop. Short codes keep their case: aa and AA are genotypes."""
    return [
        unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        if len(text) > 2 or text.lower() in _BOOLEANS
        else text
        for text in texts
    ]


def value_keys(texts: Sequence[str]) -> list[str]:
    """One text for all spellings of a value: 007 and 7.0, Red and red, TRUE and 1."""
    mark = decimal_mark([texts[:: len(texts) // DECIMAL_SAMPLE + 1]]) or "."
    numbers = [parse_number(text, mark) for text in texts]
    return [
        format_number(number)
        if abs(number) < 2**53 or (math.isfinite(number) and not text.isdigit())
        else _BOOLEANS.get(text.casefold(), text.casefold())
        for text, number in zip(texts, numbers, strict=True)
    ]


_EPOCH = datetime(1970, 1, 1)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_LIKE_A_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(\b|T\d)|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b")
_SHORTENED_ISO = re.compile(r"(\d{4})(?:[-/. ](\d\d?)|(\d\d)(\d\d)([T ].*)?)?")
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
          | (?P<zone> (?-i: [A-Z]{3}\b | [A-Z]\w+/[\w/]+ ) ) )?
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


def parse_dates(texts: Sequence[str], day_first: bool | None = None) -> Dates:
    """Read a column's distinct texts in the order that fits the most, or else in the given one."""
    examples = list(filter(_LIKE_A_DATE.match, texts[:: len(texts) // 20 + 1]))
    if any(re.match(r"\d{4}([-/.]|\d{4})", example) for example in examples):
        texts = list(map(_completed, texts))
    pairs = [_days_in_both_orders(text) if examples else (None, None) for text in texts]
    by_day, by_month = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    day_misses, month_misses = by_day.count(None), by_month.count(None)
    mostly_dates = len(texts) - min(day_misses, month_misses) > 0.8 * len(texts)
    shown = day_misses < month_misses if mostly_dates and day_misses != month_misses else None
    order = day_first if shown is None else shown
    ambiguous = mostly_dates and order is None and by_day != by_month
    return Dates(by_day if order else by_month, mostly_dates, shown, ambiguous)


def _completed(text: str) -> str:
    """2024, 2024-01 and 20240131 in full. They are dates only beside others in ISO's order."""
    if not (found := _SHORTENED_ISO.fullmatch(text)):
        return text
    return f"{found[1]}-{found[2] or found[3] or 1}-{found[4] or 1}{found[5] or ''}"


def _days_in_both_orders(text: str) -> tuple[float | None, float | None]:
    """A text's days since 1970 if the day is before the month, and if it is after."""
    found = _DATE_AND_TIME.fullmatch(" ".join(_FILLERS.sub(" ", text).split()))
    if not found or _VERSION.match(text):
        return None, None
    by_day, by_month = _calendar_dates(f"{found['before']} {found['after'] or ''}")
    days = _days(by_day, found)
    return days, days if by_month == by_day else _days(by_month, found)


@lru_cache(maxsize=4096)  # many times share a date
def _calendar_dates(text: str) -> tuple[datetime | None, datetime | None]:
    numbers, words = re.findall(r"\d+", text), re.findall("[a-z]+", text.lower())
    if len(words) == 1 and words[0] in _MONTHS and len(numbers) in (1, 2):
        year, day, *_ = [*sorted(numbers, key=len, reverse=True), "1"]  # Jan 2024 is its first day
        return (date := _date(year, _MONTHS[words[0]], day)), date
    if words or len(numbers) != 3:
        return None, None
    first, second, third = numbers
    if len(first) == 4:
        return (date := _date(first, second, third)), date
    if len(third) == 2:
        third = ("20" if third < "69" else "19") + third
    return _date(third, second, first), _date(third, first, second)


def _date(year: str, month: str, day: str) -> datetime | None:
    try:
        return datetime.strptime(f"{year} {month} {day}", "%Y %m %d")
    except ValueError:
        return None


def _days(date: datetime | None, time: re.Match[str]) -> float | None:
    hour, minute, second = (
        int(time["hour"] or 0),
        int(time["minute"] or 0),
        int(time["second"] or 0),
    )
    offset = 60 * int(time["hours"] or 0) + int(time["minutes"] or 0)
    if date is None or hour > 23 or minute > 59 or second > 61 or offset >= 24 * 60:
        return None
    if time["half"] and hour <= 12:
        hour = hour % 12 + 12 * (time["half"].lower() == "p")
    minute += offset if time["sign"] == "-" else -offset
    seconds = (date - _EPOCH).days * 86_400 + hour * 3600 + minute * 60 + second
    if time["zone"]:
        try:
            local = _EPOCH + timedelta(seconds=seconds)
            seconds = int(local.replace(tzinfo=ZoneInfo(time["zone"])).timestamp())
        except (KeyError, OSError, OverflowError, ValueError):
            return None
    fraction = (time["fraction"] or "").ljust(6, "0")[:9]
    per_second: int = 10 ** len(fraction)
    return (seconds * per_second + int(fraction)) / (86_400.0 * per_second)


def tidy(name: object) -> str:
    """A column's name with single spaces."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def folded(name: object) -> str:
    return tidy(name).casefold()


def numbered(position: int) -> str:
    """The name of a column that has none."""
    return f"column {position + 1}"


def named(given: object, names: Sequence[str]) -> str | None:
    """The name that is `given` exactly, or else the only one that is but for case and spaces."""
    if str(given) in names:
        return str(given)
    alike = [name for name in names if folded(name) == folded(given)]
    return alike[0] if len(alike) == 1 else None
