"""Arrays as views of the episode's memory, with NumPy's broadcasting and aliasing."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise, product
from math import prod
from typing import Any, NoReturn

import numpy as np

from ..builder import current
from ..ir import Memory, Space
from . import memory
from .arithmetic import binary, give_operators, unary
from .bounds import narrowed
from .context import LARGEST_MEMORY, LARGEST_TABLES, NeedsPython, Shortage, Site, Unsupported, Value
from .memory import element_type, words_in
from .scalars import (
    Scalar,
    Variable,
    cast,
    checked,
    is_known,
    is_number,
    kind_for,
    repeat,
    require,
    select,
    type_of,
    typed,
    within,
)

Shape = tuple[Value, ...]
_UNROLLED = 32  # the most entries for which a loop is unrolled, so that they stay in registers
_MAY_BE_A_VIEW = "NumPy may give a view or a copy when it reshapes this array; use .flatten()"


@dataclass(frozen=True, eq=False)
class View:
    """A strided array in the memory. Its offset, shape and strides may be run-time values."""

    offset: Value  # in words, as are the strides
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]
    # Ids of the allocations that it may alias; a constant table has a negative id.
    bases: frozenset[int]
    has_numpy_layout: bool = True  # false if NumPy may have given it a transposed layout

    __array_ufunc__ = None

    @property
    def kind(self) -> type:
        return kind_for(self.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Value:
        return prod(self.shape)

    @property
    def is_table(self) -> bool:
        return max(self.bases) < 0

    @property
    def is_contiguous(self) -> bool:
        if any(isinstance(length, Scalar) for length in self.shape[1:]):
            return False
        axes = zip(self.shape, self.strides, strides_for(self.shape, self.dtype), strict=True)
        return all(is_known(length, 1) or is_known(own, wanted) for length, own, wanted in axes)

    @property
    def is_row_major(self) -> bool:
        """Whether NumPy would give results from this array C order, as compiled code does."""
        strides = [s for n, s in zip(self.shape, self.strides, strict=True) if not is_known(n, 1)]
        if len(strides) < 2:
            return True
        if not self.has_numpy_layout or any(isinstance(stride, Scalar) for stride in strides):
            return False
        return all(abs(outer) >= abs(inner) for outer, inner in pairwise(strides))

    def at(self, *indices: Value) -> "View":
        """Return the view at some indices of the first axes, with no bounds check."""
        offset = sum((i * s for i, s in zip(indices, self.strides, strict=False)), self.offset)
        shape, strides = self.shape[len(indices) :], self.strides[len(indices) :]
        return type(self)(offset, shape, strides, self.dtype, self.bases, self.has_numpy_layout)

    def get(self, *indices: Value) -> Value:
        part, program = self.at(*indices) if indices else self, current()
        if part.ndim:
            return part
        if not program.stale.isdisjoint(self.bases):
            raise Unsupported(_MAY_BE_A_VIEW)
        if not self.is_table:
            return memory.load(Memory(Space.MEMORY, self.bases), part.offset, self.dtype)
        tables = [program.facts.tables[base] for base in sorted(self.bases)]
        for start, values in tables if not isinstance(part.offset, Scalar) else ():
            if 0 <= (place := (part.offset - start) // words_in(self.dtype)) < values.size:
                return values.flat[place]
        return memory.load(Memory(Space.TABLES, self.bases), part.offset, self.dtype)

    def put(self, indices: Sequence[Value], number: Value) -> None:
        """Store a number as `astype` would convert it."""
        program = current()
        if min(self.bases) < 0:
            for base in self.bases:
                note_change(program.facts.origins.get(base, ()))
            raise NeedsPython(
                "it changes an array from outside the function; copy it, or keep it in the state"
            )
        if not self.bases.isdisjoint(program.borrowed):
            raise Unsupported(_MAY_BE_A_VIEW)
        program.stale |= {own for own, bases in program.borrowed.items() if bases & self.bases}
        program.changed |= self.bases
        number = cast(number, self.dtype.type)
        if self.kind is int:
            _, low, high = element_type(self.dtype)
            message = f"a stored integer is not from {low:,} to {high:,}"
            number = checked(number, (low, high), message, Shortage.PRECISION)
        place = self.at(*indices).offset if indices else self.offset
        memory.store(Memory(Space.MEMORY, self.bases), place, self.dtype, number)

    def __bool__(self) -> NoReturn:
        raise Unsupported("an array is used where one constant is needed")

    __index__ = __bool__


def note_change(sites: Iterable[Site]) -> None:
    """Mark the attributes that hold these constants as state, from the next pass on."""
    for site in sites:
        site[0].note_change()


def max_length(length: Value) -> int:
    """Return the upper bound of a length, which must be small enough to allocate."""
    if (most := type_of(length).high) > LARGEST_MEMORY and isinstance(length, Scalar):
        raise Unsupported("an array's size is known only at run time; slice one of a fixed size")
    return max(most, 0)


def strides_for(shape: Shape, dtype: Any) -> Shape:
    words = words_in(dtype)
    return tuple(words * prod(map(max_length, shape[axis + 1 :])) for axis in range(len(shape)))


def empty(shape: Shape, dtype: Any, like: Sequence[Value] = ()) -> View:
    """Allocate an array, as the result of an operation on the arrays in `like`.

    In a loop, every iteration reuses the same buffer, with two exceptions. If the loop carries n
    views of earlier iterations' arrays, there are n + 1 buffers, and a free one is chosen at run
    time. If the array may escape into a container, each iteration takes a new buffer.
    """
    program, dtype = current(), np.dtype(dtype)
    shape = tuple(map(_bounded, shape))
    words, base = words_in(dtype) * prod(map(max_length, shape)), program.new_array()
    program.borrowed.pop(base, None)
    program.stale.discard(base)
    if program.trip_count > 1:
        program.made_in_loops.add(base)
    is_held = program.trip_count > 1 and base in program.facts.escaping
    offset = _new_place(words) if is_held else _free_place(words, base)
    is_alike = all(each.is_row_major for each in like if isinstance(each, View))
    return View(offset, shape, strides_for(shape, dtype), dtype, frozenset([base]), is_alike)


def _bounded(length: Value) -> Value:
    """Limit a length that has no useful bound to the capacity of a list."""
    length, room = cast(narrowed(length), int), current().room
    if isinstance(length, Scalar) and length.type.high > LARGEST_MEMORY:
        message = f"an array has over {room:,} items"
        length = checked(length, (length.type.low, room), message, Shortage.ROOM)
    return within(length, 0, max_length(length))


def _free_place(words: int, base: int) -> Value:
    program = current()
    kept = [view.offset for view in program.carried if base in view.bases]
    first = program.reserve(words * (1 + len(kept)))
    offset: Value = first + words * len(kept)
    for start in range(first, offset, words or 1):
        is_taken = reduce(lambda a, b: a | b, [(start <= at) & (at < start + words) for at in kept])
        offset = select(is_taken, offset, start)
    return offset


def _new_place(words: int) -> Value:
    program = current()
    places = min(program.trip_count, program.room)
    taken = Variable(type_of(0), most=places)  # the buffers used so far; 0 at the start of a step
    message = f"a loop made over {places:,} objects to keep"
    place = checked(taken.value, (0, places - 1), message, Shortage.ROOM)
    taken.value = place + 1
    return program.reserve(words * places) + place * words


def constant(array: np.ndarray[Any, Any]) -> View:
    """Return a constant array as a read-only table, which all episodes share."""
    facts, (_, low, high) = current().facts, element_type(array.dtype)
    content: Any = np.ascontiguousarray(array)
    if (key := (array.dtype, hashlib.sha1(content).digest())) not in facts.arrays:
        start = facts.notes.get(Space.TABLES, 0)
        if (end := start + array.size * words_in(array.dtype) + 1) > LARGEST_TABLES:
            raise Unsupported(
                f"its constant arrays hold over {LARGEST_TABLES:,} numbers; use fewer"
            )
        has_integers = array.dtype.kind in "iu" and array.size
        if has_integers and not low <= array.min() <= array.max() <= high:
            facts.notes[Shortage.PRECISION] = True
            raise Unsupported(f"a table holds integers over {high:,}; split them into smaller ones")
        facts.arrays[key], facts.notes[Space.TABLES] = -1 - start, end
        facts.tables[-1 - start] = start, array.copy()
    base, strides = facts.arrays[key], strides_for(array.shape, array.dtype)
    table = View(-1 - base, array.shape, strides, array.dtype, frozenset([base]))
    table = replace(table, has_numpy_layout=array.flags.c_contiguous)
    return in_memory(table) if base in facts.in_memory else table


def in_memory(table: View) -> View:
    """Copy a table into the episode's memory, where it stays read-only."""
    own = copy(table)
    return replace(own, bases=own.bases | table.bases)


def all_tables() -> Any:
    """Return the contents of all the constant tables, as one array of 32-bit words."""
    facts = current().facts
    words = np.zeros(facts.notes.get(Space.TABLES, 0) + 2, np.int32)
    for start, values in facts.tables.values():
        own = memory.as_words(values, words_in(values.dtype))
        words[start : start + len(own)] = own
    return words


def values_of(view: View) -> np.ndarray[Any, Any] | None:
    """Return an array's numbers if they are known at compile time, and else None."""
    layout = view.offset, *view.shape, *view.strides
    if not view.is_table or any(isinstance(each, Scalar) for each in layout):
        return None
    (start, values), words = current().facts.tables[min(view.bases)], words_in(view.dtype)
    places = np.tensordot(np.array(view.strides, int), np.indices(view.shape), 1) + view.offset
    return np.array(values.reshape(-1)[(places - start) // words]) if len(view.bases) == 1 else None


def positions(shape: Shape) -> Iterator[Shape]:
    """Yield a shape's indices: unrolled if they are few, and else the indices of nested loops."""
    if not any(isinstance(length, Scalar) for length in shape) and 0 < prod(shape) <= _UNROLLED:
        yield from product(*map(range, shape))
        return
    for first in repeat(shape[0]):
        for rest in positions(shape[1:]):
            yield first, *rest


def shape_of(value: Value) -> Shape:
    return value.shape if isinstance(value, View) else ()


def common_shape(*shapes: Shape) -> Shape:
    ndim, lengths = max(map(len, shapes)), []
    for axis in zip(*((1,) * (ndim - len(shape)) + shape for shape in shapes), strict=True):
        longer = [length for length in axis if not is_known(length, 1)] or [1]
        first, *others = sorted(longer, key=lambda length: isinstance(length, Scalar))
        for other in others if isinstance(first, Scalar) else ():
            first = first if other is first else select(first == 1, other, first)
        lengths.append(first)
    return tuple(lengths)


def broadcast(view: View, shape: Shape) -> View:
    while view.ndim > len(shape):
        require(view.shape[0] == 1, "the shapes of two arrays do not match")
        view = view.at(0)
    strides = [0] * (len(shape) - view.ndim)
    for own, stride, wanted in zip(view.shape, view.strides, shape[len(strides) :], strict=True):
        if getattr(own, "operand", own) is not getattr(wanted, "operand", wanted):
            require((own == wanted) | (own == 1), "the shapes of two arrays do not match")
            stride = select(own == wanted, stride, 0)
        strides.append(stride)
    return replace(view, shape=shape, strides=tuple(strides))


def broadcast_loop(shape: Shape, *values: Value) -> Iterator[list[Value]]:
    """Broadcast views and numbers, and loop over them at once. A view yields 0-d views."""
    spread = [broadcast(each, shape) if isinstance(each, View) else each for each in values]
    if all(each.is_contiguous for each in spread if isinstance(each, View)):
        spread = [flat(each) if isinstance(each, View) else each for each in spread]
        shape = (prod(shape),)
    for indices in positions(shape):
        yield [each.at(*indices) if isinstance(each, View) else each for each in spread]


def number_in(value: Value) -> Value:
    return value.get() if isinstance(value, View) else value


def assign(target: View, value: Value, are_disjoint: bool = False) -> None:
    if isinstance(value, View) and value.bases & target.bases and not are_disjoint:
        value = copy(value)
    for cell, given in broadcast_loop(target.shape, target, value):
        cell.put((), number_in(given))


def copy(view: View, dtype: Any = None) -> View:
    made = empty(view.shape, view.dtype if dtype is None else dtype, like=[view])
    for cell, given in broadcast_loop(made.shape, made, view):
        cell.put((), given.get())
    return made


def flatten(view: View) -> View:
    made = empty((view.size,), view.dtype)
    for indices in positions(view.shape):
        pairs = zip(indices, view.shape, strict=True)
        place = reduce(lambda before, pair: before * pair[1] + pair[0], pairs, 0)
        made.put([place], view.get(*indices))
    return made


def flat(view: View) -> View:
    """Return the entries as a vector for immediate reading. It may be a view or a copy."""
    if view.ndim == 1:
        return view
    if not view.is_contiguous:
        return flatten(view)
    return replace(view, shape=(view.size,), strides=(words_in(view.dtype),))


def ravel(view: View) -> View:
    """Flatten as `np.ravel` does: return a view where NumPy would, and else a copy."""
    if view.is_contiguous and view.is_row_major:
        return flat(view)
    is_fixed = not any(isinstance(each, Scalar) for each in (*view.shape, *view.strides))
    return flatten(view) if is_fixed and view.has_numpy_layout else borrowed(view)


def borrowed(view: View) -> View:
    """Return a flat copy of an array, for an operation where NumPy may give a view instead.

    Code that could see the difference is refused: a write to the copy, or a read of the copy after
    a write to the original.
    """
    made = flatten(view)
    current().borrowed[max(made.bases)] = view.bases
    return made


def reshape(view: View, shape: Shape) -> View:
    if any(isinstance(length, Scalar) for length in shape):
        raise Unsupported("a new shape must be constant")
    rest = -prod(shape := tuple(map(int, shape)))
    shape = tuple(view.size // max(rest, 1) if each == -1 else each for each in shape)
    require(prod(shape) == view.size, "an array does not fit its new shape")
    is_view = view.ndim == 1 or (view.is_contiguous and view.is_row_major)
    own = flat(view) if is_view else borrowed(view)
    strides = (own.strides[0] * prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return replace(own, shape=shape, strides=tuple(strides), has_numpy_layout=is_view)


def result_dtype(function: Callable[..., Value], *values: Value) -> np.dtype[Any]:
    """Infer the dtype of a function's result from a trial call, whose code is discarded."""
    with current().inside([]):
        given = [typed(0, element_type(x.dtype)) if isinstance(x, View) else x for x in values]
        return dtype_of(function(*given))


def dtype_of(value: Value) -> np.dtype[Any]:
    return value.dtype if isinstance(value, View) else np.result_type(*type_of(value).classes)


def elementwise(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function as a ufunc would. Even Python numbers give a NumPy scalar."""
    if all(map(is_number, values)):
        return cast(result := function(*values), dtype_of(result).type)
    shape = common_shape(*map(shape_of, values))
    made = empty(shape, result_dtype(function, *values), like=values)
    for cell, *given in broadcast_loop(made.shape, made, *values):
        cell.put((), function(*map(number_in, given)))
    return made.get()


def operate(name: str, left: Value, right: Value) -> Value:
    return elementwise(lambda first, second: binary(name, first, second), left, right)


give_operators(View, lambda name, view: elementwise(lambda x: unary(name, x), view), operate)
