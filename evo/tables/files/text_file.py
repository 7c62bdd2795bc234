"""Read rows of cells from a text file, detecting its encoding and separator."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import chardet

from ...errors import UsageError
from ..cells import folded, is_number
from ..words import Note, quoted
from .header import Record, head_of, sample_of_columns, usual_width
from .options import ReadingOptions

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
CODE_PAGES = [  # of Windows; gb18030 and big5hkscs are supersets of its two Chinese ones
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
]
# A few letters fit several code pages about equally, and the Western one is by far the commonest.
_LEADS: dict[str | None, float] = {"cp1252": 0.007}
SPACES, GAPS, NOTHING = " ", "  ", "\x1f"  # GAPS lets a cell hold single spaces
SEPARATORS = ["\t", ";", ",", "|", SPACES, GAPS]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def detect_encoding(file: IO[bytes], origin: str, code_pages: Sequence[str]) -> str:
    """Return the file's encoding, which is a form of Unicode or one of `code_pages`."""
    # Lines of plain ASCII fit every code page, and would drown the few that tell them apart.
    sample = file.readline() + b"".join(line for line in file if not line.isascii() or 0 in line)
    file.seek(0)
    candidates = [*UNICODE, "ascii", *code_pages]
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, compat_names=False
    )
    best = max(found, key=lambda each: each["confidence"] + _LEADS.get(each["encoding"], 0))
    if not (encoding := best["encoding"]):
        raise _not_text(origin)
    return encoding


def _not_text(origin: str) -> UsageError:
    return UsageError(
        f"{origin} is not text in a known encoding; save the table as CSV, xlsx or Parquet, "
        "or give --encoding"
    )


def text_records(
    file: IO[bytes],
    encoding: str,
    origin: str,
    options: ReadingOptions,
    note: Note,
    expected: Sequence[str],
) -> tuple[Iterator[Record], str]:
    """Return the file's rows, and the separator between their cells."""
    skipped = options.skip_rows or 0
    lines = itertools.islice(_lines(file, encoding, origin), skipped, None)
    head = head_of(lines, lambda line: len(line) // 16)
    sample = "".join(head)
    if len(_CONTROL.findall(sample)) > 2 + len(sample) / 20:
        raise _not_text(origin)
    if not options.encoding and not encoding.startswith(("utf", "ascii")):
        example = next((word for word in re.split(r"[\s,;|]", sample) if not word.isascii()), "")
        shown = f", which gives {quoted(example)}" * bool(example)
        note(f"{origin} is read as {encoding}{shown}; give --encoding if its letters are wrong")
    separator = options.separator
    if declared := re.match(r'"?sep=(.)"?[^\w\n]*\n', sample, re.IGNORECASE):
        separator, head[0] = separator or declared[1], ""
    separator = separator or _separator(head, expected)
    return _records(itertools.chain(head, lines), separator, skipped, origin), separator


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
    """Return the separator that gives the most rows of one width, and then the most numbers."""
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
