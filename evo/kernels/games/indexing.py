"""NumPy's indexing of a view: by integers, slices, masks and arrays of indices, all checked."""

from collections.abc import Iterator
from dataclasses import replace

from .arrays import Shape, View, assign, broadcast, common_shape, copy, empty, positions, shape_of
from .program import Unsupported, Value
from .scalars import (
    Scalar,
    Variable,
    at_most,
    greatest,
    is_number,
    kind_of,
    least,
    most_of,
    position,
    select,
    when,
)


def read(view: View, parts: tuple[Value, ...]) -> Value:
    selection = _Selection(view, parts)
    if not selection.chosen:
        return selection.view.get()
    made = empty(selection.shape, view.dtype)
    for indices, cell in selection:
        made.put(indices, cell.get(), fits=True)
    return made


def write(view: View, parts: tuple[Value, ...], value: Value) -> None:
    selection = _Selection(view, parts)
    if not selection.chosen:
        return assign(selection.view, value)
    if isinstance(value, View):
        value = broadcast(copy(value), selection.shape)
    for indices, cell in selection:
        cell.put((), value.get(*indices) if isinstance(value, View) else value)


def argwhere(view: View) -> View:
    found, count = empty((view.size, view.ndim), int), Variable(0)
    for indices in positions(view.shape):
        with when(view.get(*indices)):
            for axis, index in enumerate(indices):
                found.put((count.value, axis), index, fits=True)
            count.value += 1
    return replace(found, shape=(at_most(count.value, most_of(view.size)), view.ndim))


def nonzero(view: View) -> tuple[View, ...]:
    by_axis = transposed(argwhere(view), (1, 0))
    return tuple(by_axis.at(axis) for axis in range(view.ndim))


def transposed(view: View, axes: tuple[int, ...]) -> View:
    shape, strides = (tuple(each[axis] for axis in axes) for each in (view.shape, view.strides))
    return replace(view, shape=shape, strides=strides)


def span(part: slice, length: Value) -> tuple[Value, Value, int]:
    """The start, count and step of a slice."""
    step = 1 if part.step is None else part.step
    if isinstance(step, Scalar) or not step:
        raise Unsupported("a slice's step must be a constant, and not 0; use a loop")
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def clipped(bound: Value, default: Value) -> Value:
        if bound is None:
            return default
        if kind_of(bound) is float:
            raise Unsupported("a slice's ends must be integers; use int(), and // to divide")
        return least(greatest(select(bound < 0, bound + length, bound), low), high)

    first, last = (low, high) if step > 0 else (high, low)
    start, stop = clipped(part.start, first), clipped(part.stop, last)
    distance = stop - start if step > 0 else start - stop
    return start, greatest(0, (distance + (abs(step) - 1)) // abs(step)), step


class _Selection:
    """`view` is what integers and slices select, and `chosen` has the indices for its axes."""

    def __init__(self, view: View, given: tuple[Value, ...]) -> None:
        parts = _spelled_out(view, given)
        self.chosen: dict[int, View] = {}
        offset, shape, strides = view.offset, list[Value](), list[Value]()
        axes = zip(view.shape, view.strides, strict=True)
        for part in parts:
            length, stride = (1, 0) if part is None else next(axes)
            if isinstance(part, View):
                self.chosen[len(shape)] = part
            elif isinstance(part, slice):
                if any(end is not None for end in (part.start, part.stop, part.step)):
                    start, count, step = span(part, length)
                    offset, length = offset + start * stride, at_most(count, most_of(length))
                    stride *= step
            elif part is not None:
                offset += position(part, length) * stride
                continue
            shape.append(length)
            strides.append(stride)
        self.view = replace(view, offset=offset, shape=tuple(shape), strides=tuple(strides))
        if not self.chosen:
            return
        # The axes of the indices take the place of those they index, or else come first.
        places = [n for n, part in enumerate(parts) if is_number(part) or isinstance(part, View)]
        self._first = min(self.chosen) if places[-1] - places[0] < len(places) else 0
        self._common = common_shape(*map(shape_of, self.chosen.values()))
        others = [length for axis, length in enumerate(shape) if axis not in self.chosen]
        self.shape = (*others[: self._first], *self._common, *others[self._first :])

    def __iter__(self) -> Iterator[tuple[Shape, View]]:
        chosen = {axis: broadcast(each, self._common) for axis, each in self.chosen.items()}
        begin, end = self._first, self._first + len(self._common)
        for indices in positions(self.shape):
            others = iter(indices[:begin] + indices[end:])
            own = [
                position(chosen[axis].get(*indices[begin:end]), length)
                if axis in chosen
                else next(others)
                for axis, length in enumerate(self.view.shape)
            ]
            yield indices, self.view.at(*own)


def _spelled_out(view: View, given: tuple[Value, ...]) -> list[Value]:
    """A part for every axis, and each mask as the indices where it is true."""
    parts: list[Value] = []
    for part in given:
        parts += nonzero(part) if isinstance(part, View) and part.kind is bool else [part]
    missing = view.ndim - sum(part is not None and part is not ... for part in parts)
    if missing < 0:
        raise Unsupported(f"there are too many indices for an array of {view.ndim} axes")
    gap = next((n for n, part in enumerate(parts) if part is ...), len(parts))
    return [*parts[:gap], *[slice(None)] * missing, *parts[gap + 1 :]]
