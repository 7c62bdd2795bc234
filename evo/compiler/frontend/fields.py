"""The attributes of an environment and of the objects that last as long as it does.

An attribute is a constant unless it differs between resets or a step changes it. Then it is state,
and is treated like a variable. A container in the state is first taken for a history, and is
compiled only once a result proves to depend on it.
"""

import dis
import inspect
from collections import deque
from dataclasses import replace
from functools import cache, cached_property
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from .arrays import View
from .cases import ERRORS
from .constants import imported
from .containers import (
    fetch,
    storable,
    width_of,
)
from .context import Retry, Unsupported, Value
from .control import usable
from .homes import Pointer, extent_of, homed, relinked
from .patterns import (
    MISSING,
    Container,
    Lasting,
    found_in,
    mapped,
    roomier,
    stored_pattern,
)
from .samples import Forms
from .snapshots import Copy, is_same
from .unknown import UNSET, Unknown, spoil, spoilt


class Registry(Forms):
    """The attributes that the program has met, of all the lasting objects."""

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[Field] = []
        self.replaced: set[Field] = set()  # those to which a step gives another object


class Instance(Lasting):
    """`live` is the user's own object, and `samples` are its copies after some resets."""

    def __init__(self, state: "Registry", live: Any, samples: list[Copy]) -> None:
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
    """One attribute. If it `is_loaded`, a step needs its earlier value, and so it has a home."""

    cells: View  # the first of its own words
    home: Value  # its pattern, with the addresses of the homes
    _loaded: Value  # what it holds as the step begins, once that has been read in this pass
    _laid_out: Value  # its pattern as the pass began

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
            return self._give_up(error)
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
                spoil(self, Unknown.among(unknowns, is_shared=True))
                return UNSET
            value = storable(value, (self, "new"), may_copy=True)
            if value is not self._loaded:
                self.pattern = roomier(self.pattern, stored_pattern(value, program.number_of(self)))
            extent_of(self.pattern)
        except ERRORS as error:
            self._give_up(error)
            return UNSET
        if self.pattern is not self._laid_out:
            program.unsettle()
        return value

    def _give_up(self, error: Exception) -> None:
        problem = f"{self.owner.class_.__name__}.{self.name} cannot be kept: {error}"
        spoil(self, Unknown.due_to(Unsupported(problem)))


@cache
def _names_set_by(class_: type) -> set[str]:
    """Return the attributes that a class's methods assign to, but for its constructor."""
    members = (x for each in class_.__mro__ for name, x in vars(each).items() if name != "__init__")
    codes = (each.__code__ for each in members if isinstance(each, FunctionType))
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}
