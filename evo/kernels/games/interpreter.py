"""Run a game's Python on symbols. Calls are written out in place, and loops stay loops."""

import ast
import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NoReturn

from ..outside import home_of
from . import calls, sequences
from .arrays import View, assign
from .closures import Closure, bound_arguments, closure_of
from .control import Exit, Scope, block, branch, forever
from .patterns import UNSET, List, Listed, listed, make_changeable, usable
from .program import Unsupported, Value, current, fail
from .python_library import contains, operation, truth
from .scalars import Scalar, Variable, is_number, negated, require
from .sequences import NewList, is_short, item_of, items_of, length_of

LONGEST_WHILE = 10_000_000
_OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and"},
    **{ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}
_INSTEAD = {
    "Try": "test for the case with if",
    "Match": "use if and elif",
    "Global": "keep what changes in the state",
    "Nonlocal": "return the new value",
    "Yield": "return a list",
    "JoinedStr": "use numbers, not text",
    "Import": "import at the top of the file",
    "ImportFrom": "import at the top of the file",
    "SetComp": "use a list, or an array of booleans",
    "DictComp": "use an array",
}
# A function of a generator is a loop: what comes before it, for each `_item`, and after it.
_BEST = "_k = _key(_item)\nif _none or _k {} _best: _none, _best, _found = False, _k, _item"
_NONE = "if _none: return _default()\nreturn _found"
_FOLDS = {
    any: ("", "if _item: return True", "return False"),
    all: ("", "if not _item: return False", "return True"),
    next: ("", "return _item", "return _default()"),
    sum: ("_total = _start", "_total = _total + _item", "return _total"),
    min: ("_none = True", _BEST.format("<"), _NONE),
    max: ("_none = True", _BEST.format(">"), _NONE),
    list: ("_found = []", "_found.append(_item)", "return _found"),
}
_ONE_BY_ONE: Any = ast.parse("(_each for _each in _items)", mode="eval").body


@dataclass(eq=False)
class Frame(Scope):
    """One call of a function."""

    closure: Any = None
    path: tuple[Any, ...] = ()  # the places of the calls that led here
    callers: tuple[Any, ...] = ()
    leave: Any = None
    loops: list[tuple[Exit, Exit]] = field(default_factory=list)  # for break, and for continue

    def call(self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any) -> Value:
        if isinstance(function, MethodType):
            return self.call(function.__func__, [function.__self__, *args], keywords, at)
        if isinstance(function, partial):
            first, named = calls.imported((function.args, function.keywords))
            return self.call(function.func, [*first, *args], named | keywords, at)
        function = getattr(function, "py_func", function)  # of numba.njit
        is_ours = function in calls.NAMES.values()
        if isinstance(function, FunctionType) and not (
            is_ours or home_of(function).startswith("numpy.")
        ):
            function = closure_of(function)
        if isinstance(function, Closure):
            return self._enter(function, bound_arguments(function, args, keywords), at)
        if function in _FOLDS and function is not list:
            return self._fold_call(function, args, keywords, at)
        return calls.library_call(function, args, keywords)

    def _enter(self, closure: Closure, variables: dict[str, Value], at: Any) -> Value:
        own = _place_of(closure.definition), closure.file
        if own in self.callers and closure.file:
            raise Unsupported("the function calls itself; write a loop, with a list as its stack")
        frame = Frame(variables, closure, (*self.path, _place_of(at)), (*self.callers, own))
        place, body = current().place, closure.definition.body

        def run(leave: Exit) -> Value:
            frame.leave = leave
            return frame.run(body) if isinstance(body, list) else frame.value(body)

        result = block(frame, run)
        current().place = place
        return result

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._visit(statement)

    def value(self, node: Any) -> Value:
        """A new list is known by the place that made it, in case it turns out to change."""
        value = None if node is None else self._visit(node)
        if type(value) is not list and not isinstance(value, NewList):
            return value
        sources, site = getattr(value, "sources", [value]), (*self.path, _place_of(node))
        if site not in current().list_items:
            if all(map(is_short, sources)):
                return listed([i for each in sources for i in items_of(each)], frozenset([site]))
            make_changeable(frozenset([site]), [])
        made = sequences.new_list(current().list_items[site], site)
        for each in sources:
            sequences.extend(made, each)
        return made

    def _visit(self, node: Any) -> Value:
        name = type(node).__name__
        if self.closure.file and node.lineno:
            current().place = self.closure.file, node.lineno
        if not hasattr(self, f"_{name}"):
            raise Unsupported(f"this is not compiled; {_INSTEAD.get(name, 'write it another way')}")
        return getattr(self, f"_{name}")(node)

    def _values(self, nodes: list[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            is_starred = isinstance(node, ast.Starred)
            found += items_of(self.value(node.value)) if is_starred else [self.value(node)]  # type: ignore[attr-defined]
        return found

    def _test(self, node: ast.expr) -> Value:
        """As `and` and `or` give their operands, which need not be alike here."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node, node.values, self._test)
        return truth(self.value(node))

    def _bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Subscript(owner, key):
                sequences.set_item(self.value(owner), self.value(key), value)
            case ast.Tuple(targets) | ast.List(targets):
                star = next((n for n, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
                items = items_of(value, len(targets) if star is None else None)
                if star is not None:
                    end = len(items) - (len(targets) - star - 1)
                    items[star:end] = [Listed(items[star:end])]
                for each, item in zip(targets, items, strict=True):
                    self._bind(each.value if isinstance(each, ast.Starred) else each, item)
            case _:
                raise Unsupported("a field cannot be set; use state._replace(field=value)")

    # Statements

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
            self._bind(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._bind(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target, name = node.target, _OPERATORS[type(node.op)]
        if isinstance(target, ast.Subscript):
            owner, key = self.value(target.value), self.value(target.slice)
            before = sequences.subscript(owner, key)
            return sequences.set_item(owner, key, operation(name, before, self.value(node.value)))
        before, operand = self.value(target), self.value(node.value)
        if isinstance(before, View):
            assign(before, operation(name, before, operand))
        elif isinstance(before, List | Listed) and name == "add":
            sequences.extend(before, operand)
        else:
            self._bind(target, operation(name, before, operand))

    def _If(self, node: ast.If) -> None:
        test = self._test(node.test)
        branch(self, test, partial(self.run, node.body), partial(self.run, node.orelse))

    def _Assert(self, node: ast.Assert) -> None:
        require(self._test(node.test), "an assertion failed")

    def _Raise(self, node: ast.Raise) -> None:
        match node.exc:
            case ast.Call(_, [ast.Constant(str(message))]):
                fail(message)
        fail("an error was raised")

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Unsupported("a decorator is not compiled; call the function as it is")
        self.variables[node.name] = self._Lambda(node)

    def _While(self, node: ast.While) -> None:
        turns, place = Variable(0), current().place

        def goes_on() -> Value:
            current().place = place
            turns.value += 1
            require(turns.value < LONGEST_WHILE, "a while loop did not end")
            return self._test(node.test)

        block(self, lambda out: forever(self, partial(self._turn, node, out, goes_on, None)))

    def _For(self, node: ast.For) -> None:
        """As a loop if it can be, and else written out, so that each turn has its constants."""
        items = self.value(node.iter)
        undo, before, depth = current().undo_point(), dict(self.variables), len(self.loops)

        def as_loop(out: Exit) -> NoReturn:
            index = Variable(0)

            def begin() -> None:
                self._bind(node.target, item_of(items, index.value))
                index.value += 1

            forever(
                self, partial(self._turn, node, out, lambda: index.value < length_of(items), begin)
            )

        def written_out(out: Exit) -> None:
            for index in range(length_of(items)):
                item = item_of(items, index)
                self._turn(node, out, lambda: True, partial(self._bind, node.target, item))
            self.run(node.orelse)

        if isinstance(items, tuple | list) and len(items) <= 2:
            return block(self, written_out)  # type: ignore[no-any-return]
        try:
            block(self, as_loop)
        except Unsupported:
            undo()
            if not is_short(items):
                raise
            self.variables, self.loops = before, self.loops[:depth]
            block(self, written_out)

    def _turn(self, node: ast.For | ast.While, out: Exit, goes_on: Any, begin: Any) -> None:
        def body(again: Exit) -> None:
            self.loops.append((out, again))
            try:
                self.run(node.body)
            finally:
                self.loops.pop()

        branch(self, goes_on(), lambda: None, lambda: out(self.run(node.orelse)))  # type: ignore[func-returns-value]
        if begin:
            begin()
        block(self, body)

    # Expressions

    def _Constant(self, node: ast.Constant) -> Value:
        return node.value

    def _Name(self, node: ast.Name) -> Value:
        scope: Any = self
        while isinstance(scope, Frame):
            if node.id in scope.variables:
                return usable(scope.variables[node.id], node.id)
            scope = scope.closure.outside
        return calls.imported(scope[node.id]) if node.id in scope else usable(UNSET, node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self._bind(node.target, value := self.value(node.value))
        return value

    def _Tuple(self, node: ast.Tuple | ast.Set) -> Value:
        return tuple(self._values(node.elts))

    _Set = _Tuple

    def _List(self, node: ast.List) -> Value:
        return self._values(node.elts)

    def _Dict(self, node: ast.Dict) -> Value:
        keys = [self.value(key) for key in node.keys]
        if any(key is None or isinstance(key, Scalar) for key in keys):
            raise Unsupported("a dict's keys must be constants; use an array")
        return dict(zip(keys, self._values(node.values), strict=True))

    def _Slice(self, node: ast.Slice) -> Value:
        return slice(self.value(node.lower), self.value(node.upper), self.value(node.step))

    def _Subscript(self, node: ast.Subscript) -> Value:
        return sequences.subscript(self.value(node.value), self.value(node.slice))

    def _Attribute(self, node: ast.Attribute) -> Value:
        owner = self.value(node.value)
        if isinstance(found := getattr(type(owner), node.attr, None), property) and not isinstance(
            owner, View
        ):
            return self.call(found.fget, [owner], {}, node)
        return calls.attribute(owner, node.attr)

    def _BinOp(self, node: ast.BinOp) -> Value:
        return operation(_OPERATORS[type(node.op)], self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return negated(self._test(node.operand))
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Invert):
            return not operand if isinstance(operand, bool) else ~operand
        return -operand if isinstance(node.op, ast.USub) else operand

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return usable(self._short_circuit(node, node.values, self.value), "the result")

    def _short_circuit(self, node: ast.BoolOp, operands: list[ast.expr], of: Any) -> Value:
        first = of(operands[0])
        if len(operands) == 1:
            return first
        arms = [lambda: self._short_circuit(node, operands[1:], of), lambda: first]
        return branch(self, truth(first), *(arms if isinstance(node.op, ast.And) else arms[::-1]))

    def _IfExp(self, node: ast.IfExp) -> Value:
        arms = partial(self.value, node.body), partial(self.value, node.orelse)
        return usable(branch(self, self._test(node.test), *arms), "the result")

    def _Compare(self, node: ast.Compare) -> Value:
        def from_link(left: Value, link: int) -> Value:
            right = self.value(node.comparators[link])
            holds = _compared(node.ops[link], left, right)
            if link + 1 == len(node.ops):
                return holds
            if isinstance(node.comparators[link + 1], ast.Name | ast.Constant) and is_number(holds):
                return holds & from_link(right, link + 1)  # nothing can go wrong: save the branch
            return branch(self, truth(holds), lambda: from_link(right, link + 1), lambda: False)

        return from_link(self.value(node.left), 0)

    def _Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Closure:
        spec = node.args
        positional = [each.arg for each in spec.posonlyargs + spec.args]
        given = [*zip(positional[::-1], spec.defaults[::-1], strict=False)]
        given += [(a.arg, d) for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
        return Closure(node, {name: self.value(d) for name, d in given}, self.closure.file, self)

    def _Call(self, node: ast.Call) -> Value:
        function = self.value(node.func)
        if is_number(function) or isinstance(function, View):
            raise Unsupported("a number or an array cannot be called")
        is_lazy = function in _FOLDS and function is not list
        if is_lazy and node.args and isinstance(node.args[0], ast.GeneratorExp):
            args = [node.args[0], *self._values(node.args[1:])]
        else:
            args = self._values(node.args)
        keywords: dict[str, Value] = {}
        for each in node.keywords:
            keywords |= {each.arg: self.value(each.value)} if each.arg else self.value(each.value)
        return usable(self.call(function, args, keywords, node), "the result")

    def _ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        """Written out if it is short and nothing in the game decides what is kept."""
        undo, frame = current().undo_point(), Frame({}, self._inner(node), self.path, self.callers)
        found: list[Value] = []

        def gather(generators: list[ast.comprehension]) -> None:
            if not generators:
                return found.append(frame.value(node.elt))
            for item in items_of(frame.value(generators[0].iter)):
                frame._bind(generators[0].target, item)
                if all(frame._test(test) for test in generators[0].ifs):
                    gather(generators[1:])
                if len(found) > 32 and all(isinstance(each, Scalar) for each in found):
                    raise Unsupported("a loop compiles sooner")

        try:
            gather(node.generators)
        except Unsupported:
            undo()
            return self._fold(list, node, {}, node)
        return found

    _GeneratorExp = _ListComp

    def _fold_call(
        self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any
    ) -> Value:
        items, *rest = [tuple(args)] if function in (min, max) and len(args) > 1 else args
        if function in (min, max) and len(args) > 1 and not keywords and all(map(is_number, args)):
            return calls.extreme(function, args)
        defaults = rest + [keywords[name] for name in ("default", "start") if name in keywords]
        given = {
            "_items": items,
            "_start": defaults[0] if defaults else 0,
            "_key": keywords.get("key") or calls.Native(lambda item: item, "key"),
            "_default": calls.Native(lambda: defaults[0] if defaults else fail("it is empty"), ""),
        }
        is_generator = isinstance(items, ast.GeneratorExp)
        return self._fold(function, items if is_generator else _unplaced(_ONE_BY_ONE), given, at)

    def _fold(self, function: Any, generator: Any, given: dict[str, Value], at: Any) -> Value:
        before, body, after = (_unplaced(ast.parse(part)).body for part in _FOLDS[function])
        nowhere: Any = {"lineno": 0, "col_offset": 0}
        body.insert(0, ast.Assign([ast.Name("_item")], generator.elt, **nowhere))
        for each in reversed(generator.generators):
            for test in reversed(each.ifs):
                body = [ast.If(test, body, [], **nowhere)]
            body = [ast.For(each.target, each.iter, body, [], **nowhere)]
        definition = copy.copy(at)
        definition.body = [*before, *body, *after]
        return self._enter(self._inner(definition), given, at)

    def _inner(self, definition: Any) -> Closure:
        return Closure(definition, {}, self.closure.file, self)


def called(function: Callable[..., Any], *args: Value) -> Value:
    """What one of a game's functions gives."""
    code = getattr(function, "__code__", None)
    current().place = (code.co_filename, code.co_firstlineno) if code else current().place
    return usable(Frame().call(function, list(args), {}, None), "what it returns")


def _compared(operator: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(operator, ast.Is | ast.IsNot):
        if not (left is None or right is None):
            raise Unsupported("`is` is compiled for None only; use ==")
        return (left is right) == isinstance(operator, ast.Is)
    if isinstance(operator, ast.In | ast.NotIn):
        found = contains(right, left)
        return found if isinstance(operator, ast.In) else negated(found)
    return operation(_OPERATORS[type(operator)], left, right)


def _place_of(node: Any) -> tuple[Any, ...]:
    return tuple(
        getattr(node, part, 0) for part in ("lineno", "col_offset", "end_lineno", "end_col_offset")
    )


def _unplaced(tree: Any) -> Any:
    for node in ast.walk(tree):
        node.lineno = 0  # type: ignore[attr-defined]
    return tree
