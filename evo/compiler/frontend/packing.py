"""Write Python's own values as the words of a start, laid out as `homes` has them."""

import struct
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ..builder import current
from . import frames
from .arrays import View, strides_for
from .constants import Source, source_of
from .containers import (
    capacity_of,
    dtype_for,
    width_of,
)
from .context import Cure, Value
from .homes import Pointer, extent_of
from .memory import words_in
from .patterns import (
    MISSING,
    Container,
    Either,
    Lasting,
    holds,
)
from .scalars import Type, type_of
from .snapshots import attributes_of
from .unknown import UNSET


class Misfit(Exception):
    """A Python value does not have the form that the program was compiled for."""


class Words:
    """The memory of a start. `lasting` has the user's object for each of the compiler's."""

    def __init__(self, size: int, lasting: dict[Lasting, Any]) -> None:
        self.bytes, self.lasting = bytearray(4 * size), lasting
        self.seen: dict[int, bool] = {}  # each array and container, and whether steps change it
        self._met: list[Any] = []

    def meet(self, value: Any, is_changed: bool) -> None:
        if id(value) in self.seen and (is_changed or self.seen[id(value)]):
            raise Misfit("it is one object in two places of the state, and is changed; copy it")
        self.seen[id(value)] = is_changed
        self._met.append(value)  # or a stand-in's array could pass its id to the next


# It writes a Python value: its own numbers at one word, and what it points to from another.
Packer = Callable[[Words, Any, int, int], None]


def packer_for(pattern: Value, changed: set[int]) -> Packer:
    """`changed` has the numbers of the arrays that a step changes in place."""
    match pattern:
        case Type():
            return _number_packer(pattern)
        case View():
            return _array_packer(pattern, changed)
        case Container():
            return _container_packer(pattern, changed)
        case Either():
            return _either_packer(pattern, changed)
        case tuple():
            return _tuple_packer(pattern, changed)

    def constant(words: Words, value: Any, at: int, home: int) -> None:
        if isinstance(pattern, Lasting):
            fits = value is words.lasting[pattern]
        elif isinstance(pattern, Source):
            fits = source_of(value) == pattern or type(value) is pattern.stand_in
        else:
            fits = value is pattern or (isinstance(value, str | bytes) and value == pattern)
        if not fits and pattern is not UNSET:
            raise Misfit(f"it is {value!r:.40}")

    return constant


def _format_of(hole: Type) -> struct.Struct:
    is_wide = words_in(dtype_for(hole)) == 2
    return struct.Struct("<" + ("fd" if hole.kind is float else "iq")[is_wide])


def _number_packer(hole: Type) -> Packer:
    pack = _format_of(hole).pack_into
    classes: Any = {bool: (bool, np.bool_), int: (int, np.integer, np.bool_)}.get(hole.kind)
    classes, convert = (classes, int) if classes else ((int, float, np.number, np.bool_), float)

    def number(words: Words, value: Any, at: int, home: int) -> None:
        if not isinstance(value, classes) and not (
            isinstance(value, np.ndarray) and not value.ndim
        ):
            raise Misfit(f"it is {value!r:.40}")
        try:
            pack(words.bytes, 4 * at, convert(value))
        except (struct.error, OverflowError):
            raise Misfit(f"it is {value}, which takes over 32 bits", Cure.PRECISION) from None

    return number


def _array_packer(pattern: View, changed: set[int]) -> Packer:
    size, kinds = words_in(pattern.dtype), {bool: "b", int: "iu", float: "f"}[pattern.kind]
    strides, is_changed = strides_for(pattern.shape, pattern.dtype), pattern.bases <= changed
    room = tuple(type_of(length).high for length in pattern.shape)
    holes = [
        n
        for n, part in enumerate((pattern.offset, *pattern.shape, *pattern.strides))
        if isinstance(part, Type)
    ]
    pack, is_fixed = struct.Struct(f"<{len(holes)}i").pack_into, not holds(pattern.shape, Type)
    if kinds == "f" and not is_changed:  # as when a sum of no floats was put in it
        kinds = "fiu"
    is_narrowed, machine = kinds == "iu" and size == 1, f"<{'f' if 'f' in kinds else 'i'}{4 * size}"

    def array(words: Words, value: Any, at: int, home: int) -> None:
        if not isinstance(value, np.ndarray) or value.dtype.kind not in kinds:
            raise Misfit(f"it is {value!r:.40}")
        words.meet(value, is_changed)
        numbers = home, *value.shape, *strides
        if value.shape != room:
            pairs = zip(value.shape, pattern.shape, room, strict=False)
            if (
                is_fixed
                or value.ndim != len(room)
                or any(n > most or (own == most != n) for n, own, most in pairs)
            ):
                raise Misfit(f"it has the shape {value.shape}")
            value = np.pad(
                value, [(0, most - n) for n, most in zip(value.shape, room, strict=True)]
            )
        own = value.astype(machine)
        if is_narrowed and value.itemsize > 4 and (own != value).any():
            raise Misfit("it holds integers of over 32 bits", Cure.PRECISION)
        words.bytes[4 * home : 4 * home + own.nbytes] = own.tobytes()
        pack(words.bytes, 4 * at, *[numbers[hole] for hole in holes])

    return array


def _laid_out(patterns: list[Value], changed: set[int]) -> list[tuple[Packer, int, int]]:
    """Return each part's packer, and how far on its numbers and its home begin."""
    parts, at, home = [], 0, 0
    for pattern in patterns:
        parts.append((packer_for(pattern, changed), at, home))
        at, home = at + width_of(pattern), home + extent_of(pattern)
    return parts


def _tuple_packer(pattern: tuple[Value, ...], changed: set[int]) -> Packer:
    parts = _laid_out(list(pattern), changed)

    def whole(words: Words, value: Any, at: int, home: int) -> None:
        value = value if isinstance(value, tuple) else frames.stand_in(value)
        if type(value) is not type(pattern) or len(value) != len(parts):
            raise Misfit(f"it is {value!r:.40}")
        for (pack, own_at, own_home), part in zip(parts, value, strict=True):
            pack(words, part, at + own_at, home + own_home)

    return whole


def _either_packer(pattern: Either, changed: set[int]) -> Packer:
    cases = list(zip(pattern.cases, _laid_out(list(pattern.cases.values()), changed), strict=True))

    def either(words: Words, value: Any, at: int, home: int) -> None:
        misfit = None
        for tag, (pack, own_at, own_home) in cases:
            try:
                pack(words, value, at + 1 + own_at, home + own_home)
            except Misfit as error:
                words.seen.pop(id(value), None)
                misfit = error if misfit is None or len(error.args) > 1 else misfit
            else:
                return struct.pack_into("<i", words.bytes, 4 * at, tag)
        raise misfit or Misfit()

    return either


def _container_packer(pattern: Container, changed: set[int]) -> Packer:
    family = pattern.family
    capacity, width, extent = capacity_of(family), width_of(family.item), extent_of(family.item)
    class_, first_home = family.class_, 1 + capacity * width
    keys = list(family.item) if family.is_record and family.item is not UNSET else []
    spoilt = current().lessons.spoilt
    parts = _laid_out(
        [family.item[key] for key in keys] if family.is_record else [family.item], changed
    )
    if not family.is_record and (family, None) in spoilt:
        parts = [(lambda *_: None, 0, 0)]
    unread = {
        k
        for k in keys
        if (family, k) not in current().slots_read and not holds(family.item[k], Pointer)
    }
    named = [
        (key, *part)
        for key, part in zip(keys, parts, strict=False)
        if (family, key) not in spoilt and key not in unread
    ]
    known = {
        *keys,
        *(key for owner, key in filter(lambda s: type(s) is tuple, spoilt) if owner is family),
    }

    def container(words: Words, value: Any, at: int, home: int) -> None:
        if not isinstance(value, class_) or (class_ is deque and value.maxlen != family.maxlen):
            raise Misfit(f"it is {value!r:.40}")
        words.meet(value, family.is_changed)
        struct.pack_into("<i", words.bytes, 4 * at, home)
        if family.is_record:
            entries = value if class_ is dict else attributes_of(value)
            if not known.issuperset(entries) or type(value) is not class_ is not dict:
                raise Misfit("it has other keys or attributes")
            for key, pack, own_at, own_home in named:
                own = entries.get(key, MISSING) if class_ is dict else getattr(value, key, MISSING)
                if own is not MISSING or class_ is dict:
                    pack(words, own, home + 1 + own_at, home + first_home + own_home)
            return
        is_fixed = isinstance(family.length, int)
        if (
            len(value) > capacity
            or (is_fixed and len(value) < capacity)
            or (value and family.item is UNSET and (family, None) not in spoilt)
        ):
            raise Misfit(f"it has {len(value):,} items")
        struct.pack_into("<i", words.bytes, 4 * home, len(value))
        for index, item in enumerate(value.items() if class_ is dict else value):
            parts[0][0](words, item, home + 1 + index * width, home + first_home + index * extent)

    return container
