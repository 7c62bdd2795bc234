"""The options for reading a table."""

import codecs
import dataclasses
from collections.abc import Sequence
from typing import Any

from ...checks import TRUTH, instance, or_auto, setting, whole
from ...errors import UsageError

NAMED_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t"}
NAMED_SEPARATORS |= {"space": " ", "whitespace": " "}


def _separator(name: str, value: Any) -> str:
    separator = NAMED_SEPARATORS.get(str(value).lower(), value)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise UsageError(f"{name} cannot be {value!r}; give one character, or tab or space")
    return separator


def _decimal(name: str, value: Any) -> str:
    mark = {"point": ".", "comma": ","}.get(str(value).lower(), str(value))
    if mark not in (".", ","):
        raise UsageError(f"{name} cannot be {value!r}; give '.' or ','")
    return mark


def _encoding(name: str, value: Any) -> str:
    try:
        "a".encode(value)
    except (LookupError, TypeError, ValueError):
        raise UsageError(f"unknown {name} {value!r}; give one such as utf-8 or cp1252") from None
    return codecs.lookup(value).name


def _text(name: str, value: Any) -> str:
    return str(instance((str, int, float), "a text or a number")(name, value))


def _texts(name: str, value: Any) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    return [_text(name, item) for item in values]


def _columns(name: str, value: Any) -> list[str]:
    if isinstance(value, list | tuple) and any(isinstance(item, bool) for item in value):
        raise UsageError(f"{name} cannot be a mask here; give the columns' names or numbers")
    return _texts(name, value)


@dataclasses.dataclass(frozen=True)
class ReadingOptions:
    """The user's options for reading a table. One that is None is detected."""

    separator: str | None = setting(None, or_auto(_separator))
    decimal: str | None = setting(None, or_auto(_decimal))
    encoding: str | None = setting(None, or_auto(_encoding))
    header: bool | None = setting(None, or_auto(TRUTH))
    header_rows: int | None = setting(None, or_auto(whole(1, 50)))
    skip_rows: int | None = setting(None, or_auto(whole(0)))
    sheet: str | None = setting(None, or_auto(_text))
    missing: list[str] | None = setting(None, or_auto(_texts))
    categorical: list[str] | None = setting(None, or_auto(_columns))
    numeric: list[str] | None = setting(None, or_auto(_columns))
    day_first: bool | None = setting(None, or_auto(TRUTH))


@dataclasses.dataclass(frozen=True)
class Purpose:
    """The use that a table is read for, which changes some rules of reading."""

    predicting: bool = False  # if so, no row is dropped, and the model decides what NA means
    legacy: bool = False  # read by the rules of release 0.1.0, for a run that it stored
    code_pages: Sequence[str] = ()  # the only ones to consider beside Unicode; by default, all
    unused_columns: int | None = None  # targets and ignored ones, if all others become inputs
