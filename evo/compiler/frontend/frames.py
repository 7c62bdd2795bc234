"""Stand-ins for pandas's frames, columns and rows. The compiler reads their methods.

They are named tuples, whose own operators the compiler needs, so `own_getitem` is the stand-in's
`__getitem__`, and so on.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from ..builder import current


class Series(NamedTuple):
    """A column, whose labels count up from `first`, or a row, whose labels are its `names`."""

    values: Any
    first: Any = None
    names: Any = None

    @property
    def iloc(self) -> "ByPlace":
        return ByPlace(self)

    @property
    def loc(self) -> "Series":
        return self

    iat, at = iloc, loc

    def at_place(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return self.values[key]
        return Series(self.values[key], None, None if self.names is None else self.names[key])

    def own_getitem(self, key: Any) -> Any:
        if isinstance(key, list):
            return Series(np.array([self[name] for name in key]), None, tuple(key))
        if self.names is not None:
            return self.values[self.names.index(key)]
        return self.at_place(key) if isinstance(key, slice) else self.values[_place(self, key)]

    def own_getattr(self, name: str) -> Any:
        if self.names is not None and name in self.names:
            return self[name]
        return getattr(self.to_numpy(), name) if name in _AS_FOR_ARRAYS else self.missing(name)

    def own_len(self) -> int:
        return len(self.values)

    def own_contains(self, name: Any) -> bool:
        return name in self.names

    def own_array(self) -> Any:
        return self.to_numpy()

    def get(self, name: Any, default: Any = None) -> Any:
        return self[name] if name in self.names else default

    def drop(self, labels: Any) -> Any:
        dropped = labels if isinstance(labels, list) else [labels]
        return self[[name for name in self.names if name not in dropped]]

    def to_numpy(self, dtype: Any = None) -> Any:
        return np.asarray(self.values, dtype)

    def astype(self, dtype: Any) -> "Series":
        return Series(np.array(self.values, dtype), self.first, self.names)

    def std(self, ddof: int = 1) -> Any:
        return np.std(self.values, ddof=ddof)


class Frame(NamedTuple):
    """Its `columns_apart` are None if all have the dtype of `values`, which is None if any is text."""

    values: Any
    columns_apart: Any
    columns: Any
    first: Any  # the label of the first row, if the labels count up from there
    rows: Any

    @property
    def iloc(self) -> "ByPlace":
        return ByPlace(self)

    @property
    def loc(self) -> "ByLabel":
        return ByLabel(self)

    iat, at = iloc, loc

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
            return Frame(values, apart, self.columns, None, len(range(self.rows)[key]))
        if self.values is None:
            return Series(tuple([x[key] for x in self.columns_apart]), None, self.columns)  # noqa: C409
        return Series(self.values[key], None, self.columns)

    def own_getitem(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self.at_place(key)
        if not isinstance(key, list):
            return Series(self.column(self.columns.index(key)), self.first)
        apart = [self.column(self.columns.index(name)) for name in key]
        return Frame(np.stack(apart, 1), apart, tuple(key), self.first, self.rows)

    def own_getattr(self, name: str) -> Any:
        return self[name] if name in self.columns else self.missing(name)

    def own_len(self) -> Any:
        return self.rows

    def own_contains(self, name: Any) -> bool:
        return name in self.columns

    def own_array(self) -> Any:
        return self.to_numpy()

    def to_numpy(self, dtype: Any = None) -> Any:
        return np.asarray(self.values, dtype)


class ByPlace(NamedTuple):
    owner: Any

    def own_getitem(self, key: Any) -> Any:
        return self.owner.at_place(key)


class ByLabel(NamedTuple):
    frame: Any

    def own_getitem(self, key: Any) -> Any:
        frame, label = self.frame, key[0] if isinstance(key, tuple) else key
        if isinstance(label, slice):  # whose end is included
            start = None if label.start is None else max(label.start - frame.first, 0)
            stop = None if label.stop is None else max(label.stop - frame.first + 1, 0)
            part = frame.at_place(slice(start, stop))
            return part[key[1]] if isinstance(key, tuple) else part
        if isinstance(key, tuple) and not isinstance(key[1], list):
            return frame[key[1]][label]
        row = frame.at_place(_place(frame, label))
        return row[key[1]] if isinstance(key, tuple) else row


_AS_FOR_ARRAYS = "mean", "sum", "min", "max", "shape", "size", "tolist", "item", "any", "all"


def _place(owner: Any, label: Any) -> Any:
    assert label >= owner.first  # which is refused if the labels do not count up
    return label - owner.first


def _picked(names: Any, key: Any) -> list[Any]:
    return list(names[key]) if isinstance(key, slice) else [names[place] for place in key]


def is_pandas(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas) and isinstance(value, pandas.DataFrame | pandas.Series)  # type: ignore[union-attr]


def plain(value: Any) -> Any:
    """Return the stand-in for a constant, which is made only once."""
    if not is_pandas(value):
        return value
    known = current().lessons.notes
    if (Frame, id(value)) not in known:
        known[Frame, id(value)] = value, stand_in(value)
    return known[Frame, id(value)][1]


def stand_in(value: Any) -> Any:
    """Return the stand-in for a frame or a series, and anything else as it is."""
    if not is_pandas(value):
        return value
    labels = value.index.to_numpy()
    counts_up = labels.dtype.kind == "i" and len(labels) and (np.diff(labels) == 1).all()
    first = int(labels[0]) if counts_up else None
    if value.ndim == 1:
        is_row = len(labels) <= 256 and all(isinstance(each, str) for each in labels)
        return Series(_column(value), first, tuple(labels) if is_row else None)
    apart = tuple(_column(value.iloc[:, place]) for place in range(value.shape[1]))
    are_numbers = all(each is not None and each.dtype.kind in "iuf" for each in apart)
    values = value.to_numpy() if are_numbers else None
    is_uniform = are_numbers and len({each.dtype for each in apart}) == 1
    return Frame(values, None if is_uniform else apart, tuple(value.columns), first, len(value))


def _column(series: Any) -> Any:
    """Dates, and text that is not a few categories, are None, so that using them is refused."""
    values = series.to_numpy()
    return values if values.dtype.kind in "biuf" or len(set(values[:1000])) <= 32 else None
