"""The interpreter's expressions and calls, and what it does at an obstacle."""

import ast
import copy
import operator
from dataclasses import dataclass
from functools import partial, reduce
from textwrap import indent
from types import FunctionType, MethodType
from typing import Any

from ..builder import current
from . import calls, lists, mappings, objects, prelude, subscripts
from .arithmetic import greatest, least, unary
from .arrays import View
from .cases import ERRORS, by_case
from .closures import Closure, bound_arguments, closure_of
from .constants import imported
from .containers import new_dict
from .context import DEEPEST, NotCompiled, Place, Site, TooLarge, Unsupported, Value
from .control import Exit, Scope, block, branch, usable
from .equality import class_of, identical, is_constant
from .iterators import over_items, require_one_reading
from .objects import Native, Super, is_from_library, special
from .patterns import Generator, Lasting, Listed, found_in, holds, made_at
from .python_library import FUNCTIONS, contains, operation, truth, unwrapped
from .scalars import Scalar, any_of, cast, fail, is_number, kind_of, negated, select, type_of, typed
from .sequences import NewContainer, items_of
from .unknown import UNKNOWN, UNSET, Unknown

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and"},
    **{ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
}
_SAFE = ast.Compare | ast.BoolOp | ast.boolop | ast.cmpop | ast.Constant | ast.Load
_INSTEAD = {
    "Try": "test for the case with if",
    "With": "it may open a file or a connection, which only Python can",
    "Global": "keep what changes in the state",
    "Nonlocal": "return the new value",
    "Yield": "return a list",
    "YieldFrom": "return a list",
}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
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
        if isinstance(function, Unknown):
            return calls.unknown_call(function, "print", [args, keywords])
        if isinstance(function, MethodType):
            return self.call(function.__func__, [function.__self__, *args], keywords, at)
        if isinstance(function, partial):
            first, named = imported((function.args, function.keywords))
            return self.call(function.func, [*first, *args], named | keywords, at)
        if own := special(function, "call"):
            return self.call(own, args, keywords, at)
        if isinstance(function, FunctionType) and hasattr(function, "intrinsic"):
            return Native(function.intrinsic, function.__name__)(*args, **keywords)
        if isinstance(function, FunctionType) and hasattr(function, "dispatch") and args:
            function = function.dispatch(class_of(args[0]))
        if not isinstance(function, Closure | Native):
            function = _readable(function, args)
        if isinstance(function, Closure):
            return self._enter(function, bound_arguments(function, args, keywords))
        if any(function is each for each in _FOLDS) and function is not list:
            return self._fold_call(function, args, keywords, at)
        result = calls.library_call(function, list(map(self.consumed, args)), keywords)
        return self.sited(result, "made")

    def call_method(
        self, owner: Value, name: str, args: list[Value], keywords: dict[str, Value], at: Any
    ) -> Value:
        if isinstance(owner, Unknown):
            return calls.unknown_call(owner, name, [args, keywords])
        if name == "render" and isinstance(owner, Lasting):
            shown = NotCompiled("a result depends on what render gives; compute it apart")
            return Unknown.due_to(shown, is_shared=False)
        if isinstance(method := objects.attribute(owner, name), Unknown):
            return calls.unknown_call(method, name, [args, keywords])
        return by_case(lambda function: self.call(function, args, keywords, at), method)

    def _enter(self, closure: Closure, variables: dict[str, Value]) -> Value:
        if closure.definition in self.callers and closure.file:
            raise NotCompiled("the function calls itself; write a loop, with a list as its stack")
        frame = type(self)(variables, closure, (*self.callers, closure.definition))
        body = closure.definition.body

        def run(leave: Exit) -> Value:
            frame.leave = leave
            return frame.run(body) if isinstance(body, list) else frame.value(body)

        return block(frame, run)

    def visit(self, node: Any) -> Value:
        """Evaluate a node. An obstacle gives an Unknown, which raises no further one."""
        program, name = current(), type(node).__name__
        outer, met = (program.place, program.site, program.depth), len(program.met)
        if self.closure.file and node.lineno:
            program.place = Place(self.closure.file, node.lineno)
        if isinstance(node, ast.stmt | ast.Call | ast.ListComp):
            program.site += (site_of(node),)
        program.depth += 1
        program.spend(0.25)
        if program.depth > DEEPEST:
            raise TooLarge(f"its code nests over {DEEPEST} deep; flatten it, as by using a table")
        go_back = program.open(program.body)
        try:
            return getattr(self, f"_{name}", self.refuse)(node)
        except ERRORS as error:
            go_back()
            has_effects = isinstance(node, ast.stmt | ast.Call) or not hasattr(self, f"_{name}")
            return self.give_up(node, after_error(error, program.met[met:], has_effects))
        except TooLarge:
            outer = program.place, *outer[1:]
            raise
        finally:
            program.place, program.site, program.depth = outer
            del program.met[met:]

    def refuse(self, node: Any) -> None:
        remedy = _INSTEAD.get(type(node).__name__, "write it another way")
        raise NotCompiled(f"this is not compiled; {remedy}")

    def give_up(self, node: Any, result: Unknown) -> Value:
        return result

    def value(self, node: Any) -> Value:
        value = None if node is None else self.sited(self.visit(node), site_of(node))
        current().met += found_in(value, Unknown)
        return value

    def sited(self, value: Value, place: Any) -> Value:
        """A new list or dict is known by the place that made it, in case it turns out to change."""
        if type(value) not in (list, dict, NewContainer):
            return value
        site = (*current().site, place, getattr(value, "class_", type(value)))
        if type(value) is not dict:
            return lists.made(NewContainer([value]) if type(value) is list else value, site)
        is_fixed = site not in current().lessons.families
        return made_at(frozenset([site]), value) if is_fixed else new_dict(site, value)

    def name_of(self, node: ast.Attribute) -> str:
        is_private = node.attr.startswith("__") and not node.attr.endswith("__")
        return f"_{self.closure.class_name.lstrip('_')}{node.attr}" if is_private else node.attr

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
                self.set_item(self.value(owner), self.value(key), value)
            case ast.Attribute(owner):
                self.set_attribute(self.value(owner), self.name_of(target), value)
            case ast.Tuple(targets) | ast.List(targets):
                star = next((n for n, t in enumerate(targets) if isinstance(t, ast.Starred)), None)
                items = items_of(self.consumed(value), len(targets) if star is None else None)
                if star is not None:
                    end = len(items) - (len(targets) - star - 1)
                    items[star:end] = [Listed(items[star:end])]
                for each, item in zip(targets, items, strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item)

    def get_item(self, owner: Value, key: Value, at: Any) -> Value:
        def read(owner: Value) -> Value:
            if isinstance(owner, Unknown):
                return Unknown.among([owner], is_shared=owner.is_history)
            if own := special(owner, "getitem"):
                return self.call(own, [key], {}, at)
            return self.sited(subscripts.subscript(owner, key), site_of(at))

        return by_case(read, owner)

    def set_item(self, owner: Value, key: Value, value: Value) -> None:
        if isinstance(owner, Unknown):
            return owner.need() if owner.is_shared else None
        if own := special(owner, "setitem"):
            return self.call(own, [key, value], {}, None)  # type: ignore[no-any-return]
        subscripts.set_item(owner, key, value)

    def get_attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Unknown):
            return Unknown.among([owner], is_shared=owner.is_history)
        return usable(by_case(lambda case: objects.attribute(case, name), owner), name)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        if isinstance(owner, Unknown):
            return owner.need() if owner.is_shared else None
        by_case(lambda case: objects.set_attribute(case, name, value), owner)

    def operate(self, name: str, left: Value, right: Value, at: Any) -> Value:
        def on(left: Value, right: Value) -> Value:
            if name not in ("eq", "ne"):
                if own := special(left, name):
                    return self.call(own, [right], {}, at)
                if own := special(right, _MIRRORED.get(name, f"r{name}")):
                    return self.call(own, [left], {}, at)
            given = (
                self.call(own, [], {}, at) if (own := special(x, "array")) else x
                for x in (left, right)
            )
            return self.sited(operation(name, *given), site_of(at))

        if is_number(left) and is_number(right):
            return operation(name, left, right)
        if unknowns := [each for each in (left, right) if isinstance(each, Unknown)]:
            return Unknown(causes=Unknown.among(unknowns).causes)
        is_plain = name in ("eq", "ne") and not holds((left, right), View)
        return on(left, right) if is_plain else by_case(on, left, right)

    def _Constant(self, node: ast.Constant) -> Value:
        return node.value

    def _Name(self, node: ast.Name) -> Value:
        scope: Any = self
        while isinstance(scope, Evaluator):
            if node.id in scope.variables:
                require_one_reading(node.id, scope.variables[node.id], scope.closure.definition)
                return scope.read(node.id)
            scope = scope.closure.outside
        return imported(scope[node.id]) if node.id in scope else usable(UNSET, node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.value(node.value))
        return value

    def _Tuple(self, node: ast.Tuple) -> Value:
        return tuple(self.values(node.elts))

    def _Set(self, node: ast.Set) -> Value:
        parts = [
            self.consumed(self.value(each.value))
            if isinstance(each, ast.Starred)
            else (self.value(each),)
            for each in node.elts
        ]
        return NewContainer(parts, set)

    def _List(self, node: ast.List) -> Value:
        if not any(isinstance(each, ast.Starred) for each in node.elts):
            return self.values(node.elts)
        return NewContainer(self._Set(node).sources)  # type: ignore[arg-type]

    def _Dict(self, node: ast.Dict) -> Value:
        pairs: list[Value] = []
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                pairs += mappings.entries(self.value(value)).items()
            else:
                pairs.append((self.value(key), self.value(value)))
        return FUNCTIONS[dict](tuple(pairs))

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        parts = self.values(node.values)
        if not all(isinstance(each, str) for each in parts):
            raise NotCompiled("text is compiled only if it is constant; use numbers")
        return "".join(parts)

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        value, form = self.value(node.value), self.value(node.format_spec) or ""
        if not is_constant((value, form)) or holds(value, Lasting):
            return None
        convert: Any = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion)
        return format(convert(value) if convert else value, form)

    def _Slice(self, node: ast.Slice) -> Value:
        return slice(self.value(node.lower), self.value(node.upper), self.value(node.step))

    def _Subscript(self, node: ast.Subscript) -> Value:
        return self.get_item(self.value(node.value), self.value(node.slice), node)

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.get_attribute(self.value(node.value), self.name_of(node))

    def _BinOp(self, node: ast.BinOp) -> Value:
        name = OPERATORS[type(node.op)]
        return self.operate(name, self.value(node.left), self.value(node.right), node)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return negated(self.test(node.operand))
        name = OPERATORS[type(node.op)]

        def on(operand: Value) -> Value:
            own = special(operand, name)
            return self.call(own, [], {}, node) if own else unary(name, unwrapped(operand))

        return by_case(on, self.value(node.operand))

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
            outcome = self._compared(node.ops[link], left, right, node)
            if link + 1 == len(node.ops):
                return outcome
            rest = partial(from_link, right, link + 1)
            return self._joined(outcome, rest, node.comparators[link + 1 :], is_and=True)

        return from_link(self.value(node.left), 0)

    def _compared(self, how: ast.cmpop, left: Value, right: Value, at: Any) -> Value:
        if type(how) in OPERATORS:
            return self.operate(OPERATORS[type(how)], left, right, at)
        if unknowns := [each for each in (left, right) if isinstance(each, Unknown)]:
            return Unknown.among(unknowns).number(any_of(bool))
        if isinstance(how, ast.Is | ast.IsNot):
            found = identical(left, right)
        elif own := special(right, "contains"):
            found = truth(self.call(own, [left], {}, at))
        else:
            found = contains(right, left)
        return found if isinstance(how, ast.Is | ast.In) else negated(found)

    def _Lambda(self, node: ast.Lambda | ast.FunctionDef) -> Closure:
        spec = node.args
        positional = [each.arg for each in spec.posonlyargs + spec.args]
        given = [*zip(positional[::-1], spec.defaults[::-1], strict=False)]
        given += [(a.arg, d) for a, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
        return self._inner(node, {name: self.value(default) for name, default in given})

    def _Call(self, node: ast.Call) -> Value:
        is_method = isinstance(node.func, ast.Attribute)
        target = self.value(node.func.value if is_method else node.func)  # type: ignore[attr-defined]
        if not is_method and (is_number(target) or isinstance(target, View)):
            raise Unsupported("a number or an array cannot be called")
        args = self.values(node.args)
        keywords: dict[str, Value] = {}
        for each in node.keywords:
            given = self.value(each.value)
            keywords |= {each.arg: given} if each.arg else mappings.entries(given)
        if target is super and not args:
            owner = self.closure.definition.args.args[0].arg
            return Super(self.closure.outside["__class__"], self.variables[owner])

        def called(case: Value) -> Value:
            if isinstance(node.func, ast.Attribute):
                return self.call_method(case, self.name_of(node.func), args, keywords, node)
            return self.call(case, args, keywords, node)

        return usable(by_case(called, target), "the result")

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

    def _SetComp(self, node: ast.SetComp) -> Value:
        items = ast.copy_location(ast.ListComp(node.elt, node.generators), node)
        return NewContainer([self.value(items)], set)

    def _DictComp(self, node: ast.DictComp) -> Value:
        pair = ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node.key)
        return FUNCTIONS[dict](
            self.value(ast.copy_location(ast.ListComp(pair, node.generators), node))
        )

    def _GeneratorExp(self, node: ast.GeneratorExp | ast.ListComp) -> Generator:
        return Generator(over_items(node), self, self.value(node.generators[0].iter))

    def succeeds(self, first_way: Any) -> bool:
        """Try the first of two ways to compile the present site, and undo it at an obstacle."""
        program = current()
        site, setbacks, everything = program.site, program.setbacks, self.everything
        if site in program.lessons.second_ways:
            return False
        undo, spoilt = program.undo_point(), dict(program.lessons.spoilt)
        try:
            first_way()
            if program.setbacks == setbacks:
                return True
        except ERRORS:
            pass
        undo()
        program.lessons.second_ways.add(site)
        self.everything, program.setbacks, program.lessons.spoilt = everything, setbacks, spoilt
        return False

    def _fold_call(
        self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any
    ) -> Value:
        items, *rest = [tuple(args)] if function in (min, max) and len(args) > 1 else args
        if function in (min, max) and len(args) > 1 and not keywords and all(map(is_number, args)):
            return reduce(least if function is min else greatest, args)
        if isinstance(items, Unknown):
            return Unknown.among([items], is_shared=items.is_history)
        defaults = rest + [keywords[name] for name in ("default", "start") if name in keywords]
        given = {
            "_items": items,
            "_start": defaults[0] if defaults else 0,
            "_key": keywords.get("key") or Native(lambda item: item, "key"),
            "_default": Native(lambda: defaults[0] if defaults else fail("it is empty"), ""),
        }
        return self._fold(function, given, at)

    def _fold(self, function: Any, given: dict[str, Value], at: Any) -> Value:
        before, body, after = _FOLDS[function]
        definition = copy.copy(at)
        definition.body = _unplaced(f"{before}\nfor _item in _items:\n{indent(body, ' ')}\n{after}")
        return self._enter(self._inner(definition), given)

    def _inner(self, definition: Any, defaults: dict[str, Value] | None = None) -> Closure:
        return Closure(definition, defaults or {}, self.closure.file, self, self.closure.class_name)


def after_error(error: Exception, met: list[Unknown], has_effects: bool = True) -> Unknown:
    """Return the value of what failed. If that `has_effects`, its obstacle counts at once.

    An error that is `met` with an unknown operand is put down to that.
    """
    program, is_shared = current(), True
    if isinstance(error, calls.Harmless):
        error, is_shared, has_effects = error.error, error.is_shared, False
    stands = isinstance(error, NotCompiled)
    if met and not (stands and has_effects):
        result = Unknown.among(met, is_shared)
    else:
        result = Unknown.due_to(error, is_shared)
        program.setbacks += not stands
    if not has_effects:
        return result
    result.need(is_sure=type(error) is NotCompiled)
    return UNKNOWN


def site_of(node: Any) -> Site:
    parts = "lineno", "col_offset", "end_lineno", "end_col_offset"
    return type(node), *(getattr(node, part, 0) for part in parts)


def _readable(function: Any, args: list[Value]) -> Any:
    """Return a function as a Closure, if the interpreter is to read its source."""
    if isinstance(function, operator.itemgetter | operator.attrgetter):
        (key,) = function.__reduce__()[1]
        is_item = isinstance(function, operator.itemgetter)
        read = subscripts.subscript if is_item else objects.attribute
        return Native(lambda owner: read(owner, key), "a getter")
    is_hashable = type(function).__hash__ is not None
    if is_hashable and function in prelude.SOURCES:
        is_folded = is_from_library(function) and function.__module__ == "itertools"
        if not (is_folded and all(map(calls.is_known, args))):
            return closure_of(prelude.SOURCES[function])  # type: ignore[arg-type]
    if is_hashable and function in calls.WITHOUT_SOURCE:
        return function
    if not (isinstance(function, FunctionType | type) or is_from_library(function)):
        function = getattr(function, "__wrapped__", function)  # as under Numba, or a cache
    is_read = isinstance(function, FunctionType) and not is_from_library(function)
    return closure_of(function) if is_read else function


def _unplaced(source: str) -> Any:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        node.lineno = 0  # type: ignore[attr-defined]
    return tree.body
