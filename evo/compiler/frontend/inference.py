"""Type inference: the joins where paths meet, and the unification of containers that may alias.

A type only ever widens, so the passes over a program reach a fixed point.
"""

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View, strides_for
from .context import LARGEST_TABLES, Retry, Unsupported, Value
from .scalars import Scalar, ScalarType, described, int_between, is_number, type_of
from .unknown import UNSET, Conflict, Unknown
from .values import (
    AliasSet,
    Container,
    StaticDict,
    StaticList,
    Tagged,
    are_same,
    cases_of,
    found_in,
    holds,
    is_made_in_code,
    make_mutable,
    mapped,
    parts_like,
    parts_of,
    rebuilt,
    sites_of,
    variant_of,
    with_sites,
)

ANY_ADDRESS = int_between(-LARGEST_TABLES, LARGEST_TABLES)
_ANY_TAG = int_between(0, 2**20)
# The most variants in a stored union; a value with more is usually a name or a message, which
# results seldom depend on.
_MOST_STORED_CASES = 64
# The most tuple, list and dict variants in one union; without a limit, a loop could add variants
# for ever.
_MOST_COMPOUND_CASES = 8


class Merge(Enum):
    """The kind of join, which decides how far a type is widened."""

    BRANCHES = auto()
    LOOP = auto()  # an integer that outgrows its bounds loses them, to converge quickly
    # As LOOP, but a new compound variant gives a Conflict, so that the loop is unrolled instead.
    UNROLLABLE_LOOP = auto()


def widened(type_: Value, value: Value, merge: Merge = Merge.BRANCHES) -> Value:
    """Join a type and a value. Return `type_` itself if it already covers the value."""
    if type_ is value or value is UNSET:
        return type_
    if type_ is UNSET:
        return mapped(type_of, value, Scalar)
    if isinstance(type_, Conflict) or isinstance(value, Conflict):
        return _wider_conflict(type_, value)
    if _is_scalar(type_) and _is_scalar(value):
        loosen = None if merge is Merge.BRANCHES else ScalarType.unbounded
        return _wider_number(type_, value, loosen)
    if isinstance(type_, Container | StaticList) and isinstance(value, Container | StaticList):
        _reconcile_lists(type_, value, merge)
    if Tagged in (type(type_), type(value)) or variant_of(type_) != variant_of(value):
        return _wider_either(type_, value, merge)
    if isinstance(type_, View):
        return _wider_view(type_, value)
    if isinstance(type_, Container):
        unify(type_.alias_set, value.alias_set)
    own = parts_of(type_) or []
    given = parts_like(type_, value, len(own))
    parts = [widened(one, other, merge) for one, other in zip(own, given, strict=True)]
    wider = type_ if are_same(parts, own) else rebuilt(type_, parts)
    if isinstance(type_, StaticList | StaticDict) and not sites_of(value) <= type_.sites:
        return with_sites(type_.sites | value.sites, wider)
    return wider


def learn(alias_set: AliasSet, **facts: Any) -> None:
    """Update the facts of an alias set, and ask for another pass if any has changed."""
    for name, fact in facts.items():
        own = getattr(alias_set, name)
        if own is not fact and (name == "item" or own != fact):
            setattr(alias_set, name, fact)
            current().request_pass()


def learn_length(alias_set: AliasSet, length: Value) -> None:
    is_fixed = isinstance(length, int) and alias_set.length in (UNSET, length)
    longest = max(alias_set.longest, length if isinstance(length, int) else 0)
    if alias_set.length is UNSET:  # no code depends on the length yet, so no new pass is needed
        alias_set.length, alias_set.longest = length if is_fixed else None, longest
    learn(alias_set, length=length if is_fixed else None, longest=longest)


def learn_item(alias_set: AliasSet, type_: Value) -> None:
    """Widen an alias set's item type. For a record, `type_` may cover only some of the keys."""
    own = alias_set.item
    if alias_set.is_nested or (alias_set.length is None and not alias_set.is_record):
        for inner in found_in(type_, Container):
            learn(inner.alias_set, is_nested=True)
    if not alias_set.is_record:
        return learn(alias_set, item=joined_storage(own, type_))
    own = {} if own is UNSET else own
    wider = {key: joined_storage(own.get(key, UNSET), part) for key, part in type_.items()}
    if alias_set.item is UNSET or any(own.get(key, UNSET) is not wider[key] for key in wider):
        learn(alias_set, item=own | wider)


def demote_record(alias_set: AliasSet) -> None:
    """Turn a record into a container of pairs, since its keys are not all constant names."""
    if alias_set.is_record:
        learn(alias_set, is_record=False, item=UNSET, length=None)


def unify(alias_set: AliasSet, other: AliasSet) -> None:
    if alias_set is other:
        return
    current().request_pass()
    current().facts.alias_sets |= dict.fromkeys(other.sites, alias_set)
    alias_set.sites |= other.sites
    alias_set.holds_a_copy |= other.holds_a_copy
    alias_set.is_nested |= other.is_nested
    alias_set.is_changed |= other.is_changed
    alias_set.has_pointer_stores |= other.has_pointer_stores
    alias_set.longest = max(alias_set.longest, other.longest)
    if alias_set.is_record != other.is_record:
        demote_record(alias_set)
        demote_record(other)
    if other.length is not UNSET:
        learn_length(alias_set, other.length)
    if other.item is not UNSET:
        learn_item(alias_set, other.item)


def storage_type(value: Value, base: int) -> Value:
    """Return the type with which a value is stored. Its arrays may also alias allocation `base`."""

    def loosened(part: Value) -> Value:
        if isinstance(part, Container):
            return replace(part, cells=loosened(part.cells))
        if isinstance(part, Tagged):
            return Tagged(_ANY_TAG, {n: storage_type(x, base) for n, x in part.cases.items()})
        if not isinstance(part, View):
            return type_of(part).unbounded()
        shape = tuple(n if isinstance(n, int) else _any_length(type_of(n).low) for n in part.shape)
        strides = part.strides if part.is_contiguous else (ANY_ADDRESS,) * part.ndim
        return View(ANY_ADDRESS, shape, strides, part.dtype, part.bases | {base})

    numbers = Scalar | ScalarType | int | float | np.bool_ | np.number
    return mapped(loosened, value, numbers | View | Container | Tagged)


def joined_storage(type_: Value, other: Value) -> Value:
    """Join two storage types, and give spare capacity to an array whose length varies."""

    def with_room(part: Value) -> Value:
        if isinstance(part, Container):
            return part
        shape = tuple(n if isinstance(n, int) else _any_length(n.high) for n in part.shape)
        has_fixed_rows = not holds(shape[1:], ScalarType)
        is_plain = has_fixed_rows and part.strides == strides_for(shape, part.dtype)
        strides = part.strides if is_plain else (ANY_ADDRESS,) * part.ndim
        is_same = (shape, strides) == (part.shape, part.strides)
        return part if is_same else replace(part, shape=shape, strides=strides)

    wider = widened(type_, other)
    if isinstance(wider, Tagged) and len(wider.cases) > _MOST_STORED_CASES:
        raise Unsupported(
            f"it takes over {_MOST_STORED_CASES} values that are not numbers; use an integer code"
        )
    if (conflict := next(found_in(wider, Conflict), UNSET)) is not UNSET:
        raise Unsupported(f"it cannot be stored: {conflict.reason}")
    return mapped(with_room, wider, View | Container)


def are_plain(items: list[Value]) -> bool:
    """Return whether all the items are numbers or tuples of numbers."""
    return all(_is_scalar(x) or (isinstance(x, tuple) and are_plain([*x])) for x in items)


def _is_scalar(value: Value) -> bool:
    return is_number(value) or isinstance(value, ScalarType)


def _any_length(least: int) -> ScalarType:
    most = current().room
    while most < least:
        most *= 2
    return int_between(0, most)


def _reconcile_lists(first: Value, second: Value, merge: Merge) -> None:
    """Make lists of different lengths mutable, to avoid a union with a case for each length."""
    lists = [each for each in (first, second) if isinstance(each, StaticList)]
    if not lists or (len(lists) == 2 and len(first) == len(second)):
        return
    items = [item for each in lists for item in each]
    may_unroll = merge is Merge.UNROLLABLE_LOOP and not are_plain(items)
    if all(map(is_made_in_code, lists)) and not may_unroll:
        make_mutable(*lists)


def _wider_conflict(type_: Value, value: Value) -> Value:
    if isinstance(type_, Unknown) and isinstance(value, Unknown):
        both = Unknown.among([type_, value])
        return type_ if both == type_ else both
    if not isinstance(type_, Conflict):
        type_, value = value, type_
    if isinstance(type_, Unknown) and not type_.is_shared and holds(value, View | Container):
        return replace(type_, is_shared=True)
    return type_


def _wider_either(type_: Value, value: Value, merge: Merge) -> Value:
    own, given = cases_of(type_), cases_of(value)
    cases = {
        tag: widened(own.get(tag, UNSET), given.get(tag, UNSET), merge)
        for tag in sorted(own | given)
    }
    may_unroll = merge is Merge.UNROLLABLE_LOOP and cases.keys() != own.keys()
    most = 1 if may_unroll else _MOST_COMPOUND_CASES
    if sum(isinstance(case, tuple | list | dict) for case in cases.values()) > most:
        return Conflict(
            f"it is {described(type_)} on one path and {described(value)} on another; give it "
            "one type throughout"
        )
    is_fitted = isinstance(type_, Tagged) and type_.tag is _ANY_TAG and len(cases) == len(own)
    if is_fitted and are_same([*cases.values()], [*own.values()]):
        return type_
    # A case that only one side has must become a type too, so that its numbers get phi nodes.
    return Tagged(_ANY_TAG, {tag: mapped(type_of, case, Scalar) for tag, case in cases.items()})


def _wider_number(
    type_: Value, value: Value, loosen: Callable[[ScalarType], ScalarType] | None
) -> Value:
    are_alike = type(type_) is type(value) and not isinstance(value, Scalar)
    if are_alike and repr(type_) == repr(value):
        return type_
    wider = type_of(type_).joined(type_of(value))
    if not isinstance(type_, ScalarType):
        return wider
    return type_ if type_ == wider else loosen(wider) if loosen else wider


def _wider_view(type_: View, view: View) -> View:
    # A run-time pointer cannot span two address spaces, so move the table into memory.
    if type_.is_table != view.is_table:
        current().facts.in_memory |= (type_ if type_.is_table else view).bases
        raise Retry

    def addresses(own: Value, other: Value) -> Value:
        return own if own is other else _wider_number(own, other, lambda _: ANY_ADDRESS)

    offset = addresses(type_.offset, view.offset)
    strides = tuple(map(addresses, type_.strides, view.strides))
    shape, dtype = widened(type_.shape, view.shape), np.result_type(type_.dtype, view.dtype)
    rest = dtype, type_.bases | view.bases, type_.has_numpy_layout and view.has_numpy_layout
    if are_same([offset, shape, *strides], [type_.offset, type_.shape, *type_.strides]) and (
        rest == (type_.dtype, type_.bases, type_.has_numpy_layout)
    ):
        return type_
    return View(offset, shape, strides, *rest)
