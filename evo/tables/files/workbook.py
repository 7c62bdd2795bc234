"""Rows of cells from a sheet of an xlsx workbook."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import IO, Any

import openpyxl

from ...errors import UsageError
from ..cells import folded
from ..words import Note, choices, named_or_numbered
from .header import HEAD_ROWS, Record, Row
from .options import ReadingOptions


def sheet_records(
    file: IO[bytes], origin: str, options: ReadingOptions, note: Note, expected: Sequence[str]
) -> tuple[Iterator[Record], str]:
    """A sheet's rows, and its name."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except Exception as error:  # a damaged archive can raise nearly anything
        raise _damaged(origin) from error
    heads = {
        sheet.title: list(itertools.islice(_rows(sheet, origin), HEAD_ROWS))
        for sheet in book.worksheets
    }
    if options.sheet is None:
        title = _likeliest(heads, origin, note, expected)
    elif not (title := named_or_numbered(options.sheet, list(heads)) or ""):
        remedy = choices(options.sheet, list(heads))
        raise UsageError(f"{origin} has no sheet {options.sheet!r}; {remedy}")
    # A workbook does not store the empty cells at a row's end.
    width = max(map(len, heads[title]), default=0)
    rows = (row + [""] * (width - len(row)) for row in _rows(book[title], origin))
    return itertools.islice(enumerate(rows, 1), options.skip_rows, None), title


def _likeliest(
    heads: dict[str, list[Row]], origin: str, note: Note, expected: Sequence[str]
) -> str:
    def relevance(title: str) -> tuple[int, int]:
        cells = {folded(cell) for row in heads[title] for cell in row}
        known = sum(folded(name) in cells for name in expected if not str(name).isdecimal())
        return known, min(20, sum(len(row) - row.count("") > 1 for row in heads[title]))

    filled = [title for title, rows in heads.items() if any(map(any, rows))]
    title = max(filled or heads, key=relevance)
    if len(filled) > 1:
        note(
            f"{origin} has {len(filled)} sheets with data: {title!r} is read; --sheet picks another"
        )
    return title


def _rows(sheet: Any, origin: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # the stated size is often wrong
    try:
        for values in sheet.iter_rows(values_only=True):
            yield ["" if value is None else str(value) for value in values]
    except Exception as error:
        raise _damaged(origin) from error


def _damaged(origin: str) -> UsageError:
    return UsageError(
        f"{origin} is an archive, but no xlsx workbook that can be read; "
        "unpack it, or save the table again as xlsx or CSV"
    )
