"""The cell parser: numbers, missing values, categories and column names.

The Python export copies this module, so it may use only the standard library of Python 3.10.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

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
_POWERS = {"k": 3, "m": 6, "b": 9, "t": 12, "mm": 6, "mn": 6, "bn": 9, "tn": 12}
_POWERS |= {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_AMOUNT = re.compile(rf"(\()?(.*?[\d%]) ?({'|'.join(_POWERS)})?( ?[$€£¥₹])?(?(1)\))", re.I)


def parse_number(text: str, mark: str = ".") -> float:
    """Return the value of a text such as 1,234.5, 1 234, $12 or 40%, or NaN if it is no number.

    `mark` is the decimal mark for a text that can be read with either.
    """
    bare = _bare(text)
    for decimal in (mark, _OTHER_MARK[mark]):
        if _NUMBER[decimal].fullmatch(bare) and bare.isascii():
            digits = bare.replace(_OTHER_MARK[decimal], "").replace(" ", "").replace("'", "")
            return float(digits.replace(",", ".")) / (100 if text.endswith("%") else 1)
    return float(bare.replace("∞", "inf")) if _INFINITY.fullmatch(bare) else math.nan


def split_amount(text: str) -> tuple[str, float]:
    """Split an amount such as $5.6M, 825K or an accountant's (12) into its number and factor."""
    found = _AMOUNT.fullmatch(text)
    if not found or (found[3] in ("m", "mm", "t", "b") and not has_currency(text)):  # units
        return text, 1
    return found[2], (-1 if found[1] else 1) * 10.0 ** _POWERS.get((found[3] or "").lower(), 0)


def has_currency(text: str) -> bool:
    return not (_AFFIXES - {"%"}).isdisjoint(text)


def is_withheld(text: str) -> bool:
    """Return whether a text is all asterisks, which among numbers mark a missing value."""
    return set(text) == {"*"}


def is_number(text: str) -> bool:
    bare = _bare(text)
    return any(pattern.fullmatch(bare) for pattern in _NUMBER.values())


def has_ambiguous_comma(text: str) -> bool:
    """Return whether a text is like 1,234, whose comma may mark decimals or thousands."""
    return "," in text and bool(re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", _bare(text)))


def decimal_mark(columns: Iterable[Sequence[str]]) -> str | None:
    """Return the decimal mark of most numeric columns, judged by their unambiguous cells."""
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
    """Remove any currency or percent sign, and normalise the digits, spaces and minus sign."""
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return plain if _AFFIXES.isdisjoint(plain) else _CURRENCY_OR_PERCENT.sub(r"\1", plain)


def match_categories(texts: Sequence[str], known: Sequence[str]) -> list[int]:
    """Return each text's index in `known`, or -1. It matches exactly, by spelling or by value."""
    found = [-1] * len(texts)
    for keys in (list, spelling_keys, value_keys):
        barred = () if keys is list else MISSING  # NA is no spelling of Na
        if unmatched := [i for i, at in enumerate(found) if at < 0 and texts[i] not in barred]:
            index = {key: position for position, key in enumerate(keys(known))}
            for i, key in zip(unmatched, keys([texts[i] for i in unmatched]), strict=True):
                found[i] = index.get(key, -1)
    return found


def spelling_keys(texts: Sequence[str]) -> list[str]:
    """Remove case and a final full stop. Short codes keep their case: aa and AA are genotypes."""
    return [
        unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        if len(text) > 2 or text.lower() in _BOOLEANS
        else text
        for text in texts
    ]


def value_keys(texts: Sequence[str]) -> list[str]:
    """Return keys that are equal for equal values: 007 and 7.0, Red and red, TRUE and 1."""
    mark = decimal_mark([texts[:: len(texts) // DECIMAL_SAMPLE + 1]]) or "."
    numbers = [parse_number(text, mark) for text in texts]
    return [
        format_number(number)
        if abs(number) < 2**53 or (math.isfinite(number) and not text.isdigit())
        else _BOOLEANS.get(text.casefold(), text.casefold())
        for text, number in zip(texts, numbers, strict=True)
    ]


def tidy(name: object) -> str:
    """Normalise the spaces and accents of a column's name."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def folded(name: object) -> str:
    return tidy(name).casefold()


def numbered(position: int) -> str:
    """Return the name for a column that has none."""
    return f"column {position + 1}"


def named(given: object, names: Sequence[str]) -> str | None:
    """Find `given` among some names: exactly, or else as the only match but for case and spaces."""
    if str(given) in names:
        return str(given)
    alike = [name for name in names if folded(name) == folded(given)]
    return alike[0] if len(alike) == 1 else None
