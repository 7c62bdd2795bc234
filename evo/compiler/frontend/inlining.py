"""The interpreter's handling of calls: Python code is inlined, and the rest is dispatched."""

import ast
import copy
import dis
import operator
from dataclasses import dataclass
from functools import partial, reduce
from textwrap import indent
from types import FunctionType, MethodType
from typing import Any, Self

from . import library_calls, objects, prelude, subscripts
from .arithmetic import greatest, least
from .closures import Closure, bound_arguments, closure_of
from .constants import lifted
from .context import NotCompiled, Value
from .control import Exit, block
from .equality import class_of
from .iterators import Yielding, has_yield
from .objects import Intrinsic, is_from_library, special
from .scalars import fail, is_number
from .unions import by_case
from .unknown import Unknown
from .values import Generator, Persistent
from .visitor import Visitor


def _unplaced(source: str) -> Any:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        vars(node)["lineno"] = 0
    return tree.body


_EACH_ITEM = _unplaced("[_each for _each in _items]")[0].value
# Each of these built-ins is lowered to a loop: its prologue, its body and its epilogue.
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
class Caller(Visitor):
    """The layer of the interpreter that calls and inlines functions."""

    leave: Any = None  # the jump that `return` makes

    def run(self, statements: list[ast.stmt]) -> None:
        raise NotImplementedError

    def call(self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any) -> Value:
        if isinstance(function, Unknown):
            return self._call_unknown(function, "", args, keywords)
        if isinstance(function, MethodType):
            return self.call(function.__func__, [function.__self__, *args], keywords, at)
        if isinstance(function, partial):
            first, named = lifted((function.args, function.keywords))
            return self.call(function.func, [*first, *args], named | keywords, at)
        if (own := special(function, "call")) and not hasattr(function, "__wrapped__"):
            return self.call(own, args, keywords, at)
        if isinstance(function, FunctionType) and hasattr(function, "intrinsic"):
            return Intrinsic(function.intrinsic, function.__name__)(*args, **keywords)
        if isinstance(function, FunctionType) and hasattr(function, "dispatch") and args:
            function = function.dispatch(class_of(args[0]))
        if not isinstance(function, Closure | Intrinsic):
            function = _inlinable(function, args)
        if isinstance(function, Closure):
            variables = bound_arguments(function, args, keywords)
            if has_yield(function.definition):
                return Generator(_EACH_ITEM, self, Yielding(function, variables))
            return self._enter(function, variables)
        if any(function is each for each in _FOLDS) and function is not list:
            return self._fold_call(function, args, keywords, at)
        result = library_calls.library_call(function, list(map(self.consumed, args)), keywords)
        return self.with_site(result, "made")

    def call_method(
        self, owner: Value, name: str, args: list[Value], keywords: dict[str, Value], at: Any
    ) -> Value:
        if isinstance(owner, Unknown):
            return self._call_unknown(owner, name, args, keywords)
        if name == "render" and isinstance(owner, Persistent):
            return _drop_render(owner)
        if isinstance(method := objects.attribute(owner, name), Unknown):
            return self._call_unknown(method, name, args, keywords)
        return by_case(lambda function: self.call(function, args, keywords, at), method)

    def _call_unknown(
        self, function: Unknown, name: str, args: list[Value], keywords: dict[str, Value]
    ) -> Value:
        """Call an Unknown. Generator arguments are consumed first, since they may have effects."""
        return library_calls.unknown_call(function, name, list(map(self.consumed, args)), keywords)

    def _enter(self, closure: Closure, variables: dict[str, Value]) -> Value:
        return self.frame_for(closure, variables).run_function()

    def frame_for(self, closure: Closure, variables: dict[str, Value]) -> Self:
        """Make the frame of a call, and refuse recursion.

        A method may call itself on another object, as a wrapper's `step` does.
        """
        first = next(iter(variables.values()), None)
        call = closure.definition, first if isinstance(first, Persistent) else None
        if call in self.callers and closure.file:
            raise NotCompiled("the function calls itself; write a loop, with a list as its stack")
        return type(self)(variables, closure, (*self.callers, call))

    def run_function(self) -> Value:
        body = self.closure.definition.body

        def run(leave: Exit) -> Value:
            self.leave = leave
            return self.run(body) if isinstance(body, list) else self.value(body)

        return block(self, run)

    def consumed(self, value: Value) -> Value:
        """Exhaust a generator into a list. Return any other value as it is."""
        if not isinstance(value, Generator):
            return value
        return self.frame_of(value).value(value.comprehension)

    def iterated(self, value: Value) -> Value:
        """Return the sequence that a loop over a value would read, calling any `__iter__`."""
        own = special(value, "iter") or special(value, "array")
        return self.call(own, [], {}, None) if own else value

    def listed(self, value: Value) -> Value:
        return self.consumed(self.iterated(value))

    def frame_of(self, generator: Generator) -> Self:
        maker = generator.frame
        return type(self)(
            {"_items": generator.items}, maker._inner(generator.comprehension), self.callers
        )

    def _fold_call(
        self, function: Any, args: list[Value], keywords: dict[str, Value], at: Any
    ) -> Value:
        items, *rest = [tuple(args)] if function in (min, max) and len(args) > 1 else args
        if function in (min, max) and len(args) > 1 and not keywords and all(map(is_number, args)):
            return reduce(least if function is min else greatest, args)
        if isinstance(items, Unknown):
            return Unknown.among([items], is_shared=items.is_write_only)
        defaults = rest + [keywords[name] for name in ("default", "start") if name in keywords]
        given = {
            "_items": items,
            "_start": defaults[0] if defaults else 0,
            "_key": keywords.get("key") or Intrinsic(lambda item: item, "key"),
            "_default": Intrinsic(lambda: defaults[0] if defaults else fail("it is empty"), ""),
        }
        return self._fold(function, given, at)

    def _fold(self, function: Any, given: dict[str, Value], at: Any) -> Value:
        before, body, after = _FOLDS[function]
        definition = copy.copy(at)
        definition.body = _unplaced(f"{before}\nfor _item in _items:\n{indent(body, ' ')}\n{after}")
        return self._enter(self._inner(definition), given)


def _drop_render(owner: Persistent) -> Unknown:
    """Drop a call of `render`, and make its result and the attributes that it sets Unknown."""
    code = getattr(getattr(owner.class_, "render", None), "__code__", None)
    steps = dis.get_instructions(code) if code else ()
    for name in sorted({step.argval for step in steps if step.opname == "STORE_ATTR"}):
        problem = NotCompiled(f"a result depends on {name}, which render sets; set it in step")
        owner.field(name).set(Unknown.due_to(problem))
    shown = NotCompiled("a result depends on what render gives; compute it outside render")
    return Unknown.due_to(shown, is_shared=False)


def _inlinable(function: Any, args: list[Value]) -> Any:
    """Return a function as a Closure if its source is to be inlined, and else as a callable."""
    if isinstance(function, operator.itemgetter | operator.attrgetter):
        keys = list[Any](function.__reduce__()[1])
        is_item = isinstance(function, operator.itemgetter)
        read = subscripts.subscript if is_item else objects.attribute
        if len(keys) == 1:
            return Intrinsic(lambda owner: read(owner, keys[0]), "a getter")
        return Intrinsic(lambda owner: tuple(read(owner, key) for key in keys), "a getter")
    is_hashable = type(function).__hash__ is not None
    if is_hashable and function in prelude.SOURCES:
        is_folded = is_from_library(function) and function.__module__ == "itertools"
        if not (is_folded and all(map(library_calls.is_static, args))):
            return closure_of(prelude.SOURCES[function])
    if is_hashable and function in library_calls.WITHOUT_SOURCE:
        return function
    if not (isinstance(function, FunctionType | type) or is_from_library(function)):
        function = getattr(function, "__wrapped__", function)  # as under Numba, or a cache
    is_read = isinstance(function, FunctionType) and not is_from_library(function)
    return closure_of(function) if is_read else function
