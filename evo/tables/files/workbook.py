"""Read rows of cells from a sheet of an xlsx workbook."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import IO, Any

import openpyxl

from ...errors import UsageError
from ..cells import folded
from ..words import Note, choices, named_or_numbered
from .header import Record, Row, Typed, head_of
from .options import Purpose, ReadingOptions


def sheet_records(
    file: IO[bytes],
    origin: str,
    options: ReadingOptions,
    note: Note,
    expected: Sequence[str],
    purpose: Purpose,
) -> tuple[Iterator[Record], str]:
    """Return the rows and the name of the sheet that is asked for, or else of the likeliest."""

    @cache
    def book(values: bool) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                return openpyxl.load_workbook(file, read_only=True, data_only=values)
        except Exception as error:  # a damaged archive can raise nearly anything
            raise _damaged(origin) from error

    if not book(True).worksheets:
        raise UsageError(
            f"{origin} has no sheet that can be read, as happens in the format Strict Open XML; "
            "save it as an ordinary xlsx workbook, or as CSV"
        )
    heads = {
        sheet.title: head_of((_texts(cells, purpose) for cells in _rows(sheet, origin)), len)
        for sheet in book(True).worksheets
    }
    if options.sheet is None:
        title = _likeliest(heads, origin, note, expected)
    elif not (title := named_or_numbered(options.sheet, list(heads)) or ""):
        remedy = choices(options.sheet, list(heads))
        raise UsageError(f"{origin} has no sheet {options.sheet!r}; {remedy}")

    def rows() -> Iterator[Row]:
        width, formulas = max(map(len, heads[title]), default=0), None
        for number, cells in enumerate(_rows(book(True)[title], origin)):
            blank = [i for i, cell in enumerate(cells) if _is_stored_blank(cell)]
            if blank and not formulas and (purpose.predicting or not purpose.legacy):
                formulas = itertools.islice(_rows(book(False)[title], origin), number, None)
            written = next(formulas) if formulas else ()
            if lost := [written[i] for i in blank if written and written[i].data_type == "f"]:
                raise UsageError(
                    f"cell {lost[0].coordinate} in sheet {title!r} of {origin} is a formula with "
                    "no stored value; open the workbook in a spreadsheet program, and save it again"
                )
            # A workbook does not store the empty cells at a row's end.
            yield _texts(cells, purpose) + [""] * (width - len(cells))

    return itertools.islice(enumerate(rows(), 1), options.skip_rows, None), title


def _is_stored_blank(cell: Any) -> bool:
    """Return whether a cell may be a formula that was never calculated."""
    return cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate")


def _texts(cells: Sequence[Any], purpose: Purpose) -> Row:
    values = [cell.value for cell in cells]
    if not purpose.legacy:
        values = [each.total_seconds() if isinstance(each, timedelta) else each for each in values]
    return [
        "" if value is None else Typed(value) if type(value) in (int, float) else str(value)
        for value in values
    ]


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


def _rows(sheet: Any, origin: str) -> Iterator[Sequence[Any]]:
    sheet.reset_dimensions()  # the stated size is often wrong
    try:
        yield from sheet.iter_rows()
    except Exception as error:
        raise _damaged(origin) from error


def _damaged(origin: str) -> UsageError:
    return UsageError(
        f"{origin} is an archive, but no xlsx workbook that can be read; "
        "unpack it, or save the table again as xlsx or CSV"
    )
