"""Serialise Python values into an episode's initial state, laid out as in `static_storage`."""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ..builder import current
from . import dataframes
from .arrays import View, strides_for
from .constants import RandomSource, source_of
from .containers import capacity_of, dtype_for, width_of
from .context import Shortage, Value
from .memory import words_in
from .scalars import ScalarType, type_of
from .snapshots import attributes_of
from .static_storage import Pointer, extent_of
from .unknown import UNSET
from .values import MISSING, Container, Persistent, Tagged, holds


class TypeMismatch(Exception):
    """A Python value does not have the type that the program was compiled for."""


class Words:
    """The buffer for one initial state. `persistent` maps each Instance to the user's object."""

    def __init__(self, size: int, persistent: dict[Persistent, Any]) -> None:
        self.bytes, self.persistent = bytearray(4 * size), persistent
        # By id, for each array and container packed: whether a step mutates it.
        self.seen: dict[int, bool] = {}
        self._met: list[Any] = []

    def meet(self, value: Any, is_changed: bool) -> None:
        if id(value) in self.seen and (is_changed or self.seen[id(value)]):
            raise TypeMismatch(
                "it is one object in two places of the state, and is changed; copy it"
            )
        self.seen[id(value)] = is_changed
        self._met.append(value)  # keep it alive, so that no later temporary reuses its id


# A packer takes (words, value, at, storage). It writes the value's scalars from the word `at`, and
# its arrays and containers from the word `storage`.
Packer = Callable[[Words, Any, int, int], None]


def packer_for(type_: Value, changed: set[int]) -> Packer:
    """Build the packer of a type. `changed` has the ids of the arrays that a step mutates."""
    match type_:
        case ScalarType():
            return _number_packer(type_)
        case View():
            return _array_packer(type_, changed)
        case Container():
            return _container_packer(type_, changed)
        case Tagged():
            return _either_packer(type_, changed)
        case tuple():
            return _tuple_packer(type_, changed)

    def constant(words: Words, value: Any, at: int, storage: int) -> None:
        if isinstance(type_, Persistent):
            fits = value is words.persistent[type_]
        elif isinstance(type_, RandomSource):
            fits = source_of(value) == type_ or type(value) is type_.stand_in
        else:
            fits = value is type_ or (isinstance(value, str | bytes) and value == type_)
        if not fits and type_ is not UNSET:
            raise TypeMismatch(f"it is {value!r:.40}")

    return constant


def _format_of(scalar_type: ScalarType) -> struct.Struct:
    is_wide = words_in(dtype_for(scalar_type)) == 2
    return struct.Struct("<" + ("fd" if scalar_type.kind is float else "iq")[is_wide])


def _number_packer(scalar_type: ScalarType) -> Packer:
    pack = _format_of(scalar_type).pack_into
    classes: Any = {bool: (bool, np.bool_), int: (int, np.integer, np.bool_)}.get(scalar_type.kind)
    classes, convert = (classes, int) if classes else ((int, float, np.number, np.bool_), float)

    def number(words: Words, value: Any, at: int, storage: int) -> None:
        if not (isinstance(value, classes) or (isinstance(value, np.ndarray) and not value.ndim)):
            raise TypeMismatch(f"it is {value!r:.40}")
        try:
            pack(words.bytes, 4 * at, convert(value))
        except (struct.error, OverflowError):
            raise TypeMismatch(
                f"it is {value}, which takes over 32 bits", Shortage.PRECISION
            ) from None

    return number


def _array_packer(type_: View, changed: set[int]) -> Packer:
    size, kinds = words_in(type_.dtype), {bool: "b", int: "iu", float: "f"}[type_.kind]
    strides, is_changed = strides_for(type_.shape, type_.dtype), type_.bases <= changed
    room = tuple(type_of(length).high for length in type_.shape)
    layout = type_.offset, *type_.shape, *type_.strides
    varying = [place for place, part in enumerate(layout) if isinstance(part, ScalarType)]
    pack = struct.Struct(f"<{len(varying)}i").pack_into
    is_fixed = not holds(type_.shape, ScalarType)
    # Accept integers too, such as the 0 that an empty sum gives.
    if kinds == "f" and not is_changed:
        kinds = "fiu"
    is_narrowed, machine = kinds == "iu" and size == 1, f"<{'f' if 'f' in kinds else 'i'}{4 * size}"

    def array(words: Words, value: Any, at: int, storage: int) -> None:
        if not isinstance(value, np.ndarray) or value.dtype.kind not in kinds:
            raise TypeMismatch(f"it is {value!r:.40}")
        words.meet(value, is_changed)
        numbers = storage, *value.shape, *strides
        if value.shape != room:
            pairs = zip(value.shape, type_.shape, room, strict=False)
            is_wrong = any(n > most or (own == most != n) for n, own, most in pairs)
            if is_fixed or value.ndim != len(room) or is_wrong:
                raise TypeMismatch(f"it has the shape {value.shape}")
            value = np.pad(
                value, [(0, most - n) for n, most in zip(value.shape, room, strict=True)]
            )
        own = value.astype(machine)
        if is_narrowed and value.itemsize > 4 and (own != value).any():
            raise TypeMismatch("it holds integers of over 32 bits", Shortage.PRECISION)
        words.bytes[4 * storage : 4 * storage + own.nbytes] = own.tobytes()
        pack(words.bytes, 4 * at, *[numbers[place] for place in varying])

    return array


def _laid_out(types: list[Value], changed: set[int]) -> list[tuple[Packer, int, int]]:
    """Return each part's packer, with the offsets of its scalars and of its storage."""
    parts, at, storage = [], 0, 0
    for type_ in types:
        parts.append((packer_for(type_, changed), at, storage))
        at, storage = at + width_of(type_), storage + extent_of(type_)
    return parts


def _tuple_packer(type_: tuple[Value, ...], changed: set[int]) -> Packer:
    parts = _laid_out(list(type_), changed)

    def whole(words: Words, value: Any, at: int, storage: int) -> None:
        value = value if isinstance(value, tuple) else dataframes.stand_in(value)
        if type(value) is not type(type_) or len(value) != len(parts):
            raise TypeMismatch(f"it is {value!r:.40}")
        for (pack, own_at, own_storage), part in zip(parts, value, strict=True):
            pack(words, part, at + own_at, storage + own_storage)

    return whole


def _either_packer(type_: Tagged, changed: set[int]) -> Packer:
    cases = list(zip(type_.cases, _laid_out(list(type_.cases.values()), changed), strict=True))

    def either(words: Words, value: Any, at: int, storage: int) -> None:
        misfit = None
        for tag, (pack, own_at, own_storage) in cases:
            try:
                pack(words, value, at + 1 + own_at, storage + own_storage)
            except TypeMismatch as error:
                words.seen.pop(id(value), None)
                misfit = error if misfit is None or len(error.args) > 1 else misfit
            else:
                return struct.pack_into("<i", words.bytes, 4 * at, tag)
        raise misfit or TypeMismatch()

    return either


def _container_packer(type_: Container, changed: set[int]) -> Packer:
    alias_set = type_.alias_set
    capacity = capacity_of(alias_set)
    width, extent = width_of(alias_set.item), extent_of(alias_set.item)
    class_, storage_start = alias_set.class_, 1 + capacity * width
    keys = list(alias_set.item) if alias_set.is_record and alias_set.item is not UNSET else []
    poisoned = current().facts.poisoned
    parts = _laid_out(
        [alias_set.item[key] for key in keys] if alias_set.is_record else [alias_set.item], changed
    )
    if not alias_set.is_record and (alias_set, None) in poisoned:
        parts = [(lambda *_: None, 0, 0)]
    read = current().slots_read
    needed = {k for k in keys if (alias_set, k) in read or holds(alias_set.item[k], Pointer)}
    named = [
        (key, *part)
        for key, part in zip(keys, parts, strict=False)
        if (alias_set, key) not in poisoned and key in needed
    ]
    known = {*keys, *(slot[1] for slot in poisoned if type(slot) is tuple and slot[0] is alias_set)}

    def container(words: Words, value: Any, at: int, storage: int) -> None:
        if not isinstance(value, class_) or (class_ is deque and value.maxlen != alias_set.maxlen):
            raise TypeMismatch(f"it is {value!r:.40}")
        words.meet(value, alias_set.is_changed)
        struct.pack_into("<i", words.bytes, 4 * at, storage)
        if alias_set.is_record:
            entries = value if class_ is dict else attributes_of(value)
            if not known.issuperset(entries) or type(value) is not class_ is not dict:
                raise TypeMismatch("it has other keys or attributes")
            for key, pack, own_at, own_storage in named:
                own = entries.get(key, MISSING) if class_ is dict else getattr(value, key, MISSING)
                if own is not MISSING or class_ is dict:
                    pack(words, own, storage + 1 + own_at, storage + storage_start + own_storage)
            return
        is_fixed = isinstance(alias_set.length, int)
        if (
            len(value) > capacity
            or (is_fixed and len(value) < capacity)
            or (value and alias_set.item is UNSET and (alias_set, None) not in poisoned)
        ):
            raise TypeMismatch(f"it has {len(value):,} items")
        struct.pack_into("<i", words.bytes, 4 * storage, len(value))
        pack_item, first = parts[0][0], storage + storage_start
        for index, item in enumerate(value.items() if class_ is dict else value):
            pack_item(words, item, storage + 1 + index * width, first + index * extent)

    return container
