"""Stand-ins for pandas's frames, columns and rows, whose methods the compiler inlines.

The stand-ins are named tuples, and the compiler itself indexes and iterates over them as tuples. So
they cannot override special methods: `own_getitem` stands for `__getitem__`, and so on.
"""

import sys
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ..builder import current
from .characters import Characters, are_characters
from .context import NotCompiled
from .unknown import Unknown


class Column(Enum):
    """A marker for a column that is not compiled, such as text with many categories."""

    OPAQUE = auto()


OPAQUE = Column.OPAQUE


class Dates(NamedTuple):
    """One time, or a column of them: the days since 1970, and the seconds since midnight."""

    days: Any
    seconds: Any

    @property
    def hour(self) -> Any:
        return self.seconds // 3600

    @property
    def minute(self) -> Any:
        return self.seconds // 60 % 60

    @property
    def dayofweek(self) -> Any:
        return (self.days + 3) % 7

    def weekday(self) -> Any:
        return self.dayofweek

    def own_getitem(self, key: Any) -> "Dates":
        return Dates(self.days[key], self.seconds[key])

    def own_getattr(self, name: str) -> Any:
        return self._civil()[_CIVIL.index(name)] if name in _CIVIL else _refuse(name)

    def own_len(self) -> int:
        return len(self.days)

    def own_array(self) -> Any:
        return _refuse("values")

    def _civil(self) -> tuple[Any, Any, Any]:
        """Return the year, month and day.

        It counts in eras of 400 years, whose years begin in March so that a leap day comes last.
        """
        era, day = divmod(self.days + 719_468, 146_097)
        year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
        day = day - (365 * year + year // 4 - year // 100)
        month = (5 * day + 2) // 153
        day = day - (153 * month + 2) // 5 + 1
        return 400 * era + year + month // 10, (month + 2) % 12 + 1, day


class Series(NamedTuple):
    """A column, whose labels count up from `first`, or a row, whose labels are its `names`."""

    values: Any
    first: Any = None
    names: Any = None

    @property
    def iloc(self) -> "ByPlace":
        return ByPlace(self)

    @property
    def loc(self) -> "ByLabel":
        return ByLabel(self)

    def at_place(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return self.values[key]
        names = None if self.names is None else self.names[key]
        return Series(self.values[key], _first_in(self.first, len(self.values), key), names)

    def at_label(self, key: Any) -> Any:
        return (
            self.at_place(_places(self, key)) if isinstance(key, slice) else self.own_getitem(key)
        )

    def own_getitem(self, key: Any) -> Any:
        if isinstance(key, list):
            return Series(np.array([self.own_getitem(name) for name in key]), None, tuple(key))
        if isinstance(key, slice):
            return self.at_place(key)
        if self.names is not None:
            return self.values[_place_of_name(self.names, key)]
        assert key - self.first < len(self.values)  # pandas raises KeyError, not IndexError
        return self.values[_place(self, key)]

    def own_getattr(self, name: str) -> Any:
        if name in ("at", "iat"):
            return self.loc if name == "at" else self.iloc
        if self.names is not None and name in self.names:
            return self.own_getitem(name)
        return getattr(self.to_numpy(), name) if name in _AS_FOR_ARRAYS else _refuse(name)

    def own_len(self) -> int:
        return len(self.values)

    def own_contains(self, name: Any) -> bool:
        return name in self.names

    def own_array(self) -> Any:
        return self.to_numpy()

    def get(self, name: Any, default: Any = None) -> Any:
        return self.own_getitem(name) if name in self.names else default

    def drop(self, labels: Any) -> Any:
        dropped = labels if isinstance(labels, list) else [labels]
        return self.own_getitem([name for name in self.names if name not in dropped])

    def to_numpy(self, dtype: Any = None) -> Any:
        return np.asarray(self.values, dtype)

    def astype(self, dtype: Any) -> "Series":
        return Series(np.array(self.values, dtype), self.first, self.names)

    def own_like(self, values: Any, other: Any) -> "Series":
        """Label an operator's result. Operands' labels must match, as pandas would align them."""
        if isinstance(other, Series):
            assert self.names == other.names and self.first == other.first
            assert self.names is not None or self.first is not None
        return Series(values, self.first, self.names)

    # These reductions skip NaN, as in pandas.
    def sum(self) -> Any:
        return np.nansum(self.to_numpy())

    def mean(self) -> Any:
        return np.nanmean(self.to_numpy())

    def min(self) -> Any:
        return np.nanmin(self.to_numpy())

    def max(self) -> Any:
        return np.nanmax(self.to_numpy())

    def std(self, ddof: int = 1) -> Any:
        return np.nanstd(self.to_numpy(), ddof=ddof)


class Frame(NamedTuple):
    """A stand-in for a DataFrame.

    `values` is the whole table as a matrix, or None unless every column is numeric. `columns_apart`
    has each column separately, or is None if all the columns share one dtype.
    """

    values: Any
    columns_apart: Any
    columns: Any
    first: Any  # the label of the first row, if the labels count up from there
    rows: Any
    dates: Any = None  # the row labels, if they are dates

    @property
    def iloc(self) -> "ByPlace":
        return ByPlace(self)

    @property
    def loc(self) -> "ByLabel":
        return ByLabel(self)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.columns)

    def column(self, place: int) -> Any:
        return self.values[:, place] if self.columns_apart is None else self.columns_apart[place]

    def at_place(self, key: Any) -> Any:
        if isinstance(key, tuple):
            if isinstance(key[1], slice | list):
                return self.at_place(key[0])[_picked(self.columns, key[1])]
            return Series(self.column(key[1])).at_place(key[0])
        if isinstance(key, slice):
            values = None if self.values is None else self.values[key]
            apart = None if self.columns_apart is None else [x[key] for x in self.columns_apart]
            first = _first_in(self.first, self.rows, key)
            dates = None if self.dates is None else self.dates[key]
            return Frame(values, apart, self.columns, first, len(range(self.rows)[key]), dates)
        if self.values is None:
            return Series(tuple([x[key] for x in self.columns_apart]), None, self.columns)
        return Series(self.values[key], None, self.columns)

    def own_getitem(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self.at_place(key)
        if not isinstance(key, list):
            return Series(self.column(_place_of_name(self.columns, key)), self.first)
        apart = [self.column(_place_of_name(self.columns, name)) for name in key]
        return Frame(np.stack(apart, 1), apart, tuple(key), self.first, self.rows)

    def own_getattr(self, name: str) -> Any:
        if name in ("at", "iat"):
            return self.loc if name == "at" else self.iloc
        if name == "index" and self.dates is not None:
            return self.dates
        if name == "index" and self.first is not None:
            return range(self.first, self.first + self.rows)
        return self.own_getitem(name) if name in self.columns else _refuse(name)

    def at_label(self, key: Any) -> Any:
        label = key[0] if isinstance(key, tuple) else key
        if isinstance(label, slice):
            part = self.at_place(_places(self, label))
        elif isinstance(key, tuple) and not isinstance(key[1], list | slice):
            return self.own_getitem(key[1]).own_getitem(label)
        else:
            assert label - self.first < self.rows  # pandas raises KeyError, not IndexError
            part = self.at_place(_place(self, label))
        if not isinstance(key, tuple):
            return part
        assert not isinstance(key[1], slice) or key[1].start is key[1].stop is None
        return part if isinstance(key[1], slice) else part.own_getitem(key[1])

    def own_like(self, values: Any, other: Any) -> "Frame":
        """Label an operator's result. Operands' labels must match, as pandas would align them."""
        if isinstance(other, Series):
            assert other.names == self.columns
        elif isinstance(other, Frame):
            assert other.columns == self.columns and other.first - self.first == 0
        return Frame(values, None, self.columns, self.first, self.rows)

    def own_len(self) -> Any:
        return self.rows

    def own_contains(self, name: Any) -> bool:
        return name in self.columns

    def own_array(self) -> Any:
        return self.to_numpy()

    def to_numpy(self, dtype: Any = None) -> Any:
        return np.asarray(self.values, dtype)


class ByPlace(NamedTuple):
    """The `iloc` indexer."""

    owner: Any

    def own_getitem(self, key: Any) -> Any:
        return self.owner.at_place(key)


class ByLabel(NamedTuple):
    """The `loc` indexer."""

    owner: Any

    def own_getitem(self, key: Any) -> Any:
        return self.owner.at_label(key)


_CIVIL = "year", "month", "day"
_AS_FOR_ARRAYS = "shape", "size", "tolist", "item", "any", "all"
# These pandas attributes have no side effects, so they are no obstacle in code that only logs.
_HARMLESS = (
    *("index", "name", "to_dict", "to_list", "to_string", "unique", "head", "tail", "copy"),
    *("date", "time", "strftime", "isoformat", "timestamp", "to_pydatetime", "values"),
)


def _refuse(name: str) -> Any:
    problem = NotCompiled(f"pandas's .{name} is not compiled; use it in __init__, or take .values")
    return Unknown.due_to(problem, is_shared=name not in _HARMLESS)


vars(_refuse)["intrinsic"] = _refuse


def _place_of_name(names: Any, name: Any) -> Any:
    assert name in names  # pandas raises KeyError, so `index` must not raise ValueError
    return names.index(name)


def _places(owner: Any, labels: Any) -> slice:
    """Convert a slice of labels, whose end is included, to a slice of positions."""
    start = None if labels.start is None else max(labels.start - owner.first, 0)
    stop = None if labels.stop is None else max(labels.stop - owner.first + 1, 0)
    assert labels.step is None or labels.step > 0
    return slice(start, stop, labels.step)


def _first_in(first: Any, length: Any, part: Any) -> Any:
    """Return the first label of a slice, if its labels count up."""
    if first is None or part.step is not None:
        return None
    start = 0 if part.start is None else part.start
    return first + (max(start + length, 0) if start < 0 else start)


def _place(owner: Any, label: Any) -> Any:
    # This does not compile if `first` is None, as for labels that do not count up.
    assert label >= owner.first
    return label - owner.first


def _picked(names: Any, key: Any) -> list[Any]:
    return list(names[key]) if isinstance(key, slice) else [names[place] for place in key]


def is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def plain(value: Any) -> Any:
    """Return the cached stand-in for a pandas constant, and any other value as it is."""
    if not is_pandas(value):
        return value
    known = current().facts.notes
    if (Frame, id(value)) not in known:
        known[Frame, id(value)] = value, stand_in(value)
    return known[Frame, id(value)][1]


def stand_in(value: Any) -> Any:
    """Return the stand-in for a frame, a series or characters, and anything else as it is."""
    if are_characters(value):
        return Characters(value.view(np.int32))
    if not is_pandas(value):
        return value
    labels = value.index.to_numpy()
    counts_up = labels.dtype.kind == "i" and len(labels) and (np.diff(labels) == 1).all()
    first = int(labels[0]) if counts_up else None
    if value.ndim == 1:
        is_row = len(labels) <= 256 and all(isinstance(each, str) for each in labels)
        return Series(_column(value), first, tuple(labels) if is_row else None)
    apart = tuple(_column(value.iloc[:, place]) for place in range(value.shape[1]))
    are_numbers = all(isinstance(each, np.ndarray) and each.dtype.kind in "iuf" for each in apart)
    values = value.to_numpy() if are_numbers else None
    is_uniform = are_numbers and len({each.dtype for each in apart}) == 1
    dates, names = _dates(labels), tuple(value.columns)
    return Frame(values, None if is_uniform else apart, names, first, len(value), dates)


def _dates(values: Any) -> Dates | None:
    """Convert times to Dates, or return None if any has a zone or a fraction of a second."""
    if values.dtype.kind != "M" or (values != (whole := values.astype("M8[s]"))).any():
        return None
    return Dates(*np.divmod(whole.astype(np.int64), 86_400))


def _column(series: Any) -> Any:
    values = series.to_numpy()
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "M":
        return _dates(values) or OPAQUE
    are_categories = all(isinstance(x, str) for x in values[:1000]) and len(set(values)) <= 32
    return values if are_categories else OPAQUE
