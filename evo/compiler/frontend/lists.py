"""Make and change lists, deques and sets."""

from collections import deque
from typing import Any

from ..builder import current
from . import indexing
from .arithmetic import position
from .containers import changed, count_of, move, new_container, push, require_room, store, stored
from .context import Site, Unsupported, Value
from .equality import class_of, found_at, place_in
from .handlers import NO_ITEM, NO_KEY
from .inference import are_plain, learn_length
from .scalars import Scalar, repeat, require, when
from .sequences import Lazy, NewContainer, each_item, is_short, item_of, items_of, length_of
from .unions import ListGrew
from .values import Container, StaticList, is_made_in_code, with_sites


def made(new: NewContainer, site: Site) -> Value:
    """Build a new container. A list stays static until it proves to change or to vary in length."""
    is_fixed = new.class_ is list and site not in current().facts.alias_sets
    if is_fixed and all(_is_worth_listing(each) for each in new.sources):
        return with_sites(frozenset([site]), [x for each in new.sources for x in items_of(each)])
    length = sum(map(length_of, new.sources)) if new.class_ is list else None
    owner = new_container(site, new.class_, length, **new.known)
    for source in new.sources:
        for item in each_item(source):
            if new.class_ is list:
                push(owner, item)
            else:
                _put_in(owner, item)
    return owner


def append(owner: Value, item: Value) -> None:
    if isinstance(owner, StaticList) and is_made_in_code(owner) and not are_plain([*owner, item]):
        raise ListGrew(owner, [item])
    _put_in(changed(owner, item, is_resized=True), item)


def extend(owner: Value, items: Value) -> None:
    is_fixed = isinstance(owner, StaticList) and isinstance(items, tuple | list)
    if is_fixed and is_made_in_code(owner) and not are_plain([*owner, *items]):
        raise ListGrew(owner, items)
    owner = changed(owner, is_resized=True)
    for item in each_item(items):
        append(owner, item)


def insert(owner: Value, index: Value, item: Value) -> None:
    length = count_of(changed(owner, item, is_resized=True))
    require_room(owner, length)
    index, _, _ = indexing.span(slice(index, None), length)
    for moved in repeat(length - index):
        move(owner, length - moved - 1, length - moved)
    store(owner, index, item)
    owner.cells.put((), length + 1)


def append_left(owner: Value, item: Value) -> None:
    if most := changed(owner, item, is_resized=True).alias_set.maxlen:
        with when(count_of(owner) == most):
            owner.cells.put((), most - 1)
    insert(owner, 0, item)


def pop(owner: Value, index: Value = -1) -> Value:
    length = count_of(changed(owner, is_resized=True))
    item = stored(owner, index := position(index, length))
    for moved in repeat(length - 1 - index):
        move(owner, index + moved + 1, index + moved)
    owner.cells.put((), length - 1)
    return item


def remove(owner: Value, item: Value) -> None:
    place = place_in(changed(owner, is_resized=True), item)
    pop(owner, found_at(place, NO_KEY if owner.class_ is set else NO_ITEM))


def discard(owner: Value, item: Value) -> None:
    place = place_in(changed(owner, is_resized=True), item)
    with when(place >= 0):
        pop(owner, place)


def clear(owner: Value) -> None:
    changed(owner, is_resized=True).cells.put((), 0)


def set_item(owner: Value, index: Value, item: Value) -> None:
    if class_of(owner) not in (list, deque):
        raise Unsupported(f"an item of a {class_of(owner).__name__} cannot be set")
    store(changed(owner, item), position(index, count_of(owner)), item)


def set_slice(owner: Value, part: slice, items: Value) -> None:
    """Assign to a slice of a list. `items` must not be a view of that list."""
    start, count, step = indexing.span(part, count_of(changed(owner)))
    length = length_of(items)
    if step == 1 and (isinstance(length == count, Scalar) or length != count):
        for _ in repeat(count):
            with when(True):  # absorbs Unreachable if the list is always empty
                pop(owner, start)
        for index in repeat(length):
            with when(True):
                insert(owner, start + index, item_of(items, index))
        return
    require(length == count, "a slice and the items assigned to it differ in length")
    for index in repeat(length):
        with when(True):
            set_item(owner, start + index * step, item_of(items, index))


def reversed_items(given: Value) -> Lazy:
    length = length_of(given)
    return Lazy(length, lambda index: item_of(given, length - 1 - index))


def _put_in(owner: Container, item: Value) -> None:
    """Add an item, as `append` or a set's `add` does."""
    learn_length(owner.alias_set, None)
    if owner.class_ is set:
        with when(place_in(owner, item) < 0):
            push(owner, item)
        return
    if most := owner.alias_set.maxlen:
        with when(count_of(owner) == most):
            pop(owner, 0)
    push(owner, item)


def _is_worth_listing(source: Any) -> bool:
    return is_short(source) and (isinstance(source, tuple | list) or length_of(source) <= 64)
