"""Lift Python values from outside the compiled code into the interpreter's values.

A `site` says which attribute a value belongs to. If the program changes the value, that attribute
becomes part of the state.
"""

import itertools
import operator
import random
import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..builder import current
from . import dataframes, generators
from .arrays import View, constant
from .containers import ConstantContainer, is_name, require_usual_methods, retyped
from .context import NotCompiled, Site, Value
from .equality import is_constant
from .scalars import Scalar, ScalarType, cast, is_number, kind_of, select, within
from .sequences import range_of, select_item
from .unknown import Unknown
from .values import rebuilt, with_sites

_LONG = 32  # the most items in a static container; a longer one is read from tables
_LARGEST_LOOKUP = 2**18  # the most entries in a lookup table from integer keys to their indices
# These modules only log or display, so their calls are dropped.
_DISPLAY_MODULES = (
    *("logging.", "warnings.", "_warnings.", "pprint.", "tqdm.", "loguru.", "rich.", "termcolor."),
    *("gymnasium.logger.", "gym.logger.", "matplotlib.", "pygame.", "pyglet.", "IPython."),
)
# The only functions of OpenCV that count as display-only.
_WINDOWS = "imshow", "waitKey", "namedWindow", "destroyAllWindows"
SAVING = "savefig", "save", "imsave", "imwrite", "dump", "tofile"
STAND_INS: dict[Any, Any] = {
    np.random.Generator: generators.NumpyGenerator,
    np.random.RandomState: generators.NumpyLegacy,
    random.Random: generators.PythonRandom,
}
RANDOM_MODULES = {np.random: generators.NumpyLegacy, random: generators.PythonRandom}


@dataclass(frozen=True)
class RandomSource:
    """A random generator. All the generators of an episode draw from one counter."""

    stand_in: Any
    is_compared_by_value = True

    def compiled(self) -> Value:
        if current().random is None:
            raise NotCompiled(
                "its random draws would not be seeded; give step a third argument, random, and "
                "draw from that, or draw in start"
            )
        return self.stand_in(current().random)

    def method(self, name: str) -> Value:
        own = self.compiled()
        if name == "default_rng":
            return _unseeded_generator
        if name.startswith("_") or name in ("count", "index") or not hasattr(own, name):
            raise NotCompiled(f"the random generator's {name} is not compiled; use it in reset")
        return getattr(own, name)


def source_of(value: Any) -> RandomSource | None:
    if isinstance(value, ModuleType):
        return RandomSource(RANDOM_MODULES[value]) if value in RANDOM_MODULES else None
    found = (RandomSource(own) for real, own in STAND_INS.items() if isinstance(value, real))
    return next(found, None)


def drawn_from(function: Any) -> tuple[RandomSource, str] | None:
    """Return the generator and the name of a function such as `random.randint`."""
    name = getattr(function, "__name__", None) if callable(function) else None
    if not isinstance(name, str) or isinstance(function, type):
        return None
    owner = np.random if module_prefix(function).startswith("numpy.random.") else None
    source = source_of(getattr(function, "__self__", None)) or source_of(owner)
    return (source, name) if source else None


def _unseeded_generator(seed: Any = None) -> RandomSource:
    if seed is not None:
        raise NotCompiled("a generator is seeded in the step; make it in reset")
    return RandomSource(generators.NumpyGenerator)


vars(_unseeded_generator)["intrinsic"] = _unseeded_generator


def module_prefix(value: Any) -> str:
    """Return the name of a value's module with a final dot, for matching packages by prefix."""
    if isinstance(value, ModuleType):
        return f"{value.__name__}."
    owner = getattr(value, "__self__", value) if callable(value) else value
    own = getattr(value, "__module__", None) if callable(value) else None
    return f"{own or getattr(type(owner), '__module__', 'builtins')}."


def is_display_only(value: Any) -> bool:
    streams = print, sys.stdout, sys.stderr
    name = value.__name__ if isinstance(value, BuiltinFunctionType | FunctionType) else ""
    if any(value is each for each in streams):
        return True
    if name in _WINDOWS and value is getattr(sys.modules.get("cv2"), name, None):
        return True
    return name not in SAVING and module_prefix(value).startswith(_DISPLAY_MODULES)


def integer_enums() -> set[Any]:
    """Return the IntEnums seen so far. Their members are held as plain integers."""
    met: set[Any] = current().facts.notes.setdefault(integer_enums, set())
    return met


def _meet(class_: type) -> None:
    if issubclass(class_, Enum) and issubclass(class_, int) and class_ not in integer_enums():
        integer_enums().add(class_)
        current().request_pass()


def lifted(value: Any, site: Site = ()) -> Value:
    """Convert a Python value to the interpreter's representation.

    An array becomes a constant table. A container or a random generator becomes a stand-in.
    """
    if isinstance(value, Enum | EnumType):
        _meet(value if isinstance(value, EnumType) else type(value))
    if isinstance(value, Enum) and isinstance(value, int):
        return int(value)
    if is_number(value) or value is None or isinstance(value, str | bytes | Enum):
        return value
    program, value = current(), dataframes.plain(value)
    if isinstance(value, np.ndarray):
        return _array(value, site)
    if isinstance(value, range):
        return range_of(value.start, value.stop, value.step)
    if isinstance(value, tuple):
        program.spend(len(value) / 32)
        return rebuilt(value, [lifted(x, below(site, n)) for n, x in enumerate(value)])
    if isinstance(value, list | dict | deque | set | frozenset):
        return _container(value, site)
    if instance := program.instances.get(id(value)):
        return instance
    if source := source_of(value):
        return source
    if drawn := drawn_from(value):
        return drawn[0].method(drawn[1])
    if is_display_only(value):
        package = module_prefix(value).partition(".")[0]
        remedy = f"a result depends on {package}; use that only for display"
        return Unknown.due_to(NotCompiled(remedy), is_shared=False)
    if isinstance(value, MethodType):
        return MethodType(value.__func__, lifted(value.__self__))
    if site:
        program.facts.origins[id(value), "object"] = site
    return value


def below(site: Site, step: Any) -> Site:
    """Extend a site by a `step` to one of the value's parts. A container's items all use None."""
    return (*site, step) if site else ()


def _array(array: Any, site: Site) -> Value:
    if array.dtype.kind in "SUO":
        return _texts(array.tolist(), array.shape, site)
    if not array.ndim:
        return array[()]
    view: View = constant(array)
    if site:
        current().facts.origins.setdefault(min(view.bases), set()).add(site)
    return view


def _texts(items: Any, shape: tuple[int, ...], site: Site) -> Value:
    flat = np.array(items, object).reshape(-1).tolist()

    def part(first: Value, shape: tuple[int, ...]) -> Value:
        if not shape:
            return constant_at(flat, first, site)
        size = int(np.prod(shape[1:]))

        def item(index: Value) -> Value:
            return part(first + index * size, shape[1:])

        return ConstantContainer(shape[0], item, np.ndarray, _sites(site), shape=shape)

    return part(0, shape)


def _container(value: Any, site: Site) -> Value:
    require_usual_methods(type(value))
    if hasattr(value, "default_factory") or hasattr(value, "most_common"):
        for _ in _sites(site):  # a lookup may insert its key, so treat the dict as state
            site[0].note_change()
    if isinstance(value, list) and _is_small(value):
        return with_sites(_sites(site), [lifted(each, below(site, None)) for each in value])
    if isinstance(value, dict) and (_is_small(value) or all(map(is_name, value))):
        steps = [key if is_name(key) else None for key in value]
        parts = map(lifted, value.values(), (below(site, step) for step in steps))
        return with_sites(_sites(site), dict(zip(map(lifted, value), parts, strict=True)))
    # Cache it, so that a join of two paths sees one object.
    known = current().facts.notes
    if (key := (ConstantContainer, id(value), site)) not in known:
        known[key] = value, _rows(value, site)
    return known[key][1]


def _is_small(value: Any) -> bool:
    """Return whether a container is small, counting the items of its nested containers too."""
    waiting = [value]
    for each in waiting:
        if isinstance(each, list | tuple | dict):
            if len(each) > _LONG or len(waiting) > 2 * _LONG:
                return False
            waiting += each.values() if isinstance(each, dict) else each
    return True


def _rows(value: Any, site: Site) -> ConstantContainer:
    items, inner = list(value), below(site, None)
    class_ = next(each for each in (list, dict, deque, object) if isinstance(value, each))
    class_ = set if class_ is object else class_
    values = partial(constant_at, list(value.values()), site=inner) if class_ is dict else None
    item = partial(constant_at, items, site=inner)
    return ConstantContainer(len(items), item, class_, _sites(site), values, _finder(items))


def constant_at(items: Sequence[Any], index: Value, site: Site) -> Value:
    """Index a sequence of constants at run time.

    Each numeric field that differs between the items is read from a lookup table.
    """
    if not isinstance(index, Scalar):
        return lifted(items[index], site)
    classes = set(map(type, items))
    if classes and all(issubclass(each, int | float | np.number | np.bool_) for each in classes):
        return _from_table(items, classes, index)
    class_, *others = classes or [None]
    first: Any = items[0] if items else None
    lengths = list(map(len, items)) if isinstance(first, tuple | list | dict) and not others else []
    if lengths and class_ is list:
        flat = list(itertools.chain.from_iterable(items))
        start = constant_at([0, *itertools.accumulate(lengths)], index, ())
        item = partial(_constant_after, flat, start, site)
        return ConstantContainer(constant_at(lengths, index, ()), item, list, _sites(site))
    if lengths and isinstance(first, tuple) and len(set(lengths)) == 1:
        columns = enumerate(zip(*items, strict=True))
        return rebuilt(first, [constant_at(column, index, below(site, n)) for n, column in columns])
    if lengths and class_ is dict and all(list(each) == list(first) for each in items):
        keys = list(first)
        if all(map(is_name, keys)):
            parts = {k: constant_at([x[k] for x in items], index, below(site, k)) for k in keys}
            return with_sites(_sites(site), parts)
        flat = [value for each in items for value in each.values()]
        value = partial(_constant_after, flat, operator.mul(index, len(keys)), site)
        key_at = partial(constant_at, keys, site=())
        return ConstantContainer(len(keys), key_at, dict, _sites(site), value, _finder(keys))
    if class_ is np.ndarray and not others and len({(x.shape, x.dtype) for x in items}) == 1:
        return _array(np.stack(items), site).get(index)
    current().spend(len(items) / 8)
    return select_item([lifted(each, site) for each in items], index)


def _constant_after(items: Sequence[Any], start: Value, site: Site, place: Value) -> Value:
    return constant_at(items, start + place, below(site, None))


def _from_table(items: Sequence[Any], classes: set[type], index: Scalar) -> Value:
    own = ScalarType(frozenset(int if issubclass(each, Enum) else each for each in classes))
    numbers: Any = np.array(items, own.kind)
    for each in classes:
        _meet(each)
    if len(classes) == 1 and (numbers == numbers[0]).all():
        return lifted(items[0])
    if own.kind is not float:
        own = own._replace(low=int(numbers.min()), high=int(numbers.max()))
    return retyped(constant(numbers).get(index), own)


def _finder(keys: list[Any]) -> Callable[[Value], Value]:
    """Return a function that gives a key's index, or -1 if the key is absent.

    That function returns None if no lookup table can serve, and the caller must then search.
    """

    def place_of(key: Value) -> Value:
        if is_constant(key):
            return keys.index(key) if key in keys else -1
        parts = key if isinstance(key, tuple) else (key,)
        rows = [each if isinstance(each, tuple) else (each,) for each in keys]
        is_alike = all(isinstance(each, tuple) == isinstance(key, tuple) for each in keys)
        if not (keys and is_alike and all(is_number(x) and kind_of(x) is int for x in parts)):
            return None
        if not all(
            len(r) == len(parts) and all(isinstance(x, int | np.integer) for x in r) for r in rows
        ):
            return None
        grid = np.array(rows, np.int64)
        lows, sizes = grid.min(axis=0).tolist(), (np.ptp(grid, axis=0) + 1).tolist()
        if np.prod(sizes, dtype=float) > _LARGEST_LOOKUP:
            return None
        table = np.full(sizes, -1, np.int32)
        table[tuple((grid - lows)[::-1].T)] = np.arange(len(keys))[::-1]
        steps = [cast(part, int) - low for part, low in zip(parts, lows, strict=True)]
        is_inside = reduce(
            operator.and_, [(x >= 0) & (x < n) for x, n in zip(steps, sizes, strict=True)]
        )
        places = [
            within(select(is_inside, x, 0), 0, n - 1) for x, n in zip(steps, sizes, strict=True)
        ]
        is_plain = table.ndim == 1 and (table == np.arange(len(table))).all()
        found = places[0] if is_plain else cast(constant(table).get(*places), int)
        return within(select(is_inside, found, -1), -1, len(keys) - 1)

    return place_of


def _sites(site: Site) -> frozenset[Site]:
    return frozenset([site] if site else [])
