"""The interpreter's handling of statements, and its entry points `called` and `inlined`."""

import ast
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import and_, or_
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ..builder import current
from ..ir import walk
from . import lists, prelude, subscripts, write_only
from .arrays import View, assign
from .closures import Closure, is_users
from .constants import is_display_only, lifted
from .context import NotCompiled, Place, Retry, Site, Unsupported, Value
from .control import Exit, block, branch, names_bound, usable
from .elementwise import written
from .equality import class_of, equal, identical
from .expressions import OPERATORS
from .handlers import catching, open_handlers, throw
from .iterators import has_yield
from .loops import Looper
from .objects import Intrinsic, special
from .python_library import truth
from .scalars import fail, is_number, require
from .unions import ListGrew, by_case
from .unknown import UNKNOWN, Unknown
from .values import StaticList, found_in, make_mutable, mapped, with_sites
from .visitor import site_of

_NOWHERE: Any = ast.Pass(lineno=0)
_IN_PLACE: dict[tuple[type, str], Any] = {
    (list, "add"): Intrinsic(lists.extend, "+="),
    (deque, "add"): Intrinsic(lists.extend, "+="),
    (set, "or"): Intrinsic(lists.extend, "|="),
    (set, "sub"): prelude.difference_update,
    (set, "and"): prelude.intersection_update,
    (dict, "or"): prelude.update_dict,
}


@dataclass(eq=False)
class Frame(Looper):
    """One inlined call. It is the top layer of the interpreter, and executes statements."""

    site: Site = field(default_factory=lambda: current().site)  # the site of the call

    def run(self, statements: list[ast.stmt]) -> None:
        """Execute statements. On a Retry, resume from the first statement that it invalidates."""
        program, depth = current(), len(current().site)
        begun: dict[Any, Any] = {}
        place = 0
        while place < len(statements):
            begun[site_of(statements[place])] = place, program.undo_point(), self.bindings
            try:
                self._statement(statements[place])
                place += 1
            except Retry as retry:
                own = [site[depth] for site in retry.args if site[:depth] == program.site != site]
                if not own or len(own) < len(retry.args) or not begun.keys() >= set(own):
                    raise
                place, undo, self.bindings = min((begun[n] for n in own), key=lambda x: x[0])
                undo()

    def _statement(self, node: ast.stmt) -> None:
        try:
            self.visit(node)
        except ListGrew as grown:
            self._lengthen(*grown.args)

    def _lengthen(self, old: StaticList, items: list[Value]) -> None:
        """Rebind every variable that holds a static list to a longer copy of the list.

        If the list may have an alias that cannot be rebound, make it mutable instead.
        """
        aliases = [own for own in found_in(self.bindings, StaticList) if own.sites & old.sites]
        is_ours = all(site[: len(self.site)] == self.site for site in old.sites)
        if not (aliases and is_ours and all(each is old for each in aliases)):
            make_mutable(old)
        new = with_sites(old.sites, [*old, *items])
        self.bindings = mapped(lambda own: new if own is old else own, self.bindings, StaticList)

    def give_up(self, node: Any, result: Unknown) -> Value:
        """Visit the bodies of a refused statement anyway, to list their obstacles too."""
        names = dict.fromkeys(names_bound(node), UNKNOWN) if isinstance(node, ast.stmt) else {}
        self.variables |= names
        if isinstance(node, ast.Try | ast.With | ast.Match):
            for part in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                if isinstance(body := getattr(part, "body", None), list):
                    branch(self, truth(UNKNOWN), partial(self.run, body), lambda: None)
        self.variables |= names
        return result

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        if self.consumer and isinstance(node.value, ast.Yield | ast.YieldFrom):
            return self._yield(node.value)
        self.for_effect = node.value
        self.value(node.value)

    def _Return(self, node: ast.Return) -> None:
        self.leave(self.value(node.value))

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target = node.target

        def changed(before: Value) -> Value:
            operand = self.consumed(self.value(node.value))
            return by_case(partial(self._in_place, node), before, operand)

        if isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            self.set_item(owner, key, changed(self.get_item(owner, key, target)))
        elif isinstance(target, ast.Attribute):
            owner, name = self.value(target.value), self.name_of(target)
            self.set_attribute(owner, name, changed(self.get_attribute(owner, name)))
        else:
            self.assign(target, changed(self.value(target)))

    def _in_place(self, node: ast.AugAssign, before: Value, operand: Value) -> Value:
        name = OPERATORS[type(node.op)]
        if isinstance(before, Unknown):
            if before.is_shared and not before.is_write_only:
                before.need()
            write_only.note_change(before, operand)
        if own := special(before, f"i{name}"):
            return self.call(own, [operand], {}, node)
        class_ = None if is_number(before) else class_of(before)
        if class_ is not None and (change := _IN_PLACE.get((class_, name))):
            self.call(change, [before, operand], {}, node)
            return before
        if class_ in (list, set, dict):
            raise Unsupported("this is not compiled in place; make a new one")
        result = self.operate(name, before, operand, node)
        if isinstance(before, View):
            (written if isinstance(result, View) else assign)(before, result)
            return before
        return result

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name):
                self.variables.pop(target.id, None)
            elif not isinstance(target, ast.Subscript):
                self.refuse(node)
            elif not isinstance(owner := self.value(target.value), Unknown):
                subscripts.delete_item(owner, self.value(target.slice))
            elif owner.is_shared:
                owner.need()

    def _Import(self, node: ast.Import) -> None:
        for each in node.names:
            name = each.name if each.asname else each.name.partition(".")[0]
            self.bind(each.asname or name, _module(name))

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        module = _module("." * node.level + (node.module or ""))
        for each in node.names:
            self.bind(each.asname or each.name, self.get_attribute(module, each.name))

    def _Try(self, node: ast.Try) -> None:
        """Compile `try`. Only an environment class may use it, as that can fall back to Python."""
        if current().random is None or has_yield(node):
            self.refuse(node)
        jumps = (isinstance(x, ast.Return | ast.Break | ast.Continue) for x in ast.walk(node))
        if node.finalbody and (open_handlers() or any(jumps)):
            raise NotCompiled("finally is not compiled with a jump out of it; move its lines below")
        classes = [self.value(each.type) if each.type else BaseException for each in node.handlers]

        def from_clause(jumps: list[Exit], done: Exit) -> NoReturn:
            """Emit a nested block for each `except` clause, with the `try` body innermost.

            A fault that a clause catches jumps out of that clause's block, to its code just after.
            """
            if len(jumps) == len(classes):
                with catching(list(zip(classes, jumps, strict=True))):
                    self.run(node.body)
                self.run(node.orelse)
                done()
            clause = node.handlers[len(jumps)]
            block(self, lambda jump: from_clause([*jumps, jump], done))
            if clause.name:
                problem = NotCompiled("a result depends on a caught error; use only its class")
                self.bind(clause.name, Unknown.due_to(problem, is_shared=False))
            self.run(clause.body)
            done()

        block(self, partial(from_clause, []))
        self.run(node.finalbody)

    def _With(self, node: ast.With) -> None:
        names = [ast.unparse(each.context_expr).partition("(")[0] for each in node.items]
        if not all(name.endswith(("errstate", "catch_warnings")) for name in names):
            self.refuse(node)
        self.run(node.body)

    def _Match(self, node: ast.Match) -> None:
        def from_case(cases: list[ast.match_case]) -> None:
            if cases:
                fits, guard = self._fits(cases[0].pattern, subject), cases[0].guard
                if guard:
                    fits = branch(self, fits, lambda: self.test(guard), lambda: False)
                branch(self, fits, partial(self.run, cases[0].body), partial(from_case, cases[1:]))

        subject = self.value(node.subject)
        from_case(node.cases)

    def _fits(self, pattern: ast.pattern, subject: Value) -> Value:
        match pattern:
            case ast.MatchValue(value):
                return equal(subject, self.value(value))
            case ast.MatchSingleton(value):
                return identical(subject, value)
            case ast.MatchOr(patterns) if not any(map(_captures, patterns)):
                return reduce(or_, [self._fits(each, subject) for each in patterns])
            case ast.MatchAs(None, name):
                self.variables |= {name: subject} if name else {}
                return True
            case ast.MatchSequence(parts) if isinstance(subject, tuple):
                if len(parts) == len(subject):
                    return reduce(and_, map(self._fits, parts, subject), True)
        raise NotCompiled("this pattern is not compiled; use if and elif")

    def _If(self, node: ast.If) -> None:
        test = self.test(node.test)
        branch(self, test, partial(self.run, node.body), partial(self.run, node.orelse))

    def _Assert(self, node: ast.Assert) -> None:
        """Compile an assertion. Outside a `try`, drop it if its test depends on an Unknown."""
        first = len(body := current().body)
        holds = self.test(node.test)
        if open_handlers() or not any(each.name == "unknown" for each in walk(body[first:])):
            require(holds, "an assertion failed")

    def _Raise(self, node: ast.Raise) -> None:
        if open_handlers():
            self.values(getattr(node.exc, "args", []))
            error = self.value(node.exc.func if isinstance(node.exc, ast.Call) else node.exc)
            if isinstance(error, type) and type(vars(error).get("__init__")) is not FunctionType:
                throw(error)
        match node.exc:
            case ast.Call(_, [ast.Constant(str(message))]):
                fail(message)
        fail("an error was raised")

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise NotCompiled("a decorator is not compiled; call the function as it is")
        self.bind(node.name, self._Lambda(node))


def called(function: Callable[..., Any], *args: Value) -> Value:
    """Inline a user's function and return its result, with errors located at its first line."""
    code = getattr(getattr(function, "__func__", function), "__code__", None)
    if code and is_users(code.co_filename):
        current().place = Place(code.co_filename, code.co_firstlineno)
    result = usable(inlined(function, *args), "what it returns")
    current().unknowns += found_in(result, Unknown)
    return result


def inlined(function: Any, /, *args: Value, **keywords: Value) -> Value:
    """Inline a function on behalf of the compiler's own code, which has no frame."""
    frame = Frame(closure=Closure(_NOWHERE, {}, None, {}))
    return frame.call(function, list(args), keywords, _NOWHERE)


def _module(name: str) -> Value:
    if is_display_only(unloaded := ModuleType(name)):
        return lifted(unloaded)
    if name not in sys.modules:
        raise NotCompiled("this is not compiled; import at the top of the file")
    return lifted(sys.modules[name])


def _captures(pattern: ast.pattern) -> bool:
    return any(getattr(part, "name", None) for part in ast.walk(pattern))
