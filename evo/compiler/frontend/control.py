"""Branches, loops and jumps, and the phi nodes that join the variables where paths meet.

A phi node is a `Variable` that every incoming edge sets. Only the scalars that differ between the
paths get one.
"""

import ast
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple, NoReturn

from ..builder import current
from ..ir import Body, Operation
from .arrays import View
from .bounds import assume, narrowed, stride_between
from .context import Retry, Site, Unreachable, Unsupported, Value
from .inference import Merge, widened
from .scalars import (
    Scalar,
    ScalarType,
    Variable,
    emit_if,
    is_number,
    kind_of,
    repeat,
    require,
    type_of,
)
from .unknown import UNKNOWN, UNSET, Conflict, Unknown
from .values import Container, StaticList, Tagged, found_in, holds, mapped, matched

_MOST_PASSES = 40
CONSUMER = "^"  # in a generator function, the prefix of its consumer's variables
Variables = dict[Any, Value]  # by name and, for the attributes of objects, by `Field`
Exit = Callable[..., NoReturn]  # jumps to the end of a block, with its value


@dataclass(eq=False)
class Scope:
    """The local variables of one call.

    A variable `name` that may be unbound has a flag, the variable `name?`, which says if it is
    bound.
    """

    variables: Variables = field(default_factory=dict)

    @property
    def bindings(self) -> Variables:
        """The variables and the attributes: all that may differ from one path to another."""
        return self.variables | current().fields  # type: ignore[no-any-return]

    @bindings.setter
    def bindings(self, values: Variables) -> None:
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
            current().facts.carried.add((value.loop, name))
            raise Retry(value.loop)
        require(self.variables.get(f"{name}?", True), f"{name} has not been given a value")
        return narrowed(usable(value, name))


def usable(value: Value, what: str) -> Value:
    """Return a value, or raise Unsupported if its type conflicts between paths."""
    for conflict in found_in(value, Conflict):
        if not isinstance(conflict, Unknown):
            raise Unsupported(f"{what} cannot be used here: {conflict.reason}")
    return value


class _Edge(NamedTuple):
    """A jump to the end of a block. `moves` is filled in later, to set the phi nodes."""

    block: Operation
    moves: Body
    variables: Variables
    value: Value


def block(scope: Scope, body: Callable[[Exit], Value]) -> Value:
    """Emit a block that `body` may leave by its Exit, and join the paths that reach the end."""
    program, outer = current(), current().body
    own, first = program.emit("block", bodies=([],)), len(program.edges)

    def leave(value: Value = None) -> NoReturn:
        program.edges.append(edge := _Edge(own, [], scope.bindings, value))
        program.body += edge.moves, Operation("leave", detail=own)
        raise Unreachable

    close = program.open(own.bodies[0])
    with suppress(Unreachable):
        leave(body(leave))
    edges = [each for each in program.edges[first:] if each.block is own]
    program.edges[first:] = [each for each in program.edges[first:] if each.block is not own]
    if len(edges) == 1 and any(each is edges[0].moves for each in own.bodies[0][-2:]):
        # The only exit is at the end, so splice the body into the outer one. No phi nodes are
        # needed, and the body's values stay in scope.
        (ended,), program.body, outer[-1] = edges, outer, own.bodies[0][:-2]
        scope.bindings = ended.variables
        return ended.value
    close()
    if not edges:
        raise Unreachable
    paths = _aligned(*(each.variables for each in edges))
    states = [(own, each.value) for own, each in zip(paths, edges, strict=True)]
    type_ = reduce(_merged, states)
    phis = _phi_nodes(type_)
    for edge, state in zip(edges, states, strict=True):
        with program.inside(edge.moves):
            _move(type_, phis, state)
    scope.bindings, value = _filled(type_, phis)
    return value


def branch(
    scope: Scope, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
) -> Value:
    if not isinstance(test, Scalar):
        return then() if test else otherwise()

    def both(leave: Exit) -> NoReturn:
        bodies, before = emit_if(test), scope.bindings
        for body, arm, holds_ in zip(bodies, (then, otherwise), (True, False), strict=True):
            scope.bindings = before
            with current().inside(body), suppress(Unreachable):
                assume(test.operand, holds_)
                value = arm()
                ended.append(holds_)
                leave(value)
        raise Unreachable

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
    merge: Merge = Merge.LOOP,
) -> None:
    """Emit `body(iteration)` as a loop, widening the loop-carried types until a fixed point.

    `names` are the variables that the body may bind. A name that is unbound before the loop becomes
    loop-carried only once a later iteration, or the code after the loop, is found to read it. An
    induction variable is computed from the iteration number, which is the same in all SIMD lanes.
    """
    program, site, entry = current(), current().site, scope.bindings
    for key in program.facts.loops.get(site, ({}, {}))[0]:
        if type(key) is not str and key not in entry:
            entry[key] = key.unchanged()
    for name in [name for name in names if name not in entry]:
        is_kept = (site, name.lstrip(CONSUMER)) in program.facts.carried
        entry |= {name: UNSET, f"{name}?": False} if is_kept else {name: replace(UNSET, loop=site)}
    (type_, steps), undo = _previous_types(site, entry), program.undo_point()
    carried, obstacles = len(program.carried), len(program.obstacles)
    for _ in range(_MOST_PASSES):
        stale, phis = set(program.stale), _phi_nodes(type_)
        _move(type_, phis, entry)
        changing = [name for name in entry if type_[name] is not entry[name]]
        for iteration in repeat(count):
            start = _filled(type_, phis)
            start = start | {name: entry[name] + iteration * step for name, step in steps.items()}
            scope.bindings, wider, after, found = start, type_, {}, steps
            program.carried += found_in([start[name] for name in changing], View)
            with suppress(Unreachable):
                body(iteration)
                if new := {key: key.unchanged() for key in program.fields if key not in entry}:
                    entry, wider = entry | new, type_ | new
                left = scope.bindings
                # A missing `name?` flag means that the name is bound.
                after = {name: left.get(name, True) for name in entry}
                found = {n: step for n in changing if (step := stride_between(start[n], after[n]))}
                found = {n: step for n, step in found.items() if _is_int(entry[n])}
                if (wider := _widened_each(wider, after, merge)) is type_:
                    _move(type_, phis, after)
        has_converged = wider is type_ and found == steps and program.stale <= stale
        if has_converged or len(program.obstacles) > obstacles:
            del program.carried[carried:]
            left = dict(_filled(type_, phis))
            for name in left if after and type_of(count).low > 0 else ():
                left[name] = _narrowed_to_last(left[name], after[name])
            scope.bindings = left | ({} if has_converged else dict.fromkeys(names, UNKNOWN))
            program.facts.loops[site] = {name: type_[name] for name in changing}, steps
            return
        undo()
        type_, steps = wider, found
    raise Unsupported("a value grows in each iteration of this loop; use an array of a fixed size")


def _merged(type_: Value, state: Value) -> Value:
    """Join one more path's variables and its block value into the types so far."""
    return _widened_each(type_[0], state[0], Merge.BRANCHES), widened(type_[1], state[1])


def _widened_each(type_: Variables, values: Variables, merge: Merge) -> Variables:
    wider = {key: widened(own, values[key], merge) for key, own in type_.items()}
    return type_ if all(wider[key] is own for key, own in type_.items()) else wider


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


def _narrowed_to_last(value: Value, last: Value) -> Value:
    """Narrow a number to the classes that an iteration leaves, after a loop that surely runs."""
    if not (isinstance(value, Scalar) and is_number(last) and kind_of(last) is kind_of(value)):
        return value
    return replace(value, type=value.type._replace(classes=type_of(last).classes))


def _previous_types(site: Site, entry: Variables) -> tuple[Variables, dict[str, int]]:
    """Return the types and strides that this loop had when it was last emitted.

    Without this warm start, each enclosing loop would double the passes over the body.
    """
    type_, (changed, steps) = dict(entry), current().facts.loops.get(site, ({}, {}))
    for name, last in changed.items():
        if name in entry and not holds(last, Scalar | Container | StaticList | Conflict | Tagged):
            wider = widened(entry[name], last)
            type_[name] = entry[name] if holds(wider, Conflict) else wider
    return type_, {name: step for name, step in steps.items() if _is_int(entry.get(name))}


def _aligned(*paths: Variables) -> list[Variables]:
    """Give every path the same names, in one order, and add a `name?` flag if some lack one."""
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


def _phi_nodes(type_: Value) -> list[Variable]:
    return [Variable(leaf) for (leaf,) in matched(type_)]


def _filled(type_: Value, phis: list[Variable]) -> Value:
    """Return a value of a type, with its scalars read from the phi nodes."""
    waiting = iter(phis)
    return mapped(lambda _: next(waiting).value, type_, ScalarType)


def _move(type_: Value, phis: list[Variable], values: Value) -> None:
    """Set the phi nodes on one edge. The values are already loaded, so order does not matter."""
    for phi, (_, value) in zip(phis, matched(type_, values), strict=True):
        phi.value = value
