"""The IR builder, which eliminates common subexpressions and forwards stores to loads."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .ir import BOOL, COMPARISONS, INT32, Body, Constant, Kind, Memory, Operand, Operation

_current: ContextVar[Any] = ContextVar("builder")
current = _current.get


class Builder:
    """Appends operations to the innermost open body, and remembers the values in scope."""

    def __init__(self) -> None:
        self.body: Body = []  # the innermost open body
        self._known: dict[Any, Operand] = {}
        # The number of stores so far to each constant address, and to computed addresses in each
        # array.
        self._stores: Counter[Any] = Counter()
        self._epoch = object()  # a new epoch invalidates every remembered load and store

    @contextmanager
    def writing(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def emit(self, *parts: Any, **named: Any) -> Operation:
        self.body.append(operation := Operation(*parts, **named))
        return operation

    def compute(self, *parts: Any) -> Operand:
        """Emit a pure operation, or return an identical one that is still in scope."""
        if (found := self._known.get(parts)) is None:
            found = self._known[parts] = self.emit(*parts)
        return found

    def load(self, kind: Kind, memory: Memory, address: Operand) -> Operand:
        if not isinstance(address, Constant):
            return self.emit("load", kind, (address,), memory)
        if (key := self._key(kind, memory, address)) not in self._known:
            self._known[key] = self.emit("load", kind, (address,), memory)
        return self._known[key]

    def store(self, memory: Memory, address: Operand, value: Operand) -> None:
        self.emit("store", None, (address, value), memory)
        if isinstance(address, Constant):
            self._stores[memory.space, address.value] += 1
            self._known[self._key(value.kind, memory, address)] = value
        else:
            self._stores.update(memory.arrays)

    def note(self, key: Any, fact: Any) -> None:
        """Record a fact until the open body closes, unless its key already has one."""
        self._known.setdefault(key, fact)

    def noted(self, key: Any) -> Any:
        return self._known.get(key)

    def forget_memory(self) -> None:
        self._epoch = object()

    def open(self, body: Body, repeats: bool = False) -> Callable[[], None]:
        """Emit into another body, and return the function that closes it."""
        outer, epoch, count = self.body, self._epoch, len(self._known)
        self.body = body
        if repeats:
            self.forget_memory()

        def close() -> None:
            self.body, self._epoch = outer, epoch
            while len(self._known) > count:
                self._known.popitem()

        return close

    @contextmanager
    def inside(self, body: Body, repeats: bool = False) -> Iterator[None]:
        close = self.open(body, repeats)
        try:
            yield
        finally:
            close()

    def _key(self, kind: Kind, memory: Memory, address: Constant) -> Any:
        place = memory.space, address.value
        in_arrays = sum(map(self._stores.__getitem__, memory.arrays))
        return self._epoch, kind, place, self._stores[place], memory.arrays, in_arrays


def apply(name: str, *given: Any, detail: Any = None) -> Operand:
    """Emit an operation on operands of one kind. A plain number takes that kind too."""
    test, given = (given[:1], given[1:]) if name == "select" else ((), given)
    kind = next(each.kind for each in given if isinstance(each, Operand))
    operands = (x if isinstance(x, Operand) else Constant(x, kind) for x in given)
    result: Operand = current().compute(
        name, BOOL if name in COMPARISONS else kind, (*test, *operands), detail
    )
    return result


def converted(operand: Operand, kind: Kind, how: str = "convert") -> Operand:
    return operand if operand.kind is kind else current().compute(how, kind, (operand,))


def address(place: int) -> Constant:
    return Constant(place, INT32)
