"""Reading the tables that some strategies leave in a run directory."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..errors import EvoError
from .curves import Column


@contextmanager
def columns_of(table: Path) -> Iterator[dict[str, Column]]:
    """Yield a table's numeric columns by name.

    A KeyError or ValueError in the caller's `with` block is also reported as a damaged file.
    """
    try:
        with table.open(encoding="utf-8-sig") as file:
            names = next(csv.reader(file))
            numeric = {name: place for place, name in enumerate(names) if name != "file"}
            cells = np.loadtxt(file, str, delimiter=",", usecols=list(numeric.values()), ndmin=2)
        rows = np.where(cells == "", "nan", cells).astype(float)  # untested networks have no score
        yield dict(zip(numeric, rows.T, strict=True))
    except (OSError, ValueError, KeyError, StopIteration, csv.Error) as error:
        raise EvoError(f"{table} is not as evo wrote it; use an intact copy") from error
