"""Observation and action spaces, as a network meets them: a flat row of numbers.

They mirror Gymnasium's, but are plain data that a champion file can hold.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Row = NDArray[np.float32]
Head = tuple[int, float, float]  # choices (0 for a plain number), low, high
Space: TypeAlias = "Numbers | Choices | Group"


class Numbers:
    """An array within bounds. Each entry is one input, or one output squashed into its bounds."""

    def __init__(self, low: NDArray[Any], high: NDArray[Any]) -> None:
        self.low, self.high, self.shape, self.dtype = low, high, low.shape, low.dtype
        self.width = low.size
        bounds = zip(low.ravel().tolist(), high.ravel().tolist(), strict=True)
        self.heads: list[Head] = [(0, float(least), float(most)) for least, most in bounds]

    @classmethod
    def unbounded(cls, width: int) -> "Numbers":
        high = np.full(width, np.inf, np.float32)
        return cls(-high, high)

    def encode(self, value: Any, row: Row) -> None:
        is_flat = type(value) is np.ndarray and value.shape == self.shape == row.shape
        row[...] = value if is_flat else _with_shape(value, self.shape).ravel()

    def decode(self, row: Row) -> Any:
        """One value from a row, or a batch of values from a batch of rows."""
        if len(self.shape) != 1:
            row = row.reshape(row.shape[:-1] + self.shape)
        if self.dtype == np.float32:
            return row.copy()
        exact = row.astype(np.float64)
        exact = exact if self.dtype.kind == "f" else np.rint(exact)
        return np.asarray(np.clip(exact, self.low, self.high), self.dtype)

    def forbidden(self, mask: Any) -> NDArray[np.bool_]:
        return np.zeros(self.width, np.bool_)

    def to_json(self) -> dict[str, Any]:
        low, high = (
            [None if np.isinf(bound) else bound for bound in bounds.ravel().tolist()]
            for bounds in (self.low, self.high)
        )
        described = {"dtype": self.dtype.name, "shape": list(self.shape), "low": low, "high": high}
        return {"type": "numbers", **described}


class Choices:
    """One integer or an array of them. Each is one-hot as an input, and an argmax as an output."""

    def __init__(self, counts: NDArray[Any], starts: NDArray[Any]) -> None:
        self.counts, self.starts, self.shape = counts, starts, counts.shape
        self.width = int(counts.sum(dtype=np.int64))
        self.heads: list[Head] = [(count, 0, count - 1) for count in counts.ravel().tolist()]
        self._starts: list[int] = starts.ravel().tolist()

    def encode(self, value: Any, row: Row) -> None:
        row.fill(0)
        first, chosen = 0, _with_shape(value, self.shape).ravel().tolist()
        for choice, start, (count, _, _) in zip(chosen, self._starts, self.heads, strict=True):
            if choice not in range(start, start + count):
                raise ValueError(f"expected {start} to {start + count - 1}, got {choice}")
            row[first + int(choice) - start] = 1
            first += count

    def decode(self, row: Row) -> Any:
        if not self.shape:
            return self._starts[0] + int(row.item())
        return self.starts + row.astype(self.starts.dtype).reshape(self.shape)

    def forbidden(self, mask: Any) -> NDArray[np.bool_]:
        """The outputs ruled out by an action mask: a flag for each choice, nested or flat."""
        if mask is None:
            return np.zeros(self.width, np.bool_)
        return _with_shape(_flattened(mask), (self.width,)).astype(np.bool_) ^ True

    def to_json(self) -> dict[str, Any]:
        described = {"counts": self.counts.tolist(), "starts": self.starts.tolist()}
        return {"type": "choices", "dtype": self.starts.dtype.name, **described}


class Group:
    """A dictionary of spaces or, without keys, a tuple. Its parts lie side by side in the row."""

    def __init__(self, parts: Sequence[Space], keys: Sequence[str | int] | None) -> None:
        self.parts, self.keys = parts, keys
        self.width: int = sum(part.width for part in parts)
        self.heads: list[Head] = [head for part in parts for head in part.heads]

    def items(self, value: Any) -> list[tuple[Space, Any]]:
        if len(value) != len(self.parts):
            raise ValueError(f"expected {len(self.parts)} parts, got {len(value)}")
        values = value if self.keys is None else [value[key] for key in self.keys]
        return list(zip(self.parts, values, strict=True))

    def encode(self, value: Any, row: Row) -> None:
        for part, item in self.items(value):
            part.encode(item, row[: part.width])
            row = row[part.width :]

    def decode(self, row: Row) -> Any:
        values = []
        for part in self.parts:
            values.append(part.decode(row[: len(part.heads)]))
            row = row[len(part.heads) :]
        return tuple(values) if self.keys is None else dict(zip(self.keys, values, strict=True))

    def forbidden(self, mask: Any) -> NDArray[np.bool_]:
        masks = [(part, None) for part in self.parts] if mask is None else self.items(mask)
        return np.concatenate([part.forbidden(item) for part, item in masks])

    def to_json(self) -> dict[str, Any]:
        return {"type": "group", "keys": self.keys, "parts": [p.to_json() for p in self.parts]}


def space_from_json(described: dict[str, Any]) -> Space:
    if described["type"] == "group":
        return Group([space_from_json(part) for part in described["parts"]], described["keys"])
    dtype = np.dtype(described["dtype"])
    if described["type"] == "choices":
        counts, starts = (np.array(described[key], dtype) for key in ("counts", "starts"))
        if counts.min() < 1:
            raise ValueError("a choice among nothing")
        return Choices(counts, starts)
    low, high = (
        np.array([infinity if bound is None else bound for bound in described[side]], dtype)
        for side, infinity in [("low", -np.inf), ("high", np.inf)]
    )
    return Numbers(low.reshape(described["shape"]), high.reshape(described["shape"]))


def _with_shape(value: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.asarray(value)
    if array.shape != shape:
        raise ValueError(f"expected the shape {shape}, got {array.shape}")
    return array


def _flattened(nested: Any) -> NDArray[Any]:
    if isinstance(nested, list | tuple):
        return np.concatenate([_flattened(item) for item in nested])
    return np.ravel(nested)
