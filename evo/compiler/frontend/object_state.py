"""The state of a user's class: which objects persist, and how their attributes outlast a step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View, empty
from .containers import new_container, push, put
from .context import Value
from .equality import has_item
from .fields import Field, Instance, Registry
from .scalars import Scalar, negated, require, when
from .snapshots import Snapshot
from .static_storage import (
    Pointer,
    copy_to,
    each_item,
    each_pointer,
    extent_of,
    placed_at,
    relocated,
)
from .unknown import UNSET
from .values import Container, are_same, found_in, holds, mapped


class ObjectState(Registry):
    """The persistent objects that an environment can reach, found from its `snapshots`."""

    def __init__(self, env: Any, snapshots: list[Snapshot]) -> None:
        super().__init__()
        self.changed: set[int] = set()  # ids of the arrays that a step mutates; `commit` sets this
        self.root = Instance(self, env, snapshots)
        self._known = {id(env): self.root}

    def reserve(self) -> list[View]:
        program = current()
        self.instances = program.instances = {id(self.root.original): self.root}
        self.by_snapshot.clear()
        # The attributes that hold child instances, with parents before children.
        self.links: list[Field] = []
        for instance in (waiting := [self.root]):
            self.by_snapshot |= dict.fromkeys(map(id, instance.snapshots), instance)
            waiting += self._children_of(instance)
        views = []
        for field in self.loaded:
            field.reserve()
            if field not in program.facts.poisoned:
                whole = replace(field.cells, shape=(field.words,), strides=(1,))
                views += [
                    replace(whole, bases=frozenset([n]))
                    for n in _bases_of(field.storage) | whole.bases
                ]
        return views

    @property
    def loaded(self) -> list[Field]:
        return [field for field in self.fields if field.is_loaded]

    def commit(self) -> None:
        """Write each attribute's value back to its static storage."""
        program, fields = current(), self.loaded
        self.changed = set(program.changed)
        values = {field: value for field in fields if (value := field.outcome()) is not UNSET}
        if not program.facts.has_converged:
            return
        self._require_unaliased(values)
        moving = {f: value for f, value in values.items() if _may_move(f.storage, value)}
        overwritten = set[int]().union(*(_bases_of(field.storage) for field in moving))
        # A value in storage that is about to be overwritten is copied through a temporary.
        staged = [field for field, value in moving.items() if _bases_of(value) & overwritten]
        temporaries = {field: _temporary_for(field.type_) for field in staged}
        for field, temporary in temporaries.items():
            for _, target, part in _parts_to_copy(field.storage, temporary, moving[field]):
                copy_to(target, part)
        for field, value in moving.items():
            source = temporaries.get(field, field.storage)
            for storage, target, part in _parts_to_copy(field.storage, source, value):
                copy_to(storage, part if target is storage else relocated(target, part))
        for field, value in values.items():
            if field in program.fields:
                put(field.type_, field.cells, relocated(field.storage, value))

    def _children_of(self, instance: Instance) -> Iterator[Instance]:
        for name, first in instance.snapshots[0].attributes.items():
            if not isinstance(first, Snapshot):
                continue
            field = instance.field(name)
            original, field.child = field.value_in(instance.original), None
            are_alike = all(getattr(x, "class_", None) is type(original) for x in field.snapshots)
            if field in self.replaced or not are_alike:
                continue
            is_new = id(original) not in self.instances
            child = self._known.setdefault(id(original), Instance(self, original, field.snapshots))
            if are_same(child.snapshots, field.snapshots):
                field.child = self.instances[id(original)] = child
                self.links.append(field)
                yield from [child] * is_new

    def _require_unaliased(self, values: dict[Field, Value]) -> None:
        """Check at run time that the state has no two references to one mutated object.

        Copying to static storage would turn such an object into two independent ones.
        """
        places = [
            (part.bases if isinstance(part, View) else part.cells.bases, self._is_changed(storage))
            for field, value in values.items()
            for storage, part in _places(field.storage, value)
        ]
        suspects = set[int]()
        for number, (bases, is_changed) in enumerate(places):
            for others, is_other_changed in places[:number]:
                suspects |= bases & others if is_changed or is_other_changed else set()
        if not suspects:
            return
        seen = new_container((self, "addresses"), list, None)

        def visit(storage: Value, value: Value) -> None:
            for _, part in each_pointer(storage, value):
                view = part if isinstance(part, View) else part.cells
                if view.bases & suspects:
                    message = "the state has one object in two places, and it is changed"
                    require(negated(has_item(seen, view.offset)), message)
                    push(seen, view.offset)
                if isinstance(part, Container) and _bases_of(part.alias_set.item) & suspects:
                    for _, item in each_item(part):
                        visit(part.alias_set.item, item)

        for field, value in values.items():
            visit(field.storage, value)

    def _is_changed(self, storage: Value) -> bool:
        if isinstance(storage, Container):
            return storage.alias_set.is_changed
        return bool(storage.bases <= self.changed)


def _places(storage: Value, value: Value) -> Iterator[tuple[Value, Value]]:
    """Yield (storage, part) for each array or container that a value may reach. Emit no code."""
    with current().inside([]):
        pairs = list(each_pointer(storage, value))
    for own, part in pairs:
        yield own, part
        if isinstance(part, Container):
            for inner in found_in(part.alias_set.item, Pointer):
                yield from _places(inner, inner)


def _bases_of(value: Value) -> set[int]:
    """Return the ids of all the arrays that a value or a type may reach."""
    found = {base for view in found_in(value, View) for base in view.bases}
    return found.union(*(_bases_of(each.alias_set.item) for each in found_in(value, Container)))


def _temporary_for(type_: Value) -> Value:
    """Allocate temporary storage for a type."""
    temporary = empty((extent_of(type_),), np.int32)

    def in_temporary(part: Value) -> Value:
        if isinstance(part, Container):
            return replace(part, cells=in_temporary(part.cells))
        return replace(part, bases=temporary.bases)

    return mapped(in_temporary, placed_at(type_, temporary.offset), Pointer)


def _has_pointer_stores(part: Value) -> bool:
    if not isinstance(part, Container):
        return False
    inner = found_in(part.alias_set.item, Container)
    return part.alias_set.has_pointer_stores or any(map(_has_pointer_stores, inner))


def _needs_copy(storage: Value, part: Value) -> Value:
    """Return whether an array or a container must be copied to its static storage."""
    if isinstance(part, Container):
        return _has_pointer_stores(part) or part.cells.offset != storage.cells.offset
    is_laid_alike = not holds(part.strides, Scalar) and part.strides == storage.strides
    return not is_laid_alike or part.offset != storage.offset


def _may_move(storage: Value, value: Value) -> bool:
    with current().inside([]):
        return any([_needs_copy(*pair) is not False for pair in each_pointer(storage, value)])  # noqa: C419


def _parts_to_copy(storage: Value, temporary: Value, value: Value) -> Iterator[tuple[Value, ...]]:
    """Yield (storage, temporary, part) for each array or container in a value.

    The caller's code is emitted under a run-time test that the part needs copying.
    """
    ids = map(id, found_in(storage, Pointer))
    temporaries = dict(zip(ids, found_in(temporary, Pointer), strict=True))
    for own, part in each_pointer(storage, value):
        with when(_needs_copy(own, part)):
            yield own, temporaries[id(own)], part
