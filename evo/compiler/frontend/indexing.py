"""NumPy's indexing of a view: by integers, slices, masks and arrays of indices, all checked."""

from collections.abc import Iterator
from dataclasses import replace

from .arithmetic import greatest, least, position
from .arrays import (
    Shape,
    View,
    assign,
    broadcast,
    broadcast_loop,
    common_shape,
    copy,
    empty,
    max_length,
    positions,
    shape_of,
)
from .bounds import gap_between
from .context import Unsupported, Value
from .scalars import Scalar, Variable, cast, is_number, kind_of, require, select, type_of, within


def read(view: View, parts: tuple[Value, ...]) -> Value:
    selection = _Selection(view, parts)
    if not selection.chosen:
        return selection.view.get()
    made = empty(selection.shape, view.dtype)
    for indices, cell in selection:
        made.put(indices, cell.get())
    return replace(made, has_numpy_layout=view.is_row_major and list(selection.chosen) == [0])


def write(view: View, parts: tuple[Value, ...], value: Value) -> None:
    if len(parts) == 1 and _is_mask(parts[0]) and is_number(value):
        return _fill_where(view, parts[0], value)
    selection = _Selection(view, parts)
    if not selection.chosen:
        return assign(selection.view, value)
    for cell, number in selection.paired(value):
        cell.put((), number)


def cells(view: View, parts: tuple[Value, ...], value: Value) -> Iterator[tuple[View, Value]]:
    """Yield each indexed entry with its number from `value`. A repeated index is yielded again."""
    return _Selection(view, parts).paired(value)


def _is_mask(part: Value) -> bool:
    return isinstance(part, View) and part.kind is bool


def _fill_where(view: View, mask: View, number: Value) -> None:
    """Assign a number under a mask. Every entry is written, so SIMD lanes share addresses."""
    if mask.ndim > view.ndim:
        raise Unsupported(f"there are too many indices for an array of {view.ndim} axes")
    for own, wanted in zip(mask.shape, view.shape, strict=False):
        require(own == wanted, "a mask does not have the shape of its array")
    strides = (*mask.strides, *[0] * (view.ndim - mask.ndim))
    mask, number = replace(mask, shape=view.shape, strides=strides), cast(number, view.dtype.type)
    for cell, is_chosen in broadcast_loop(view.shape, view, mask):
        cell.put((), select(is_chosen.get(), number, cell.get()))


def along(view: View, axis: int, start: Value, count: Value) -> View:
    """Return `count` entries of an axis from `start`, with no bounds check."""
    shape = list(view.shape)
    shape[axis] = within(count, 0, max_length(shape[axis]))
    return replace(view, offset=view.offset + start * view.strides[axis], shape=tuple(shape))


def true_places(view: View) -> View:
    """Return the indices of the entries that are true, in a row for each axis."""
    found, count = empty((view.ndim, view.size), int), Variable(0, max_length(view.size))
    for indices in positions(view.shape):
        # Branchless: a false entry's index is written too, and the next entry overwrites it.
        for axis, index in enumerate(indices):
            found.put((axis, count.value), index)
        count.value += cast(view.get(*indices), bool)
    return replace(found, shape=(view.ndim, count.value))


def nonzero(view: View) -> tuple[View, ...]:
    return tuple(map(true_places(view).at, range(view.ndim)))


def transposed(view: View, axes: tuple[int, ...]) -> View:
    shape, strides = (tuple(each[axis] for axis in axes) for each in (view.shape, view.strides))
    return replace(view, shape=shape, strides=strides)


def moved_axis(view: View, source: int, destination: int) -> View:
    order = list(range(view.ndim))
    order.insert(destination % view.ndim, order.pop(source))
    return transposed(view, tuple(order))


def span(part: slice, length: Value) -> tuple[Value, Value, int]:
    """Return the start, count and step of a slice."""
    step = 1 if part.step is None else cast(part.step, int)
    if isinstance(step, Scalar) or not step:
        raise Unsupported("a slice's step must be a constant, and not 0; use a loop")
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def clipped(bound: Value, default: Value) -> Value:
        if bound is None:
            return default
        if kind_of(bound) is float:
            raise Unsupported("a slice's ends must be integers; use int(), and // to divide")
        bound = cast(bound, int)
        return least(greatest(select(bound < 0, bound + length, bound), low), high)

    first, last = (low, high) if step > 0 else (high, low)
    start, stop = clipped(part.start, first), clipped(part.stop, last)
    distance = stop - start if step > 0 else start - stop
    # Bound the length of a sliding window by its constant width, so that a copy of it does not
    # reserve memory for the whole array.
    is_window = step > 0 and part.start is not None and part.stop is not None
    if is_window and (width := gap_between(part.start, part.stop)) is not None and width >= 0:
        distance = within(distance, type_of(distance).low, width)
    return start, greatest(0, (distance + (abs(step) - 1)) // abs(step)), step


class _Selection:
    """An index expression. `view` is its basic indexing, and `chosen` its index arrays by axis."""

    def __init__(self, view: View, given: tuple[Value, ...]) -> None:
        parts = _normalised(view, given)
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
                    offset, length = offset + start * stride, within(count, 0, max_length(length))
                    stride *= step
            elif part is not None:
                offset += position(part, length) * stride
                continue
            shape.append(length)
            strides.append(stride)
        self.view = replace(view, offset=offset, shape=tuple(shape), strides=tuple(strides))
        if not self.chosen:
            self.shape, self._first, self._common = self.view.shape, 0, tuple[Value, ...]()
            return
        # As in NumPy, the index arrays' axes replace the indexed axes if those are adjacent, and
        # otherwise come first.
        places = [n for n, part in enumerate(parts) if is_number(part) or isinstance(part, View)]
        self._first = min(self.chosen) if places[-1] - places[0] < len(places) else 0
        self._common = common_shape(*map(shape_of, self.chosen.values()))
        others = [length for axis, length in enumerate(shape) if axis not in self.chosen]
        self.shape = (*others[: self._first], *self._common, *others[self._first :])

    def paired(self, value: Value) -> Iterator[tuple[View, Value]]:
        if isinstance(value, View):
            value = broadcast(copy(value), self.shape)
        for indices, cell in self:
            yield cell, value.get(*indices) if isinstance(value, View) else value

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


def _normalised(view: View, given: tuple[Value, ...]) -> list[Value]:
    """Normalise an index: one part for every axis, and each mask as the indices of its Trues."""
    parts: list[Value] = []
    lengths: dict[int, Value] = {}  # the masks' lengths, by part
    for part in given:
        if is_number(part) and kind_of(part) is bool:
            raise Unsupported("NumPy treats a boolean index as a mask; use int()")
        if is_mask := _is_mask(part):
            lengths |= dict(enumerate(part.shape, len(parts)))
        parts += nonzero(part) if is_mask else [part]
    missing = view.ndim - sum(part is not None and part is not ... for part in parts)
    if missing < 0:
        raise Unsupported(f"there are too many indices for an array of {view.ndim} axes")
    gap = next((n for n, part in enumerate(parts) if part is ...), len(parts))
    for place, length in lengths.items():
        axis = sum(part is not None for part in parts[:place]) + (missing - 1) * (place > gap)
        require(view.shape[axis] == length, "a mask does not have the shape of its array")
    return [*parts[:gap], *[slice(None)] * missing, *parts[gap + 1 :]]
