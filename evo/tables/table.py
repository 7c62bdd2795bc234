"""Named columns of one length, whose rows remember where they came from."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import UsageError
from .column import Column
from .words import choices, counted, named_or_numbered, quoted


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A table, or a selection of its rows, with each row's place in its source for messages."""

    columns: dict[str, Column]  # with every row; `rows` selects among them
    lines: NDArray[np.intp]
    origin: str
    unit: str  # "line" or "row"
    has_header: bool
    rows: NDArray[np.intp] | None = None
    categorical: frozenset[str] = frozenset()  # a data frame's columns of type `category`
    textual: frozenset[str] = frozenset()  # its columns of digits that are typed as text
    day_first: bool | None = None  # as the user gave it
    code_pages: Sequence[str] = ()  # the file's code page, or none for Unicode
    index_times: Column | None = None  # a data frame's index of dates, which is no input

    def __len__(self) -> int:
        return len(self.lines if self.rows is None else self.rows)

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def column(self, name: str) -> Column:
        whole = self.columns[name]
        return whole if self.rows is None else whole.take(self.rows)

    def find(self, name_or_number: str | int, role: str) -> str:
        if name := named_or_numbered(name_or_number, self.names):
            return name
        remedy = choices(name_or_number, self.names)
        if not self.has_header:
            remedy = f"it has no header, so give a number from 1 to {len(self.columns):,}"
            remedy += ", or --header if its first line is one" * (self.unit == "line")
        raise UsageError(f"{self.origin} has no column {name_or_number!r} for {role}; {remedy}")

    def take(self, row_indices: ArrayLike) -> "Table":
        rows = np.asarray(row_indices, np.intp)
        return dataclasses.replace(self, rows=rows if self.rows is None else self.rows[rows])

    def place(self, row: int) -> str:
        line = self.lines[row if self.rows is None else self.rows[row]]
        return f"{self.unit} {line} of {self.origin}"

    def cells(self, name: str, which: NDArray[np.bool_]) -> str:
        """Describe the earliest of some cells, its place and how many more there are."""
        rows = np.flatnonzero(which)
        row = int(rows[0] if self.rows is None else rows[self.rows[rows].argmin()])
        more = f" (and {counted(len(rows) - 1, 'more cell')})" * (len(rows) > 1)
        return f"{quoted(self.column(name).text(row))} on {self.place(row)}{more}"

    def numbers(self, name: str, other_remedy: str = "") -> NDArray[np.float64]:
        """Return a column as numbers, with NaN for missing or infinite ones. Raises UsageError."""
        column = self.column(name)
        if (words := column.words()).any():
            cells = self.cells(name, words)
            if column.ambiguous:
                raise UsageError(
                    f"column {name!r} has {cells}, where a comma may mark decimals or thousands; "
                    "give --decimal , for decimals or --decimal . for thousands"
                )
            raise UsageError(
                f"column {name!r} should hold numbers but has {cells}; "
                f"correct it, or give --missing TEXT if it means no value{other_remedy}"
            )
        return np.where(np.isfinite(column.numbers), column.numbers, np.nan)
