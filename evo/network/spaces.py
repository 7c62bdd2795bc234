"""Observation and action spaces, and their encoding as a flat row of numbers.

They mirror Gymnasium's, but are plain data that a champion file can hold.
"""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from types import MappingProxyType
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .masks import Forbidden, flattened, forbidden_bits, forbidden_choices

Row = NDArray[np.float32]
Head = tuple[int, float, float]  # choices (0 for a plain number), low, high
Keys = tuple[Any, ...]  # the keys and indices that lead to a part of a Dict or a Tuple


class _Named:
    """An array whose entries may have names. `named` sets them."""

    names: Sequence[str] = ()  # none, or one for each entry before any pooling

    def _names_json(self) -> dict[str, Any]:
        return {"names": list(self.names)} if self.names else {}


class Numbers(_Named):
    """An array within bounds. Each entry is one input, or one output squashed into its bounds."""

    def __init__(self, low: NDArray[Any], high: NDArray[Any]) -> None:
        self.low, self.high, self.shape, self.dtype = low, high, low.shape, low.dtype
        self.width = low.size
        bounds = zip(low.ravel().tolist(), high.ravel().tolist(), strict=True)
        self.heads: list[Head] = [(0, float(least), float(most)) for least, most in bounds]

    @classmethod
    def unbounded(cls, entries: int | Sequence[str]) -> "Numbers":
        """Make a vector with no bounds, from the count of its entries or from their names."""
        names = entries if isinstance(entries, Sequence) else ()
        high = np.full(len(names) or cast(int, entries), np.inf, np.float32)
        return named(cls(-high, high), names)

    def encode(self, value: Any, row: Row) -> None:
        is_flat = type(value) is np.ndarray and value.shape == self.shape == row.shape
        row[...] = value if is_flat else _with_shape(value, self.shape).ravel()

    def decode(self, row: Row) -> Any:
        """Decode one value from a row, or a batch of values from a batch of rows."""
        if len(self.shape) != 1:
            row = row.reshape(row.shape[:-1] + self.shape)
        if self.dtype == np.float32:
            return row.copy()
        exact = row.astype(np.float64)
        exact = exact if self.dtype.kind == "f" else np.rint(exact)
        return np.asarray(np.clip(exact, self.low, self.high), self.dtype)

    @cached_property
    def flags(self) -> int:
        """The length of the flat action mask: two for each bit of a MultiBinary, none for a Box."""
        is_binary = self.dtype == np.int8 and all(head == (0, 0, 1) for head in self.heads)
        return 2 * self.width * is_binary

    def forbidden(self, mask: Any) -> Forbidden:
        """Return what an action mask does to each output, or raise ValueError. See `masks`."""
        if mask is None or not ((values := flattened(mask)).size or self.flags):
            return np.zeros(self.width, np.int8)
        if not self.flags:
            raise ValueError(
                "a Box of actions cannot obey a mask; give none for it, and apply its limits in "
                "the environment's step"
            )
        return forbidden_bits(values, self.width)

    def to_json(self) -> dict[str, Any]:
        low, high = (
            [None if np.isinf(bound) else bound for bound in bounds.ravel().tolist()]
            for bounds in (self.low, self.high)
        )
        described = {"dtype": self.dtype.name, "shape": list(self.shape), "low": low, "high": high}
        return {"type": "numbers", **described} | self._names_json()


class Choices(_Named):
    """One integer or an array of them. Each is one-hot as an input, and an argmax as an output."""

    # By the flat index of an entry: the name of each of its choices. `with_choice_names` sets it.
    choice_names: Mapping[int, Sequence[str]] = MappingProxyType({})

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

    @property
    def flags(self) -> int:
        """The length of the flat action mask: one for each choice."""
        return self.width

    def forbidden(self, mask: Any) -> Forbidden:
        """Return what an action mask does to each output, or raise ValueError. See `masks`."""
        if mask is None:
            return np.zeros(self.width, np.int8)
        return forbidden_choices(flattened(mask), self.width)

    def to_json(self) -> dict[str, Any]:
        described = {"counts": self.counts.tolist(), "starts": self.starts.tolist()}
        if self.choice_names:
            described["choice_names"] = [self.choice_names.get(i) for i in range(len(self.heads))]
        return {"type": "choices", "dtype": self.starts.dtype.name} | described | self._names_json()


class Picture(Numbers):
    """An image that is average-pooled to a grid of `cells`, in each channel and frame.

    Its shape is `raw`, with the height on `axis` and the width on the next. Inputs are from 0 to 1.
    """

    def __init__(
        self, raw: Sequence[int], axis: int, cells: Sequence[int], brightest: float
    ) -> None:
        self.raw, self.axis, self.cells, self.brightest = tuple(raw), axis, tuple(cells), brightest
        before, sides, after = raw[:axis], raw[axis : axis + 2], raw[axis + 2 :]
        pooled = *before, *cells, *after
        super().__init__(np.zeros(pooled, np.float32), np.ones(pooled, np.float32))
        self.sizes = math.prod(before), *sides, math.prod(after)
        # For the height and for the width, [cell, pixel]: 1 where the cell holds the pixel.
        self.members = [
            (np.arange(side) * count // side == np.arange(count)[:, None]).astype(np.float32)
            for side, count in zip(sides, cells, strict=True)
        ]
        self.divisors = np.outer(*(m.sum(axis=1) for m in self.members))[..., None] * brightest

    def encode(self, value: Any, row: Row) -> None:
        (before, height, width, after), (down, across) = self.sizes, self.members
        image = _with_shape(value, self.raw).astype(np.float32).reshape(before, height, -1)
        row[:] = (across @ (down @ image).reshape(before, -1, width, after) / self.divisors).ravel()

    def to_json(self) -> dict[str, Any]:
        sizes = {"raw": list(self.raw), "axis": self.axis, "cells": list(self.cells)}
        return {"type": "picture", **sizes, "brightest": self.brightest} | self._names_json()


class Codes(Choices):
    """A one-hot grid of categories, in which any other value sets no input.

    Only stored networks have one. A new network gets `OpenCodes`, which loses no value.
    """

    def __init__(self, counts: NDArray[Any], starts: NDArray[Any]) -> None:
        super().__init__(counts, starts)
        self._entries = np.repeat(np.arange(counts.size), counts.ravel())
        self._codes = np.concatenate(list(map(np.arange, starts.flat, (starts + counts).flat)))

    def encode(self, value: Any, row: Row) -> None:
        row[:] = _with_shape(value, self.shape).take(self._entries) == self._codes

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"type": "codes"}


class OpenCodes(Choices):
    """A one-hot grid of categories, whose entries all have the same choices.

    Each entry has one extra input after its one-hot inputs. It holds the raw value if that is not
    one of the known categories, and 0 otherwise.
    """

    def __init__(self, counts: NDArray[Any], starts: NDArray[Any]) -> None:
        super().__init__(counts, starts)
        self.width += counts.size
        self._codes = starts.reshape(-1, 1) + np.arange(counts.max())

    def encode(self, value: Any, row: Row) -> None:
        values, inputs = _with_shape(value, self.shape).ravel(), row.reshape(len(self._codes), -1)
        inputs[:, :-1] = is_code = values[:, None] == self._codes
        inputs[:, -1] = np.where(is_code.any(axis=1), 0, values)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"type": "open codes"}


class Unused(Numbers):
    """A part of an observation that gives no inputs, such as text."""

    def __init__(self) -> None:
        super().__init__(*np.zeros((2, 0), np.float32))

    def encode(self, value: Any, row: Row) -> None:
        pass

    def to_json(self) -> dict[str, Any]:
        return {"type": "unused"}


class Group:
    """A dictionary of spaces or, without keys, a tuple. Its parts lie side by side in the row."""

    def __init__(self, parts: Sequence["Space"], keys: Sequence[str | int] | None) -> None:
        self.parts, self.keys = parts, keys
        self.width: int = sum(part.width for part in parts)
        self.heads: list[Head] = [head for part in parts for head in part.heads]

    def items(self, value: Any) -> list[tuple["Space", Any]]:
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

    @property
    def flags(self) -> int:
        """The length of the flat action mask, in which the parts' masks lie side by side."""
        return sum(part.flags for part in self.parts)

    def forbidden(self, mask: Any) -> Forbidden:
        """Return what an action mask does to each output, or raise ValueError. See `masks`."""
        return np.concatenate([part.forbidden(own) for part, own in self.masks(mask)])

    def masks(self, mask: Any) -> Iterator[tuple["Space", Any]]:
        """Pair each part with its own mask or None, from a mask that is nested or flat."""
        own: list[Any]
        if mask is None:
            own = [None] * len(self.parts)
        elif isinstance(mask, Mapping):
            keys = self.keys or range(len(self.parts))
            if strays := [key for key in mask if key not in keys]:
                raise ValueError(f"the mask has the key {strays[0]!r}, which the actions lack")
            own = list(map(mask.get, keys))
        elif len(mask) == len(self.parts) and all(map(_is_mask, mask)):
            own = list(mask)
        else:
            values, ends = flattened(mask), np.cumsum([part.flags for part in self.parts])
            if len(values) != ends[-1]:
                raise ValueError(
                    f"expected a mask for each of {len(self.parts)} parts, or a flat one of "
                    f"{ends[-1]} flags (a Box has none), got {len(values)} flags"
                )
            own = list(np.split(values, ends[:-1]))
        return zip(self.parts, own, strict=True)

    def to_json(self) -> dict[str, Any]:
        return {"type": "group", "keys": self.keys, "parts": [p.to_json() for p in self.parts]}


Space: TypeAlias = Numbers | Choices | Group
AnySpace = TypeVar("AnySpace", bound=Space)
_KINDS_OF_CHOICES = {"choices": Choices, "codes": Codes, "open codes": OpenCodes}


def arrays_in(space: Space) -> Iterator[Numbers | Choices]:
    """Yield the innermost parts of a space, in the order of their inputs."""
    return (part for _, part in keyed_arrays(space))


def keyed_arrays(space: Space, keys: Keys = ()) -> Iterator[tuple[Keys, Numbers | Choices]]:
    """Yield the innermost parts of a space, each with the keys or indices that lead to it."""
    if not isinstance(space, Group):
        yield keys, space
        return
    for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
        yield from keyed_arrays(part, (*keys, key))


def subscripts(keys: Keys) -> str:
    """Return the keys as Python writes them after a value, as in "['arm'][0]"."""
    return "".join(f"[{key!r}]" for key in keys)


def filled(space: Space, array_for: Callable[[Numbers | Choices], Any]) -> Any:
    """Build a value of the space, by calling `array_for` on each of its arrays in order."""
    if not isinstance(space, Group):
        return array_for(space)
    values = tuple(filled(part, array_for) for part in space.parts)
    return values if space.keys is None else dict(zip(space.keys, values, strict=True))


def raw_shape(space: Numbers | Choices) -> tuple[int, ...]:
    """Return the shape of an array as the environment gives it, before any pooling."""
    return space.raw if isinstance(space, Picture) else space.shape


def raw_size(space: Space) -> int:
    """Return how many numbers a value of the space holds, before any pooling."""
    return sum(math.prod(raw_shape(part)) for part in arrays_in(space))


def names_in(space: Space) -> list[str]:
    """Return the name of each number in a flat value of the space, or none if it is unnamed."""
    return [name for part in arrays_in(space) for name in part.names]


def entry_ranges(space: Space) -> Iterator[range | None]:
    """Yield the values that each number of a flat value can take, if it is a choice."""
    for part in arrays_in(space):
        if isinstance(part, Choices):
            yield from map(
                range, part.starts.flat, np.add(part.starts, part.counts, dtype=int).flat
            )
        else:
            yield from [None] * raw_size(part)


def choice_names_in(space: Space) -> dict[int, dict[int, str]]:
    """Return the name of each named choice, by its entry's flat index and then by its value."""
    found, first = {}, 0
    for part in arrays_in(space):
        if isinstance(part, Choices):
            for entry, names in part.choice_names.items():
                found[first + entry] = dict(enumerate(names, int(part.starts.flat[entry])))
        first += raw_size(part)
    return found


def with_choice_names(space: AnySpace, names: Mapping[int, Sequence[str]]) -> AnySpace:
    """Return a copy of a space whose choices have these names, keyed by the entry's flat index."""
    renamed: Any = copy.copy(space)
    if isinstance(space, Group):
        firsts = accumulate(map(raw_size, space.parts), initial=0)
        renamed.parts = [
            with_choice_names(part, {place - first: own for place, own in names.items()})
            for part, first in zip(space.parts, firsts, strict=False)
        ]
    elif isinstance(space, Choices):
        own = {i: list(map(str, names[i])) for i in range(len(space.heads)) if names.get(i)}
        if any(len(choices) != space.heads[entry][0] for entry, choices in own.items()):
            raise ValueError("the names do not fit the choices")
        renamed.choice_names = own
    return cast(AnySpace, renamed)


def named(space: AnySpace, names: Sequence[str]) -> AnySpace:
    """Return a copy of a space with a name for each number of a flat value, or with none."""
    if len(names) not in (0, raw_size(space)):
        raise ValueError("the names do not fit the entries")
    renamed: Any = copy.copy(space)
    if isinstance(space, Group):
        edges = pairwise(accumulate(map(raw_size, space.parts), initial=0))
        own = (names[first:end] for first, end in edges)
        renamed.parts = list(map(named, space.parts, own))
    else:
        renamed.names = list(names)
    return cast(AnySpace, renamed)


def space_from_json(described: dict[str, Any]) -> Space:
    if described["type"] == "group":
        return Group([space_from_json(part) for part in described["parts"]], described["keys"])
    space = named(_array_from_json(described), list(map(str, described.get("names", ()))))
    return with_choice_names(space, dict(enumerate(described.get("choice_names", ()))))


def _array_from_json(described: dict[str, Any]) -> Numbers | Choices:
    if described["type"] == "unused":
        return Unused()
    if described["type"] == "picture":
        return Picture(*(described[key] for key in ("raw", "axis", "cells", "brightest")))
    dtype = np.dtype(described["dtype"])
    if kind := _KINDS_OF_CHOICES.get(described["type"]):
        counts, starts = (np.array(described[key], dtype) for key in ("counts", "starts"))
        if counts.min() < 1:
            raise ValueError("a choice among nothing")
        if kind is OpenCodes and counts.min() < counts.max():
            raise ValueError("the entries of a grid differ in their choices")
        return kind(counts, starts)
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


def _is_mask(item: Any) -> bool:
    """Return whether an item of a sequence is a part's mask, and not one flag of a flat mask."""
    return item is None or isinstance(item, list | tuple | Mapping) or np.ndim(item) > 0
