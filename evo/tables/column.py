"""One column, seen both as numbers and as the texts that were written."""

import contextlib
import dataclasses
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from . import cells as parser

MAX_CLASSES = 8192
FEW = 20  # distinct values


@dataclasses.dataclass(frozen=True)
class Column:
    """A column's cells as numbers and, unless all are plain numbers, also as texts."""

    numbers: NDArray[np.float64]  # NaN where a cell is no number
    texts: pa.DictionaryArray | None = None  # None if every cell is a plain number
    ambiguous: bool = False  # cells such as 1,234 are left as text, as the decimal mark is unknown
    decimal: str | None = None  # the mark, where it is known
    amounts: bool = False  # `with_amounts` has read cells such as $5.6M

    @classmethod
    def parse(
        cls,
        cells: pa.ChunkedArray,
        missing: Sequence[str] = (),
        decimal: str | None = None,
        usual_decimal: str | None = None,
        keep_commas: bool = False,
        keep_markers: bool = False,
        typed: pa.ChunkedArray | None = None,
    ) -> "Column":
        """Parse a column's texts.

        `usual_decimal` is the other columns' mark. `keep_commas` is for lists, such as 3,17.
        `keep_markers` leaves missing-value markers such as NA as texts, which may be categories.
        `typed` marks the cells that were numbers already, and so have a decimal point.
        """
        written, cells = cells, _without(cells, [*parser.MISSING, *missing])
        untyped = cells if typed is None else pc.if_else(typed, None, cells)
        has_commas = contains(cells, ",")
        mark = decimal
        if not mark and (has_commas or usual_decimal == ","):
            filled = untyped.drop_null()
            stride = len(filled) // parser.DECIMAL_SAMPLE + 1
            sample = filled.take(np.arange(0, len(filled), stride))
            mark = parser.decimal_mark([sample.to_pylist()]) or usual_decimal
        numbers = parse_numbers(untyped, mark or ".")
        if typed is not None:
            numbers = np.fmin(numbers, parse_numbers(pc.if_else(typed, cells, None), "."))
        absent = np.isin(numbers, [parser.parse_number(text, mark or ".") for text in missing])
        cells, numbers = pc.if_else(absent, None, cells), np.where(absent, np.nan, numbers)
        ambiguous = False
        if has_commas and not mark:
            either_way = _map_distinct(parser.has_ambiguous_comma, cells) == 1
            numbers, ambiguous = np.where(either_way, np.nan, numbers), bool(either_way.any())
        only_numbers = np.isnan(numbers).sum() == cells.null_count
        too_many_for_classes = len(np.unique(numbers[: 4 * MAX_CLASSES])) > MAX_CLASSES + 1
        if only_numbers and too_many_for_classes and not (keep_commas and has_commas):
            return cls(numbers)
        if keep_markers:
            cells = pc.if_else(absent, None, _without(written, ["", *missing]))
        encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        texts = pa.DictionaryArray.from_arrays(encoded.indices, _composed(encoded.dictionary))
        return cls(numbers, texts, ambiguous, mark)

    def take(self, rows: NDArray[np.intp]) -> "Column":
        texts = None if self.texts is None else self.texts.take(rows)
        return dataclasses.replace(self, numbers=self.numbers[rows], texts=texts)

    def with_amounts(self, amounts: bool) -> "Column":
        """Read asterisks as missing and, if `amounts` is true, cells like $5.6M as numbers."""
        if self.texts is None or not (words := self.words()).any():
            return self
        codes, texts = self.take(np.flatnonzero(words)).written()
        withheld = self.is_among(filter(parser.is_withheld, texts))
        column = dataclasses.replace(self, texts=pc.if_else(withheld, None, self.texts))
        if not amounts:
            return column
        stems, factors = zip(*map(parser.split_amount, texts), strict=True)
        mark = self.decimal or parser.decimal_mark([stems])
        values = np.array([parser.parse_number(stem, mark or ".") for stem in stems])
        either_way = np.array([not mark and parser.has_ambiguous_comma(stem) for stem in stems])
        numbers = self.numbers.copy()
        numbers[words] = np.where(either_way, np.nan, values * factors)[codes]
        return dataclasses.replace(column, numbers=numbers, ambiguous=any(either_way), amounts=True)

    def is_among(self, texts: Iterable[str]) -> NDArray[np.bool_]:
        if self.texts is None:
            return np.zeros(len(self.numbers), np.bool_)
        found = pc.is_in(self.texts.dictionary, pa.array(list(texts), pa.large_string()))
        return np.asarray(found.take(self.texts.indices).fill_null(False), np.bool_)

    def text(self, row: int) -> str:
        if self.texts is None:
            number = float(self.numbers[row])
            return "" if np.isnan(number) else parser.format_number(number)
        return self.texts[row].as_py() or ""

    def words(self) -> NDArray[np.bool_]:
        """Return a mask of the cells that are neither a number nor a missing-value marker."""
        if self.texts is None:
            return np.zeros(len(self.numbers), np.bool_)
        markers = pa.array(parser.MISSING_AMONG_NUMBERS, pa.large_string())
        is_word = pc.invert(pc.is_in(pc.utf8_lower(self.texts.dictionary), markers))
        words = is_word.take(self.texts.indices).fill_null(False)
        return np.asarray(words, np.bool_) & np.isnan(self.numbers)

    def is_numeric(self) -> bool:
        return not self.words().any()

    def is_numeric_with_mistakes(self) -> bool:
        """Return whether its few texts are typing errors, and not codes such as 1, 2 and 3+."""
        words, numbers = self.words(), self.numbers[np.isfinite(self.numbers)]
        count, texts = words.sum(), self.take(np.flatnonzero(words)).written()[1]
        if self.ambiguous:
            return all(parser.is_number(parser.split_amount(text)[0]) for text in texts)
        if len(np.unique(numbers)) <= FEW:
            return bool(count <= 3 and count * 4 <= len(numbers))
        return bool(count * 10 <= len(numbers) or (len(texts) <= 3 and count <= len(numbers)))

    def is_zero_padded(self) -> bool:
        """Return whether the column has leading zeros, as in 007, which only codes have."""
        return self.texts is not None and any(
            text.isdigit() and text != "0" and text[0] == "0" for text in self.written()[1]
        )

    def filled(self) -> NDArray[np.bool_]:
        if self.texts is None or self.is_numeric():
            return np.isfinite(self.numbers)
        return np.asarray(self.texts.is_valid())

    def written(self) -> tuple[NDArray[np.intp], list[str]]:
        """Return each row's index among the distinct texts (-1 if missing), and those texts."""
        values = self.numbers if self.texts is None else np.asarray(self.texts.indices)
        present = ~np.isnan(values)
        distinct, inverse = np.unique(values[present], return_inverse=True)
        codes = np.full(len(values), -1, np.intp)
        codes[present] = inverse
        if self.texts is None:
            return codes, list(map(parser.format_number, distinct.tolist()))
        return codes, self.texts.dictionary.take(distinct.astype(np.intp)).to_pylist()

    def categories(self) -> tuple[NDArray[np.intp], list[str]]:
        """Return each row's index among the sorted categories, and those. 3 and 3.0 are one."""
        codes, texts = self.written()
        codes = np.where(self.filled(), codes, -1)
        counts = np.bincount(codes[codes >= 0])
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        names = sorted_categories([texts[code] for code in commonest], self.is_numeric())
        return np.array([*parser.match_categories(texts, names), -1])[codes], names

    def positions(self, known: Sequence[str]) -> NDArray[np.intp]:
        """Return each row's index among the known categories, or -1."""
        codes, texts = self.written()
        return np.array([*parser.match_categories(texts, known), -1])[codes]


def sorted_categories(texts: Sequence[str], numeric: bool) -> list[str]:
    """Return the first spelling of each category, in sorted order."""
    keys = parser.value_keys(texts) if numeric else parser.spelling_keys(texts)
    first: dict[str, str] = {}
    for text, key in zip(texts, keys, strict=True):
        first.setdefault(key, text)
    return [first[key] for key in sorted(first, key=float if numeric else None)]


def parse_numbers(cells: pa.ChunkedArray, mark: str) -> NDArray[np.float64]:
    """Parse every cell as `parse_number` does. A column of plain numbers is cast all at once."""
    if mark == "." or not contains(cells, "."):
        with contextlib.suppress(pa.ArrowInvalid):
            plain = cells if mark == "." else pc.replace_substring(cells, ",", ".")
            return np.asarray(plain.cast(pa.float64()))
    return _map_distinct(lambda text: parser.parse_number(text, mark), cells)


def _without(cells: pa.ChunkedArray, texts: Sequence[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(cells, pa.array(texts, cells.type)), None, cells)


def contains(cells: pa.ChunkedArray, text: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, text)).as_py())


def _composed(texts: pa.Array) -> pa.Array:
    """Normalise texts to NFC. Before version 26, Arrow's own utf8_normalize decomposes instead."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    return pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()], texts.type)


def _map_distinct(function: Callable[[str], float], cells: pa.ChunkedArray) -> NDArray[np.float64]:
    """Apply a function to each cell, calling it once for each distinct text. Missing is NaN."""
    distinct = pc.unique(cells)
    values = np.array([np.nan if text is None else function(text) for text in distinct.to_pylist()])
    return values.take(np.asarray(pc.index_in(cells, distinct)))
