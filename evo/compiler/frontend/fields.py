"""The attributes of an environment, and of the objects that persist for a whole episode.

An attribute is a constant unless it differs between resets or a step changes it. In those cases it
is state, and is treated like a variable. A container in the state is first assumed to be
write-only, like a log, and is compiled only once a result proves to depend on it.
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
from .constants import lifted
from .containers import fetch, storable, width_of
from .context import Retry, Unsupported, Value
from .control import usable
from .inference import joined_storage, storage_type
from .snapshot_types import SnapshotTypes
from .snapshots import Snapshot, is_same
from .static_storage import Pointer, extent_of, placed_at, relocated
from .unions import ERRORS
from .unknown import UNSET, Unknown, poison, poisoned
from .values import MISSING, Container, Persistent, found_in, mapped


class Registry(SnapshotTypes):
    """The attributes that the compiler has seen so far, in all the persistent objects."""

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[Field] = []
        self.replaced: set[Field] = set()  # attributes to which a step assigns another object


class Instance(Persistent):
    """A persistent object: the user's `original`, and its `snapshots` after some resets."""

    def __init__(self, state: "Registry", original: Any, snapshots: list[Snapshot]) -> None:
        self.state, self.original, self.snapshots = state, original, snapshots
        self.class_ = type(original)
        self.fields: dict[str, Field] = {}

    def field(self, name: str) -> "Field":
        if name not in self.fields:
            self.fields[name] = Field(self, name)
            self.state.fields.append(self.fields[name])
        return self.fields[name]

    def has(self, name: str) -> bool:
        return name in self.fields or any(name in each.attributes for each in self.snapshots)


class Field:
    """One attribute of a persistent object.

    It `is_loaded` from static storage if a step may read the value that it had before the step.
    """

    cells: View  # the first word of its scalars
    storage: Value  # its type, with the addresses of its static storage
    _loaded: Value  # what it holds as the step begins, once that has been read in this pass
    _laid_out: Value  # its type as the pass began

    def __init__(self, owner: Instance, name: str) -> None:
        self.owner, self.name, self.state = owner, name, owner.state
        default = inspect.getattr_static(owner.class_, name, MISSING)
        self._is_cached = isinstance(default, cached_property)
        self.default = MISSING if hasattr(type(default), "__get__") else default
        self.snapshots = [each.attributes.get(name, self.default) for each in owner.snapshots]
        self.child: Instance | None = None  # the object that it holds, if that is never replaced
        self.is_changed = self.is_read = self.is_loaded = self.is_live = False
        self._is_merged_unread = False
        self.type_: Value = UNSET

    def value_in(self, owner: Any) -> Any:
        if self._is_cached:  # a normal read would compute the cached property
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
        """Whether the attribute may differ between episodes.

        A float that any method but `__init__` assigns always counts as varying. Constants are
        folded in float64, so the rounding would otherwise change once a rare reset gave another
        value.
        """
        first, *others = self.snapshots
        if isinstance(first, float) and self.name in _names_set_by(self.owner.class_):
            return True
        if isinstance(first, list | dict | set | deque) and not first:
            return True
        return not all(is_same(each, first, self.state.by_snapshot) for each in others)

    @property
    def _is_write_only(self) -> bool:
        has_container = any(isinstance(x, list | dict | set | deque) for x in self.snapshots)
        return self.is_state and has_container and not self.is_live

    def get(self) -> Value:
        if not self.is_read and self._is_merged_unread:
            current().request_pass()
        self.is_read = True
        if self._is_write_only:
            current().unknowns.append(log := Unknown(causes=frozenset([self])))
            return log
        value = current().fields.get(self, UNSET)
        return usable(self.unchanged() if value is UNSET else value, self.name)

    def set(self, value: Value) -> None:
        if self.child is not None and value is not self.child:
            self.state.replaced.add(self)
            raise Retry
        if self.child is None:
            self.note_change()
            if not self._is_write_only:
                current().fields[self] = value

    def note_change(self) -> None:
        if self.is_read and not self.is_state:
            current().request_pass()
        self.is_changed = True

    def mark_live(self) -> None:
        self.is_live = True
        current().request_pass()

    def unchanged(self) -> Value:
        """Return the attribute's value at the start of the step."""
        if not self.is_read:  # no value is needed yet; a later read will ask for another pass
            self._is_merged_unread = True
            return UNSET
        if not self.is_state:
            return self.child or lifted(self.value_in(self.owner.original), (self,))
        if not self.is_loaded:
            self.is_loaded = True
            current().request_pass()
            self.reserve()
        if unknown := poisoned(self):
            return unknown
        if self._loaded is UNSET:
            with current().inside(current().prologue):
                self._loaded = relocated(self.storage, fetch(self._laid_out, self.cells))
        return self._loaded

    def reserve(self) -> None:
        """Allocate the attribute's static storage: its scalars, and then all that it points to."""
        program, self._loaded, self.words = current(), UNSET, 0
        try:
            for snapshot in self.snapshots:
                self.type_ = joined_storage(self.type_, self.state.infer_type(snapshot, (self,)))
            self.words = width_of(self.type_) + extent_of(self.type_)
            first = program.reserve(self.words)
        except ERRORS as error:
            return self._give_up(error)
        base = frozenset([program.number_of(self)])
        self.cells, self._laid_out = View(first, (), (), np.dtype(np.int32), base), self.type_
        numbers = iter(range(self.words + 1))

        def with_own_number(part: Value) -> Value:
            if isinstance(part, Container):
                return replace(part, cells=with_own_number(part.cells))
            return replace(part, bases=frozenset([program.number_of((self, next(numbers)))]))

        self.storage_start = first + width_of(self.type_)
        self.type_with_ids = mapped(with_own_number, self.type_, Pointer)
        self.storage = placed_at(self.type_with_ids, self.storage_start)

    def outcome(self) -> Value:
        """Return the attribute's value at the end of the step, or UNSET if it is not storable."""
        program = current()
        if self in program.facts.poisoned:
            return UNSET
        value = program.fields.get(self, UNSET)
        value = self.unchanged() if value is UNSET else value
        try:
            if unknowns := list(found_in(usable(value, self.name), Unknown)):
                poison(self, Unknown.among(unknowns, is_shared=True))
                return UNSET
            value = storable(value, (self, "new"), may_copy=True)
            if value is not self._loaded:
                found = storage_type(value, program.number_of(self))
                self.type_ = joined_storage(self.type_, found)
            extent_of(self.type_)
        except ERRORS as error:
            self._give_up(error)
            return UNSET
        if self.type_ is not self._laid_out:
            program.request_pass()
        return value

    def _give_up(self, error: Exception) -> None:
        problem = f"{self.owner.class_.__name__}.{self.name} cannot be stored: {error}"
        poison(self, Unknown.due_to(Unsupported(problem)))


@cache
def _names_set_by(class_: type) -> set[str]:
    """Return the attributes that a class's methods assign to, except in its constructor."""
    members = (x for each in class_.__mro__ for name, x in vars(each).items() if name != "__init__")
    codes = (each.__code__ for each in members if isinstance(each, FunctionType))
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}
