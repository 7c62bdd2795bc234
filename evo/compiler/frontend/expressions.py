"""The interpreter's handling of expressions."""

import ast
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import mappings, objects, subscripts, write_only
from .arithmetic import unary
from .arrays import View
from .closures import Closure
from .constants import lifted
from .context import NotCompiled, Unsupported, Value
from .control import Scope, branch, usable
from .dataframes import Dates, Frame
from .equality import identical, is_constant
from .inlining import Caller
from .iterators import Yielding, over_items, require_single_use
from .objects import Super, special
from .python_library import FUNCTIONS, contains, operation, truth, unwrapped
from .scalars import Scalar, any_of, cast, is_number, kind_of, negated, select, type_of, typed
from .sequences import NewContainer, items_of
from .unions import by_case
from .unknown import UNSET, PureUnsupported, Unknown
from .values import Generator, Persistent, StaticList, holds
from .visitor import site_of

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod"},
    **{ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and"},
    **{ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
    **{ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
}
_SAFE = ast.Compare | ast.BoolOp | ast.boolop | ast.cmpop | ast.Constant | ast.Load
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


@dataclass(eq=False)
class Evaluator(Caller):
    """The layer of the interpreter that evaluates expressions, with a method for each node."""

    def name_of(self, node: ast.Attribute) -> str:
        is_private = node.attr.startswith("__") and not node.attr.endswith("__")
        return f"_{self.closure.class_name.lstrip('_')}{node.attr}" if is_private else node.attr

    def values(self, nodes: list[ast.expr]) -> list[Value]:
        found: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += items_of(self.listed(self.value(node.value)))
            else:
                found.append(self.value(node))
        return found

    def test(self, node: ast.expr) -> Value:
        """Evaluate a condition to a boolean. Operands of `and` and `or` may differ in type here."""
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
                items = items_of(self.listed(value), len(targets) if star is None else None)
                if star is not None:
                    end = len(items) - (len(targets) - star - 1)
                    items[star:end] = [StaticList(items[star:end])]
                for each, item in zip(targets, items, strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item)

    def get_item(self, owner: Value, key: Value, at: Any) -> Value:
        def read(owner: Value) -> Value:
            if isinstance(owner, Unknown):
                return Unknown.among([owner], is_shared=owner.is_write_only)
            if own := special(owner, "getitem"):
                return self.call(own, [key], {}, at)
            return self.with_site(subscripts.subscript(owner, key), site_of(at))

        return by_case(read, owner)

    def set_item(self, owner: Value, key: Value, value: Value) -> None:
        if isinstance(owner, Unknown):
            if owner.is_shared:
                owner.need()
            write_only.note_change(owner, value)
        elif own := special(owner, "setitem"):
            self.call(own, [key, value], {}, None)
        else:
            subscripts.set_item(owner, key, value)

    def get_attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Unknown):
            return Unknown.among([owner], is_shared=owner.is_write_only)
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
            for one, other in (left, right), (right, left):
                if name in ("eq", "ne") and (matches := special(one, "matches")):
                    same = self.call(matches, [other], {}, at)
                    return same if name == "eq" else unary("invert", same)
            are_dates = all(isinstance(x, Dates) and is_number(x.days) for x in (left, right))
            if are_dates and name in ("eq", "ne", *_MIRRORED):
                return operation(name, left, right)
            given = (
                self.call(own, [], {}, at) if (own := special(x, "array")) else x
                for x in (left, right)
            )
            result = self.with_site(operation(name, *given), site_of(at))
            pairs = [(left, right), (right, left)]
            for one, other in pairs[::-1] if isinstance(right, Frame) else pairs:
                if name != "matmul" and (like := special(one, "like")):
                    return self.call(like, [result, other], {}, at)
            return result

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
                require_single_use(node.id, scope.variables[node.id], scope.closure.definition)
                return scope.read(node.id)
            scope = scope.closure.outside
        return lifted(scope[node.id]) if node.id in scope else usable(UNSET, node.id)

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.value(node.value))
        return value

    def _Tuple(self, node: ast.Tuple) -> Value:
        return tuple(self.values(node.elts))

    def _Set(self, node: ast.Set) -> Value:
        return NewContainer(self._runs(node.elts), set)

    def _runs(self, nodes: list[ast.expr]) -> list[Value]:
        """Return a sequence for each item of a list or set literal, which may be starred."""
        return [
            self.listed(self.value(each.value))
            if isinstance(each, ast.Starred)
            else (self.value(each),)
            for each in nodes
        ]

    def _List(self, node: ast.List) -> Value:
        if not any(isinstance(each, ast.Starred) for each in node.elts):
            return self.values(node.elts)
        return NewContainer(self._runs(node.elts))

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
            problem = NotCompiled("text is compiled only if it is constant; use numbers")
            raise PureUnsupported(problem, is_shared=False)
        return "".join(parts)

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        value, form = self.value(node.value), self.value(node.format_spec) or ""
        if not is_constant((value, form)) or holds(value, Persistent):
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
        """Compile `first and rest()`, or `or`. Booleans need no branch if `rest` cannot fault."""
        if not (isinstance(first, Scalar) and first.type.kind is bool and self._are_safe(nodes)):
            is_truth = isinstance(first, Scalar) and first.type.classes == {bool}
            own = (not is_and) if is_truth else first
            arms = (rest, lambda: own) if is_and else (lambda: own, rest)
            return branch(self, truth(first), *arms)
        if not (is_number(second := rest()) and kind_of(second) is bool):
            return select(first, *((second, first) if is_and else (first, second)))
        both = cast(first & second if is_and else first | second, bool)
        return typed(both, first.type.joined(type_of(second)))

    def _are_safe(self, nodes: list[Any]) -> bool:
        """Return whether some expressions only compare numbers that are surely bound."""
        for node in (part for each in nodes for part in ast.walk(each)):
            if isinstance(node, ast.Name):
                outside = self.closure.outside
                is_local = node.id in self.variables or isinstance(outside, Scope)
                known = self.variables if is_local else outside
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
            if isinstance(other, ast.Set):
                right = tuple(self.values(other.elts))
            else:
                right = self.consumed(self.value(other))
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
        target = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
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
        """Unroll a short comprehension with constant filters, and compile any other as a loop."""
        frame = type(self)({}, self._inner(node), self.callers)
        found: list[Value] = []

        def gather(generators: list[ast.comprehension]) -> None:
            if not generators:
                return found.append(frame.value(node.elt))
            items = frame.iterated(frame.value(generators[0].iter))
            if isinstance(items, Yielding):
                raise Unsupported("only a loop can read a generator function")
            for item in items_of(items):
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
