"""Calls whose source is not inlined: those of libraries, classes and built-ins."""

import copy as copying
import dataclasses
import itertools
import typing
from collections.abc import Iterator
from enum import EnumType
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..builder import current
from . import numpy_library, objects, prelude, write_only
from .arithmetic import folded
from .arrays import View, copy, values_of
from .closures import Closure
from .constants import SAVING, lifted, module_prefix
from .containers import ConstantContainer
from .context import NotCompiled, Unsupported, Value
from .equality import class_of, found_at, is_constant, place_in
from .iterators import ConstantIterator
from .objects import (
    SEE,
    Intrinsic,
    Super,
    is_from_library,
    is_users_class,
    is_users_object,
    special,
)
from .python_library import CHANGING_METHODS, CONTAINER_METHODS, FUNCTIONS
from .scalars import Scalar, described, fail, is_number
from .sequences import LONGEST_UNROLLED, Lazy, item_of, items_of
from .unions import ERRORS, by_case
from .unknown import Conflict, PureUnsupported, Unknown
from .values import Container, Persistent, StaticList, Tagged, found_in, holds, mapped

_PURE_MODULES = (
    *("builtins.", "math.", "numpy.", "itertools.", "_operator.", "operator.", "mujoco._structs."),
    *("statistics.", "datetime.", "_datetime.", "scipy.special.", "scipy.spatial.", "string."),
)
_CLOCKS = "time", "perf_counter", "monotonic", "process_time", "time_ns", "now", "utcnow", "today"
_IMPURE = (
    *(input, open, exec, eval, delattr, iter, next, id, breakpoint, globals, locals, vars),
    *(np.save, np.savez, np.savez_compressed, np.savetxt, np.load, np.loadtxt, np.genfromtxt),
    *(np.fromfile, np.fromregex, np.memmap, np.putmask, np.place, np.put_along_axis),
)
_MAKERS = np.zeros, np.ones, np.empty, np.full, range, list, dict, set, isinstance, type
# These take a Tagged whole; other functions are called once for each of its cases.
_TAKE_ANY_FORM = isinstance, dict, bool


def library_call(function: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    """Compile a call of a library function, a class or a built-in.

    An unsupported call with no side effects raises PureUnsupported, so that it can be dropped if
    its result is unused.
    """
    if isinstance(function, Intrinsic):
        is_pure = function.name.startswith(".") and function.name[1:] not in CHANGING_METHODS
    elif hasattr(function, "_fields"):
        return function(*args, **keywords)
    elif _is_hashable(function) and function in _OF_OBJECTS:
        return _OF_OBJECTS[function](*args, **keywords)
    elif isinstance(function, EnumType):
        members = tuple(lifted(member.value) for member in list[Any](function))
        if type(value := args[0]) is function and not is_number(value):
            return value
        return item_of(function, found_at(place_in(members, value)))
    elif isinstance(function, type) and is_users_class(function):
        return objects.construct(function, args, keywords)
    else:
        is_pure = _is_pure(function) and function not in numpy_library.MUTATING
    try:
        return _called(function, args, keywords)
    except ERRORS as error:
        if not is_pure or "out" in keywords or _has_code((args, keywords)):
            raise
        raise PureUnsupported(error, is_shared=holds((args, keywords), View | Container)) from None


def unknown_call(
    function: Unknown, name: str, args: list[Value], keywords: dict[str, Value]
) -> Value:
    """Call an Unknown or its method. Drop the call if it cannot affect compiled code."""
    streams = [keywords[each] for each in ("file", "stream") if each in keywords]
    if name in SAVING or not all(map(_is_console, streams)):
        raise NotCompiled("it writes to a file; leave that out, or do it in reset or in render")
    given = *args, *keywords.values()
    is_sorted_within = name == "sort" and function.is_shared  # it may sort an array inside the log
    is_dropped = name in CONTAINER_METHODS and not (is_sorted_within or _has_code(given))
    if function.is_write_only and is_dropped:
        write_only.note_change(function, given)
    elif function.is_shared or function.is_write_only:
        function.need()
    return Unknown.among([function, *found_in(given, Unknown)], is_shared=function.is_write_only)


def _is_console(stream: Value) -> bool:
    if not isinstance(stream, Unknown):
        return stream is None
    return not (stream.is_shared or stream.is_write_only)


def _has_code(given: Value) -> bool:
    """Return whether some values hold a user's function, which may have any effect."""
    functions = found_in(given, Closure | FunctionType | MethodType | partial)
    return any(isinstance(x, Closure | partial) or not is_from_library(x) for x in functions)


def _called(function: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(function, Intrinsic):
        return function(*args, **keywords)
    name = getattr(function, "__name__", described(function))
    if name in _CLOCKS and module_prefix(function).startswith(("time.", "datetime.", "builtins.")):
        raise NotCompiled("a result depends on the clock; count steps instead")
    if not _is_pure(function):
        module = module_prefix(function).removeprefix("builtins.").lstrip("_")
        raise NotCompiled(
            f"{module}{name} is not compiled; only Python code, NumPy and math are, with no input "
            "or output"
        )
    if function is not dict and any(isinstance(x, Conflict) for x in (*args, *keywords.values())):
        raise Unsupported("an argument is not known")
    if function not in _TAKE_ANY_FORM and any(isinstance(each, Tagged) for each in args):
        return by_case(lambda *cases: current().call(function, *cases, **keywords), *args)
    if function is len and (length := special(args[0], "len")):
        return current().call(length)
    if function is not isinstance and function is not type:
        args = [current().call(own) if (own := special(x, "array")) else x for x in args]
    is_plain = all(
        isinstance(each, int | float | str | np.generic) for each in (*args, *keywords.values())
    )
    if function in FUNCTIONS and not (is_plain and function not in _MAKERS and args):
        return Intrinsic(FUNCTIONS[function], name)(*args, **keywords)

    if _has_code((args, keywords)):
        raise NotCompiled(f"{name} is not compiled with a function to call; write a loop")

    def known(value: Value) -> Any:
        if isinstance(value, Lazy) and not isinstance(value.length, Scalar):
            items = mapped(known, tuple(items_of(value)), unknown)
            if isinstance(value, ConstantContainer) and not value.value:
                return value.class_(items)
            return items
        if (values := values_of(value) if isinstance(value, View) else None) is None:
            raise NotCompiled(f"{name} is compiled for constants only; write a loop ({SEE})")
        values.flags.writeable = False
        return values

    unknown = Scalar | View | Container | Lazy | Tagged | Conflict
    args, keywords = mapped(known, (args, keywords), unknown)
    if any(isinstance(each, Persistent) for each in args):
        raise NotCompiled(f"{name} is not compiled for an object")
    try:
        return _result(folded(function, *args, **keywords))
    except ValueError as error:
        if function in FUNCTIONS and is_plain:  # such as math.sqrt of a negative constant
            fail(str(error))
        raise


def is_static(value: Value) -> bool:
    """Return whether a value is constant, so that a library can be called on it at once."""
    return is_constant(
        mapped(lambda lazy: lazy.length if type(lazy) is Lazy else lazy, value, Lazy)
    )


def _is_pure(function: Any) -> bool:
    if not _is_hashable(function) or function in _IMPURE:
        return False
    owner = function.__self__ if isinstance(function, BuiltinMethodType) else None
    if isinstance(owner, Iterator | bytearray | memoryview):  # the method would mutate its owner
        return False
    module = module_prefix(getattr(function, "__objclass__", function))  # for a method in C
    is_clock = module == "time." and function.__name__ in _CLOCKS
    is_listed = function in FUNCTIONS or isinstance(function, np.ufunc) or is_clock
    return is_listed or (
        module.startswith(_PURE_MODULES) and not module.startswith("numpy.random.")
    )


def _is_hashable(function: Any) -> bool:
    return type(function).__hash__ is not None


def _result(value: Any) -> Value:
    if isinstance(value, Iterator):
        value = ConstantIterator(itertools.islice(value, LONGEST_UNROLLED**2))
    if isinstance(value, ModuleType):
        raise Unsupported("import modules with an import statement")
    if isinstance(value, list):
        return [mapped(copy, lifted(each), View) for each in value]
    value = mapped(copy, lifted(value), View)
    return dict(value) if isinstance(value, dict) else value


def _getattr(owner: Value, name: Value, *default: Value) -> Value:
    if isinstance(owner, Unknown):
        return owner
    read = objects.attribute_or if default else objects.attribute
    return by_case(lambda *cases: read(*cases, *default), owner, name)


def _shallow_copy(value: Value) -> Value:
    if is_number(value) or isinstance(value, tuple | str | Unknown) or value is None:
        return value
    if isinstance(value, Tagged):
        return by_case(_shallow_copy, value)
    if own := special(value, "copy"):
        return current().call(own)
    if is_users_object(value):
        return objects.copy_of(value, lambda part: part)
    return current().call(_copy_of, value)


def _copy_of(value: Any) -> Any:
    return value.copy()


def _deep_copy(value: Value) -> Value:
    if isinstance(value, Tagged):
        return by_case(_deep_copy, value)
    return value if isinstance(value, Unknown) else current().call(prelude.deepcopy, value)


def _unchanging(value: Value) -> Value:
    if is_users_object(value) and not special(value, "deepcopy"):
        return objects.copy_of(value, _deep_copy)
    if isinstance(value, Container | StaticList) or is_users_object(value):
        raise Unsupported(f"{described(value)} cannot be copied deeply; make a new one")
    return value


def _replace(owner: Value, /, **changes: Value) -> Value:
    def replaced(case: Value) -> Value:
        names = [each.name for each in dataclasses.fields(class_of(case)) if each.init]
        kept = {name: objects.attribute(case, name) for name in names if name not in changes}
        return objects.construct(class_of(case), [], kept | changes)

    return by_case(replaced, owner)


def _flat_fields(owner: Value) -> tuple[str, ...]:
    names = tuple(each.name for each in dataclasses.fields(class_of(owner)))
    for name in names:
        part = objects.attribute(owner, name)
        items = [each.alias_set.item for each in found_in(part, Container)]
        if any(map(is_users_object, found_in([part, items], Container | Persistent))):
            raise Unsupported(f"{name} holds an object; convert the fields one by one")
    return names


_OF_OBJECTS: dict[Any, Any] = {
    getattr: _getattr,
    hasattr: lambda owner, name: by_case(objects.has_attribute, owner, name),
    setattr: lambda owner, name, value: by_case(
        lambda case, key: objects.set_attribute(case, key, value), owner, name
    ),
    super: Super,
    typing.cast: lambda _, value: value,
    dataclasses.replace: _replace,
    copying.copy: _shallow_copy,
    copying.deepcopy: _deep_copy,
    prelude.flat_fields: _flat_fields,
    prelude.deep: _deep_copy,
    prelude.unchanging: _unchanging,
}
WITHOUT_SOURCE = _OF_OBJECTS.keys()
