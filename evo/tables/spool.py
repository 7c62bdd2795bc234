"""Cells that arrive by row and leave by column. As text, they take thrice the room of numbers."""

import itertools
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .header import Record

PADDING = " \t\r\n\0\x1a\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{IDEOGRAPHIC SPACE}\ufeff"
_BATCH_CELLS = 2**18
_SCHEMA = pa.schema({"cells": pa.string()})


class Spool:
    def __init__(self, file: IO[bytes], records: Iterator[Record], width: int) -> None:
        self._file = file
        self._spans: list[list[tuple[int, int]]] = [[] for _ in range(width)]
        lines = []
        while batch := self._write_batch(records, width):
            lines.append(np.array(batch, np.intp))
        self.lines = np.concatenate(lines)

    def _write_batch(self, records: Iterator[Record], width: int) -> list[int]:
        lines, flat = [], []
        for line, row in itertools.islice(records, max(_BATCH_CELLS // width, 256)):
            lines.append(line)
            flat += row
        cells = pc.utf8_trim(pa.array(flat, pa.string()), PADDING)
        for position, spans in enumerate(self._spans if lines else []):
            chunk = pa.record_batch([cells.take(np.arange(position, len(flat), width))], _SCHEMA)
            spans.append((self._file.tell(), self._file.write(chunk.serialize())))
        return lines

    def column(self, position: int, batches: int | None = None) -> pa.ChunkedArray:
        chunks = []
        for start, size in self._spans[position][:batches]:
            self._file.seek(start)
            chunks.append(pa.ipc.read_record_batch(self._file.read(size), _SCHEMA).column(0))
        return pa.chunked_array(chunks)
