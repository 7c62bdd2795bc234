"""The interpreter's handling of loops, over sequences, generator expressions and generators."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

from ..builder import current
from .arithmetic import least
from .containers import Lazy, capacity_of
from .context import Value
from .control import CONSUMER, Exit, Scope, Variables, block, branch, loop, names_bound
from .expressions import Evaluator
from .inference import Merge
from .iterators import Yielding, has_yield, sources_of
from .scalars import fail, int_between
from .sequences import is_short, item_of, items_of, length_of
from .unions import present
from .unknown import UNKNOWN, Unknown
from .values import Container, Generator, tag_of
from .visitor import site_of

LONGEST_WHILE = 10_000_000
LoopBody = Callable[[Value], None]  # emits a loop's body for one item
_FEWEST_LOOPED = 5  # a loop with fewer iterations is unrolled, unless its body is long


class _Consumer(NamedTuple):
    """The loop that consumes a generator function, and whose body is emitted at each `yield`.

    `code` is the syntax of that body, and `names` are the variables that it may bind.
    """

    frame: Scope
    emit_body: LoopBody
    names: list[str]
    code: Sequence[ast.AST]


@dataclass(eq=False)
class Looper(Evaluator):
    """The layer of the interpreter that compiles or unrolls loops."""

    loops: list[tuple[Exit, Exit]] = field(default_factory=list)  # for break, and for continue
    consumer: _Consumer | None = None  # set in the frame of a generator function

    @property
    def bindings(self) -> Variables:
        """The variables and attributes, with those of the loop that consumes this generator."""
        own = super().bindings
        if self.consumer is None:
            return own
        others = self.consumer.frame.bindings
        return own | {CONSUMER + key: value for key, value in others.items() if type(key) is str}

    @bindings.setter
    def bindings(self, values: Variables) -> None:
        if self.consumer is not None:
            others = [key for key in values if type(key) is str and key.startswith(CONSUMER)]
            self.consumer.frame.bindings = {key[1:]: values[key] for key in others}
            values = {key: value for key, value in values.items() if key not in others}
        self.restore(values)

    def _Break(self, node: ast.Break) -> None:
        self.loops[-1][0]()

    def _Continue(self, node: ast.Continue) -> None:
        self.loops[-1][1]()

    def _While(self, node: ast.While) -> None:
        def iterations(out: Exit, done: Exit) -> None:
            def emit_body(_: Value) -> None:
                branch(self, self.test(node.test), lambda: None, done)
                self._run_body(node, out)

            loop(self, LONGEST_WHILE, self._names_in(node), emit_body)
            fail("a while loop did not end")

        self._loop(node, iterations)

    def _For(self, node: ast.For) -> None:
        items = self.value(node.iter)

        def emit_body(out: Exit, item: Value) -> None:
            self.assign(node.target, item)
            self._run_body(node, out)

        self._loop(node, lambda out, _: self._each(items, partial(emit_body, out), node, node.body))

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> None:
        assert self.consumer
        if isinstance(node, ast.Yield):
            return self.consumer.emit_body(self.value(node.value))
        _, emit_body, _, code = self.consumer
        self._each(self.value(node.value), emit_body, ast.Expr(node), code)

    def _names_in(self, node: ast.AST) -> list[str]:
        """Return the names that a loop may bind, in this frame or in those of its consumers."""
        others = self.consumer.names if self.consumer and has_yield(node) else []
        return names_bound(node) + [CONSUMER + name for name in others]

    def _each(
        self, items: Value, emit_body: LoopBody, node: ast.stmt, code: Sequence[ast.AST]
    ) -> None:
        """Emit a loop over some items, or unroll it if each iteration needs its own constants."""
        if isinstance(items, Yielding):
            frame = self.frame_for(items.closure, dict(items.variables))
            frame.consumer = _Consumer(self, emit_body, self._names_in(node), code)
            frame.run_function()
            return
        if isinstance(items := self.iterated(present(items)), Generator):
            made = items.comprehension
            return self._generate(
                self.frame_of(items), made.generators, emit_body, node, [*code, made.elt]
            )
        if isinstance(items, Unknown):
            item = Unknown.among([items], is_shared=items.is_write_only)
            items = Lazy(items.number(int_between(0, 2)), lambda _: item)
        length, sources = length_of(items), sources_of(items)
        is_changing = any(map(_may_resize, sources))

        def shortest() -> Value:
            return reduce(least, map(length_of, sources))

        def looped(merge: Merge, done: Exit) -> None:
            def checked_body(index: Value) -> None:
                branch(self, not is_changing or index < shortest(), lambda: None, done)
                emit_body(item_of(items, index))

            rooms = (capacity_of(x.alias_set) if _may_resize(x) else length_of(x) for x in sources)
            most = reduce(least, rooms) if is_changing else length
            loop(self, most, self._names_in(node), checked_body, merge)

        if is_changing or not is_short(items):
            block(self, partial(looped, Merge.LOOP))
            return
        is_small = length < 2 or (length < _FEWEST_LOOPED and _is_simple(code))
        as_loop = partial(block, self, partial(looped, Merge.UNROLLABLE_LOOP))
        if is_small or _are_different_variants(items) or not self.succeeds(as_loop):
            obstacles = len(current().obstacles)
            for index in range(length):
                emit_body(item_of(items, index))
                if len(current().obstacles) > obstacles:
                    return

    def _generate(
        self,
        frame: Evaluator,
        clauses: list[ast.comprehension],
        emit_body: LoopBody,
        node: ast.stmt,
        code: Sequence[ast.AST],
    ) -> None:
        """Run a loop's body for each item of a generator expression, which is computed lazily."""
        if not clauses:
            return emit_body(frame.value(frame.closure.definition.elt))
        clause, *inner = clauses

        def filtered(tests: list[ast.expr]) -> None:
            if not tests:
                return self._generate(frame, inner, emit_body, node, code)
            branch(self, frame.test(tests[0]), partial(filtered, tests[1:]), lambda: None)

        def clause_body(item: Value) -> None:
            frame.assign(clause.target, item)
            filtered(clause.ifs)

        items = frame.value(clause.iter)
        with current().at_site(site_of(clause.target)):
            self._each(items, clause_body, node, [*code, *clause.ifs, *inner])

    def _loop(self, node: ast.For | ast.While, iterations: Callable[[Exit, Exit], None]) -> None:
        def whole(out: Exit) -> None:
            block(self, partial(iterations, out))
            self.run(node.orelse)

        before = self.variables | dict.fromkeys(names_bound(node), UNKNOWN)
        with current().skipping_if_long():
            return block(self, whole)  # type: ignore[no-any-return]
        self.variables = before

    def _run_body(self, node: ast.For | ast.While, out: Exit) -> None:
        def body(again: Exit) -> None:
            self.loops.append((out, again))
            try:
                self.run(node.body)
            finally:
                self.loops.pop()

        block(self, body)


def _may_resize(items: Value) -> bool:
    return isinstance(items, Container) and not isinstance(length_of(items), int)


def _are_different_variants(items: Value) -> bool:
    """Return whether a short sequence's items differ in variant, so a loop over it must unroll.

    Each distinct string, for example, is a variant of its own.
    """
    if isinstance(items, Container):
        return items.alias_set.is_record
    if not isinstance(items, tuple | list | dict | str) or len(items) > 32:
        return False

    def variant(item: Value) -> Any:
        return tuple(map(variant, item)) if isinstance(item, tuple) else tag_of(item)

    variants = list(map(variant, items_of(items)))
    return all(isinstance(x, int | tuple) for x in variants) and len(set(variants)) > 1


def _is_simple(code: Sequence[ast.AST]) -> bool:
    """Return whether a loop's code is short and has no loop or call that could make it long."""
    parts = [part for node in code for part in ast.walk(node)]
    return len(parts) < 200 and not any(
        isinstance(x, ast.For | ast.comprehension | ast.While | ast.Call) for x in parts
    )
