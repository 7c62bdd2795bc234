"""Where a game's state lies in the memory, between one step and the next."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arrays import EXACT, View, assign, copy, empty
from .patterns import mapped, parts_of, rebuilt
from .program import Retry, Unsupported, Value
from .scalars import described, is_number, kind_of, require, widest
from .sequences import as_array, items_of


class StateLayout:
    """Its form is that of a first state. A number turns out a float if a step ever makes it one."""

    def __init__(self, example: Any) -> None:
        self._example = example
        self._leaves = [np.asarray(leaf) for leaf in _leaves_of(example)]
        self._dtypes = [leaf.dtype for leaf in self._leaves]
        self.size = sum(leaf.size for leaf in self._leaves)

    def row_of(self, state: Any) -> Any:
        """Raises ValueError if it has another form."""
        leaves = [np.asarray(leaf) for leaf in _leaves_of(state)]
        if [leaf.shape for leaf in leaves] != [leaf.shape for leaf in self._leaves]:
            raise ValueError("its states differ in form; keep the same fields and shapes")
        for leaf, dtype in zip(leaves, self._dtypes, strict=True):
            if not np.can_cast(leaf.dtype, dtype, "same_kind"):
                raise ValueError("a field is a float in some states only; make it one in all")
            if leaf.dtype.kind in "iu" and leaf.itemsize > 2 and (abs(leaf) > EXACT).any():
                raise ValueError(f"an integer in the state is over {EXACT:,}; use an array")
        return np.concatenate([leaf.ravel() for leaf in leaves], dtype=np.float32)

    def numbers_of(self, state: Any) -> Any:
        """Return the row of a state that a step has made, which may hold a list for an array."""
        return np.concatenate(list(_like(self._example, state)), axis=None, dtype=np.float32)

    def reserve(self) -> None:
        pairs = zip(self._leaves, self._dtypes, strict=True)
        self._views = [empty(leaf.shape, dtype) for leaf, dtype in pairs]

    def read(self) -> Value:
        views = iter(self._views)
        return mapped(lambda _: next(views).get(), self._example, _LEAVES)

    def write(self, state: Value) -> None:
        leaves = list(self._matching(self._example, state, "the state"))
        own = frozenset().union(*(view.bases for view in self._views))
        moves = []
        for place, (view, (name, leaf)) in enumerate(zip(self._views, leaves, strict=True)):
            if view.ndim:
                leaf = as_array(leaf)
            if getattr(leaf, "ndim", 0) != view.ndim or not (view.ndim or is_number(leaf)):
                raise Unsupported(f"{name} has another form than start gave it; keep its shape")
            kind = leaf.kind if view.ndim else kind_of(leaf)
            if widest(kind, view.kind) is not view.kind:
                self._dtypes[place] = np.dtype(kind)
                raise Retry
            for length, wanted in zip(getattr(leaf, "shape", ()), view.shape, strict=True):
                require(length == wanted, f"{name} has another shape than start gave it")
            if leaf is not view:
                # One field may take its value from another, which is about to change.
                moves.append((view, copy(leaf) if view.ndim and leaf.bases & own else leaf))
        for view, leaf in moves:
            assign(view, leaf)

    def floats(self) -> Iterator[View]:
        return (view for view in self._views if view.kind is float)

    def _matching(self, example: Any, value: Value, name: str) -> Iterator[tuple[str, Value]]:
        if isinstance(example, _LEAVES):
            yield name, value
            return
        if (
            is_number(value)
            or value is None
            or isinstance(value, dict) != isinstance(example, dict)
        ):
            raise Unsupported(
                f"{name} is {described(value)}; return it in the form that start gave"
            )
        if isinstance(example, dict):
            labels, parts = list(example), [value[key] for key in example]
        else:
            labels = list(getattr(example, "_fields", range(len(example))))
            if isinstance(value, tuple | list) and len(value) != len(example):
                raise Unsupported(f"{name} has {len(value)} parts, and start gave {len(example)}")
            parts = items_of(value, len(example))
        for label, own, part in zip(labels, parts_of(example) or [], parts, strict=True):
            yield from self._matching(own, part, f"the state's {label!r}")


_LEAVES: Any = int | float | np.generic | np.ndarray


def _leaves_of(state: Any) -> Iterator[Any]:
    if isinstance(state, _LEAVES):
        yield state
    elif isinstance(state, tuple | list | dict):
        for part in parts_of(state) or []:
            yield from _leaves_of(part)
    else:
        raise ValueError(
            f"its state holds {described(state)}; keep numbers and arrays, in a named tuple"
        )


def _like(example: Any, state: Any) -> Iterator[Any]:
    """Yield the parts of a state that stand where the example has its leaves."""
    if isinstance(example, _LEAVES):
        yield state
        return
    for key in example if isinstance(example, dict) else range(len(example)):
        yield from _like(example[key], state[key])


def copied(state: Any) -> Any:
    """With arrays of its own, as it has in a kernel."""
    parts = parts_of(state)
    if parts is None:
        return state.copy() if isinstance(state, np.ndarray) else state
    return rebuilt(state, list(map(copied, parts)))
