"""Find where a table starts among a file's first rows, and which row holds the names."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from ..cells import MISSING_AMONG_NUMBERS, folded, is_number, is_withheld, numbered
from ..dates import LIKE_A_DATE
from .options import Purpose, ReadingOptions

Item = TypeVar("Item")
Row: TypeAlias = list[str]
Record: TypeAlias = tuple[int, Row]  # the line that it starts on, and its cells
HEAD_ROWS = 200
_TITLE_ROWS = 50
_HEAD_CELLS = 2**17
_SURVEY_HEADINGS = {"Response", "Open-Ended Response"}


class Typed(str):
    """The text of a cell that a workbook holds as a number."""


class Start(NamedTuple):
    """The positions of the header and of the first row of data, among a file's first rows."""

    header: int | None
    first_row: int
    names: Row | None = None  # the columns' names, if they are spread over several rows


def head_of(items: Iterable[Item], cells: Callable[[Item], int]) -> list[Item]:
    """Take the first rows, which show a table's layout. It takes fewer if they are very wide."""
    head, total = [], 0
    for item in items:
        head.append(item)
        total += cells(item)
        if len(head) == HEAD_ROWS or (total > _HEAD_CELLS and len(head) >= 10):
            break
    return head


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of cells in a row, and the greatest if several tie."""
    return max(Counter(map(len, rows)).items(), key=lambda seen: seen[::-1])[0]


def sample_of_columns(width: int) -> list[int]:
    """Return the positions of about 100 columns, spread over the table's width."""
    return sorted({*range(0, width, width // 100 + 1), width - 1})


def find_start(
    rows: Sequence[Row], options: ReadingOptions, expected: Sequence[str], purpose: Purpose
) -> Start:
    """Find the header, if there is one, and the first row of data."""
    if not (is_legacy := purpose.legacy and not purpose.predicting):
        rows = [["?" if is_withheld(cell) else cell for cell in row] for row in rows]
    head = _Head(rows, options, expected)
    start = 0 if options.skip_rows is not None else head.below_titles()
    if options.header is False:
        return Start(None, start)
    header = head.header(1 if options.skip_rows is not None else _TITLE_ROWS)
    if header is None and (options.header or head.could_name_texts(start)):
        header = start
    if header is None:
        return Start(None, start)
    if options.header_rows:
        return Start(header, header + options.header_rows)
    if is_legacy:
        return Start(header, header + 1 + any(map(head.is_units, rows[header + 1 : header + 2])))
    if levels := _pandas_levels(head, header, purpose.predicting):
        return Start(header, header + levels + 1, _joined_names(rows[header : header + levels + 1]))
    first = header + 1
    while first < min(header + 3, len(rows)) and head.is_heading(first, purpose.predicting):
        first += 1
    return Start(header, first)


def _pandas_levels(head: "_Head", header: int, predicting: bool) -> int:
    """Count the levels of names in a header that pandas wrote for a MultiIndex, or return 0.

    It writes a row for each level, and then one that holds only the name of the index.
    """
    for levels in (2, 3):
        if len(rows := head.rows[header : header + levels + 1]) <= levels:
            break
        *above, (index_name, *rest) = rows
        are_names = all(
            len(row) == head.width > 1 and all(row[1:]) and not any(map(is_number, row))
            for row in above
        )
        if are_names and not any(rest) and not any(map(str.isdigit, index_name)):
            # Under distinct names, a row such as "mean, sum" is left out as units are.
            are_distinct = len(set(above[0])) == head.width
            return 0 if are_distinct and head.is_heading(header + 1, predicting) else levels
    return 0


def _joined_names(rows: Sequence[Row]) -> Row:
    """Join each column's levels, less those that all columns share, such as a single ticker."""
    *levels, last = rows
    telling = [row[1:] for row in levels if len(set(row[1:])) > 1] or [levels[0][1:]]
    return [last[0], *map(" ".join, zip(*telling, strict=True))]


class _Head:
    """A file's first rows, with the heuristics that tell titles, headers and units from data."""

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
        is_infinite = cell.lower().lstrip("+-") in ("inf", "infinity")
        return not (is_number(cell) or cell.lower() in self.blanks or is_infinite)

    def in_numeric_columns(self, row: Row) -> Row:
        return [row[position] for position in self.numeric if position < len(row)]

    def words(self, row: Row) -> int:
        return sum(map(self.is_word, self.in_numeric_columns(row)))

    def numbers(self, row: Row) -> int:
        return sum(map(is_number, self.in_numeric_columns(row)))

    def is_wide(self, row: Row) -> bool:
        over_an_index = not row[0] and all(row[1:])
        return over_an_index or _filled(row) * 2 > self.usually_filled

    def known_names(self, row: Row) -> int:
        return len(self.expected.intersection(map(folded, row)))

    def below_titles(self) -> int:
        starts = (i for i, row in enumerate(self.rows) if self.is_wide(row) or self.numbers(row))
        return next(starts, 0)

    def header(self, within: int) -> int | None:
        """Return the row with the expected names, or else one with words above the numbers."""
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
        """Return whether a row above texts is a header: none of its cells recurs below it."""
        row, below = self.rows[index], self.rows[index + 1 :]
        if self.width > 3 and below and row == [str(position) for position in range(self.width)]:
            return True  # as pandas saves an array
        if self.numeric or self.expected & set(map(numbered, range(self.width))):
            return False
        return not any(a == b != "" for other in below for a, b in zip(row, other, strict=False))

    def is_heading(self, index: int, predicting: bool) -> bool:
        """Return whether a row under the names holds units or a survey's headings, not data."""
        row, below = self.rows[index], self.rows[index + 1 :]
        if any(map(is_number, row)):
            return False
        outliers, recurring, others = [], 0, 0  # among columns of categories, and of other texts
        for position in set(sample_of_columns(len(row))) - set(self.numeric):
            cell, cells = row[position], [each[position] for each in below if position < len(each)]
            if cell.lower() in self.blanks or _is_rule(cell):
                continue
            if LIKE_A_DATE.match(cell) and len(cell) < 32:
                return False
            others += 1
            if cell in cells:
                recurring += 1
            elif cell in _SURVEY_HEADINGS or (len(set(cells)) * 3 <= len(cells) and not predicting):
                outliers.append(cell)
        if _SURVEY_HEADINGS.intersection(outliers):
            return True
        if len(outliers) > 2 * recurring and len(outliers) > min(len(set(outliers)), 3):
            return True
        # One word over all the numbers, beside a filled cell, more likely says they are missing.
        words = set(filter(self.is_word, self.in_numeric_columns(row)))
        could_be_data = recurring or (len(words) == 1 and others and self.words(row) > 1)
        return self.is_units(row) and not could_be_data

    def is_units(self, row: Row) -> bool:
        """Return whether a row holds units: words or brackets over numbers, or only dashes."""
        units = [cell for cell in self.in_numeric_columns(row) if cell]
        if not units or any(map(is_number, row)):
            return False
        bracketed = all(cell[0] + cell[-1] in ("()", "[]") for cell in units)
        dashes = all(map(_is_rule, row))
        return bracketed or dashes or self.words(row) >= 2


def _is_rule(cell: str) -> bool:
    return set(cell) <= set("-=:")


def _filled(row: Row) -> int:
    return len(row) - row.count("")
