"""How names are compared, and how things are counted and quoted in what we write."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ..checks import nearest

Note: TypeAlias = Callable[[str], None]
_FORMULA = re.compile(r"[=@\t\r]|[-+](?!(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\Z)")


def tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def folded(name: object) -> str:
    return tidy(name).casefold()


def numbered(position: int) -> str:
    """The name of a column that has none."""
    return f"column {position + 1}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def named(given: object, names: Sequence[str]) -> str | None:
    """The name that is `given` exactly, or else the only one that is but for case and spaces."""
    if str(given) in names:
        return str(given)
    alike = [name for name in names if folded(name) == folded(given)]
    return alike[0] if len(alike) == 1 else None


def named_or_numbered(given: object, names: Sequence[str]) -> str | None:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    return named(given, names) or by_number.get(folded(given).removeprefix("column "))


def choices(given: object, names: Sequence[str]) -> str:
    """The remedy for an unknown name, kept short even when there are thousands."""
    if not str(given).isdecimal() and (match := nearest(given, names)):
        return f"did you mean {match!r}?"
    listed = ", ".join(map(quoted, names[:12])) + ", ..." * (len(names) > 12)
    return f"give a number from 1 to {len(names):,} or one of {listed}"
