"""A table from rows of cells, less its titles, empty rows and totals."""

import dataclasses
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...errors import UsageError
from ..cells import PADDING, decimal_mark, numbered, tidy
from ..column import Column, contains
from ..table import Table
from ..words import Note, counted, named_or_numbered, quoted
from .header import HEAD_ROWS, Record, Row, find_start, sample_of_columns, usual_width
from .options import ReadingOptions

_BATCH_CELLS = 2**18
_CHUNK = pa.schema({"cells": pa.string()})
_IN_MEMORY = 2**26  # bytes of text, beyond which it waits in a temporary file
_MOST_TARGETS = 8  # whose text is kept, lest it be a list of labels such as 3,17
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
    empty_lines: list[int] = dataclasses.field(default_factory=list)

    def table(self, records: Iterator[Record], comma_is_likely: bool = False) -> Table:
        header, body = self._split(self._filled(records))
        first = list(itertools.islice(body, HEAD_ROWS))
        if not first:
            raise UsageError(
                f"{self.origin} has column names but no rows; add rows, "
                "or give --no-header if those are values"
            )
        rows = [row for _, row in first]
        titles = header[1] if header else [""] * usual_width(rows)
        names = column_names(titles, self._place(header[0]) if header else self.origin)
        # Below separators that trail the header, cells may be left off.
        used = (i + 1 for row in [titles, *rows] for i, cell in enumerate(row) if cell.strip())
        needed = min(max(used), len(names))
        body = self._without_total(itertools.chain(first, body), rows[:-1])
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
            lines = _write_chunks(file, self._fitted(body, needed, len(names)), len(names))
            columns = dict(self._columns(pa.ipc.open_file(file), names, comma_is_likely))
        if gaps := [line for line in self.empty_lines if lines[0] < line < lines[-1]]:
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
                self.empty_lines.append(line)

    def _split(self, records: Iterator[Record]) -> tuple[Record | None, Iterator[Record]]:
        """The header, if there is one, and the rows of data."""
        head = [
            (line, [cell.strip(PADDING) for cell in row])
            for line, row in itertools.islice(records, HEAD_ROWS)
        ]
        if not head:
            if self.options.skip_rows:
                raise UsageError(f"{self.origin} has nothing left to read; lower --skip-rows")
            raise UsageError(f"{self.origin} is empty; give a file with a table in it")
        header, first_row = find_start([row for _, row in head], self.options, self.expected)
        start = first_row if header is None else header
        if start:
            self.note(
                f"the table starts on {self._place(head[start][0])}, and what is above is left "
                "out; --skip-rows sets another start"
            )
        if first_row > start + 1:
            self.note(f"{self._place(head[start + 1][0])} is left out as a row of units")
        if header is None and self.options.header is None:
            self.note(f"{self.origin} has no header, so its columns go by number; or give --header")
        return None if header is None else head[header], itertools.chain(head[first_row:], records)

    def _without_total(self, records: Iterator[Record], above: list[Row]) -> Iterator[Record]:
        last = next(records)
        for record in records:
            yield last
            last = record
        label = next(cell.strip() for cell in last[1] if cell.strip())
        if above and _TOTAL.fullmatch(label) and not any(label in row for row in above):
            self.note(f"{self._place(last[0])} is left out as a row of totals")
        else:
            yield last

    def _fitted(self, records: Iterable[Record], needed: int, width: int) -> Iterator[Record]:
        for line, row in records:
            if len(row) != width:
                if len(row) < needed or "".join(row[width:]).strip():
                    raise self._ragged(line, row, width)
                row = (row + [""] * width)[:width]
            yield line, row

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
        self, chunks: pa.ipc.RecordBatchFileReader, names: list[str], comma_is_likely: bool
    ) -> Iterator[tuple[str, Column]]:
        missing, decimal = self.options.missing or (), self.options.decimal
        sampled = sample_of_columns(len(names))
        usual = decimal_mark(chunks.get_batch(i)[0][:HEAD_ROWS].to_pylist() for i in sampled)
        targets = {named_or_numbered(name, names) for name in self.expected[:_MOST_TARGETS]}
        for position, name in enumerate(names):
            own = range(position, chunks.num_record_batches, len(names))
            cells = pa.chunked_array([chunks.get_batch(i)[0] for i in own])
            mark = usual or ("," if comma_is_likely and contains(cells, ",") else None)
            yield name, Column.parse(cells, missing, decimal, mark, keep_commas=name in targets)


def _write_chunks(file: IO[bytes], records: Iterator[Record], width: int) -> NDArray[np.intp]:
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
            for position in range(width):
                chunk = cells.take(np.arange(position, len(flat), width))
                writer.write_batch(pa.record_batch([chunk], _CHUNK))
