"""Numbers as people write them: 1,234.5, 1.234,5, 1 234, $12, 40%."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

OTHER_MARK = {".": ",", ",": "."}
ORNAMENTS = r"^([-+]?)[$€£¥₹] ?| ?[$€£¥₹%]$"
_SAMPLE = 2000


def written_with(mark: str) -> str:
    groups = rf"[1-9]\d{{0,2}}(?:[{OTHER_MARK[mark]} ']\d{{3}})+"
    return rf"^[-+]?(?:(?:\d+|{groups})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"


_NUMBER = re.compile("|".join(map(written_with, OTHER_MARK)))


def is_number(cell: str) -> bool:
    plain = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    return bool(_NUMBER.match(re.sub(ORNAMENTS, r"\1", plain)))


def spelling(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")


def decimal_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The mark that most columns of numbers use, going by cells that can be read only one way."""
    lead = 0
    for cells in columns:
        filled = cells.drop_null()
        sample = _bare(filled.take(np.arange(0, len(filled), len(filled) // _SAMPLE + 1)))
        point, comma = (_matches(sample, written_with(mark)) for mark in ".,")
        if (point | comma).sum() * 2 > len(sample):
            lead += np.sign(point.sum() - comma.sum())
    return None if lead == 0 else "." if lead > 0 else ","


def as_numbers(cells: pa.ChunkedArray, mark: str) -> NDArray[np.float64]:
    """NaN for a cell that is no number. `mark` settles those that can be read either way."""
    if mark == "." or not holds(cells, "."):
        with contextlib.suppress(pa.ArrowInvalid):
            return _cast(cells if mark == "." else pc.replace_substring(cells, ",", "."))
    distinct = pc.unique(cells)
    bare, numbers = _bare(distinct), np.full(len(distinct), np.nan)
    for decimal in (OTHER_MARK[mark], mark):
        fits = _matches(bare, written_with(decimal))
        digits = pc.replace_substring_regex(bare.filter(fits), f"[{OTHER_MARK[decimal]} ']", "")
        numbers[fits] = _cast(pc.replace_substring(digits, ",", "."))
    numbers[_matches(distinct, "%$")] /= 100
    numbers[_matches(bare, "(?i)^[-+]?(inf|infinity|∞)$")] = np.inf
    return numbers.take(np.asarray(pc.index_in(cells, distinct)))


def with_doubtful_comma(cells: pa.ChunkedArray) -> NDArray[np.bool_]:
    """Which cells are like 1,234."""
    return _matches(_bare(cells), r"^[-+]?[1-9]\d{0,2},\d{3}$")


def holds(cells: pa.ChunkedArray, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _bare(cells: pa.Array) -> pa.Array:
    plain = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\N{MINUS SIGN}", "-")
    return pc.replace_substring_regex(plain, ORNAMENTS, r"\1")


def _matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def _cast(cells: pa.Array) -> NDArray[np.float64]:
    return np.asarray(cells.cast(pa.float64()))
