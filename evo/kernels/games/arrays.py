"""Arrays as views of the memory, with NumPy's broadcasting and aliasing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Any, NoReturn

import numpy as np

from .program import Unsupported, Value, current, emit, inside
from .scalars import (
    Scalar,
    at_most,
    binary,
    cast,
    computed,
    give_operators,
    is_known,
    is_number,
    kind_of,
    most_of,
    repeat,
    require,
    select,
    source,
)

Shape = tuple[Value, ...]
CONSTANT = -1  # the base of all constants
EXACT = 2**24  # float32 holds every integer up to here


@dataclass(frozen=True, eq=False)
class View:
    offset: Value
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]
    bases: frozenset[int]  # the serial numbers of the arrays that it may be a part of

    @property
    def kind(self) -> type:
        return kind_for(self.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Value:
        return size_of(self.shape)

    @property
    def is_contiguous(self) -> bool:
        wanted = _strides_for(self.shape)
        is_fixed = not any(isinstance(length, Scalar) for length in self.shape[1:])
        return is_fixed and all(map(is_known, self.strides, wanted))

    def at(self, *indices: Value) -> "View":
        """The indices, of the first axes, are trusted."""
        offset = self.offset + sum(i * s for i, s in zip(indices, self.strides, strict=False))
        rest = slice(len(indices), None)
        return replace(self, offset=offset, shape=self.shape[rest], strides=self.strides[rest])

    def get(self, *indices: Value) -> Value:
        part = self.at(*indices)
        if part.ndim:
            return part
        if self.bases == {CONSTANT} and not isinstance(part.offset, Scalar):
            return self.kind(current().image[part.offset])
        cell = Scalar(f"m[{source(part.offset)}]", float)
        return computed(source(cell, self.kind), self.kind)

    def put(self, indices: Sequence[Value], number: Value, fits: bool = False) -> None:
        if CONSTANT in self.bases:
            raise Unsupported(
                "it changes an array from outside the function; copy it, or keep it in the state"
            )
        number = cast(number, self.kind)
        if self.kind is int and not fits:
            limits = np.iinfo(self.dtype)
            low, high = max(limits.min, -EXACT), min(limits.max, EXACT)
            message = f"an integer to be kept is not from {low:,} to {high:,}"
            require((number >= low) & (number <= high), message)
        emit(f"m[{source(self.at(*indices).offset)}] = {source(number, float)}")

    def __bool__(self) -> NoReturn:
        raise Unsupported("an array is used where one constant is needed")

    __index__ = __bool__

    def __neg__(self) -> Value:
        return elementwise(lambda number: -number, self)

    def __abs__(self) -> Value:
        return elementwise(abs, self)

    def __invert__(self) -> Value:
        return operate("xor", self, True if self.kind is bool else -1)


def kind_for(dtype: Any) -> type:
    kinds = {"b": bool, "i": int, "u": int, "f": float}
    if np.dtype(dtype).kind not in kinds:
        raise Unsupported(f"arrays hold booleans, integers or floats, not {np.dtype(dtype)}")
    return kinds[np.dtype(dtype).kind]


def size_of(shape: Shape) -> Value:
    return at_most(prod(shape), prod(map(most_of, shape)))


def _strides_for(shape: Shape) -> Shape:
    return tuple(prod(map(most_of, shape[axis + 1 :])) for axis in range(len(shape)))


def empty(shape: Shape, dtype: Any) -> View:
    program = current()
    offset, bases = program.reserve(prod(map(most_of, shape))), frozenset([next(program.serials)])
    kind_for(dtype)
    return View(offset, tuple(shape), _strides_for(shape), np.dtype(dtype), bases)


def constant(array: np.ndarray[Any, Any]) -> View:
    program = current()
    if kind_for(array.dtype) is int and np.abs(array.astype(float)).max(initial=0) > EXACT:
        raise Unsupported(f"a table holds integers over {EXACT:,}; split them into smaller ones")
    key = array.astype(float).tobytes()
    if key not in program.constants:
        program.constants[key] = start = program.reserve(array.size)
        program.image[start:] = array.astype(float).ravel().tolist()
    strides = _strides_for(array.shape)
    return View(program.constants[key], array.shape, strides, array.dtype, frozenset([CONSTANT]))


def values_of(view: View) -> np.ndarray[Any, Any] | None:
    """If they are known already."""
    is_placed = not any(isinstance(n, Scalar) for n in (view.offset, *view.shape, *view.strides))
    if view.bases != {CONSTANT} or not is_placed:
        return None
    numbers = [view.get(*indices) for indices in np.ndindex(view.shape)]
    return np.array(numbers, view.dtype).reshape(view.shape)


def positions(shape: Shape) -> Iterator[Shape]:
    """Nested `repeat`s."""
    if not shape:
        yield ()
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
        lengths.append(min(longer, key=lambda length: isinstance(length, Scalar)))
    return tuple(lengths)


def broadcast(view: View, shape: Shape) -> View:
    while view.ndim > len(shape):
        require(view.shape[0] == 1, "the shapes of two arrays do not match")
        view = view.at(0)
    strides = [0] * (len(shape) - view.ndim)
    for own, stride, wanted in zip(view.shape, view.strides, shape[len(strides) :], strict=True):
        if own is not wanted:
            require((own == wanted) | (own == 1), "the shapes of two arrays do not match")
            stride = select(own == wanted, stride, 0)
        strides.append(stride)
    return replace(view, shape=shape, strides=tuple(strides))


def together(shape: Shape, *values: Value) -> Iterator[list[Value]]:
    """Loop over views and numbers at once. Each view comes as a view of one number."""
    spread = [broadcast(each, shape) if isinstance(each, View) else each for each in values]
    if all(each.is_contiguous for each in spread if isinstance(each, View)):
        spread = [ravel(each) if isinstance(each, View) else each for each in spread]
        shape = (size_of(shape),)
    for indices in positions(shape):
        yield [each.at(*indices) if isinstance(each, View) else each for each in spread]


def number_in(value: Value) -> Value:
    return value.get() if isinstance(value, View) else value


def assign(target: View, value: Value) -> None:
    fits = isinstance(value, View) and np.can_cast(value.dtype, target.dtype)
    if isinstance(value, View) and value.bases & target.bases:
        value = copy(value)
    for cell, given in together(target.shape, target, value):
        cell.put((), number_in(given), fits)


def copy(view: View, dtype: Any = None) -> View:
    made = empty(view.shape, view.dtype if dtype is None else dtype)
    assign(made, view)
    return made


def ravel(view: View) -> View:
    if view.ndim == 1:
        return view
    if view.is_contiguous:
        return replace(view, shape=(view.size,), strides=(1,))
    flat = empty((view.size,), view.dtype)
    for indices in positions(view.shape):
        pairs = zip(indices, view.shape, strict=True)
        place = reduce(lambda before, pair: before * pair[1] + pair[0], pairs, 0)
        flat.put([place], view.get(*indices), fits=True)
    return flat


def reshape(view: View, shape: Shape) -> View:
    if any(isinstance(length, Scalar) for length in shape):
        raise Unsupported("a new shape must be constant")
    rest = -prod(shape)
    length = at_most(view.size // rest, most_of(view.size) // rest) if rest > 0 else 0
    shape = tuple(length if each == -1 else each for each in shape)
    require(size_of(shape) == view.size, "an array does not fit its new shape")
    flat = ravel(view)
    return replace(
        flat, shape=shape, strides=tuple(flat.strides[0] * s for s in _strides_for(shape))
    )


def kind_given(function: Callable[..., Value], *kinds: type) -> type:
    with inside([]):
        return kind_of(function(*(Scalar("trial", kind) for kind in kinds)))


def elementwise(function: Callable[..., Value], *values: Value) -> Value:
    if all(map(is_number, values)):
        return function(*values)
    kinds = [each.kind if isinstance(each, View) else kind_of(each) for each in values]
    made = empty(common_shape(*map(shape_of, values)), kind_given(function, *kinds))
    for cell, *given in together(made.shape, made, *values):
        cell.put((), function(*map(number_in, given)))
    return made


def operate(name: str, left: Value, right: Value) -> Value:
    """NumPy adds and multiplies booleans as `or` and `and`."""
    if all(getattr(each, "kind", type(each)) is bool for each in (left, right)):
        name = {"add": "or", "mul": "and"}.get(name, name)
    return elementwise(lambda first, second: binary(name, first, second), left, right)


give_operators(View, operate)
