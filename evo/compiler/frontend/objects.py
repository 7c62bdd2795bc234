"""Objects: their attributes, special methods and construction.

An object is a persistent `Instance`, a record in the memory, or a Python constant.
"""

import dataclasses
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..builder import current
from . import numpy_library, write_only
from .arrays import View, borrowed, flat, note_change
from .constants import RandomSource, below, integer_enums, lifted, module_prefix
from .containers import ConstantContainer, changed, entries_of, entry_of, new_container, set_entry
from .context import NeedsPython, NotCompiled, Unsupported, Value
from .control import Scope, branch
from .equality import class_of, found_at, place_in
from .python_library import methods_of, unwrapped
from .random import Random
from .scalars import described, fail, is_number, kind_of
from .sequences import is_object, item_of
from .unions import is_defined, not_none, required, without
from .unknown import Unknown
from .values import MISSING, Container, Persistent

SEE = "docs/compiler.md lists what is compiled"
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sklearn", "torch", "jax"}
_LIBRARIES |= {"tensorflow", "networkx", "shapely", "mujoco", "Box2D", "pybullet", "pymunk"}
_DEEPEST_COPY = 4  # the deepest nesting of objects that a deep copy follows
_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE, which every class defined in Python has


@dataclass(frozen=True)
class Intrinsic:
    """A function that the compiler implements, and calls directly on the interpreter's values."""

    function: Callable[..., Value]
    name: str

    def __call__(self, *args: Value, **keywords: Value) -> Value:
        try:
            return self.function(*args, **keywords)
        except TypeError:
            try:
                inspect.signature(self.function).bind(*args, **keywords)
            except TypeError as error:
                problem = f"{self.name} is not compiled with these arguments: {error}"
                raise NotCompiled(f"{problem}; leave out any that are optional") from None
            raise


@dataclass(frozen=True)
class Super:
    """The proxy that `super()` returns."""

    after: type
    owner: Value


def is_from_library(thing: Any) -> bool:
    """Return whether a class or a function belongs to a library whose source is not inlined."""
    return module_prefix(thing).partition(".")[0] in _LIBRARIES - {"__main__", "test"}


def is_users_class(class_: Any) -> bool:
    """Return whether a class is plain Python, whose instances hold nothing but attributes."""
    name = module_prefix(class_) + class_.__name__
    if class_ is SimpleNamespace or name == "argparse.Namespace":
        return True
    are_plain = all(each.__flags__ & _HEAP_TYPE for each in class_.__mro__[:-1])
    return are_plain and not is_from_library(class_) and not issubclass(class_, Enum)


def is_users_object(value: Value) -> bool:
    if isinstance(value, Persistent) or is_object(value):
        return True
    return not type(value).__module__.startswith(__package__) and is_users_class(type(value))


def special(owner: Value, name: str) -> Any:
    """Return an object's special method, such as `__add__` for "add", if it is Python code."""
    if is_number(owner) or isinstance(owner, type | RandomSource | Intrinsic):
        return None
    class_ = class_of(owner)
    if class_.__module__.startswith(__package__):
        method = getattr(class_, f"own_{name}", None)
    else:
        method = None if is_from_library(class_) else getattr(class_, f"__{name}__", None)
    if not isinstance(method, FunctionType) or method.__code__.co_filename == "<string>":
        return None
    return None if is_from_library(method) else MethodType(method, owner)


def attribute(owner: Value, name: str) -> Value:
    problem = f"{described(owner := not_none(owner))} has no attribute {name}"
    if (found := attribute_or_missing(owner, name)) is MISSING and not is_object(owner):
        raise AttributeError(problem)
    return required(found, problem, MISSING)


def attribute_or(owner: Value, name: str, default: Value) -> Value:
    found = attribute_or_missing(owner, name)
    return branch(Scope(), is_defined(found), lambda: without(found, MISSING), lambda: default)


def has_attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, Unknown):
        return is_defined(owner)
    if is_number(owner) or methods_of(owner) is not None:
        return hasattr(np.float64 if is_number(owner) else class_of(owner), name)
    return is_defined(attribute_or_missing(owner, name))


def attribute_or_missing(owner: Value, name: str) -> Value:
    if isinstance(owner, Super):
        classes = class_of(owner.owner).__mro__
        members = (vars(each) for each in classes[classes.index(owner.after) + 1 :])
        return _bound(next((own[name] for own in members if name in own), MISSING), owner.owner)
    if isinstance(owner, RandomSource):
        return owner.method(name)
    if isinstance(owner, ModuleType | type) and not isinstance(owner, Enum):
        return lifted(getattr(owner, name, MISSING))
    if name == "__class__":
        return class_of(owner)
    if isinstance(owner, tuple) and hasattr(owner, "_fields"):
        return _of_named_tuple(owner, name)
    owner = owner if hasattr(tuple, name) else unwrapped(owner)
    if (methods := methods_of(owner)) is None:
        return _of_object(owner, name)
    if isinstance(owner, View | ConstantContainer) and name in ("shape", "size", "ndim", "dtype"):
        return getattr(owner, name)
    if isinstance(owner, View) and name == "T":
        return numpy_library.transpose(owner)
    if isinstance(owner, View) and name == "flat":
        return flat(owner) if owner.ndim == 1 or owner.is_contiguous else borrowed(owner)
    if isinstance(owner, Container) and name == "maxlen":
        return owner.alias_set.maxlen
    if is_number(owner) and name in ("value", "shape"):  # an IntEnum's member is held as its value
        return owner if name == "value" else ()
    if name not in methods and is_number(owner) and kind_of(owner) is int:
        enums = [each for each in integer_enums() if name == "name" or name in vars(each)]
        if len(enums) == 1:
            return _of_integer_enum(enums[0], owner, name)
    if name not in methods:
        raise Unsupported(f"{described(owner)} has no compiled .{name}; write a loop ({SEE})")
    return Intrinsic(partial(methods[name], owner), f".{name}")


def set_attribute(owner: Value, name: str, value: Value) -> None:
    member = inspect.getattr_static(class_of(owner), name, None)
    is_usual = isinstance(member, property | MemberDescriptorType) or not hasattr(member, "__set__")
    if special(owner, "setattr") or not (is_usual or isinstance(owner, tuple | View)):
        raise NotCompiled("__setattr__ and __set__ are not compiled; use a property")
    if isinstance(member, property) and not is_from_library(member.fset):
        current().call(member.fset, owner, value)
    elif isinstance(owner, Persistent):
        owner.field(name).set(value)
        write_only.note_assignment(owner.field(name), value)
    elif is_object(owner):
        is_being_made = owner.site in current().facts.notes.get(construct, ())
        set_entry(owner if is_being_made else changed(owner, value), name, value)
    elif owner is None:
        fail("None is used where a value is needed")
    elif isinstance(owner, tuple):
        raise NeedsPython("a field cannot be set; use state._replace(field=value)")
    else:
        site = current().facts.origins.get((id(owner), "object"))
        note_change([site] if site and is_users_class(type(owner)) else [])
        raise NeedsPython(
            f"it changes {described(owner)} that is not part of the environment's state"
        )


def construct(class_: type, args: list[Value], keywords: dict[str, Value]) -> Container:
    """Make a record, and run the class's `__init__` on it."""
    program = current()
    made = new_container((*program.site, class_), class_, None, is_record=True)
    for name in list(made.alias_set.item) if isinstance(made.alias_set.item, dict) else ():
        if _is_data(default := inspect.getattr_static(class_, name, MISSING)):
            set_entry(made, name, lifted(default))
    being_made = program.facts.notes.setdefault(construct, [])
    being_made.append(made.site)
    try:
        if initialise := special(made, "init"):
            program.call(initialise, *args, **keywords)
        elif dataclasses.is_dataclass(class_):
            _fill_dataclass(made, args, keywords)
        for name, value in keywords.items() if class_ is SimpleNamespace else ():
            set_entry(made, name, value)
    finally:
        being_made.pop()
    return made


def copy_of(owner: Value, change: Callable[[Value], Value]) -> Container:
    """Copy an object into a new record, with `change` applied to each attribute."""
    program, class_ = current(), class_of(owner)
    if isinstance(owner, Persistent):
        names = owner.names()
    else:
        names = list(entries_of(owner) if is_object(owner) else vars(owner))
    made = new_container((*program.site, class_), class_, None, is_record=True)
    if program.site.count(copy_of) > _DEEPEST_COPY:
        raise NotCompiled("its objects refer to one another, and cannot be copied; make a new one")
    for name in names:
        with program.at_site(copy_of, name):
            set_entry(made, name, change(attribute(owner, name)))
    return made


def _fill_dataclass(made: Container, args: list[Value], keywords: dict[str, Value]) -> None:
    """Do the work of a dataclass's `__init__`, which is generated and so has no source."""
    program, given = current(), inspect.signature(made.class_).bind(*args, **keywords).arguments
    for each in dataclasses.fields(made.class_):
        if each.name in given:
            set_entry(made, each.name, given[each.name])
        elif each.default_factory is not dataclasses.MISSING:
            with program.at_site(each.name):
                set_entry(made, each.name, program.call(each.default_factory))
        elif each.default is not dataclasses.MISSING:
            set_entry(made, each.name, lifted(each.default))
    if finish := special(made, "post_init"):
        current().call(finish)


def _of_named_tuple(owner: Any, name: str) -> Value:
    if name in owner._fields:
        return getattr(owner, name)
    if name in ("_replace", "_asdict"):
        return Intrinsic(getattr(owner, name), name)
    is_ours = type(owner).__module__.startswith(__package__)
    if name in ("index", "count") and not is_ours and (methods := methods_of(owner)):
        return Intrinsic(partial(methods[name], owner), f".{name}")
    member = inspect.getattr_static(type(owner), name, MISSING)
    if member is not MISSING and name not in ("index", "count"):
        return _bound(member, owner)
    if isinstance(owner, Random):
        known = (name for name in vars(Random) if name[0] != "_" and name != "words")
        raise Unsupported(f"random has no {name}; it has {', '.join(known)}")
    return current().call(lookup, name) if (lookup := special(owner, "getattr")) else MISSING


def _of_integer_enum(class_: Any, value: Value, name: str) -> Value:
    if name != "name":
        return _bound(vars(class_)[name], value, class_)
    place = found_at(place_in(tuple(map(int, class_)), value))
    return item_of(tuple(member.name for member in class_), place)


def _of_object(owner: Value, name: str) -> Value:
    class_ = class_of(owner)
    member = inspect.getattr_static(class_, name, MISSING)
    is_constant = not (isinstance(owner, Persistent) or is_object(owner))
    is_written = isinstance(member, property) and not is_from_library(class_)
    if is_constant and not is_written:
        site = current().facts.origins.get((id(owner), "object"), ())
        return lifted(getattr(owner, name, MISSING), below(site, name))
    if isinstance(member, cached_property):
        return _cached(member, owner, name)
    if isinstance(member, property):
        return _bound(member, owner)
    if is_object(owner):
        own = entry_of(owner, name)
    else:
        own = owner.field(name).get() if _is_data(member) or owner.has(name) else MISSING
    if own is MISSING and member is not MISSING and not isinstance(member, MemberDescriptorType):
        return _bound(member, owner)
    if own is MISSING and (lookup := special(owner, "getattr")):
        return current().call(lookup, name)
    if own is MISSING and not is_object(owner):
        return owner.field(name).get()  # absent after a reset, but a step may set it
    return own


def _cached(member: cached_property[Any], owner: Value, name: str) -> Value:
    if not isinstance(owner, Persistent):
        raise Unsupported(f"{name} is cached in a short-lived object; use a property")

    def compute() -> Value:
        owner.field(name).set(value := _bound(member, owner))
        return value

    own = owner.field(name).get()
    return branch(Scope(), is_defined(own), lambda: without(own, MISSING), compute)


def _bound(member: Any, owner: Value, class_: type | None = None) -> Value:
    """Bind a class's member to an instance, as the descriptor protocol does."""
    if isinstance(member, property | cached_property):
        return current().call(member.fget if isinstance(member, property) else member.func, owner)
    if isinstance(member, staticmethod | classmethod):
        return member.__get__(None, class_ or class_of(owner))
    if member is object.__init__:
        return Intrinsic(lambda: None, "__init__")
    return lifted(member) if _is_data(member) or member is MISSING else MethodType(member, owner)


def _is_data(member: Any) -> bool:
    return member is not MISSING and not hasattr(type(member), "__get__")
