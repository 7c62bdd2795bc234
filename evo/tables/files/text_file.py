"""Rows of cells from a text file, whatever its encoding and separator."""

import contextlib
import csv
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from bs4 import UnicodeDammit

from ...errors import UsageError
from ..cells import folded, is_number
from ..words import Note
from .header import Record, head_of, sample_of_columns, usual_width
from .options import ReadingOptions

ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # where no byte-order mark names one
SPACES, GAPS, NOTHING = " ", "  ", "\x1f"  # GAPS lets a cell hold single spaces
SEPARATORS = ["\t", ";", ",", "|", SPACES, GAPS]
_BLOCK = 2**16
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")

# It would print a warning about an empty file, for which we have a message.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def text_records(
    file: IO[bytes], origin: str, options: ReadingOptions, note: Note, expected: Sequence[str]
) -> tuple[Iterator[Record], str]:
    """The file's rows, and the separator between their cells."""
    encoding = options.encoding or _encoding(file)
    skipped = options.skip_rows or 0
    lines = itertools.islice(_lines(file, encoding, origin), skipped, None)
    head = head_of(lines, lambda line: len(line) // 16)
    sample = "".join(head)
    if len(_CONTROL.findall(sample)) > 2 + len(sample) / 20:
        raise UsageError(
            f"{origin} is not text in a known encoding; save the table as CSV, xlsx or Parquet, "
            "or give --encoding"
        )
    if not options.encoding and not encoding.startswith("utf"):
        note(f"{origin} is read as {encoding}; give --encoding if its letters come out wrong")
    separator = options.separator
    if declared := re.match(r'"?sep=(.)"?[^\w\n]*\n', sample, re.IGNORECASE):
        separator, head[0] = separator or declared[1], ""
    separator = separator or _separator(head, expected)
    return _records(itertools.chain(head, lines), separator, skipped, origin), separator


def _encoding(file: IO[bytes]) -> str:
    blocks = iter(lambda: file.read(_BLOCK), b"")
    content = b"".join(block for block in blocks if not block.isascii())  # ASCII fits any encoding
    file.seek(0)
    return UnicodeDammit(content, user_encodings=ENCODINGS).original_encoding or "utf-8"


def _lines(file: IO[bytes], encoding: str, origin: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(file, encoding) as text:
            yield text.readline().removeprefix("\ufeff")
            yield from text
    except UnicodeError as error:
        raise UsageError(
            f"{origin} is not {encoding} throughout; save it as UTF-8, or give its --encoding"
        ) from error


def _separator(head: list[str], expected: Sequence[str]) -> str:
    """The separator that gives the most rows of one width, and then the most numbers."""
    first = next((line for line in head if line.strip()), "")
    if len(expected) == 1 and folded(first).strip('"') == folded(expected[0]):
        return NOTHING
    scores = {}
    for separator in SEPARATORS:
        rows = []
        with contextlib.suppress(csv.Error):
            for row in _reader(head, separator):
                rows += [row] * any(cell.strip() for cell in row)
        if rows and (width := usual_width(rows)) > 1:
            regular = [row for row in rows if len(row) == width]
            sampled = sample_of_columns(width)
            numbers = sum(is_number(row[i].strip()) for row in regular[-20:] for i in sampled)
            if separator not in (SPACES, GAPS) and len(rows[0]) == max(map(len, rows)):
                regular = [row for row in rows if len(row) > 1]  # the others may stop early
            scores[separator] = (len(regular) / len(rows), numbers / len(sampled))
    return max(scores, key=scores.__getitem__, default=NOTHING)


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    elif separator == GAPS:
        lines = (re.sub(r"\s{2,}|\t", "\t", line.strip()) + "\n" for line in lines)
    delimiter = "\t" if separator == GAPS else separator
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _records(lines: Iterable[str], separator: str, skipped: int, origin: str) -> Iterator[Record]:
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    line = skipped + 1
    try:
        for row in _reader(remembered(), separator):
            if len(taken) > 1:  # a quote left open would swallow the rows below it
                list(_reader(taken, separator, strict=True))
            yield line, row
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise UsageError(
            f"line {line} of {origin} opens a quote that is not closed, or has a cell of over "
            f"{csv.field_size_limit():,} characters; close the quote or shorten the cell"
        ) from error
