"""The interpreter's loops, over sequences, generator expressions and generator functions."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

from ..builder import current
from .arithmetic import least
from .cases import present
from .containers import Lazy, capacity_of
from .context import Value
from .control import READERS, Exit, Scope, Variables, block, branch, loop, names_bound
from .expressions import Evaluator
from .iterators import Yielding, has_yield, sources_of
from .patterns import (
    Container,
    Generator,
    Merge,
    tag_of,
)
from .scalars import Type, fail
from .sequences import is_short, item_of, items_of, length_of
from .unknown import UNKNOWN, Unknown
from .visiting import site_of

LONGEST_WHILE = 10_000_000
Turn = Callable[[Value], None]  # of a loop, given its item
_FEWEST_LOOPED = 5  # turns. Fewer are unrolled, unless they have loops of their own


class _Reader(NamedTuple):
    """The loop that takes a turn at each `yield`, with the `names` that its `code` may bind."""

    frame: Scope
    turn: Turn
    names: list[str]
    code: Sequence[ast.AST]


@dataclass(eq=False)
class Looper(Evaluator):
    loops: list[tuple[Exit, Exit]] = field(default_factory=list)  # for break, and for continue
    reader: _Reader | None = None  # of a generator function's items

    @property
    def everything(self) -> Variables:
        """A generator function's paths take in its reader's turns, and so that one's variables."""
        own = super().everything
        if self.reader is None:
            return own
        others = self.reader.frame.everything
        return own | {READERS + key: value for key, value in others.items() if type(key) is str}

    @everything.setter
    def everything(self, values: Variables) -> None:
        if self.reader is not None:
            others = [key for key in values if type(key) is str and key.startswith(READERS)]
            self.reader.frame.everything = {key[1:]: values[key] for key in others}
            values = {key: value for key, value in values.items() if key not in others}
        self.restore(values)

    def _Break(self, node: ast.Break) -> None:
        self.loops[-1][0]()

    def _Continue(self, node: ast.Continue) -> None:
        self.loops[-1][1]()

    def _While(self, node: ast.While) -> None:
        def turns(out: Exit, done: Exit) -> None:
            def turn(_: Value) -> None:
                branch(self, self.test(node.test), lambda: None, done)
                self._turn(node, out)

            loop(self, LONGEST_WHILE, self._names_in(node), turn)
            fail("a while loop did not end")

        self._loop(node, turns)

    def _For(self, node: ast.For) -> None:
        items = self.value(node.iter)

        def turn(out: Exit, item: Value) -> None:
            self.assign(node.target, item)
            self._turn(node, out)

        self._loop(node, lambda out, _: self._each(items, partial(turn, out), node, node.body))

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> None:
        assert self.reader
        if isinstance(node, ast.Yield):
            return self.reader.turn(self.value(node.value))
        self._each(self.value(node.value), self.reader.turn, ast.Expr(node), self.reader.code)

    def _names_in(self, node: ast.AST) -> list[str]:
        """Return the names that a loop may bind, in this frame or in those that read from it."""
        others = self.reader.names if self.reader and has_yield(node) else []
        return names_bound(node) + [READERS + name for name in others]

    def _each(self, items: Value, turn: Turn, node: ast.stmt, code: Sequence[ast.AST]) -> None:
        """Make a loop if it can be one, and else unroll it, so that each turn has its constants."""
        if isinstance(items, Yielding):
            frame = self.frame_for(items.closure, dict(items.variables))
            frame.reader = _Reader(self, turn, self._names_in(node), code)
            frame.run_function()
            return
        if isinstance(items := self.iterated(present(items)), Generator):
            made = items.comprehension
            return self._generate(
                self.frame_of(items), made.generators, turn, node, [*code, made.elt]
            )
        if isinstance(items, Unknown):
            item = Unknown.among([items], is_shared=items.is_history)
            items = Lazy(items.number(Type(frozenset([int]), 0, 2)), lambda _: item)
        length, sources = length_of(items), sources_of(items)
        is_changing = any(map(_may_resize, sources))

        def shortest() -> Value:
            return reduce(least, map(length_of, sources))

        def looped(merge: Merge, done: Exit) -> None:
            def checked_turn(index: Value) -> None:
                branch(self, not is_changing or index < shortest(), lambda: None, done)
                turn(item_of(items, index))

            rooms = (capacity_of(x.family) if _may_resize(x) else length_of(x) for x in sources)
            most = reduce(least, rooms) if is_changing else length
            loop(self, most, self._names_in(node), checked_turn, merge)

        if is_changing or not is_short(items):
            block(self, partial(looped, Merge.TURNS))
            return
        is_small = length < 2 or (length < _FEWEST_LOOPED and _is_simple(code))
        as_loop = partial(block, self, partial(looped, Merge.UNROLLABLE_TURNS))
        if is_small or _are_unlike(items) or not self.succeeds(as_loop):
            obstacles = len(current().obstacles)
            for index in range(length):
                turn(item_of(items, index))
                if len(current().obstacles) > obstacles:
                    return

    def _generate(
        self,
        frame: Evaluator,
        clauses: list[ast.comprehension],
        turn: Turn,
        node: ast.stmt,
        code: Sequence[ast.AST],
    ) -> None:
        """Take a turn for each of a generator's items, which its own frame computes just before."""
        if not clauses:
            return turn(frame.value(frame.closure.definition.elt))
        (clause, *inner), program = clauses, current()

        def filtered(tests: list[ast.expr]) -> None:
            if not tests:
                return self._generate(frame, inner, turn, node, code)
            branch(self, frame.test(tests[0]), partial(filtered, tests[1:]), lambda: None)

        def clause_turn(item: Value) -> None:
            frame.assign(clause.target, item)
            filtered(clause.ifs)

        items, site = frame.value(clause.iter), program.site
        program.site += (site_of(clause.target),)
        try:
            self._each(items, clause_turn, node, [*code, *clause.ifs, *inner])
        finally:
            program.site = site

    def _loop(self, node: ast.For | ast.While, turns: Callable[[Exit, Exit], None]) -> None:
        def whole(out: Exit) -> None:
            block(self, partial(turns, out))
            self.run(node.orelse)

        before = self.variables | dict.fromkeys(names_bound(node), UNKNOWN)
        with current().skipping_if_long():
            return block(self, whole)  # type: ignore[no-any-return]
        self.variables = before

    def _turn(self, node: ast.For | ast.While, out: Exit) -> None:
        def body(again: Exit) -> None:
            self.loops.append((out, again))
            try:
                self.run(node.body)
            finally:
                self.loops.pop()

        block(self, body)


def _may_resize(items: Value) -> bool:
    return isinstance(items, Container) and not isinstance(length_of(items), int)


def _are_unlike(items: Value) -> bool:
    """Return whether a few items differ in form, as names do, so that each needs its own code."""
    if isinstance(items, Container):
        return items.family.is_record
    if not isinstance(items, tuple | list | dict | str) or len(items) > 32:
        return False

    def form(item: Value) -> Any:
        return tuple(map(form, item)) if isinstance(item, tuple) else tag_of(item)

    forms = list(map(form, items_of(items)))
    return all(isinstance(x, int | tuple) for x in forms) and len(set(forms)) > 1


def _is_simple(code: Sequence[ast.AST]) -> bool:
    """Return whether a loop's code is short and has no loop or call that could make it long."""
    parts = [part for node in code for part in ast.walk(node)]
    return len(parts) < 200 and not any(
        isinstance(x, ast.For | ast.comprehension | ast.While | ast.Call) for x in parts
    )
