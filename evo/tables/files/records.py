"""Build a table from rows of cells, leaving out titles, empty rows and totals."""

import dataclasses
import itertools
import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...errors import UsageError
from ..cells import PADDING, decimal_mark, numbered, parse_number, tidy
from ..column import Column, contains
from ..inputs import require_width
from ..table import Table
from ..words import Note, counted, named_or_numbered, quoted
from .header import (
    HEAD_ROWS,
    Record,
    Row,
    Typed,
    find_start,
    head_of,
    sample_of_columns,
    usual_width,
)
from .options import Purpose, ReadingOptions
from .text_file import GAPS, SPACES

_BATCH_CELLS = 2**18
_CHUNK = pa.schema({"cells": pa.string(), "typed": pa.bool_()})
_IN_MEMORY = 2**26  # bytes of text, beyond which it waits in a temporary file
_MOST_TARGETS = 8  # so many targets keep their text, which may be a list of labels such as 3,17
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def column_names(header: Iterable[object], place: str) -> list[str]:
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = tidy(cell) or numbered(position)
        if positions.setdefault(name, position) != position:
            raise UsageError(
                f"columns {positions[name] + 1} and {position + 1} of {place} are both named "
                f"{name!r}; rename one of them"
            )
    return list(positions)


@dataclasses.dataclass
class RecordReader:
    """Makes a table of the rows of one file or sheet."""

    origin: str
    unit: str  # "line" or "row"
    options: ReadingOptions
    note: Note
    expected: Sequence[str]
    purpose: Purpose
    separator: str | None = None  # None in a workbook
    # The line of each empty row, and whether it has separators.
    empty_rows: deque[tuple[int, bool]] = dataclasses.field(default_factory=deque)

    def table(self, records: Iterator[Record]) -> Table:
        header, body = self._split(self._filled(records))
        first = head_of(body, _size)
        if not first:
            raise UsageError(
                f"{self.origin} has column names but no rows; add rows, "
                "or give --no-header if those are values"
            )
        rows = [_stripped(row) for _, row in first]
        titles = header[1] if header else [""] * usual_width(rows)
        names = column_names(titles, self._place(header[0]) if header else self.origin)
        # If the header ends in separators, the rows need no cells below those.
        used = (i + 1 for row in [titles, *rows] for i, cell in enumerate(row) if cell.strip())
        needed = min(max(used), len(names))
        body = self._without_total(itertools.chain(first, body), rows[:-1])
        if self.purpose.predicting:
            body = self._with_empty_rows(body, header[0] if header else first[0][0], len(names))
        body = self._fitted(body, needed, len(names), self._fewest_cells(rows, needed))
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
            has_types = self.separator is None and not self.purpose.legacy
            lines = _write_chunks(file, body, len(names), has_types)
            columns = dict(self._columns(pa.ipc.open_file(file), names))
        if gaps := [line for line, _ in self.empty_rows if lines[0] < line < lines[-1]]:
            self.note(
                f"left out {counted(len(gaps), 'empty row')}, the first on {self._place(gaps[0])}"
            )
        for position, name in enumerate(names):
            # Without a header, an empty last column in a few rows may well be a real one.
            spare = not titles[position] if header else position >= needed and len(lines) > 10
            if spare and name not in self.expected and not columns[name].filled().any():
                del columns[name]
        return Table(columns, lines, self.origin, self.unit, header is not None)

    def _place(self, line: int) -> str:
        return f"{self.unit} {line} of {self.origin}"

    def _filled(self, records: Iterable[Record]) -> Iterator[Record]:
        for line, row in records:
            if row and (row[0].strip(PADDING) or "".join(row).strip(PADDING)):
                yield line, row
            else:
                self.empty_rows.append((line, len(row) > 1))

    def _with_empty_rows(
        self, records: Iterable[Record], start: int, width: int
    ) -> Iterator[Record]:
        """Put back the rows of empty cells that precede the last row. Blank lines stay out."""
        for record in records:
            while self.empty_rows and self.empty_rows[0][0] < record[0]:
                line, cells = self.empty_rows.popleft()
                if line > start and (cells or width == 1):
                    yield line, [""] * width
            yield record

    def _split(self, records: Iterator[Record]) -> tuple[Record | None, Iterator[Record]]:
        """Return the header, if there is one, and the rows of data."""
        head = head_of(records, _size)
        if not head:
            if self.options.skip_rows:
                raise UsageError(f"{self.origin} has nothing left to read; lower --skip-rows")
            raise UsageError(f"{self.origin} is empty; give a file with a table in it")
        rows = [_stripped(row) for _, row in head]
        require_room(self.origin, max(len(row) - row.count("") for row in rows), self.purpose)
        header, first_row, joined = find_start(rows, self.options, self.expected, self.purpose)
        start = first_row if header is None else header
        if start:
            self.note(
                f"the table starts on {self._place(head[start][0])}, and what is above is left "
                "out; --skip-rows sets another start"
            )
        is_guess = not (self.options.header_rows or joined)
        for line, _ in head[start + 1 : first_row] if is_guess else ():
            self.note(
                f"{self._place(line)} is left out as units or a second header; "
                "if it is data, give --header-rows 1"
            )
        if header is None and self.options.header is None:
            self.note(f"{self.origin} has no header, so its columns go by number; or give --header")
        names = None if header is None else (head[header][0], joined or rows[header])
        return names, itertools.chain(head[first_row:], records)

    def _without_total(self, records: Iterator[Record], above: list[Row]) -> Iterator[Record]:
        last = next(records)
        for record in records:
            yield last
            last = record
        label = next(cell.strip() for cell in last[1] if cell.strip())
        is_labelled = above and _TOTAL.fullmatch(label) and not any(label in row for row in above)
        if is_labelled and (not self.purpose.predicting or _sums_up(_stripped(last[1]), above)):
            self.note(f"{self._place(last[0])} is left out as a row of totals")
        else:
            yield last

    def _fewest_cells(self, head: list[Row], needed: int) -> int:
        """Return the fewest cells that a row may have.

        A much shorter row may be a footnote. Between spaces, any cell may be the missing one.
        """
        if self.separator in (SPACES, GAPS):
            return needed
        lengths = sorted(len(row) for row in head if len(row) > 1 or needed == 2)
        return min([needed // 2 + 1, *lengths[1:2]])

    def _fitted(
        self, records: Iterable[Record], needed: int, width: int, fewest: int
    ) -> Iterator[Record]:
        short = []
        for line, row in records:
            if len(row) != width:
                if len(row) < fewest or "".join(row[width:]).strip():
                    raise self._ragged(line, row, width)
                short += [line] * (len(row) < needed)
                row = (row + [""] * width)[:width]
            yield line, row
        if short:
            self.note(
                f"the last cells of {counted(len(short), 'row')} are left off, and count as "
                f"missing; the first is on {self._place(short[0])}"
            )

    def _ragged(self, line: int, row: Row, width: int) -> UsageError:
        remedy = "add the missing cells or remove it"
        if len(row) > width:
            remedy = "name every column, and quote any cell that holds the separator"
        return UsageError(
            f"{self._place(line)}, which starts {quoted(row[0])}, has {counted(len(row), 'cell')} "
            f"where the table has {counted(width, 'column')}; {remedy}, "
            "or give --separator or --skip-rows if the table is misread"
        )

    def _columns(
        self, chunks: pa.ipc.RecordBatchFileReader, names: list[str]
    ) -> Iterator[tuple[str, Column]]:
        missing, decimal = self.options.missing or (), self.options.decimal
        sampled = sample_of_columns(len(names))
        usual = decimal_mark(chunks.get_batch(i)[0][:HEAD_ROWS].to_pylist() for i in sampled)
        targets = {named_or_numbered(name, names) for name in self.expected[:_MOST_TARGETS]}
        for position, name in enumerate(names):
            own = range(position, chunks.num_record_batches, len(names))
            cells, typed = pa.Table.from_batches(map(chunks.get_batch, own)).columns
            # Spreadsheets separate with semicolons where the comma is taken for decimals.
            mark = usual or ("," if self.separator == ";" and contains(cells, ",") else None)
            kept = name in targets, self.purpose.predicting
            typed = typed if pc.any(typed).as_py() else None
            yield name, Column.parse(cells, missing, decimal, mark, *kept, typed)


def require_room(origin: str, columns: int, purpose: Purpose) -> None:
    """Refuse a table that is too wide before its cells are parsed."""
    if purpose.unused_columns is not None:
        require_width(origin, columns - purpose.unused_columns)


def _size(record: Record) -> int:
    return len(record[1])


def _stripped(row: Row) -> Row:
    return [cell.strip(PADDING) for cell in row]


def _sums_up(row: Row, above: list[Row]) -> bool:
    """Return whether a row has the sum of a column above it, or lacks a cell that they all have."""
    for cell, *cells in itertools.zip_longest(row, *above, fillvalue=""):
        total = abs(np.nansum(list(map(parse_number, cells))))
        if abs(parse_number(cell)) >= 0.99 * total > 0 or (all(cells) and not cell):
            return True
    return False


def _write_chunks(
    file: IO[bytes], records: Iterator[Record], width: int, has_types: bool
) -> NDArray[np.intp]:
    """Write each batch of rows as one Arrow chunk for each column, and return the rows' lines."""
    lines: list[int] = []
    with pa.ipc.new_file(file, _CHUNK) as writer:
        while True:
            flat: Row = []
            for line, row in itertools.islice(records, max(_BATCH_CELLS // width, 256)):
                lines.append(line)
                flat += row
            if not flat:
                return np.array(lines, np.intp)
            cells = pc.utf8_trim(pa.array(flat, pa.string()), PADDING)
            typed = np.zeros(len(flat), np.bool_)
            if has_types:
                typed[:] = [isinstance(cell, Typed) for cell in flat]
            batch = pa.record_batch([cells, typed], _CHUNK)
            for position in range(width):
                writer.write_batch(batch.take(np.arange(position, len(flat), width)))
