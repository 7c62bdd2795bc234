"""One column, seen both as numbers and as the texts that were written."""

import dataclasses
import itertools
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .numerals import as_numbers, decimal_mark, holds, spelling, with_doubtful_comma

MAX_CLASSES = 8192
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# Among texts these may be categories: "-" beside "+", "None" beside "Mild".
MISSING_AMONG_NUMBERS = frozenset(
    {"-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "na", "n.a.", "none", "missing"}
    | {text.lower() for text in MISSING}
)
TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclasses.dataclass(frozen=True)
class Column:
    numbers: NDArray[np.float64]  # NaN where a cell is no number
    texts: pa.DictionaryArray | None = None  # None where the numbers say it all
    doubtful: bool = False  # cells such as 1,234 are left as text, for want of a decimal mark

    @classmethod
    def parse(
        cls,
        cells: pa.ChunkedArray,
        missing: Sequence[str] = (),
        decimal: str | None = None,
        usual_decimal: str | None = None,
        keep_commas: bool = False,
    ) -> "Column":
        """`usual_decimal` is the rest of the table's. `keep_commas` is for lists, such as 3,17."""
        blank = pc.is_in(cells, pa.array([*MISSING, *missing], cells.type))
        cells = pc.if_else(blank, None, cells)
        has_commas = holds(cells, ",")
        mark = decimal
        if not mark and (has_commas or usual_decimal == ","):
            mark = decimal_mark([cells]) or usual_decimal
        numbers = as_numbers(cells, mark or ".")
        if missing:
            absent = np.isin(numbers, as_numbers(pa.array(missing), mark or "."))
            cells, numbers = pc.if_else(absent, None, cells), np.where(absent, np.nan, numbers)
        doubtful = with_doubtful_comma(cells) if has_commas and not mark else np.False_
        if doubtful.any():
            numbers = np.where(doubtful, np.nan, numbers)
        only_numbers = np.isnan(numbers).sum() == cells.null_count
        too_many_for_classes = len(np.unique(numbers[: 4 * MAX_CLASSES])) > MAX_CLASSES + 1
        if only_numbers and too_many_for_classes and not (keep_commas and has_commas):
            return cls(numbers)
        encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        composed = pc.utf8_normalize(encoded.dictionary, "NFC")
        return cls(
            numbers, pa.DictionaryArray.from_arrays(encoded.indices, composed), bool(doubtful.any())
        )

    def take(self, rows: NDArray[np.intp]) -> "Column":
        texts = None if self.texts is None else self.texts.take(rows)
        return Column(self.numbers[rows], texts, self.doubtful)

    def text(self, row: int) -> str:
        if self.texts is None:
            return "" if np.isnan(self.numbers[row]) else spelling(float(self.numbers[row]))
        return self.texts[row].as_py() or ""

    def words(self) -> NDArray[np.bool_]:
        """Which cells hold something other than a number or a sign for a missing one."""
        if self.texts is None:
            return np.zeros(len(self.numbers), np.bool_)
        signs = pa.array(MISSING_AMONG_NUMBERS, pa.large_string())
        is_word = pc.invert(pc.is_in(pc.utf8_lower(self.texts.dictionary), signs))
        words = is_word.take(self.texts.indices).fill_null(False)
        return np.asarray(words, np.bool_) & np.isnan(self.numbers)

    def is_numeric(self) -> bool:
        return not self.words().any()

    def filled(self) -> NDArray[np.bool_]:
        if self.texts is None or self.is_numeric():
            return np.isfinite(self.numbers)
        return np.asarray(self.texts.is_valid())

    def written(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's index among the distinct texts, or -1 where it is missing, and those texts."""
        values = self.numbers if self.texts is None else np.asarray(self.texts.indices)
        present = ~np.isnan(values)
        distinct, inverse = np.unique(values[present], return_inverse=True)
        codes = np.full(len(values), -1, np.intp)
        codes[present] = inverse
        if self.texts is None:
            return codes, [spelling(number) for number in distinct.tolist()]
        return codes, self.texts.dictionary.take(distinct.astype(np.intp)).to_pylist()

    def categories(self) -> tuple[NDArray[np.intp], list[str]]:
        """As `written`, but sorted, and with one spelling for 3 and 3.0, or for true and TRUE."""
        codes, texts = self.written()
        codes = np.where(self.filled(), codes, -1)
        counts = np.bincount(codes[codes >= 0])
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        names = sorted_categories([texts[code] for code in commonest], self.is_numeric())
        return np.append(positions(texts, names), -1)[codes], names


def sorted_categories(texts: Sequence[str], numeric: bool) -> list[str]:
    """The first spelling of each category."""
    first: dict[str, str] = {}
    for text, key in zip(texts, meanings(texts) if numeric else plain(texts), strict=True):
        first.setdefault(key, text)
    return [first[key] for key in sorted(first, key=float if numeric else None)]


def positions(texts: Sequence[str], known: Sequence[str]) -> NDArray[np.intp]:
    """Where each text is among the known ones, by the closest likeness; -1 if nowhere."""
    found = np.full(len(texts), -1, np.intp)
    for keys in (list, plain, meanings):
        if others := list(itertools.compress(texts, found < 0)):
            index = {key: position for position, key in enumerate(keys(known))}
            found[found < 0] = [index.get(key, -1) for key in keys(others)]
    return found


def plain(texts: Sequence[str]) -> list[str]:
    """Words without the slips of typing. Short codes keep their case: aa and AA are genotypes."""
    return [
        unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
        if len(text) > 2 or text.lower() in TRUTHS
        else text
        for text in texts
    ]


def meanings(texts: Sequence[str]) -> list[str]:
    """One text for all spellings of a value: 007 and 7.0, Red and red, TRUE and 1."""
    cells = pa.array(texts, pa.large_string())
    numbers = as_numbers(cells, decimal_mark([cells]) or ".").tolist()
    return [
        spelling(number)
        if abs(number) < 2**53 or (np.isfinite(number) and not text.isdigit())
        else TRUTHS.get(text.casefold(), text.casefold())
        for text, number in zip(texts, numbers, strict=True)
    ]
