"""Python's built-in functions, operators and container methods, on the interpreter's values."""

import operator
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from enum import EnumType
from functools import partial, reduce
from typing import Any

import numpy as np

from ..builder import current
from . import elementwise, lists, mappings, numpy_library, prelude, reductions, sequences
from .action import Action, is_of_tuples
from .arithmetic import COMPARISONS, SYMBOLS, binary, least
from .arrays import View, copy, flat, operate
from .containers import ConstantContainer, Lazy, new_container
from .context import Unsupported, Value
from .equality import class_of, count_in, equal, found_at, has_item, is_constant, place_in, precedes
from .inference import learn_item
from .iterators import LazyIterator
from .scalars import (
    Scalar,
    any_of,
    cast,
    described,
    is_number,
    is_python_number,
    kind_of,
    negated,
    require,
    type_of,
)
from .sequences import NewContainer, is_object, item_of, items_of, length_of, numeric
from .unions import by_case, is_case, not_none
from .unknown import Unknown
from .values import Container, Persistent, StaticList, Tagged, found_in, holds

_NUMBER_TYPES = (
    *(bool, int, float, np.bool_, np.float32, np.float64),
    *(np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32),
)
_OF_SETS = {
    **{"or": prelude.union, "and": prelude.intersection, "sub": prelude.difference},
    **{"xor": prelude.symmetric_difference, "le": prelude.issubset, "ge": prelude.issuperset},
}


def truth(value: Value) -> Value:
    if isinstance(value, Unknown):
        return value.number(any_of(bool))
    if isinstance(value, Tagged):
        is_plain = all(map(is_constant, value.cases.values()))
        return is_case(value, bool) if is_plain else by_case(truth, value)
    if isinstance(value, View):
        require(value.size == 1, "an array is neither true nor false; use .any() or .all()")
        value = flat(value).get(0)
    if is_number(value):
        return cast(value, bool)
    if class_of(value) is dict:
        return mappings.has_any(value)
    if is_object(value) or isinstance(value, Persistent):
        method = getattr(value.class_, "__bool__", None) or getattr(value.class_, "__len__", None)
        return truth(current().call(method, value)) if method else True
    return length_of(value) > 0 if isinstance(value, Container | Lazy) else bool(value)


def unwrapped(value: Value) -> Value:
    return sequences.as_array(value) if isinstance(value, Action) else value


def operation(name: str, left: Value, right: Value) -> Value:
    if not is_of_tuples(name, left, right):
        left, right = unwrapped(left), unwrapped(right)
    if is_number(left) and is_number(right):
        return binary(name, left, right)
    if name not in ("eq", "ne"):
        left, right = not_none(left), not_none(right)
    if name == "matmul":
        return reductions.dot(left, right)
    classes = class_of(left), class_of(right)
    is_numpys = any(is_number(each) and not is_python_number(each) for each in (left, right))
    is_spread = is_numpys and name != "mul" and not {list, tuple}.isdisjoint(classes)
    if isinstance(left, View) or isinstance(right, View) or is_spread:
        return operate(name, numeric(left), numeric(right))
    if name in ("eq", "ne"):
        return equal(left, right) if name == "eq" else negated(equal(left, right))
    if classes == (set, set) and name in _OF_SETS:
        return current().call(_OF_SETS[name], left, right)
    if name in COMPARISONS:
        return precedes(*((left, right) if name[0] == "l" else (right, left)), name[1] == "e")
    if classes == (dict, dict) and name == "or" and not mappings.is_counter(left):
        return mappings.entries(left) | mappings.entries(right)
    if name == "add" and classes == (list, list):
        return NewContainer([left, right])
    if name == "mul" and list in classes:
        return _repeated(*((left, right) if classes[0] is list else (right, left)))
    is_text = str in classes and not is_constant((left, right))
    if is_text or any(isinstance(each, Scalar | Container | Lazy) for each in (left, right)):
        raise Unsupported(
            f"{SYMBOLS[name]} is not compiled for {described(left)} and {described(right)}; "
            "use it on numbers or arrays"
        )
    if name == "mul" and max(each for each in (0, left, right) if is_number(each)) > 2**20:
        raise Unsupported("this sequence is too long; use an array")
    return getattr(operator, f"__{name}__")(left, right)


def contains(container: Value, item: Value) -> Value:
    if isinstance(container, Tagged):
        return by_case(lambda case: contains(case, item), container)
    return (mappings.has_key if class_of(container) is dict else has_item)(container, item)


def is_instance(value: Value, classes: Any) -> Value:
    if isinstance(value, Tagged):
        return by_case(lambda case: is_instance(case, classes), value)
    own = type_of(value).classes if is_number(value) else [class_of(value)]
    for wanted in found_in(classes, EnumType):
        if int in own and issubclass(wanted, int):
            raise Unsupported(
                "an IntEnum's member cannot be told from an int; convert without a test"
            )
    answers = {issubclass(each, classes) for each in own}
    if len(answers) > 1:
        raise Unsupported("the class of this number depends on the path; convert it, as by float()")
    return answers.pop()


def _repeated(items: Value, times: Value) -> NewContainer:
    length, times = length_of(items), sequences.range_of(times).length
    if isinstance(items, list) and isinstance(times, int) and length * times <= 512:
        return NewContainer([list(items) * times])
    return NewContainer([Lazy(length * times, lambda index: item_of(items, index % length))])


def _converted(class_: Any, value: Value = 0) -> Value:
    if class_ is bool:
        return truth(value)
    if isinstance(value, View) and class_ in (int, float):
        value = items_of(flat(value), 1)[0]
    if isinstance(value := numeric(value), View):
        return numpy_library.asarray(value, class_)
    return cast(sequences.fitted(value, class_) if is_python_number(value) else value, class_)


def _zip(*given: Value, strict: bool = False) -> Lazy:
    lengths = list(map(length_of, given))
    for length in lengths[1:] if strict else ():
        require(length == lengths[0], "the arguments of zip differ in length")
    return LazyIterator(
        reduce(least, lengths), lambda i: tuple(item_of(each, i) for each in given), given
    )


def _tuple(given: Value = ()) -> Value:
    if sequences.is_short(given):
        return tuple(items_of(given))
    if isinstance(given, Container) and holds(given.alias_set.item, Container | View | Tagged):
        given = current().call(list, given)
        return Lazy(length_of(given), partial(item_of, given))
    return sequences.items_in(copy(sequences.as_array(given)), like=given)


def _dict(given: Value = None, /, **named: Value) -> Value:
    if given is None or isinstance(given, dict) or mappings.is_record(given):
        return ({} if given is None else mappings.entries(given)) | named
    if sequences.is_short(given) and class_of(given) is not dict and not named:
        pairs = [items_of(pair, 2) for pair in items_of(given)]
        if all(is_constant(key) for key, _ in pairs):
            return dict(pairs)
    return current().call(prelude.dict_of, given)


def _defaultdict(factory: Any) -> Container:
    made = new_container((*current().site, defaultdict), dict, None, default=factory)
    if made.alias_set.is_record:
        learn_item(made.alias_set, {})
        mappings.clear(made)
    return made


def _counter(items: Value = ()) -> Container:
    current().call(prelude.count_up, made := _defaultdict(Counter), items)
    return made


def _plain_list(array: Value) -> Value:
    if is_number(array):
        return cast(array, kind_of(array))
    if array.ndim > 1:
        return [StaticList(items_of(*_plain_list(row).sources)) for row in items_of(array)]
    return NewContainer([Lazy(array.shape[0], lambda index: _plain_list(array.get(index)))])


def _round(number: Value, ndigits: int | None = None) -> Value:
    rounded = elementwise.nearest(number, ndigits or 0)
    return cast(rounded, int) if ndigits is None else rounded


def _type(value: Value) -> Any:
    if not is_number(value):
        return class_of(value)
    if len(classes := type_of(value).classes) > 1:
        raise Unsupported("the class of this number depends on the path; convert it, as by float()")
    return next(iter(classes))


def _copy(owner: Value) -> Value:
    if (class_ := class_of(owner)) is dict:
        return _dict(owner)
    maxlen = owner.alias_set.maxlen if isinstance(owner, Container) else None
    return NewContainer([owner], class_, {"maxlen": maxlen})


def _from_source(function: Callable[..., Any]) -> Callable[..., Value]:
    return lambda *args, **keywords: current().call(function, *args, **keywords)


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    **numpy_library.FUNCTIONS,
    **{class_: partial(_converted, class_) for class_ in _NUMBER_TYPES},
    abs: lambda number: abs(unwrapped(number)),
    len: length_of,
    range: sequences.range_of,
    slice: slice,
    zip: _zip,
    reversed: lambda given: LazyIterator(*vars(lists.reversed_items(given)).values()),
    enumerate: lambda given, start=0: LazyIterator(
        length_of(given), lambda i: (cast(start, int) + i, item_of(given, i)), (given,)
    ),
    tuple: _tuple,
    list: lambda given=(): NewContainer([given]),
    **dict.fromkeys([set, frozenset], lambda given=(): NewContainer([given], set)),
    deque: lambda iterable=(), maxlen=None: NewContainer(
        [iterable], deque, {"maxlen": maxlen and int(maxlen)}
    ),
    **dict.fromkeys([dict, OrderedDict], _dict),
    defaultdict: _defaultdict,
    Counter: _counter,
    round: _round,
    pow: partial(operation, "pow"),
    divmod: lambda a, b: (operation("floordiv", a, b), a % b),
    type: _type,
    isinstance: is_instance,
}
_READING: dict[str, Callable[..., Value]] = {
    "index": lambda owner, item: found_at(place_in(owner, item)),
    "count": count_in,
    "copy": _copy,
}
_CHANGING: dict[str, Callable[..., Value]] = {
    **{name: getattr(lists, name) for name in ("append", "extend", "insert", "pop")},
    "remove": lists.remove,
    "clear": lists.clear,
    "reverse": _from_source(prelude.reverse),
}
_SET_ALGEBRA = """union intersection difference symmetric_difference issubset issuperset isdisjoint
    difference_update intersection_update"""
_METHODS: dict[type, dict[str, Callable[..., Value]]] = {
    tuple: _READING,
    list: _READING | _CHANGING | {"sort": _from_source(prelude.sort)},
    deque: {
        **_READING,
        **_CHANGING,
        "appendleft": lists.append_left,
        "extendleft": _from_source(prelude.extend_left),
        "popleft": lambda owner: lists.pop(owner, 0),
        "rotate": _from_source(prelude.rotate),
    },
    set: {
        **{name: _from_source(getattr(prelude, name)) for name in _SET_ALGEBRA.split()},
        **{name: getattr(lists, name) for name in ("remove", "discard", "clear")},
        "add": lists.append,
        "update": lists.extend,
        "copy": _copy,
    },
    dict: {
        "keys": lambda owner: Lazy(length_of(owner), partial(item_of, owner)),
        "values": mappings.values,
        "items": mappings.pairs,
        "get": lambda owner, key, default=None: mappings.value_of(owner, key, lambda: default),
        "copy": _copy,
        "clear": mappings.clear,
        "update": _from_source(prelude.update_dict),
        "setdefault": _from_source(prelude.setdefault),
        "pop": _from_source(prelude.pop_key),
    },
}
_OF_COUNTERS = _METHODS[dict] | {
    "update": _from_source(prelude.count_up),
    "most_common": _from_source(prelude.most_common),
    "total": _from_source(prelude.total),
    "copy": _counter,
}
CONTAINER_METHODS = frozenset(name for methods in _METHODS.values() for name in methods)
_CHANGING_NAMES = """append appendleft extend extendleft insert pop popleft remove discard clear
    reverse sort rotate add update setdefault difference_update intersection_update"""
CHANGING_METHODS = frozenset(_CHANGING_NAMES.split()).union(numpy_library.MUTATING_METHODS)


def methods_of(owner: Value) -> dict[str, Callable[..., Value]] | None:
    if isinstance(owner, View) or is_number(owner):
        return numpy_library.METHODS | {"tolist": _plain_list}
    if isinstance(owner, ConstantContainer) and owner.shape:
        return {}
    if mappings.is_counter(owner):
        return _OF_COUNTERS
    return _METHODS.get(tuple if isinstance(owner, tuple) else class_of(owner))
