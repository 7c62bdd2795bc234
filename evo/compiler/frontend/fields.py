"""The attributes of an environment and of the objects that last as long as it does.

An attribute is a constant unless it differs between resets or a step changes it. Then it is state,
and is treated like a variable. A container in the state is first taken for a history, and is
compiled only once a result proves to depend on it.
"""

import dis
import inspect
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from . import frames
from .arrays import View, empty, strides_for
from .cases import ERRORS
from .constants import imported, source_of
from .containers import fetch, is_name, new_container, push, put, require_usual_methods, storable, width_of
from .context import Retry, Site, Unsupported, Value
from .control import usable
from .equality import has_item
from .homes import Pointer, copy_to, each_item, each_pointer, extent_of, homed, relinked
from .patterns import (
    ANY_ADDRESS,
    MISSING,
    Container,
    Lasting,
    family_at,
    found_in,
    give_up_keys,
    holds,
    learn_item,
    learn_length,
    mapped,
    rebuilt,
    roomier,
    stored_pattern,
)
from .scalars import Scalar, described, is_number, negated, require, when
from .snapshots import Copy, is_same
from .unknown import UNSET, Unknown, spoil, spoilt

_DEEPEST = 12  # of the containers within one another in an attribute


class Instance(Lasting):
    """`live` is the user's own object, and `samples` are its copies after some resets."""

    def __init__(self, state: "ObjectState", live: Any, samples: list[Copy]) -> None:
        self.state, self.live, self.samples, self.class_ = state, live, samples, type(live)
        self.fields: dict[str, Field] = {}

    def field(self, name: str) -> "Field":
        if name not in self.fields:
            self.fields[name] = Field(self, name)
            self.state.fields.append(self.fields[name])
        return self.fields[name]

    def has(self, name: str) -> bool:
        return name in self.fields or any(name in each.attributes for each in self.samples)


class Field:
    def __init__(self, owner: Instance, name: str) -> None:
        self.owner, self.name, self.state = owner, name, owner.state
        default = inspect.getattr_static(owner.class_, name, MISSING)
        self._is_cached = isinstance(default, cached_property)
        self.default = MISSING if hasattr(type(default), "__get__") else default
        self.samples = [each.attributes.get(name, self.default) for each in owner.samples]
        self.child: Instance | None = None  # if it holds one lasting object all episode
        self.is_changed = self.is_read = self.is_loaded = self.is_remembered = False
        self._is_merged_unread = False
        self.pattern: Value = UNSET

    def value_in(self, owner: Any) -> Any:
        if self._is_cached:  # so reading it in the usual way would compute it
            return vars(owner).get(self.name, MISSING)
        try:
            return object.__getattribute__(owner, self.name)
        except AttributeError:
            return MISSING

    @property
    def is_state(self) -> bool:
        return self.child is None and (self.is_changed or self._may_vary)

    @cached_property
    def _may_vary(self) -> bool:
        """A float that a method sets is state at once, lest a rare reset change how it rounds."""
        first, *others = self.samples
        if isinstance(first, float) and self.name in _names_set_by(self.owner.class_):
            return True
        if isinstance(first, list | dict | set | deque) and not first:
            return True
        return not all(is_same(each, first, self.state.by_sample) for each in others)

    @property
    def _is_history(self) -> bool:
        has_container = any(isinstance(x, list | dict | set | deque) for x in self.samples)
        return self.is_state and has_container and not self.is_remembered

    def get(self) -> Value:
        if not self.is_read and self._is_merged_unread:
            current().unsettle()
        self.is_read = True
        if self._is_history:
            current().met.append(history := Unknown(causes=frozenset([self])))
            return history
        value = current().fields.get(self, UNSET)
        return usable(self.unchanged() if value is UNSET else value, self.name)

    def set(self, value: Value) -> None:
        if self.child is not None and value is not self.child:
            self.state.replaced.add(self)
            raise Retry
        if self.child is None:
            self.note_change()
            if not self._is_history:
                current().fields[self] = value

    def note_change(self) -> None:
        if self.is_read and not self.is_state:
            current().unsettle()
        self.is_changed = True

    def remember(self) -> None:
        self.is_remembered = True
        current().unsettle()

    def unchanged(self) -> Value:
        """Return what it holds as the step begins."""
        if not self.is_read:  # so it needs no value, unless a later line reads it
            self._is_merged_unread = True
            return UNSET
        if not self.is_state:
            return self.child or imported(self.value_in(self.owner.live), (self,))
        if not self.is_loaded:
            self.is_loaded = True
            current().unsettle()
            self.reserve()
        if unknown := spoilt(self):
            return unknown
        if self._loaded is UNSET:
            with current().inside(current().prologue):
                self._loaded = relinked(self.home, fetch(self._laid_out, self.cells))
        return self._loaded

    def reserve(self) -> None:
        """Make its home: its own numbers, and then all that it points to."""
        program, self._loaded, self.words = current(), UNSET, 0
        try:
            for sample in self.samples:
                self.pattern = roomier(self.pattern, self.state.pattern_of(sample, (self,)))
            self.words = width_of(self.pattern) + extent_of(self.pattern)
            first = program.reserve(self.words)
        except ERRORS as error:
            problem = f"{self.owner.class_.__name__}.{self.name} cannot be kept: {error}"
            return spoil(self, Unknown.due_to(Unsupported(problem)))
        base = frozenset([program.number_of(self)])
        self.cells, self._laid_out = View(first, (), (), np.dtype(np.int32), base), self.pattern
        numbers = iter(range(self.words + 1))

        def with_own_number(part: Value) -> Value:
            if isinstance(part, Container):
                return replace(part, cells=with_own_number(part.cells))
            return replace(part, bases=frozenset([program.number_of((self, next(numbers)))]))

        self.first_home = first + width_of(self.pattern)
        self.pattern_at_home = mapped(with_own_number, self.pattern, Pointer)
        self.home = homed(self.pattern_at_home, self.first_home)

    def outcome(self) -> Value:
        """Return what it holds as the step ends, as it can be stored, or UNSET if it cannot be."""
        program = current()
        if self in program.lessons.spoilt:
            return UNSET
        value = program.fields.get(self, UNSET)
        value = self.unchanged() if value is UNSET else value
        try:
            if unknowns := list(found_in(usable(value, self.name), Unknown)):
                return spoil(self, Unknown.among(unknowns, is_shared=True)) or UNSET
            value = storable(value, (self, "new"), may_copy=True)
            if value is not self._loaded:
                self.pattern = roomier(self.pattern, stored_pattern(value, program.number_of(self)))
            extent_of(self.pattern)
        except ERRORS as error:
            problem = f"{self.owner.class_.__name__}.{self.name} cannot be kept: {error}"
            return spoil(self, Unknown.due_to(Unsupported(problem))) or UNSET
        if self.pattern is not self._laid_out:
            program.unsettle()
        return value


class ObjectState:
    """All the lasting objects that an environment leads to. `samples` are snapshots of it."""

    def __init__(self, env: Any, samples: list[Copy]) -> None:
        self.fields: list[Field] = []
        self.replaced: set[Field] = set()  # those to which a step gives another object
        self.changed: set[int] = set()  # the arrays that a step changes, if it can end at all
        self.root = Instance(self, env, samples)
        self._known = {id(env): self.root}
        self.by_sample: dict[int, Instance] = {}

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
        copies = []
        for field, value in moving.items():
            if _bases_of(value) & overwritten:
                spare = empty((extent_of(field.pattern),), np.int32)
                spare = mapped(
                    lambda part, n=spare.bases: _in_array(part, n),
                    homed(field.pattern, spare.offset),
                    Pointer,
                )  # type: ignore[misc]
                for home, stop, part in _moves(field.home, spare, value, value):
                    copy_to(stop, part)
                copies.append((field.home, spare, value, relinked(spare, value)))
            else:
                copies.append((field.home, field.home, value, value))
        for home, spare, value, source in copies:
            for target, _, part in _moves(home, spare, value, source):
                copy_to(target, part)
        for field, value in values.items():
            if field in program.fields:
                put(field.pattern, field.cells, relinked(field.home, value))

    def pattern_of(self, sample: Any, site: Site) -> Value:
        """Return the pattern of a snapshot's value, and learn the families of its containers."""
        if len(site) > _DEEPEST:
            raise Unsupported("its objects refer to one another; refer to them by index")
        base, sample = frozenset([current().number_of(site)]), frames.stand_in(sample)
        if isinstance(sample, np.ndarray) and not sample.ndim:
            sample = sample[()]
        if is_number(sample):
            return stored_pattern(imported(sample), 0)
        if isinstance(sample, np.ndarray):
            strides = strides_for(sample.shape, sample.dtype)
            return View(ANY_ADDRESS, sample.shape, strides, sample.dtype, base)
        if isinstance(sample, tuple):
            return rebuilt(sample, [self.pattern_of(x, (*site, n)) for n, x in enumerate(sample)])
        if (
            isinstance(sample, list | deque | set | dict | Copy)
            and id(sample) not in self.by_sample
        ):
            return Container(
                View(ANY_ADDRESS, (), (), np.dtype(np.int32), base), self._learnt(sample, site)
            )
        if isinstance(sample, str | bytes | Enum | type | FunctionType) or sample is None:
            return sample
        if found := self.by_sample.get(id(sample)) or source_of(sample):
            return found
        raise Unsupported(f"it holds {described(sample)}, which is not compiled")

    def _learnt(self, sample: Any, site: Site) -> Site:
        """Return the site of a container's family."""
        if isinstance(sample, Copy):
            family = family_at(site := (*site, sample.class_), sample.class_, is_record=True)
        else:
            require_usual_methods(type(sample))
            class_ = next(each for each in (list, deque, set, dict) if isinstance(sample, each))
            default = (
                Counter if isinstance(sample, Counter) else getattr(sample, "default_factory", None)
            )
            known = {"maxlen": getattr(sample, "maxlen", None), "default": default}
            family = family_at(site := (*site, (class_, *known.values())), class_, **known)
            if class_ is dict and not all(map(is_name, sample)):
                give_up_keys(family)
        if not family.is_record:
            learn_length(family, len(sample))
            items = list(sample.items() if isinstance(sample, dict) else sample)
            is_flat = all(map(is_number, items))
            for item in {type(each): each for each in items}.values() if is_flat else items:
                learn_item(family, self.pattern_of(item, site))
            return site
        learn_item(family, {})
        entries = sample.attributes if isinstance(sample, Copy) else sample
        for key in dict.fromkeys([*entries, *family.item]):
            default = getattr(sample.class_, key, UNSET) if isinstance(sample, Copy) else MISSING
            if (value := entries.get(key, default)) is UNSET or inspect.ismemberdescriptor(value):
                continue
            try:
                learn_item(family, {key: self.pattern_of(value, (*site, key))})
            except ERRORS as error:
                spoil((family, key), Unknown.due_to(Unsupported(f"{key} cannot be kept: {error}")))
        return site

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
        """Copying would part an object from itself, so one that changes may be in one place only."""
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


def _in_array(part: Value, bases: frozenset[int]) -> Value:
    if isinstance(part, Container):
        return replace(part, cells=replace(part.cells, bases=bases))
    return replace(part, bases=bases)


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


def _moves(home: Value, spare: Value, value: Value, source: Value) -> Iterator[tuple[Value, ...]]:
    """Yield the home, the spare place and the source of each part of a value that is away."""
    spares = dict(zip(map(id, found_in(home, Pointer)), found_in(spare, Pointer), strict=True))
    for own, part in each_pointer(home, value):
        stop = spares[id(own)]
        with when(_is_away(own, part)):
            yield own, stop, part if source is value else relinked(stop, part)


@cache
def _names_set_by(class_: type) -> set[str]:
    """Return the attributes that a class's methods assign to, but for its constructor."""
    members = (x for each in class_.__mro__ for name, x in vars(each).items() if name != "__init__")
    codes = (each.__code__ for each in members if isinstance(each, FunctionType))
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}
