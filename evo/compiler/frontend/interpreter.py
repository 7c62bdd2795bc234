"""The interpreter's statements, and the way in."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ..builder import current
from . import sequences
from .arrays import View, assign
from .closures import is_users
from .context import NotCompiled, Place, Retry, Site, Unsupported, Value
from .control import Exit, block, branch, loop, names_bound, usable
from .expressions import OPERATORS, Evaluator, site_of
from .patterns import UNKNOWN, Generator, List, Listed, found_in, listed, mapped
from .python_library import operation, truth
from .scalars import fail, require
from .sequences import LONGEST_LIST, Grown, is_short, item_of, length_of

LONGEST_WHILE = 10_000_000
Turn = Callable[[Value], None]  # of a loop, given its item
_FEWEST_LOOPED = 5  # turns. Fewer are unrolled, unless they have loops of their own


@dataclass(eq=False)
class Frame(Evaluator):
    loops: list[tuple[Exit, Exit]] = field(default_factory=list)  # for break, and for continue
    site: Site = field(default_factory=lambda: current().site)  # of the call

    def run(self, statements: list[ast.stmt]) -> None:
        """When something is learnt of one of these statements, go back to it, and no further."""
        program, depth = current(), len(current().site)
        begun: dict[Any, Any] = {}
        place = 0
        while place < len(statements):
            begun[site_of(statements[place])] = place, program.undo_point(), dict(self.variables)
            try:
                self.visit(statements[place])
                place += 1
            except Grown as grown:
                self._lengthen(*grown.args)
                place += 1
            except Retry as retry:
                own = [site[depth] for site in retry.args if site[:depth] == program.site != site]
                if not own or len(own) < len(retry.args) or not begun.keys() >= set(own):
                    raise
                place, undo, self.variables = min((begun[n] for n in own), key=lambda x: x[0])
                undo()

    def _lengthen(self, old: Listed, items: list[Value]) -> None:
        """This is sound only if no name for the list lies beyond this call's own variables."""
        aliases = [own for own in found_in(self.variables, Listed) if own.sites & old.sites]
        is_ours = all(site[: len(self.site)] == self.site for site in old.sites)
        if not (aliases and is_ours and all(each is old for each in aliases)):
            raise Unsupported("a list of arrays can grow only where it is made; return a new one")
        new = listed([*old, *items], old.sites)
        self.variables = mapped(lambda own: new if own is old else own, self.variables, Listed)

    def give_up(self, node: Any) -> Value:
        """Still read what a refused statement encloses, for its own obstacles."""
        names = dict.fromkeys(names_bound(node), UNKNOWN) if isinstance(node, ast.stmt) else {}
        self.variables |= names
        if not hasattr(self, f"_{type(node).__name__}") and not isinstance(node, ast.ClassDef):
            for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                if isinstance(body := getattr(part, "body", None), list):
                    branch(self, truth(UNKNOWN), partial(self.run, body), lambda: None)
        self.variables |= names
        return super().give_up(node)

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _Return(self, node: ast.Return) -> None:
        self.leave(self.value(node.value))

    def _Break(self, node: ast.Break) -> None:
        self.loops[-1][0]()

    def _Continue(self, node: ast.Continue) -> None:
        self.loops[-1][1]()

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target, name = node.target, OPERATORS[type(node.op)]
        if isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            before = sequences.subscript(owner, key)
            sequences.set_item(owner, key, _in_place(name, before, self.value(node.value)))
        else:
            before = self.value(target)
            self.assign(target, _in_place(name, before, self.consumed(self.value(node.value))))

    def _If(self, node: ast.If) -> None:
        test = self.test(node.test)
        branch(self, test, partial(self.run, node.body), partial(self.run, node.orelse))

    def _Assert(self, node: ast.Assert) -> None:
        require(self.test(node.test), "an assertion failed")

    def _Raise(self, node: ast.Raise) -> None:
        match node.exc:
            case ast.Call(_, [ast.Constant(str(message))]):
                fail(message)
        fail("an error was raised")

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise NotCompiled("a decorator is not compiled; call the function as it is")
        self.bind(node.name, self._Lambda(node))

    def _While(self, node: ast.While) -> None:
        def turns(out: Exit, done: Exit) -> None:
            def turn(_: Value) -> None:
                branch(self, self.test(node.test), lambda: None, done)
                self._turn(node, out)

            loop(self, LONGEST_WHILE, names_bound(node), turn)
            fail("a while loop did not end")

        self._loop(node, turns)

    def _For(self, node: ast.For) -> None:
        items = self.value(node.iter)

        def turn(out: Exit, item: Value) -> None:
            self.assign(node.target, item)
            self._turn(node, out)

        self._loop(node, lambda out, _: self._each(items, partial(turn, out), node, node.body))

    def _each(self, items: Value, turn: Turn, node: ast.For, code: Sequence[ast.AST]) -> None:
        """Make a loop if it can be one, and else unroll it, so that each turn has its constants."""
        if isinstance(items, Generator):
            made = items.comprehension
            return self._generate(
                self.frame_of(items), made.generators, turn, node, [*code, made.elt]
            )
        length, is_changing = length_of(items), isinstance(items, List)

        def looped(done: Exit) -> None:
            def checked_turn(index: Value) -> None:
                branch(self, not is_changing or index < length_of(items), lambda: None, done)
                turn(item_of(items, index))

            loop(self, LONGEST_LIST if is_changing else length, names_bound(node), checked_turn)

        if not is_short(items):
            return block(self, looped)  # type: ignore[no-any-return]
        is_small = length < 2 or (length < _FEWEST_LOOPED and _is_simple(code))
        if is_small or not self.succeeds(lambda: block(self, looped)):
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
        node: ast.For,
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

        block(self, whole)

    def _turn(self, node: ast.For | ast.While, out: Exit) -> None:
        def body(again: Exit) -> None:
            self.loops.append((out, again))
            try:
                self.run(node.body)
            finally:
                self.loops.pop()

        block(self, body)


def called(function: Callable[..., Any], *args: Value) -> Value:
    """Return what one of the program's functions gives. Its first line becomes the place."""
    if (code := getattr(function, "__code__", None)) and is_users(code.co_filename):
        current().place = Place(code.co_filename, code.co_firstlineno)
    return usable(Frame().call(function, list(args), {}, None), "what it returns")


def _in_place(name: str, before: Value, operand: Value) -> Value:
    if isinstance(before, List | Listed):
        if name != "add":
            raise Unsupported("a list can only be added to in place; make a new one")
        sequences.extend(before, operand)
        return before
    result = operation(name, before, operand)
    if not isinstance(before, View):
        return result
    if not np.can_cast(result.dtype, before.dtype, "same_kind"):
        fail(f"NumPy cannot put a result of {result.dtype} into an array of {before.dtype}")
    assign(before, result)
    return before


def _is_simple(code: Sequence[ast.AST]) -> bool:
    """Return whether a loop's code is short and has no loop or call that could make it long."""
    parts = [part for node in code for part in ast.walk(node)]
    return len(parts) < 200 and not any(
        isinstance(x, ast.For | ast.comprehension | ast.While | ast.Call) for x in parts
    )
