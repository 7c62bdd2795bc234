"""Read and change a dict in any of its representations.

A dict may be a static dict, a constant container, a record with a field for each name, or a
container of pairs. In a static dict or a record, the value of a key that may be absent is a tagged
union with a MISSING case.
"""

from collections import Counter
from collections.abc import Callable
from functools import reduce
from operator import or_

from ..builder import current
from . import lists
from .containers import (
    ConstantContainer,
    changed,
    entries_of,
    entry_of,
    is_name,
    push,
    set_entry,
    store,
    stored,
)
from .context import Retry, Unsupported, Value
from .control import Scope, branch
from .equality import found_at, place_in
from .handlers import NO_KEY
from .inference import demote_record, learn_item
from .scalars import Scalar, fail, require, within
from .sequences import Lazy, item_of, length_of
from .unions import by_case, is_defined, required, without
from .unknown import Unknown
from .values import MISSING, Container, Tagged, cases_of


def is_record(owner: Value) -> bool:
    return isinstance(owner, Container) and owner.alias_set.is_record


def is_counter(owner: Value) -> bool:
    return isinstance(owner, Container) and owner.alias_set.default is Counter


def value_of(owner: Value, key: Value, otherwise: Callable[[], Value]) -> Value:
    if isinstance(key, Unknown):
        raise Unsupported("the key is not known")
    if is_record(owner) or isinstance(owner, dict):
        if isinstance(key, Tagged):
            return by_case(lambda case: value_of(owner, case, otherwise), key)
        if is_record(owner):
            return _unless_missing(entry_of(owner, key) if is_name(key) else MISSING, otherwise)
    place = place_in(owner, key)

    def found() -> Value:
        return _unless_missing(_value_at(owner, within(place, 0, 2**30)), otherwise)

    return branch(Scope(), place >= 0, found, otherwise)


def item(owner: Value, key: Value) -> Value:
    if is_counter(owner):
        return value_of(owner, key, lambda: 0)
    if factory := isinstance(owner, Container) and owner.alias_set.default:
        return value_of(owner, key, lambda: _made_default(owner, key, factory))
    if is_record(owner) and is_name(key):
        return required(entry_of(owner, key), NO_KEY, MISSING)
    if isinstance(key, Tagged) or is_record(owner):
        return value_of(owner, key, lambda: fail(NO_KEY))
    return required(_value_at(owner, found_at(place_in(owner, key), NO_KEY)), NO_KEY, MISSING)


def has_key(owner: Value, key: Value) -> Value:
    if not (is_record(owner) or isinstance(owner, dict)):
        return place_in(owner, key) >= 0
    if isinstance(key, Tagged):
        return by_case(lambda case: has_key(owner, case), key)
    if isinstance(owner, dict) and not is_name(key):
        return place_in(owner, key) >= 0
    value = (entries_of(owner) if is_record(owner) else owner).get(key, MISSING)
    return is_defined(value)


def has_any(owner: Value) -> Value:
    if not (is_record(owner) or isinstance(owner, dict)):
        return length_of(owner) > 0
    return reduce(or_, map(is_defined, entries(owner).values()), False)


def set_item(owner: Value, key: Value, value: Value) -> None:
    owner = changed(owner, key, value)
    if is_record(owner) and not all(map(is_name, cases_of(key).values())):
        demote_record(owner.alias_set)
        raise Retry
    if is_record(owner):
        by_case(lambda case: set_entry(owner, case, value), key)
        return
    place = place_in(changed(owner, is_resized=True), key)
    pair = key, value
    arms = lambda: store(owner, within(place, 0, 2**30), pair), lambda: push(owner, pair)
    branch(Scope(), place >= 0, *arms)


def delete(owner: Value, key: Value) -> None:
    if is_counter(owner):
        raise Unsupported("a key of a Counter cannot be removed; set its count to 0, or use a dict")
    if is_record(changed(owner)):
        require(has_key(owner, key), NO_KEY)
        by_case(lambda case: set_entry(owner, case, MISSING), key)
    else:
        lists.pop(owner, found_at(place_in(owner, key), NO_KEY))


def clear(owner: Value) -> None:
    if not is_record(changed(owner)):
        return lists.clear(owner)
    learn_item(owner.alias_set, {})
    for key in list(owner.alias_set.item):
        set_entry(owner, key, MISSING)


def entries(owner: Value) -> dict[Value, Value]:
    """Return the entries of a dict with constant keys, as a plain dict."""
    if is_record(owner):
        return entries_of(owner)
    if isinstance(owner, dict):
        return dict(owner)
    keys = [item_of(owner, index) for index in range(length_of(owner))]
    return {int(key) if isinstance(key, Scalar) else key: item(owner, key) for key in keys}


def values(owner: Value) -> Value:
    length = length_of(owner)
    if is_record(owner) or isinstance(owner, dict):
        return tuple(entries(owner).values())
    return Lazy(length, lambda index: _value_at(owner, index))


def pairs(owner: Value) -> Value:
    length = length_of(owner)
    if is_record(owner) or isinstance(owner, dict):
        return tuple(entries(owner).items())
    return Lazy(length, lambda index: (item_of(owner, index), _value_at(owner, index)))


def _value_at(owner: Value, index: Value) -> Value:
    if isinstance(owner, ConstantContainer):
        return owner.value(index)
    if isinstance(owner, dict):
        return item_of(tuple(owner.values()), index)
    pair = stored(owner, index)
    return pair if isinstance(pair, Unknown) else pair[1]


def _unless_missing(value: Value, otherwise: Callable[[], Value]) -> Value:
    return branch(Scope(), is_defined(value), lambda: without(value, MISSING), otherwise)


def _made_default(owner: Container, key: Value, factory: Value) -> Value:
    set_item(owner, key, value := current().call(factory))
    return value
