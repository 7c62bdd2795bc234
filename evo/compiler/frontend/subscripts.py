"""Read, set and delete `owner[key]`, for every kind of owner."""

from collections import deque
from enum import EnumType

import numpy as np

from ..builder import current
from . import dataframes, indexing, lists, mappings, numpy_library
from .arithmetic import position
from .arrays import View, dtype_of, note_change
from .containers import ConstantContainer, Lazy
from .context import NotCompiled, Unsupported, Value
from .equality import class_of
from .scalars import Scalar, described, is_number, is_python_number, kind_of, type_of, within
from .sequences import NewContainer, as_array, fitted, item_of, length_of, numeric
from .unions import by_case, present
from .unknown import PureUnsupported
from .values import Container, Tagged, holds, make_mutable, sites_of

_FIXED_TEXTS = "an array of strings changes only as an attribute of dtype U1; use lists, or numbers"


def subscript(owner: Value, key: Value) -> Value:
    if isinstance(owner := present(owner), Tagged):
        return by_case(lambda case: subscript(case, key), owner)
    if class_of(owner) is dict:
        return mappings.item(owner, key)
    if isinstance(key := present(key), Tagged):
        return by_case(lambda case: subscript(owner, case), key)
    if isinstance(owner, View):
        return indexing.read(owner, _index_parts(key))
    if isinstance(owner, EnumType):
        return item_of(owner, list(owner.__members__).index(key))
    if owner is np.r_ or owner is np.c_:
        return _joined(owner, key if isinstance(key, tuple) else (key,))
    if owner is dataframes.OPAQUE:
        problem = NotCompiled("this column's values are not compiled; make numbers of them first")
        raise PureUnsupported(problem, is_shared=False)
    is_texts = isinstance(owner, ConstantContainer) and owner.shape
    if is_texts and isinstance(key, tuple) and all(map(is_number, key)):
        return subscript(subscript(owner, key[0]), key[1:] if key[2:] else key[1])
    if class_of(owner) is set:
        raise TypeError("a set has no order")
    if not isinstance(key, slice):
        return item_of(owner, position(key, length_of(owner)))
    ends = present(key.start), present(key.stop)
    if isinstance(owner, tuple | list | str) and not holds(ends, Scalar):
        return owner[key]
    start, count, step = indexing.span(slice(*ends, key.step), length := length_of(owner))
    count = within(count, 0, type_of(length).high)
    part = Lazy(count, lambda index: item_of(owner, start + index * step))
    if isinstance(owner, ConstantContainer):  # its items never change, so they need no copy
        return ConstantContainer(part.length, part.item, list, frozenset())
    return NewContainer([part]) if class_of(owner) is list else part


def set_item(owner: Value, key: Value, value: Value) -> None:
    by_case(lambda case: _set_item(case, key, value), present(owner))


def _set_item(owner: Value, key: Value, value: Value) -> None:
    if class_of(owner) is dict:
        return mappings.set_item(owner, key, value)
    if isinstance(owner, View):
        if isinstance(value := present(value), Tagged):
            by_case(lambda case: set_item(owner, key, case), value)
            return
        is_plain = is_number(value) and (is_python_number(value) or owner.dtype.kind == "i")
        value = fitted(value, owner.dtype) if is_plain else numeric(value)
        return indexing.write(owner, _index_parts(key), value)
    if class_of(owner) is np.ndarray:
        note_change(sites_of(owner))
        raise Unsupported(_FIXED_TEXTS)
    if isinstance(key, slice):
        return lists.set_slice(owner, key, current().call(list, value))
    lists.set_item(owner, present(key), value)


def delete_item(owner: Value, key: Value) -> None:
    if class_of(owner := present(owner)) is dict:
        return mappings.delete(owner, key)
    if class_of(owner) not in (list, deque):
        raise Unsupported(f"an item of {described(owner)} cannot be deleted")
    if not isinstance(owner, Container):
        make_mutable(owner)
    if isinstance(key, slice):
        return lists.set_slice(owner, key, ())
    lists.pop(owner, key)


def _joined(how: Value, parts: tuple[Value, ...]) -> Value:
    """Return what np.r_ or np.c_ gives. Python's own numbers take the dtype of the arrays."""
    if any(isinstance(part, slice | str) for part in parts):
        raise Unsupported("np.r_ and np.c_ are compiled for numbers and arrays; use np.concatenate")
    given = list(map(numeric, parts))
    dtypes = (kind_of(x)(0) if is_number(x) and is_python_number(x) else dtype_of(x) for x in given)
    dtype, functions = np.result_type(*dtypes), numpy_library.FUNCTIONS
    arrays = tuple(functions[np.array](each, dtype, ndmin=1) for each in given)
    return functions[np.concatenate if how is np.r_ else np.column_stack](arrays)


def _index_parts(key: Value) -> tuple[Value, ...]:
    parts = map(present, key if isinstance(key := present(key), tuple) else (key,))
    return tuple(
        as_array(p) if isinstance(p, tuple | list | Container | Lazy) else p for p in parts
    )
