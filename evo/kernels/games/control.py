"""Branches, loops and jumps, and the variables that differ from one path to another."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, NoReturn

from .arrays import View, copy
from .patterns import UNSET, Hole, mapped, matched, widened
from .program import (
    Block,
    If,
    Jumped,
    Leave,
    Lines,
    Unsupported,
    Value,
    current,
    emit,
    inside,
    new_name,
)
from .scalars import Scalar, computed, source

_MOST_PASSES = 10


@dataclass(eq=False)
class Scope:
    variables: dict[str, Value] = field(default_factory=dict)


class _Arrival(NamedTuple):
    block: Block
    moves: Lines
    variables: dict[str, Value]
    value: Value


Exit = Callable[..., NoReturn]  # jumps to the end of a block, with its value


def block(scope: Scope, body: Callable[[Exit], Value]) -> Value:
    own, program = Block(), current()

    def leave(value: Value = None) -> NoReturn:
        program.arrivals.append(arrival := _Arrival(own, [], dict(scope.variables), value))
        emit(arrival.moves, Leave(own))
        raise Jumped

    emit(own)
    with inside(own.body), suppress(Jumped):
        leave(body(leave))
    arrivals = [each for each in program.arrivals if each.block is own]
    program.arrivals[:] = [each for each in program.arrivals if each.block is not own]
    if not arrivals:
        raise Jumped
    names = [name for each in arrivals for name in each.variables]
    states = [(_including(names, each.variables), each.value) for each in arrivals]
    pattern = reduce(widened, states)
    joined = _with_variables(pattern)
    for arrival, state in zip(arrivals, states, strict=True):
        arrival.moves.extend(_moves(pattern, joined, state))
    scope.variables = dict(joined[0])
    return joined[1]


def branch(
    scope: Scope, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    if not isinstance(test, Scalar):
        return then() if test else otherwise()

    def both(leave: Exit) -> NoReturn:
        emit(fork := If(source(test, bool), [], []))
        before = scope.variables
        for lines, arm in (fork.then, then), (fork.otherwise, otherwise):
            scope.variables = dict(before)
            with inside(lines), suppress(Jumped):
                leave(arm())
        raise Jumped

    return block(scope, both)


def forever(scope: Scope, body: Callable[[], object]) -> NoReturn:
    """The body is written again until the pattern at its start fits what it leaves at its end."""
    program = current()
    pattern = entry = scope.variables
    undo, serial = program.undo_point(), next(program.serials)
    for _ in range(_MOST_PASSES):
        start = _with_variables(pattern)
        emit(_moves(pattern, start, _including(pattern, entry)), loop := Block(repeats=True))
        scope.variables = dict(start)
        with inside(loop.body):
            body()
            after = _carried(scope.variables, pattern, serial)
            pattern = _including(after, pattern)
            wider = widened(pattern, after)
            if all(wider[name] is pattern[name] for name in wider):
                pairs = list(matched(pattern, _including(pattern, start), after))
                held = [computed(source(new, hole.kind), hole.kind) for hole, _, new in pairs]
                emit([f"{p[1].name} = {new.name}" for p, new in zip(pairs, held, strict=True)])
                raise Jumped
        undo()
        pattern = wider
    raise Unsupported("something grows each time round this loop; use an array of a fixed size")


def _carried(variables: dict[str, Value], pattern: dict[str, Value], serial: int) -> Value:
    """An array made in the loop is made again in the same place, so one that is kept must move."""

    def moved(view: View) -> View:
        return copy(view) if max(view.bases) >= serial else view

    def settled(view: View) -> View:
        return replace(copy(view), bases=frozenset([serial])) if max(view.bases) > serial else view

    kept = {
        name: variables[name]
        for name, was in pattern.items()
        if was is not UNSET and name in variables
    }
    # In two steps, since one array may lie where another is going.
    return _including(pattern, variables) | mapped(settled, mapped(moved, kept, View), View)


def _including(names: Any, variables: dict[str, Value]) -> dict[str, Value]:
    return dict.fromkeys(names, UNSET) | variables


def _with_variables(pattern: Value) -> Value:
    return mapped(lambda hole: Scalar(new_name(hole.kind), hole.kind, hole.most), pattern, Hole)


def _moves(pattern: Value, targets: Value, values: Value) -> Lines:
    found = matched(pattern, targets, values)
    return [f"{target.name} = {source(value, hole.kind)}" for hole, target, value in found]
