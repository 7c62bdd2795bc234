"""Optimisation passes over the IR. Each takes time in proportion to the program."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from .builder import address
from .ir import (
    BOOL,
    INT32,
    Body,
    Constant,
    Function,
    Memory,
    Operation,
    Space,
    Variable,
    called_by,
    walk,
)

# The time that LLVM and NVRTC take grows with the square of a function's length.
LONGEST_FUNCTION = 4000


def live_set(functions: Sequence[Function], outputs: Iterable[Any]) -> set[Any]:
    """Return everything that can affect the `outputs`, whatever order the functions are called in.

    An output is a `Space`, or one of the keys that `remove_dead_code` returns: the id of an array
    that is read at a computed index, a (space, address) that is read, or ("indexed store", id) for
    the stores at computed indices of an array.
    """
    needs: dict[Any, list[Any]] = defaultdict(list)  # what each operation or place depends on

    def note(body: Body, enclosing: Any) -> None:
        for each in _flat(body):
            own = needs[each]
            own += each.operands
            own.append(enclosing)
            if each.name == "get":
                own.append(each.detail)
            elif each.name in ("set", "leave", "call"):
                needs[each.detail].append(each)
            elif each.name in ("load", "store"):
                note_access(each, *each.detail)
            if each.name == "call" and each.detail not in called:
                called.append(each.detail)
                note(each.detail.body, each.detail)
            for inner in each.bodies:
                note(inner, each)

    def note_access(access: Operation, space: Space, arrays: frozenset[int]) -> None:
        place = access.operands[0]
        cell = [(space, place.value)] if isinstance(place, Constant) else []
        anywhere = [("indexed store", array) for array in arrays]
        if access.name == "store":
            for key in (space, *arrays, *(cell or anywhere)):
                needs[key].append(access)
        else:
            needs[access] += [*cell, *anywhere] if cell else arrays

    called: list[Function] = []
    for function in functions:
        note(function.body, None)
    needed: set[Any] = set(outputs)
    waiting = list(needed)
    while waiting:
        for each in needs.pop(waiting.pop(), ()):
            if each not in needed:
                needed.add(each)
                waiting.append(each)
    return needed


def remove_dead_code(functions: Sequence[Function], outputs: Iterable[Any]) -> set[Any]:
    """Remove code that cannot affect the `outputs`, and return the arrays and addresses read."""
    needed, called = live_set(functions, outputs), called_by(*functions)

    def pruned(body: Body, ending: frozenset[Operation]) -> Body:
        """Return a body without dead code, and without final jumps to the blocks in `ending`."""
        kept: Body = []
        for each in reversed([each for each in _flat(body) if each in needed]):
            ends = frozenset() if kept or each.name == "loop" else ending
            if each.name == "leave" and each.detail in ends:
                continue
            ends |= {each} if each.name == "block" else set()
            if each.bodies:
                each.bodies = tuple(pruned(inner, ends) for inner in each.bodies)
            kept.append(each)
        return kept[::-1]

    for function in (*functions, *called):
        function.body = pruned(function.body, frozenset())
    return {each for each in needed if type(each) in (int, tuple)}


def split(function: Function, scratch: Iterator[int]) -> None:
    """Outline a long function into short ones, which pass values in the scratch memory."""
    numbers = count(1)

    def cut(body: Body) -> int:
        """Outline the parts of a body, and return the length that is left."""
        sizes = [1 + sum(map(cut, each.bodies)) if each.bodies else 1 for each in body]
        if sum(sizes) <= LONGEST_FUNCTION:
            return sum(sizes)
        statements, room, left = list(body), 0, 0
        body.clear()
        for each, size in zip(statements, sizes, strict=True):
            if each.bodies and _jumps_out(each):
                body.append(each)
                room, left = 0, left + size
                continue
            if size > room:
                piece = Function(f"{function.name}_{next(numbers)}", [])
                body.append(Operation("call", detail=piece))
                room, left = LONGEST_FUNCTION, left + 1
            piece.body.append(each)
            room -= size
        return left

    def in_scratch(value: Operation) -> tuple[Body, Callable[[], Body]]:
        place, memory = address(next(scratch)), Memory(Space.SCRATCH)
        is_truth = value.kind is BOOL
        word = [Operation("convert", INT32, (value,))] if is_truth else []
        stored = word[0] if is_truth else value

        def fetch() -> Body:
            load = Operation("load", stored.kind, (place,), memory)
            return [load, Operation("ne", BOOL, (load, address(0)))][: 1 + is_truth]

        return [*word, Operation("store", None, (place, stored), memory)], fetch

    cut(function.body)
    _spill(function.body, in_scratch, enters_calls=True)


def compact_scratch(functions: Sequence[Function]) -> int:
    """Number the words of the scratch memory without gaps, and return their count."""
    places: dict[Constant, Constant] = {}
    for function in functions:
        for each in walk(function.body):
            if each.name in ("load", "store") and each.detail.space is Space.SCRATCH:
                place: Any = each.operands[0]
                each.operands = places.setdefault(place, address(len(places))), *each.operands[1:]
    return len(places)


def demote_to_variables(function: Function) -> None:
    """Demote to a variable each value that is used outside the body that computes it."""

    def in_variable(value: Operation) -> tuple[Body, Callable[[], Body]]:
        variable = Variable(value.kind)
        write = Operation("set", None, (value,), variable)
        return [write], lambda: [Operation("get", value.kind, (), variable)]

    _spill(function.body, in_variable, enters_calls=False)


def _spill(whole: Body, keep: Callable[[Operation], Any], enters_calls: bool) -> None:
    """Spill the values that are used out of scope.

    `keep` returns the code that spills a value, and a function that makes the code to reload it.
    """
    kept: dict[Operation, Any] = {}
    bodies: list[tuple[Body, Any]] = []

    def fetch(body: Body, visible: dict[Operation, Operation], loop: Any = None) -> None:
        statements, outer = list(body), len(visible)
        bodies.append((body, loop))
        body.clear()
        if loop:
            visible[loop] = loop
        for each in statements:
            for operand in each.operands:
                if type(operand) is Operation and operand not in visible:
                    if operand not in kept:
                        kept[operand] = keep(operand)
                    body += kept[operand][1]()
                    visible[operand] = body[-1]
            each.operands = tuple([visible.get(operand, operand) for operand in each.operands])
            body.append(each)
            for inner in each.bodies:
                fetch(inner, visible, each if each.name == "loop" else None)
            if each.name == "call" and enters_calls:
                fetch(each.detail.body, {})
            elif not each.bodies:
                visible[each] = each
        while len(visible) > outer:
            visible.popitem()

    fetch(whole, {})
    for body, loop in bodies if kept else ():
        statements = list(body)
        body[:] = kept[loop][0] if loop in kept else []
        for each in statements:
            body += (each, *kept[each][0]) if each in kept and not each.bodies else (each,)


def _jumps_out(statement: Operation) -> bool:
    enclosed = set(walk([statement]))
    return any(each.name == "leave" and each.detail not in enclosed for each in enclosed)


def _flat(body: Body) -> Iterator[Operation]:
    for each in body:
        if type(each) is list:
            yield from _flat(each)
        else:
            yield each
