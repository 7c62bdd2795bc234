"""Where a table starts among a file's first rows, and which of them holds the names."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from ..cells import MISSING_AMONG_NUMBERS, folded, is_number, numbered
from .options import ReadingOptions

Row: TypeAlias = list[str]
Record: TypeAlias = tuple[int, Row]  # the line that it starts on, and its cells
HEAD_ROWS = 200
_TITLE_ROWS = 50


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells, and of several the greatest."""
    return max(Counter(map(len, rows)).items(), key=lambda seen: seen[::-1])[0]


def sample_of_columns(width: int) -> list[int]:
    """The positions of about 100 columns, spread over the table's width."""
    return sorted({*range(0, width, width // 100 + 1), width - 1})


def find_start(
    rows: Sequence[Row], options: ReadingOptions, expected: Sequence[str]
) -> tuple[int | None, int]:
    """The index of the header, if there is one, and that of the first row of data."""
    head = _Head(rows, options, expected)
    start = 0 if options.skip_rows is not None else head.below_titles()
    if options.header is False:
        return None, start
    header = head.header(1 if options.skip_rows is not None else _TITLE_ROWS)
    if header is None and (options.header or head.could_name_texts(start)):
        header = start
    if header is None:
        return None, start
    return header, header + 1 + any(map(head.is_units, rows[header + 1 : header + 2]))


class _Head:
    def __init__(
        self, rows: Sequence[Row], options: ReadingOptions, expected: Sequence[str]
    ) -> None:
        self.rows, self.width = rows, usual_width(rows)
        self.blanks = MISSING_AMONG_NUMBERS | {text.lower() for text in options.missing or ()}
        self.usually_filled = statistics.median(map(_filled, rows))
        # A column's number says nothing of its name.
        by_number = {str(position + 1) for position in range(self.width)}
        self.expected = {folded(name) for name in expected} - by_number
        body = [row for row in rows[len(rows) // 2 :] if len(row) == self.width]
        columns = {i: [row[i] for row in body] for i in sample_of_columns(self.width)}
        self.numeric = [
            position
            for position, cells in columns.items()
            if sum(map(is_number, cells)) > sum(map(self.is_word, cells))
        ]

    def is_word(self, cell: str) -> bool:
        unsigned = cell.lower().lstrip("+-")
        return not (
            is_number(cell) or cell.lower() in self.blanks or unsigned in ("inf", "infinity")
        )

    def where_numbers_belong(self, row: Row) -> Row:
        return [row[position] for position in self.numeric if position < len(row)]

    def words(self, row: Row) -> int:
        return sum(map(self.is_word, self.where_numbers_belong(row)))

    def numbers(self, row: Row) -> int:
        return sum(map(is_number, self.where_numbers_belong(row)))

    def is_wide(self, row: Row) -> bool:
        over_an_index = not row[0] and all(row[1:])
        return over_an_index or _filled(row) * 2 > self.usually_filled

    def known_names(self, row: Row) -> int:
        return len(self.expected.intersection(map(folded, row)))

    def below_titles(self) -> int:
        starts = (i for i, row in enumerate(self.rows) if self.is_wide(row) or self.numbers(row))
        return next(starts, 0)

    def header(self, within: int) -> int | None:
        """The row with names that the caller knows, or else with words above the numbers."""
        candidates, above_data = {}, True
        for index, row in enumerate(self.rows[:within]):
            known, words = self.known_names(row), self.words(row)
            fits = len(row) == self.width
            if above_data:
                plausible = known or words > self.numbers(row)
            else:  # what looked like data may have been details of an export
                plausible = known and not self.numbers(row)
            if self.is_wide(row) and plausible:
                candidates[index] = (known, fits, words, _filled(row))
            elif self.is_wide(row) and fits and (self.numbers(row) or not self.numeric):
                above_data = False
            if known and not self.numeric and fits and self.is_wide(row):
                break
        return max(candidates, key=candidates.__getitem__, default=None)

    def could_name_texts(self, index: int) -> bool:
        """Whether a row above texts alone is a header: no cell of it recurs in its column."""
        row, below = self.rows[index], self.rows[index + 1 :]
        if self.width > 3 and below and row == [str(position) for position in range(self.width)]:
            return True  # as pandas saves an array
        if self.numeric or self.expected & set(map(numbered, range(self.width))):
            return False
        return not any(a == b != "" for other in below for a, b in zip(row, other, strict=False))

    def is_units(self, row: Row) -> bool:
        """Whether a row holds units: words or brackets over the numbers, or dashes alone."""
        units = [cell for cell in self.where_numbers_belong(row) if cell]
        if not units or any(map(is_number, row)):
            return False
        bracketed = all(cell[0] + cell[-1] in ("()", "[]") for cell in units)
        dashes = all(set(cell) <= set("-=:") for cell in row)
        return bracketed or dashes or self.words(row) >= 2


def _filled(row: Row) -> int:
    return len(row) - row.count("")
