"""The state of a user's class: which objects last, and how their attributes outlast a step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View, empty
from .containers import (
    new_container,
    push,
    put,
)
from .context import Value
from .equality import has_item
from .fields import Field, Instance, Registry
from .homes import Pointer, copy_to, each_item, each_pointer, extent_of, homed, relinked
from .patterns import (
    Container,
    found_in,
    holds,
    mapped,
)
from .scalars import Scalar, negated, require, when
from .snapshots import Copy
from .unknown import UNSET


class ObjectState(Registry):
    """All the lasting objects that an environment leads to. `samples` are snapshots of it."""

    def __init__(self, env: Any, samples: list[Copy]) -> None:
        super().__init__()
        self.changed: set[int] = set()  # the arrays that a step changes, if it can end at all
        self.root = Instance(self, env, samples)
        self._known = {id(env): self.root}

    def reserve(self) -> list[View]:
        program = current()
        self.instances = program.instances = {id(self.root.live): self.root}
        self.by_sample.clear()
        self.links: list[Field] = []  # from each instance to those that it holds, in order
        for instance in (waiting := [self.root]):
            self.by_sample |= dict.fromkeys(map(id, instance.samples), instance)
            waiting += self._children_of(instance)
        views = []
        for field in self.loaded:
            field.reserve()
            if field not in program.lessons.spoilt:
                whole = replace(field.cells, shape=(field.words,), strides=(1,))
                views += [
                    replace(whole, bases=frozenset([n]))
                    for n in _bases_of(field.home) | whole.bases
                ]
        return views

    @property
    def loaded(self) -> list[Field]:
        return [field for field in self.fields if field.is_loaded]

    def commit(self) -> None:
        """Copy what each attribute holds to its home."""
        program, fields = current(), self.loaded
        self.changed = set(program.changed)
        values = {field: value for field in fields if (value := field.outcome()) is not UNSET}
        if not program.lessons.is_settled:
            return
        self._require_apart(values)
        moving = {f: value for f, value in values.items() if _may_move(f.home, value)}
        overwritten = set[int]().union(*(_bases_of(field.home) for field in moving))
        # A value that lies in a home which is about to be written goes by way of a spare place.
        spares = {f: _spare_for(f.pattern) for f, x in moving.items() if _bases_of(x) & overwritten}
        for field, spare in spares.items():
            for _, stop, part in _parts_away(field.home, spare, moving[field]):
                copy_to(stop, part)
        for field, value in moving.items():
            for home, stop, part in _parts_away(field.home, spares.get(field, field.home), value):
                copy_to(home, part if stop is home else relinked(stop, part))
        for field, value in values.items():
            if field in program.fields:
                put(field.pattern, field.cells, relinked(field.home, value))

    def _children_of(self, instance: Instance) -> Iterator[Instance]:
        for name, first in instance.samples[0].attributes.items():
            if not isinstance(first, Copy):
                continue
            field = instance.field(name)
            live, field.child = field.value_in(instance.live), None
            are_alike = all(getattr(x, "class_", None) is type(live) for x in field.samples)
            if field in self.replaced or not are_alike:
                continue
            is_new = id(live) not in self.instances
            child = self._known.setdefault(id(live), Instance(self, live, field.samples))
            if all(own is other for own, other in zip(child.samples, field.samples, strict=True)):
                field.child = self.instances[id(live)] = child
                self.links.append(field)
                yield from [child] * is_new

    def _require_apart(self, values: dict[Field, Value]) -> None:
        """Copying would part an object from itself, so one that changes may have one place."""
        places = [
            (part.bases if isinstance(part, View) else part.cells.bases, self._is_changed(home))
            for field, value in values.items()
            for home, part in _places(field.home, value)
        ]
        suspects = set[int]()
        for number, (bases, is_changed) in enumerate(places):
            for others, is_other_changed in places[:number]:
                suspects |= bases & others if is_changed or is_other_changed else set()
        if not suspects:
            return
        seen = new_container((self, "addresses"), list, None)

        def visit(home: Value, value: Value) -> None:
            for _, part in each_pointer(home, value):
                view = part if isinstance(part, View) else part.cells
                if view.bases & suspects:
                    message = "the state has one object in two places, and it is changed"
                    require(negated(has_item(seen, view.offset)), message)
                    push(seen, view.offset)
                if isinstance(part, Container) and _bases_of(part.family.item) & suspects:
                    for _, item in each_item(part):
                        visit(part.family.item, item)

        for field, value in values.items():
            visit(field.home, value)

    def _is_changed(self, home: Value) -> bool:
        return home.family.is_changed if isinstance(home, Container) else home.bases <= self.changed


def _places(home: Value, value: Value) -> Iterator[tuple[Value, Value]]:
    """Yield the homes and the patterns of all that a value may reach, without writing code."""
    with current().inside([]):
        pairs = list(each_pointer(home, value))
    for own, part in pairs:
        yield own, part
        if isinstance(part, Container):
            for inner in found_in(part.family.item, Pointer):
                yield from _places(inner, inner)


def _bases_of(value: Value) -> set[int]:
    """Return the numbers of all the arrays that a value or a pattern may reach."""
    found = {base for view in found_in(value, View) for base in view.bases}
    return found.union(*(_bases_of(each.family.item) for each in found_in(value, Container)))


def _spare_for(pattern: Value) -> Value:
    """Return a pattern with new homes."""
    spare = empty((extent_of(pattern),), np.int32)

    def in_spare(part: Value) -> Value:
        if isinstance(part, Container):
            return replace(part, cells=in_spare(part.cells))
        return replace(part, bases=spare.bases)

    return mapped(in_spare, homed(pattern, spare.offset), Pointer)


def _is_relinked(part: Value) -> bool:
    if not isinstance(part, Container):
        return False
    return part.family.is_relinked or any(map(_is_relinked, found_in(part.family.item, Container)))


def _is_away(home: Value, part: Value) -> Value:
    """Return whether an array or a container must be copied to be at its home."""
    if isinstance(part, Container):
        return _is_relinked(part) or part.cells.offset != home.cells.offset
    is_laid_alike = not holds(part.strides, Scalar) and part.strides == home.strides
    return not is_laid_alike or part.offset != home.offset


def _may_move(home: Value, value: Value) -> bool:
    with current().inside([]):
        return any([_is_away(*pair) is not False for pair in each_pointer(home, value)])  # noqa: C419


def _parts_away(home: Value, spare: Value, value: Value) -> Iterator[tuple[Value, ...]]:
    """Yield the home, the spare place and the part, for each part of a value while it is away."""
    spares = dict(zip(map(id, found_in(home, Pointer)), found_in(spare, Pointer), strict=True))
    for own, part in each_pointer(home, value):
        with when(_is_away(own, part)):
            yield own, spares[id(own)], part
