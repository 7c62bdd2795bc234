"""Tables from data frames and arrays, whose rows are all kept."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import UsageError
from .column import Column
from .numerals import as_numbers
from .options import ReadingOptions
from .records import column_names
from .spool import PADDING
from .table import Table


def frame_table(frame: Any, origin: str, options: ReadingOptions) -> Table:
    if 0 in frame.shape:
        rows, columns = frame.shape
        raise UsageError(f"{origin} has {rows} rows and {columns} columns; give some of each")
    has_header = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = column_names(frame.columns if has_header else [""] * frame.shape[1], origin)
    columns = {name: _column(frame.iloc[:, i], options) for i, name in enumerate(names)}
    declared = frozenset(
        n for n, kind in zip(names, frame.dtypes, strict=True) if kind.name == "category"
    )
    lines = np.arange(1, len(frame) + 1)
    return Table(columns, lines, origin, "row", has_header, categorical=declared)


def _column(series: Any, options: ReadingOptions) -> Column:
    missing = options.missing or ()
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        if missing:
            numbers = np.where(
                np.isin(numbers, as_numbers(pa.array(missing), ".")), np.nan, numbers
            )
        if series.dtype.kind == "f" or not (np.abs(numbers) >= 2**53).any():
            return Column(numbers)
    texts = pa.array(map(str, series.tolist()), pa.large_string(), size=len(series))
    cells = pc.if_else(series.isna().to_numpy(), None, pc.utf8_trim(texts, PADDING))
    return Column.parse(pa.chunked_array([cells]), missing, options.decimal, keep_commas=True)
