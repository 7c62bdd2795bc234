"""Branches, loops and jumps, and the variables that differ from one path to another."""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, NoReturn

from ..builder import current
from ..ir import BOOL, Body, Operation
from .arrays import View
from .bounds import assume, narrowed, step_between
from .context import Jumped, Retry, Site, Unsupported, Value
from .patterns import (
    Container,
    Either,
    Listed,
    Merge,
    found_in,
    holds,
    mapped,
    matched,
    widened,
)
from .scalars import Scalar, Type, Variable, is_number, kind_of, lowered, repeat, require, type_of
from .unknown import UNKNOWN, UNSET, Conflict, Unknown

_MOST_PASSES = 40
READERS = "^"  # in a generator function, it comes before the name of a variable of its reader's
Variables = dict[Any, Value]  # by name and, for the attributes of objects, by `Field`
Exit = Callable[..., NoReturn]  # jumps to the end of a block, with its value


@dataclass(eq=False)
class Scope:
    """One call's variables. If one may have no value, whether it has is the variable `name?`."""

    variables: Variables = field(default_factory=dict)

    @property
    def everything(self) -> Variables:
        """All that differs from one path to another: the variables, and the attributes."""
        return self.variables | current().fields  # type: ignore[no-any-return]

    @everything.setter
    def everything(self, values: Variables) -> None:
        self.restore(values)

    def restore(self, values: Variables) -> None:
        self.variables = {key: value for key, value in values.items() if type(key) is str}
        current().fields = {key: value for key, value in values.items() if type(key) is not str}

    def bind(self, name: str, value: Value) -> None:
        self.variables[name] = value
        self.variables.pop(f"{name}?", None)

    def read(self, name: str) -> Value:
        value = self.variables[name]
        if isinstance(value, Conflict) and value.loop is not None:
            current().lessons.carried.add((value.loop, name))
            raise Retry(value.loop)
        require(self.variables.get(f"{name}?", True), f"{name} has not been given a value")
        return narrowed(usable(value, name))


def usable(value: Value, what: str) -> Value:
    for conflict in found_in(value, Conflict):
        if not isinstance(conflict, Unknown):
            raise Unsupported(f"{what} cannot be used here: {conflict.reason}")
    return value


class _Arrival(NamedTuple):
    block: Operation
    moves: Body
    variables: Variables
    value: Value


def block(scope: Scope, body: Callable[[Exit], Value]) -> Value:
    program, outer = current(), current().body
    own, first = program.emit("block", bodies=([],)), len(program.arrivals)

    def leave(value: Value = None) -> NoReturn:
        program.arrivals.append(arrival := _Arrival(own, [], scope.everything, value))
        program.body += arrival.moves, Operation("leave", detail=own)
        raise Jumped

    close = program.open(own.bodies[0])
    with suppress(Jumped):
        leave(body(leave))
    arrivals = [each for each in program.arrivals[first:] if each.block is own]
    program.arrivals[first:] = [each for each in program.arrivals[first:] if each.block is not own]
    if len(arrivals) == 1 and any(each is arrivals[0].moves for each in own.bodies[0][-2:]):
        # It is left only at its end, so it need be no block, and what it computed stays at hand.
        (ended,), program.body, outer[-1] = arrivals, outer, own.bodies[0][:-2]
        scope.everything = ended.variables
        return ended.value
    close()
    if not arrivals:
        raise Jumped
    paths = _aligned(*(each.variables for each in arrivals))
    states = [(own, each.value) for own, each in zip(paths, arrivals, strict=True)]
    pattern = reduce(_merged, states)
    variables = [Variable(hole) for (hole,) in matched(pattern)]
    for arrival, state in zip(arrivals, states, strict=True):
        with program.inside(arrival.moves):
            _move(pattern, variables, state)
    scope.everything, value = _filled(pattern, variables)
    return value


def branch(
    scope: Scope, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    if not isinstance(test, Scalar):
        return then() if test else otherwise()

    def both(leave: Exit) -> NoReturn:
        fork = current().emit("if", None, (lowered(test, BOOL),), bodies=([], []))
        before = scope.everything
        for body, arm, holds_ in zip(fork.bodies, (then, otherwise), (True, False), strict=True):
            scope.everything = before
            with current().inside(body), suppress(Jumped):
                assume(test.operand, holds_)
                value = arm()
                ended.append(holds_)
                leave(value)
        raise Jumped

    ended: list[bool] = []
    result = block(scope, both)
    if len(ended) == 1:
        assume(test.operand, *ended)
    return result


def loop(
    scope: Scope,
    count: Value,
    names: list[str],
    body: Callable[[Value], object],
    merge: Merge = Merge.TURNS,
) -> None:
    """Write `body(turn)` as a loop, again until the pattern at its start fits what it leaves.

    The body may bind the `names`. One that is new is not kept from turn to turn, unless it proves
    to be read where it would need that. A counter is computed from the turn, which all lanes share.
    """
    program, site, entry = current(), current().site, scope.everything
    for key in program.lessons.loops.get(site, ({}, {}))[0]:
        if type(key) is not str and key not in entry:
            entry[key] = key.unchanged()
    for name in [name for name in names if name not in entry]:
        is_kept = (site, name.lstrip(READERS)) in program.lessons.carried
        entry |= {name: UNSET, f"{name}?": False} if is_kept else {name: replace(UNSET, loop=site)}
    (pattern, steps), undo = _remembered(site, entry), program.undo_point()
    carried, obstacles = len(program.carried), len(program.obstacles)
    for _ in range(_MOST_PASSES):
        stale, variables = set(program.stale), [Variable(hole) for (hole,) in matched(pattern)]
        _move(pattern, variables, entry)
        changing = [name for name in entry if pattern[name] is not entry[name]]
        for turn in repeat(count):
            start = _filled(pattern, variables)
            start = start | {name: entry[name] + turn * step for name, step in steps.items()}
            scope.everything, wider, after, found = start, pattern, {}, steps
            program.carried += found_in([start[name] for name in changing], View)
            with suppress(Jumped):
                body(turn)
                if new := {key: key.unchanged() for key in program.fields if key not in entry}:
                    entry, wider = entry | new, pattern | new
                left = scope.everything
                after = {name: left.get(name, True) for name in entry}  # True for a flag
                found = {n: step for n in changing if (step := step_between(start[n], after[n]))}
                found = {n: step for n, step in found.items() if _is_int(entry[n])}
                if (wider := _widened_each(wider, after, merge)) is pattern:
                    _move(pattern, variables, after)
        is_settled = wider is pattern and found == steps and program.stale <= stale
        if is_settled or len(program.obstacles) > obstacles:
            del program.carried[carried:]
            left = dict(_filled(pattern, variables))
            for name in left if after and type_of(count).low > 0 else ():
                left[name] = _as_last_left(left[name], after[name])
            scope.everything = left | ({} if is_settled else dict.fromkeys(names, UNKNOWN))
            program.lessons.loops[site] = {name: pattern[name] for name in changing}, steps
            return
        undo()
        pattern, steps = wider, found
    raise Unsupported("something grows each time round this loop; use an array of a fixed size")


def _merged(pattern: Value, state: Value) -> Value:
    """The block's value is merged apart, since the variables are no value of the program's."""
    return _widened_each(pattern[0], state[0], Merge.BRANCHES), widened(pattern[1], state[1])


def _widened_each(pattern: Variables, values: Variables, merge: Merge) -> Variables:
    wider = {key: widened(own, values[key], merge) for key, own in pattern.items()}
    return pattern if all(wider[key] is own for key, own in pattern.items()) else wider


def names_bound(node: ast.AST) -> list[str]:
    found = []
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            found.append(part.id)
        elif isinstance(part, ast.FunctionDef | ast.ClassDef | ast.alias):
            found.append(getattr(part, "asname", None) or part.name)
    return list(dict.fromkeys(found))


def _is_int(value: Value) -> bool:
    return is_number(value) and type_of(value).classes == {int}


def _as_last_left(value: Value, last: Value) -> Value:
    """After a loop that surely turns, a number has only the classes that a turn can leave."""
    if not (isinstance(value, Scalar) and is_number(last) and kind_of(last) is kind_of(value)):
        return value
    return replace(value, type=value.type._replace(classes=type_of(last).classes))


def _remembered(site: Site, entry: Variables) -> tuple[Variables, dict[str, int]]:
    """Start from this loop's last pattern, or each loop round it would double the passes."""
    pattern, (changed, steps) = dict(entry), current().lessons.loops.get(site, ({}, {}))
    for name, last in changed.items():
        if name in entry and not holds(last, Scalar | Container | Listed | Conflict | Either):
            wider = widened(entry[name], last)
            pattern[name] = entry[name] if holds(wider, Conflict) else wider
    return pattern, {name: step for name, step in steps.items() if _is_int(entry.get(name))}


def _aligned(*paths: Variables) -> list[Variables]:
    """Give every path the same names, in one order, with flags for those that some lack."""
    if all(list(path) == list(paths[0]) for path in paths):
        return list(paths)
    names = dict.fromkeys(name for path in paths for name in path)
    for name in [name for name in names if not all(name in path for path in paths)]:
        if type(name) is str:
            names[name.removesuffix("?") + "?"] = None

    def lacking(name: Any, path: Variables) -> Value:
        if type(name) is not str:
            return name.unchanged()
        return name[:-1] in path if name.endswith("?") else UNSET

    return [{n: path[n] if n in path else lacking(n, path) for n in names} for path in paths]


def _filled(pattern: Value, variables: list[Variable]) -> Value:
    waiting = iter(variables)
    return mapped(lambda _: next(waiting).value, pattern, Type)


def _move(pattern: Value, variables: list[Variable], values: Value) -> None:
    """No value reads a variable anew, so the order of the moves does not matter."""
    for variable, (_, value) in zip(variables, matched(pattern, values), strict=True):
        variable.value = value
