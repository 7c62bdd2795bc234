"""Wording for messages, and finding a column by its name or number."""

import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..checks import nearest
from .cells import folded, named

Note: TypeAlias = Callable[[str], None]
_FORMULA = re.compile(r"[=@\t\r]|[-+](?!(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\Z)")


def drop_note(note: str) -> None:
    """Ignore a note, such as that held-out rows have a category which the training rows lack."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def as_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def named_or_numbered(given: object, names: Sequence[str]) -> str | None:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    return named(given, names) or by_number.get(folded(given).removeprefix("column "))


def choices(given: object, names: Sequence[str]) -> str:
    """Return the remedy for an unknown name, kept short even if there are thousands of names."""
    if not str(given).isdecimal() and (match := nearest(given, names)):
        return f"did you mean {match!r}?"
    listed = ", ".join(map(quoted, names[:12])) + ", ..." * (len(names) > 12)
    return f"give a number from 1 to {len(names):,} or one of {listed}"
