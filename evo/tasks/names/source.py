"""Read names from the source of an environment's `step`, without running it.

An observation such as `np.array([self.stock, self.price / 10])` is named by its expressions. A
discrete action or observation takes the names of the enum that `step` treats it as. Whatever
could be read in two ways stays unnamed.
"""

import ast
import inspect
import re
import textwrap
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, EnumType
from typing import Any, NamedTuple

import numpy as np

from ...network.spaces import (
    Choices,
    Group,
    Space,
    entry_ranges,
    keyed_arrays,
    named,
    subscripts,
    with_choice_names,
)

_LONGEST_NAME = 40
_MOST_CALLS = 4  # the greatest depth of nested calls that is followed from `step`
_CONVERSIONS = np.array, np.asarray, np.float32, np.float64, np.int32, np.int64, int, float
_CONVERTING_METHODS = "astype", "copy", "item"


class _Method:
    """A parsed method of an object. Raises ValueError if its source cannot be relied on."""

    def __init__(self, owner: Any, function: Any) -> None:
        try:
            tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
            closure = inspect.getclosurevars(function).nonlocals
        except (OSError, TypeError, SyntaxError) as error:
            raise ValueError("the method has no source") from error
        is_plain = isinstance(tree, ast.FunctionDef) and not tree.decorator_list
        if not (is_plain and tree.name == function.__code__.co_name and tree.args.args):
            raise ValueError("the source is not that of a plain method")
        self.owner, self.tree = owner, tree
        self.self_name, *self.parameters = (each.arg for each in tree.args.args)
        variables = dict.fromkeys(function.__code__.co_varnames) | {self.self_name: owner}
        self._scope = ChainMap(
            variables, dict(closure), function.__globals__, function.__builtins__
        )

    def value(self, node: ast.expr) -> Any:
        """Return what a dotted name refers to now, or None. No property is called."""
        match node:
            case ast.Name(name):
                return self._scope.get(name)
            case ast.Attribute(holder, name):
                own = self.value(holder)
                if isinstance(own, EnumType):
                    return own.__members__.get(name)
                return inspect.getattr_static(own, name, None)
        return None

    def callee(self, call: ast.Call) -> "_Method | None":
        """Return the method of the same object that a call runs, if it can be read."""
        match call.func:
            case ast.Attribute(ast.Name(self.self_name), name) if name not in vars(self.owner):
                with suppress(ValueError):
                    return _Method(self.owner, self.value(call.func))
        return None

    def unconverted(self, node: ast.expr) -> ast.expr:
        """Strip the calls that change only the type of a value, such as `int` or `np.array`."""
        match node:
            case ast.Call(func, [first, *_]) if any(self.value(func) is f for f in _CONVERSIONS):
                return self.unconverted(first)
            case ast.Call(ast.Attribute(own, name)) if name in _CONVERTING_METHODS:
                return node if inspect.ismodule(self.value(own)) else self.unconverted(own)
        return node

    def enum_of(self, node: ast.expr) -> EnumType | None:
        """Return the enum of an expression such as `Move.UP`, `Move.UP.value` or `Move(x)`."""
        match self.unconverted(node):
            case ast.Attribute(member, "value") if found := self.enum_of(member):
                return found
            case ast.Call(func, [_]) if isinstance(kind := self.value(func), EnumType):
                return kind
            case ast.Attribute(holder) as member if isinstance(self.value(member), Enum):
                kind = self.value(holder)
                return kind if isinstance(kind, EnumType) else None
        return None

    def users_of(self, attribute: str) -> list[Any]:
        """Return the methods of the object's class that mention an attribute."""
        members = (each for kind in type(self.owner).__mro__ for each in vars(kind).values())
        return [f for f in filter(inspect.isfunction, members) if attribute in f.__code__.co_names]

    def assigned_to(self, attribute: str) -> Iterator[tuple["_Method", ast.expr]]:
        """Yield what each method of the object's class assigns to one of its attributes."""
        for function in self.users_of(attribute):
            with suppress(ValueError):
                method = _Method(self.owner, function)
                for node in ast.walk(method.tree):
                    if value := _assigned(node, f"{method.self_name}.{attribute}"):
                        yield method, value


class _Expression(NamedTuple):
    method: _Method
    node: ast.expr


def member_names(kind: Any, values: Sequence[int]) -> list[str]:
    """Return the names of an enum's members with these values, or none unless it has them all."""
    members: Any = kind if isinstance(kind, EnumType) else ()
    names = {member.value: member.name for member in members if type(member.value) is int}
    return [names[value] for value in values] if names.keys() >= set(values) else []


def named_from_step(space: Space, role: str, env: Any) -> Space:
    """Name the "observation" or "action" space. Raises ValueError if `step` has no source."""
    step = _Method(env, inspect.getattr_static(env, "step"))
    if role == "observation":
        return _named_observation(space, _returned(step, is_step=True, calls=0))
    found = {}
    for place, (path, values) in enumerate(_entries(space)):
        if values and step.parameters:
            readings = set(_action_readings(step, step.parameters[0], path, values, calls=0))
            if len(readings) == 1:
                found[place] = readings.pop()
    return with_choice_names(space, found)


def _entries(space: Space) -> Iterator[tuple[str, range | None]]:
    """Yield each entry of a space as its subscripts, such as "[0]", and its choices or None."""
    for keys, part in keyed_arrays(space):
        for index, values in enumerate(entry_ranges(part)):
            path = subscripts((*keys, index) if part.shape else keys)
            yield path, values if len(part.shape) < 2 else None


def _action_readings(
    method: _Method, parameter: str, path: str, values: range, calls: int
) -> Iterator[tuple[str, ...]]:
    """Yield the choices' names for each use of the action as an enum, or () if a use is unclear."""

    def is_action(node: ast.expr, text: str = parameter + path) -> bool:
        return ast.unparse(method.unconverted(node)) == text

    def is_conversion(node: ast.expr | None) -> bool:
        if isinstance(node, ast.Call) and method.enum_of(node):
            node = node.args[0]
        return bool(node and is_action(node, parameter))

    nodes = list(ast.walk(method.tree))
    conversions = sum(is_conversion(_assigned(node, parameter)) for node in nodes)
    if sum(_is_stored(node, parameter) for node in nodes) > conversions:
        yield ()  # the variable may no longer hold the action that was given
    for node in nodes:
        others: list[ast.expr] = []
        match node:
            case ast.Call(_, [argument]) if is_action(argument) and method.enum_of(node):
                others = [node]
            case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.Is() | ast.In()], [right]):
                for one, other in (left, right), (right, left):
                    others += getattr(other, "elts", [other]) if is_action(one) else []
            case ast.Match(subject, cases) if is_action(subject):
                patterns = (each for case in cases for each in ast.walk(case.pattern))
                others = [each.value for each in patterns if isinstance(each, ast.MatchValue)]
            case ast.Subscript(table, index) if is_action(index):
                yield from _table_readings(method, table, values)
            case ast.Call(_, arguments) if calls < _MOST_CALLS:
                places = [i for i, each in enumerate(arguments) if is_action(each, parameter)]
                if places and (callee := method.callee(node)):
                    for own in callee.parameters[places[0] :][:1]:
                        yield from _action_readings(callee, own, path, values, calls + 1)
        for kind in filter(None, map(method.enum_of, others)):
            yield tuple(member_names(kind, values))


def _table_readings(method: _Method, node: ast.expr, values: range) -> Iterator[tuple[str, ...]]:
    """Yield the choices' names from a table that the action indexes, if it is made of an enum."""
    table, is_fixed = method.value(node), True
    match node:
        case ast.Call(ast.Name("list" | "tuple"), [argument]):
            enum: Any = method.value(argument)
            table = [*enum] if isinstance(enum, EnumType) else None
        # An attribute that other methods use, such as `reset`, may vary.
        case ast.Attribute(_, name):
            is_fixed = {f.__name__ for f in method.users_of(name)} <= {"__init__", method.tree.name}
    if type(table) in (list, tuple):
        table = dict(enumerate(table))
    if type(table) is not dict:
        return
    kinds: set[Any] = {type(key) for key in table if isinstance(key, Enum)}
    if isinstance(node, ast.Attribute):  # keys such as `Move.UP.value` show only in the source
        for own, literal in method.assigned_to(node.attr):
            keys = filter(None, getattr(literal, "keys", ()))
            kinds |= set(filter(None, map(own.enum_of, keys)))
    members: list[Any] = [table.get(value) for value in values]
    if kinds:
        yield from (tuple(member_names(kind, values)) for kind in kinds)
    elif is_fixed and all(isinstance(each, Enum) for each in members):
        yield tuple(each.name for each in members) if len(set(members)) == len(values) else ()


def _returned(method: _Method, is_step: bool, calls: int) -> _Expression | None:
    """Return the expression of the observation, if every `return` of a method gives the same."""
    results = []
    for statement in (node for node in ast.walk(method.tree) if isinstance(node, ast.Return)):
        node = statement.value
        if is_step:
            node = node.elts[0] if isinstance(node, ast.Tuple) and node.elts else None
        results.append(_followed(method, node, calls) if node else None)
    texts = {result and ast.unparse(result.node) for result in results}
    return results[0] if len(texts) == 1 else None


def _followed(method: _Method, node: ast.expr, calls: int) -> _Expression | None:
    """Follow an expression through conversions, the object's methods and variables."""
    node = method.unconverted(node)
    if isinstance(node, ast.Call) and calls < _MOST_CALLS and (callee := method.callee(node)):
        return _returned(callee, False, calls + 1)
    value = _only_value(method, node) if isinstance(node, ast.Name | ast.Attribute) else None
    found = _followed(method, value, calls + 1) if value and calls < _MOST_CALLS else None
    is_display = found and isinstance(found.node, ast.List | ast.Tuple | ast.Dict)
    return found if is_display else _Expression(method, node)


def _only_value(method: _Method, variable: ast.expr) -> ast.expr | None:
    """Return what a variable was last assigned, if nothing can change it before it is returned."""
    text, body = ast.unparse(variable), method.tree.body
    assignments = [s for s in body if s.lineno < variable.lineno and _assigned(s, text)]
    if not assignments:
        return None
    later = [node for each in body[body.index(assignments[-1]) + 1 :] for node in ast.walk(each)]
    harmless: list[ast.AST] = [variable]
    for node in later:
        match node:
            case ast.Return():
                harmless += ast.walk(node)
            case ast.Subscript(own, ast.Constant(), ast.Load()):
                harmless.append(own)
            case ast.Call(ast.Attribute(ast.Name(method.self_name))) if "." in text:
                return None  # another method may write the attribute
    uses = (n for n in later if isinstance(n, type(variable)) and ast.unparse(n) == text)
    return _assigned(assignments[-1], text) if all(use in harmless for use in uses) else None


def _named_observation(space: Space, observed: _Expression | None) -> Space:
    if not observed:
        return space
    items = dict(_items(space, observed))
    found = {}
    for place, (path, values) in enumerate(_entries(space) if items else ()):
        kinds = _enums_held(items[path]) if values and path in items else set()
        if values and len(kinds) == 1:
            found[place] = member_names(kinds.pop(), values)
    space = with_choice_names(space, found)
    is_keyed = isinstance(space, Group) and space.keys  # its keys name it
    paths = [path for path, _ in _entries(space)] if items and not is_keyed else []
    if not paths or set(paths) != items.keys() or isinstance(observed.node, ast.Name):
        return space
    texts = [_name_of(items[path]) for path in paths]
    names = [
        text if text and texts.count(text) == 1 else f"observation{path}"
        for text, path in zip(texts, paths, strict=True)
    ]
    return named(space, names) if any(map(texts.__contains__, names)) else space


def _items(space: Space, whole: _Expression, path: str = "") -> Iterator[tuple[str, _Expression]]:
    """Yield (subscripts, expression) for each observed number that has its own expression."""
    method, node = whole
    items = getattr(node, "elts", None)
    if items and any(isinstance(item, ast.Starred) for item in items):
        return
    if isinstance(space, Group):
        parts: Mapping[Any, ast.expr] = dict(enumerate(items or ()))
        if isinstance(node, ast.Dict) and all(node.keys):
            keys = [getattr(key, "value", None) for key in node.keys]
            parts = dict(zip(keys, node.values, strict=True))
        for key, part in zip(space.keys or range(len(space.parts)), space.parts, strict=True):
            if key in parts and (own := _followed(method, parts[key], 1)):
                yield from _items(part, own, f"{path}[{key!r}]")
    elif not space.shape and (isinstance(space, Choices) or items is None):
        yield path, whole
    elif items and space.shape == (len(items),):
        for index, item in enumerate(items):
            yield f"{path}[{index}]", _Expression(method, method.unconverted(item))


def _enums_held(expression: _Expression) -> set[Any]:
    """Return the enums whose members an expression such as `self.weather.value` can give."""
    method, node = expression
    if kind := method.enum_of(node):
        return {kind}
    if isinstance(node, ast.Attribute) and node.attr == "value":
        node = node.value
    match node:
        case ast.Attribute(ast.Name(method.self_name), attribute):
            kinds = {own.enum_of(value) for own, value in method.assigned_to(attribute)}
            held = method.value(node)
            return (kinds | {type(held) if isinstance(held, Enum) else None}) - {None}
    return set()


def _name_of(expression: _Expression) -> str:
    """Return a short expression without `self.`, or nothing for a constant or a long one."""
    method, node = expression
    if isinstance(node, ast.Attribute) and node.attr == "value" and _enums_held(expression):
        node = node.value
    text = re.sub(rf"(?<![\w.]){method.self_name}\._*", "", ast.unparse(node))
    text = re.sub(r" (\*\*?|//?) ", r"\1", text).replace(" (", "(")  # " (x)" would mean a unit
    has_variable = any(isinstance(each, ast.Name) for each in ast.walk(node))
    return text if has_variable and len(text) <= _LONGEST_NAME else ""


def _assigned(node: ast.AST, variable: str) -> ast.expr | None:
    """Return the value, if a statement plainly assigns one to the variable."""
    match node:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value):
            return value if ast.unparse(target) == variable else None
    return None


def _is_stored(node: ast.AST, variable: str) -> bool:
    """Return whether a node writes to a variable, or to an item of it."""
    if not isinstance(getattr(node, "ctx", None), ast.Store):
        return False
    while isinstance(node, ast.Subscript):
        node = node.value
    return isinstance(node, ast.Name) and node.id == variable
