"""The interpreter's expressions and calls, and what it does at an obstacle."""

import ast
import copy
from dataclasses import dataclass
from functools import partial, reduce
from textwrap import indent
from types import FunctionType, MethodType
from typing import Any

from ..builder import current
from . import calls, sequences
from .arithmetic import greatest, least, unary
from .arrays import View
from .closures import Closure, bound_arguments, closure_of
from .context import (
    DEEPEST,
    NeedsPython,
    NotCompiled,
    Obstacle,
    Place,
    Site,
    TooLarge,
    Unsupported,
    Value,
)
from .control import Exit, Scope, block, branch, usable
from .iterators import over_items, require_one_reading
from .patterns import UNKNOWN, UNSET, Conflict, Generator, Listed, holds, listed, make_changeable
from .python_library import contains, operation, truth, unwrapped
from .scalars import Scalar, cast, fail, is_number, kind_of, negated, select, type_of, typed
from .sequences import NewList, is_short, items_of

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and"},
    **{ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
}
ERRORS = Unsupported, TypeError, ValueError, LookupError, AttributeError
_SAFE = ast.Compare | ast.BoolOp | ast.boolop | ast.cmpop | ast.Constant | ast.Load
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
# A function of an iterable is a loop: what comes before it, for each `_item`, and after it.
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


@dataclass(eq=False)
class Evaluator(Scope):
    """One call of a function. `interpreter.Frame` adds the statements."""

    closure: Any = None
    callers: tuple[Any, ...] = ()
    leave: Any = None

    def run(self, statements: list[ast.stmt]) -> None:
        raise NotImplementedError

    def call(self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any) -> Value:
        if isinstance(function, MethodType):
            return self.call(function.__func__, [function.__self__, *args], keywords, at)
        if isinstance(function, partial):
            first, named = calls.imported((function.args, function.keywords))
            return self.call(function.func, [*first, *args], named | keywords, at)
        if hasattr(function, "intrinsic"):
            return calls.Native(function.intrinsic, function.__name__)(*args, **keywords)
        if not calls.home_of(function).startswith("numpy."):
            if not isinstance(function, FunctionType):  # as under Numba's decorators, or a cache
                function = getattr(function, "__wrapped__", function)
            function = closure_of(function) if isinstance(function, FunctionType) else function
        if isinstance(function, Closure):
            return self._enter(function, bound_arguments(function, args, keywords))
        if function in _FOLDS and function is not list:
            return self._fold_call(function, args, keywords, at)
        return calls.library_call(function, list(map(self.consumed, args)), keywords)

    def _enter(self, closure: Closure, variables: dict[str, Value]) -> Value:
        if closure.definition in self.callers:
            raise NotCompiled("the function calls itself; write a loop, with a list as its stack")
        frame = type(self)(variables, closure, (*self.callers, closure.definition))
        body = closure.definition.body

        def run(leave: Exit) -> Value:
            frame.leave = leave
            return frame.run(body) if isinstance(body, list) else frame.value(body)

        return block(frame, run)

    def visit(self, node: Any) -> Value:
        """Evaluate a node. An obstacle is noted, and gives a value that raises no further one."""
        program, name = current(), type(node).__name__
        outer = program.place, program.site, program.depth
        if self.closure.file and node.lineno:
            program.place = Place(self.closure.file, node.lineno)
        if isinstance(node, ast.stmt | ast.Call | ast.ListComp):
            program.site += (site_of(node),)
        program.depth += 1
        program.spend(0.25)
        if program.depth > DEEPEST:
            raise TooLarge(f"its code nests over {DEEPEST} deep; flatten it, as by using a table")
        unknowns, go_back = program.unknowns, program.open(program.body)
        try:
            return getattr(self, f"_{name}", self.refuse)(node)
        except ERRORS as error:
            go_back()
            if program.unknowns == unknowns or isinstance(error, NotCompiled):
                note_obstacle(error)
            return self.give_up(node)
        except TooLarge:
            outer = program.place, *outer[1:]
            raise
        finally:
            program.place, program.site, program.depth = outer

    def refuse(self, node: Any) -> None:
        remedy = _INSTEAD.get(type(node).__name__, "write it another way")
        raise NotCompiled(f"this is not compiled; {remedy}")

    def give_up(self, node: Any) -> Value:
        current().unknowns += 1
        return UNKNOWN

    def value(self, node: Any) -> Value:
        """A new list is known by the place that made it, in case it turns out to change."""
        value = None if node is None else self.visit(node)
        if type(value) is not list and not isinstance(value, NewList):
            return value
        sources, site = getattr(value, "sources", [value]), (*current().site, site_of(node))
        if site not in current().lessons.list_items:
            if all(map(is_short, sources)):
                return listed([i for each in sources for i in items_of(each)], frozenset([site]))
            make_changeable(frozenset([site]), [])
        made = sequences.new_list(current().lessons.list_items[site], site)
        for each in sources:
            sequences.extend(made, each)
        return made

    def consumed(self, value: Value) -> Value:
        """List a generator that will now be read to its end."""
        if not isinstance(value, Generator):
            return value
        return self.frame_of(value).value(value.comprehension)

    def frame_of(self, generator: Generator) -> "Evaluator":
        maker = generator.frame
        return type(self)(
            {"_items": generator.items}, maker._inner(generator.comprehension), self.callers
        )

    def values(self, nodes: list[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += items_of(self.consumed(self.value(node.value)))
            else:
                found.append(self.value(node))
        return found

    def test(self, node: ast.expr) -> Value:
        """Return a truth. Here the operands of `and` and `or` need not be alike."""
        if isinstance(node, ast.BoolOp):
            return self._short_circuit(node, node.values, self.test)
        return truth(self.value(node))

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Subscript(owner, key):
                sequences.set_item(self.value(owner), self.value(key), value)
            case ast.Tuple(targets) | ast.List(targets):
                star = next((n for n, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
                items = items_of(self.consumed(value), len(targets) if star is None else None)
                if star is not None:
                    end = len(items) - (len(targets) - star - 1)
                    items[star:end] = [Listed(items[star:end])]
                for each, item in zip(targets, items, strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item)
            case _:
                raise NeedsPython("a field cannot be set; use state._replace(field=value)")

    def _Constant(self, node: ast.Constant) -> Value:
        return node.value

    def _Name(self, node: ast.Name) -> Value:
        scope: Any = self
        while isinstance(scope, Evaluator):
            if node.id in scope.variables:
                require_one_reading(node.id, scope.variables[node.id], scope.closure.definition)
                return scope.read(node.id)
            scope = scope.closure.outside
        return calls.imported(scope[node.id]) if node.id in scope else usable(UNSET, node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.value(node.value))
        return value

    def _Tuple(self, node: ast.Tuple) -> Value:
        return tuple(self.values(node.elts))

    def _Set(self, node: ast.Set) -> Value:
        if holds(items := self.values(node.elts), Scalar):
            raise Unsupported("a set's items must be constants; use a tuple")
        return tuple(set(items))

    def _List(self, node: ast.List) -> Value:
        return self.values(node.elts)

    def _Dict(self, node: ast.Dict) -> Value:
        keys = [self.value(key) for key in node.keys]
        if any(key is None for key in keys) or holds(keys, Scalar):
            raise Unsupported("a dict's keys must be constants; use an array")
        return dict(zip(keys, self.values(node.values), strict=True))

    def _Slice(self, node: ast.Slice) -> Value:
        return slice(self.value(node.lower), self.value(node.upper), self.value(node.step))

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.value(node.value), self.value(node.slice)
        return owner if owner is UNKNOWN else sequences.subscript(owner, key)

    def _Attribute(self, node: ast.Attribute) -> Value:
        if (owner := self.value(node.value)) is UNKNOWN:
            return owner
        found = getattr(type(owner), node.attr, None)
        if isinstance(getattr(found, "fget", None), FunctionType) and hasattr(owner, "_fields"):
            return self.call(found.fget, [owner], {}, node)  # type: ignore[union-attr]
        return calls.attribute(owner, node.attr)

    def _BinOp(self, node: ast.BinOp) -> Value:
        return operation(OPERATORS[type(node.op)], self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return negated(self.test(node.operand))
        return unary(OPERATORS[type(node.op)], unwrapped(self.value(node.operand)))

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return usable(self._short_circuit(node, node.values, self.value), "the result")

    def _short_circuit(self, node: ast.BoolOp, operands: list[ast.expr], of: Any) -> Value:
        first = of(operands[0])
        if len(operands) == 1:
            return first
        rest = partial(self._short_circuit, node, operands[1:], of)
        return self._joined(first, rest, operands[1:], isinstance(node.op, ast.And))

    def _joined(self, first: Value, rest: Any, nodes: list[ast.expr], is_and: bool) -> Value:
        """Return `first and rest()`, or `or`. Truths need no branch if the rest cannot fail."""
        if not (isinstance(first, Scalar) and first.type.kind is bool and self._are_safe(nodes)):
            arms = (rest, lambda: first) if is_and else (lambda: first, rest)
            return branch(self, truth(first), *arms)
        if not (is_number(second := rest()) and kind_of(second) is bool):
            return select(first, *((second, first) if is_and else (first, second)))
        both = cast(first & second if is_and else first | second, bool)
        return typed(both, first.type.joined(type_of(second)))

    def _are_safe(self, nodes: list[Any]) -> bool:
        """Return whether they only compare numbers that surely have values."""
        for node in (part for each in nodes for part in ast.walk(each)):
            if isinstance(node, ast.Name):
                outside = self.closure.outside
                known = (
                    self.variables
                    if node.id in self.variables or isinstance(outside, Scope)
                    else outside
                )
                if not is_number(known.get(node.id)) or f"{node.id}?" in self.variables:
                    return False
            elif not isinstance(node, _SAFE) or not is_number(getattr(node, "value", 0)):
                return False
        return True

    def _IfExp(self, node: ast.IfExp) -> Value:
        arms = partial(self.value, node.body), partial(self.value, node.orelse)
        return usable(branch(self, self.test(node.test), *arms), "the result")

    def _Compare(self, node: ast.Compare) -> Value:
        def from_link(left: Value, link: int) -> Value:
            other = node.comparators[link]
            right = (
                tuple(self.values(other.elts))
                if isinstance(other, ast.Set)
                else self.consumed(self.value(other))
            )
            holds = _compared(node.ops[link], left, right)
            if link + 1 == len(node.ops):
                return holds
            rest = partial(from_link, right, link + 1)
            return self._joined(holds, rest, node.comparators[link + 1 :], is_and=True)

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
        args = self.values(node.args)
        keywords: dict[str, Value] = {}
        for each in node.keywords:
            keywords |= {each.arg: self.value(each.value)} if each.arg else self.value(each.value)
        return usable(self.call(function, args, keywords, node), "the result")

    def _ListComp(self, node: ast.ListComp) -> Value:
        """Unroll it if it is short and play does not decide what is kept, and else make a loop."""
        frame = type(self)({}, self._inner(node), self.callers)
        found: list[Value] = []

        def gather(generators: list[ast.comprehension]) -> None:
            if not generators:
                return found.append(frame.value(node.elt))
            for item in items_of(frame.value(generators[0].iter)):
                frame.assign(generators[0].target, item)
                if all(frame.test(test) for test in generators[0].ifs):
                    gather(generators[1:])
                if len(found) > 32 and all(isinstance(each, Scalar) for each in found):
                    raise Unsupported("a loop compiles sooner")

        if self.succeeds(lambda: gather(node.generators)):
            return found
        return self._fold(list, {"_items": self._GeneratorExp(node)}, node)

    def _GeneratorExp(self, node: ast.GeneratorExp | ast.ListComp) -> Generator:
        return Generator(over_items(node), self, self.value(node.generators[0].iter))

    def succeeds(self, first_way: Any) -> bool:
        """Try the first of two ways to compile the present site, and undo it at an obstacle."""
        program = current()
        site, obstacles, variables = program.site, len(program.obstacles), dict(self.variables)
        if site in program.lessons.second_ways:
            return False
        undo, unknowns = program.undo_point(), program.unknowns
        try:
            first_way()
            if len(program.obstacles) == obstacles:
                return True
        except ERRORS:
            pass
        undo()
        program.lessons.second_ways.add(site)
        self.variables, program.unknowns = variables, unknowns
        return False

    def _fold_call(
        self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any
    ) -> Value:
        items, *rest = [tuple(args)] if function in (min, max) and len(args) > 1 else args
        if function in (min, max) and len(args) > 1 and not keywords and all(map(is_number, args)):
            return reduce(least if function is min else greatest, args)
        defaults = rest + [keywords[name] for name in ("default", "start") if name in keywords]
        given = {
            "_items": items,
            "_start": defaults[0] if defaults else 0,
            "_key": keywords.get("key") or calls.Native(lambda item: item, "key"),
            "_default": calls.Native(lambda: defaults[0] if defaults else fail("it is empty"), ""),
        }
        return self._fold(function, given, at)

    def _fold(self, function: Any, given: dict[str, Value], at: Any) -> Value:
        before, body, after = _FOLDS[function]
        definition = copy.copy(at)
        definition.body = _unplaced(f"{before}\nfor _item in _items:\n{indent(body, ' ')}\n{after}")
        return self._enter(self._inner(definition), given)

    def _inner(self, definition: Any) -> Closure:
        return Closure(definition, {}, self.closure.file, self)


def note_obstacle(error: Exception) -> None:
    remedy = (
        str(error)
        if isinstance(error, Unsupported | TooLarge)
        else f"it raises {error!r}; mend that"
    )
    current().obstacles.append(Obstacle(current().place, remedy, isinstance(error, NeedsPython)))


def site_of(node: Any) -> Site:
    parts = "lineno", "col_offset", "end_lineno", "end_col_offset"
    return type(node), *(getattr(node, part, 0) for part in parts)


def _compared(operator: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(left, Conflict) or isinstance(right, Conflict):
        return UNKNOWN
    if isinstance(operator, ast.Is | ast.IsNot):
        if not (left is None or right is None):
            raise Unsupported("`is` is compiled for None only; use ==")
        return (left is right) == isinstance(operator, ast.Is)
    if isinstance(operator, ast.In | ast.NotIn):
        found = contains(right, left)
        return found if isinstance(operator, ast.In) else negated(found)
    return operation(OPERATORS[type(operator)], left, right)


def _unplaced(source: str) -> Any:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        node.lineno = 0  # type: ignore[attr-defined]
    return tree.body
