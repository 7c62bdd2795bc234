"""Read a table from a file, a data frame or an array."""

import contextlib
import dataclasses
import gzip
import io
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...checks import nearest
from ...errors import UsageError
from ..cells import PADDING, parse_number
from ..column import Column
from ..table import Table
from ..words import Note
from .options import Purpose, ReadingOptions
from .records import RecordReader, column_names, require_room
from .text_file import CODE_PAGES, detect_encoding, text_records
from .workbook import sheet_records

OTHER_FORMATS = {".htm", ".html", ".json", ".jsonl", ".pdf", ".xml"}
_FITTING = Purpose()


def read_table(
    source: Any,
    options: ReadingOptions,
    note: Note,
    expected: Sequence[str | int] = (),
    purpose: Purpose = _FITTING,
) -> Table:
    """Read a table. `expected` holds names that it should have, which help to find its header."""
    if isinstance(source, str | os.PathLike):
        with _opened(path := Path(source)) as file:
            table = _read_file(file, path, options, note, list(map(str, expected)), purpose)
    elif isinstance(source, pd.DataFrame):
        table = _frame_table(source, "the data frame", options, purpose)
    elif isinstance(source, np.ndarray) and source.ndim == 2:
        table = _frame_table(pd.DataFrame(source, copy=False), "the array", options, purpose)
    else:
        given = f"of shape {source.shape}" if hasattr(source, "shape") else ""
        raise UsageError(
            f"a table cannot be a {type(source).__name__} {given}".strip()
            + "; give a path, a pandas DataFrame or a 2-D array"
        )
    for name, column in table.columns.items():
        if (infinite := np.isinf(column.numbers)).any() and column.is_numeric():
            note(f"column {name!r} has {table.cells(name, infinite)}; infinity counts as missing")
    return dataclasses.replace(table, day_first=options.day_first)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as a seekable stream, unpacking any gzip. Errors in reading become UsageError."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; give a file with a table in it")
    try:
        with path.expanduser().open("rb") as opened:
            file: IO[bytes] = opened if opened.seekable() else io.BytesIO(opened.read())
            is_packed = _starts_with(file, b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_packed else file
    except FileNotFoundError as error:
        raise UsageError(f"there is no file {path}; {_nearby(path)}") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"cannot read {path}: {cause}; check the file") from error


def _read_file(
    file: IO[bytes],
    path: Path,
    options: ReadingOptions,
    note: Note,
    expected: list[str],
    purpose: Purpose,
) -> Table:
    origin = path.name
    if _starts_with(file, b"PAR1\x15"):
        return _frame_table(_parquet_frame(file, origin), origin, options, purpose)
    if _starts_with(file, b"PK\x03\x04"):
        records, sheet = sheet_records(file, origin, options, note, expected, purpose)
        origin = f"sheet {sheet!r} of {origin}"
        return RecordReader(origin, "row", options, note, expected, purpose).table(records)
    if _starts_with(file, b"\xd0\xcf\x11\xe0"):
        raise UsageError(f"{origin} is an old or locked workbook; save it as plain xlsx or CSV")
    if path.suffix.lower() in OTHER_FORMATS:
        raise UsageError(f"{path.suffix} files are not read; save {origin} as CSV, xlsx or Parquet")
    encoding = options.encoding or detect_encoding(file, origin, purpose.code_pages or CODE_PAGES)
    records, separator = text_records(file, encoding, origin, options, note, expected)
    table = RecordReader(origin, "line", options, note, expected, purpose, separator).table(records)
    return dataclasses.replace(table, code_pages=[encoding] * (encoding in CODE_PAGES))


def _starts_with(file: IO[bytes], signature: bytes) -> bool:
    start = file.read(len(signature))
    file.seek(0)
    return start == signature


def _parquet_frame(file: IO[bytes], origin: str) -> Any:
    try:
        frame = pq.ParquetFile(file).read().to_pandas(split_blocks=True, self_destruct=True)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{origin} is a damaged Parquet file; save or copy it again") from error
    return frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame


def _frame_table(frame: Any, origin: str, options: ReadingOptions, purpose: Purpose) -> Table:
    """Convert a data frame to a table, keeping every row."""
    if 0 in frame.shape:
        rows, columns = frame.shape
        raise UsageError(f"{origin} has {rows} rows and {columns} columns; give some of each")
    require_room(origin, frame.shape[1], purpose)
    has_header = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = column_names(frame.columns if has_header else [""] * frame.shape[1], origin)
    series = {name: frame.iloc[:, position] for position, name in enumerate(names)}
    columns = {name: _frame_column(each, options, purpose) for name, each in series.items()}
    declared = frozenset(name for name, each in series.items() if each.dtype.name == "category")
    # Where every column is text, that says nothing of any one.
    has_types = any(kind.kind in "iuf" for kind in frame.dtypes)
    textual = frozenset(name for name, each in series.items() if has_types and _is_digits(each))
    lines = np.arange(1, len(frame) + 1)
    table = Table(columns, lines, origin, "row", has_header, categorical=declared, textual=textual)
    return dataclasses.replace(table, index_times=_index_times(frame.index))


def _index_times(index: Any) -> Column | None:
    """Return the seconds since 1970 of a data frame's index, if a level of it holds dates."""
    for level in map(index.get_level_values, range(index.nlevels)):
        times = level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level
        if isinstance(times, pd.DatetimeIndex):
            elapsed = times - pd.Timestamp(0, unit="s", tz=times.tz)
            return Column(elapsed.total_seconds().to_numpy(np.float64))
    return None


def _is_digits(series: Any) -> bool:
    return series.dtype.kind == "O" and all(
        isinstance(cell, str) and cell.isdigit() for cell in series.dropna()
    )


def _frame_column(series: Any, options: ReadingOptions, purpose: Purpose) -> Column:
    missing = options.missing or ()
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        if missing:
            numbers = np.where(np.isin(numbers, list(map(parse_number, missing))), np.nan, numbers)
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return Column(numbers)
    values = series.tolist()
    texts = pa.array(map(str, values), pa.large_string(), size=len(series))
    cells = pc.if_else(series.isna().to_numpy(), None, pc.utf8_trim(texts, PADDING))
    typed = pa.chunked_array([[isinstance(value, float | np.floating) for value in values]])
    return Column.parse(
        pa.chunked_array([cells]),
        missing,
        options.decimal,
        keep_commas=True,
        keep_markers=not purpose.legacy,
        typed=None if purpose.legacy else typed,
    )


def _nearby(path: Path) -> str:
    with contextlib.suppress(OSError):
        if match := nearest(path.name, (entry.name for entry in path.parent.iterdir())):
            return f"did you mean {path.with_name(match)}?"
    return "check the path"
