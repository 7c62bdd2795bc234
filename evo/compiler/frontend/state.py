"""The memory layout of a `CompiledEnv`'s state, between one step and the next."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .arrays import View, assign, broadcast_loop, copy, dtype_of, empty
from .containers import retyped
from .context import Retry, Unsupported, Value
from .memory import as_words, element_type, words_in
from .scalars import described, is_number, require, type_of
from .sequences import as_array, items_of
from .unions import present
from .values import holds, mapped, parts_of, rebuilt

_LEAVES: Any = int | float | np.generic | np.ndarray


class StructureMismatch(Exception):
    """A state's structure differs from the first state's, or cannot be compiled."""


class StateLayout:
    """The structure of a state, taken from examples. A field's type widens if a step needs that."""

    def __init__(self, examples: list[Any]) -> None:
        self._example = examples[0]
        leaves = list(_leaves_of(self._example))
        self._shapes = list(map(np.shape, leaves))
        self._is_flat = type(self._example) is tuple and len(leaves) == len(self._example)
        self._is_flat &= not any(self._shapes)
        self._are_readings = list(_within_readings(self._example))
        # The dtype of each array, and the type of each number.
        self._types: list[Any] = [x.dtype if np.ndim(x) else _type_of(x) for x in leaves]
        for example in examples[1:]:
            for place, leaf in enumerate(self._leaves_like(example)):
                self._widen(place, np.asarray(leaf).dtype if np.ndim(leaf) else _type_of(leaf))

    def reserve(self) -> list[View]:
        dtypes = [own if isinstance(own, np.dtype) else np.dtype(own.kind) for own in self._types]
        self._views = [
            empty(shape, dtype) for shape, dtype in zip(self._shapes, dtypes, strict=True)
        ]
        self._words = [words_in(dtype) for dtype in dtypes]
        self._bounds = [element_type(dtype)[1:] if dtype.kind != "f" else None for dtype in dtypes]
        return self._views

    def numbers_of(self, state: Any) -> Any:
        """Return a state's numbers in one row. Raises StructureMismatch."""
        if self._is_flat and type(state) is tuple and len(state) == len(self._shapes):
            return state
        return np.concatenate(self._leaves_like(state), axis=None, dtype=float)

    def words_of(self, numbers: Any) -> Any:
        """Return the words of rows of numbers, as they lie in the memory."""
        parts, first = [], 0
        if not any(self._bounds):
            return as_words(numbers, self._words[0]).reshape(len(numbers), -1)
        for view, words, bounds in zip(self._views, self._words, self._bounds, strict=True):
            own, first = numbers[:, first : first + view.size], first + view.size
            if bounds and not ((own % 1 == 0) & (bounds[0] <= own) & (own <= bounds[1])).all():
                raise StructureMismatch(
                    f"a field is an integer from {bounds[0]:,} to {bounds[1]:,} in some states "
                    "only; make it a float in all"
                )
            own = as_words(own.astype(np.int64) if bounds else own, words)
            parts.append(own.reshape(len(numbers), -1))
        return np.hstack(parts)

    def read(self) -> Value:
        views = iter(zip(self._views, self._types, strict=True))

        def leaf(_: Any) -> Value:
            view, own = next(views)
            return view if view.ndim else retyped(view.get(), own)

        return mapped(leaf, self._example, _LEAVES)

    def write(self, state: Value) -> None:
        leaves = list(self._matching(self._example, state, "the state"))
        own = frozenset().union(*(view.bases for view in self._views))
        moves, has_widened = [], False
        for place, (view, (name, leaf)) in enumerate(zip(self._views, leaves, strict=True)):
            leaf = as_array(leaf) if view.ndim else present(leaf)
            if getattr(leaf, "ndim", 0) != view.ndim or not (view.ndim or is_number(leaf)):
                raise Unsupported(f"{name} has another form than start gave it; keep its shape")
            has_widened |= self._widen(place, dtype_of(leaf) if view.ndim else type_of(leaf))
            for length, wanted in zip(getattr(leaf, "shape", ()), view.shape, strict=True):
                require(length == wanted, f"{name} has another shape than start gave it")
            if leaf is not view:
                # One field may take its value from another, which is about to change.
                given = copy(leaf) if view.ndim and leaf.bases & own else leaf
                if view.ndim and self._are_readings[place]:
                    # Copy entry by entry, so that dead-code elimination can drop the entries that
                    # the task never reads. A loop would keep them all live.
                    moves += [(view.at(*i), given.at(*i)) for i in np.ndindex(view.shape)]
                else:
                    moves.append((view, given))
        if has_widened:
            raise Retry
        for view, leaf in moves:
            assign(view, leaf)

    def floats(self) -> Iterator[Value]:
        """Yield each float of the state, except in parts that do their own NaN check."""
        for view, is_reading in zip(self._views, self._are_readings, strict=True):
            if view.kind is float and not is_reading:
                yield from (cell.get() for (cell,) in broadcast_loop(view.shape, view))

    def _widen(self, place: int, found: Any) -> bool:
        """Widen a field to hold another type, and return whether it changed."""
        own = self._types[place]
        if self._shapes[place]:
            self._types[place] = np.result_type(own, found)
        else:
            self._types[place] = own.joined(found).unbounded()
        return bool(self._types[place] != own)

    def _leaves_like(self, state: Any) -> list[Any]:
        """Return a state's leaves, allowing for an array that a step has made a list or a tuple."""

        def within(example: Any, value: Any) -> Iterator[Any]:
            if isinstance(example, _LEAVES):
                yield value
            elif hasattr(value, "__len__") and len(value) == len(example):
                for key in example if isinstance(example, dict) else range(len(example)):
                    yield from within(example[key], value[key])

        if list(map(np.shape, leaves := list(within(self._example, state)))) != self._shapes:
            raise StructureMismatch("its states differ in form; keep the same fields and shapes")
        return leaves

    def _matching(self, example: Any, value: Value, name: str) -> Iterator[tuple[str, Value]]:
        if isinstance(example, _LEAVES):
            yield name, value
            return
        is_dict = isinstance(example, dict)
        if is_number(value) or value is None or isinstance(value, dict) != is_dict:
            raise Unsupported(
                f"{name} is {described(value)}; return it in the form that start gave"
            )
        if is_dict:
            labels, parts = list(example), [value[key] for key in example]
        else:
            labels = list(getattr(example, "_fields", range(len(example))))
            if isinstance(value, tuple | list) and len(value) != len(example):
                raise Unsupported(
                    f"{name} has {len(value)} parts, but start gave it {len(example)}"
                )
            parts = items_of(value, len(example))
        for label, own, part in zip(labels, parts_of(example) or [], parts, strict=True):
            yield from self._matching(own, part, f"the state's {label!r}")


def _type_of(leaf: Any) -> Any:
    return type_of(leaf[()] if isinstance(leaf, np.ndarray) else leaf).unbounded()


def _within_readings(state: Any, is_within: bool = False) -> Iterator[bool]:
    """Yield for each leaf whether it is in a part marked `checks_itself`.

    Such a part, like a robot's state, is checked for NaN by its own compiled step.
    """
    if isinstance(state, _LEAVES):
        yield is_within
    else:
        for part in parts_of(state) or []:
            yield from _within_readings(part, is_within or hasattr(state, "checks_itself"))


def _leaves_of(state: Any) -> Iterator[Any]:
    if isinstance(state, _LEAVES):
        yield state
    elif isinstance(state, tuple | list | dict):
        for part in parts_of(state) or []:
            yield from _leaves_of(part)
    else:
        raise StructureMismatch(
            f"its state holds {described(state)}; keep numbers and arrays, in a named tuple"
        )


def copier_of(example: Any) -> Callable[[Any], Any]:
    """Return a function that copies a state's arrays, wherever the example has arrays."""
    if isinstance(example, np.ndarray):
        return lambda array: np.array(array, order="C")
    if not holds(example, np.ndarray):
        return lambda state: state
    keys = list(example) if isinstance(example, dict) else range(len(example))
    keepers = {key: copier_of(example[key]) for key in keys}
    return lambda state: rebuilt(example, [keep(state[key]) for key, keep in keepers.items()])
