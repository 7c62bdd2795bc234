"""Infer the types of a class's state from snapshots of it."""

import inspect
from collections import Counter, deque
from enum import Enum
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from . import dataframes
from .arrays import View, strides_for
from .constants import lifted, source_of
from .containers import is_name, require_usual_methods
from .context import Site, Unsupported, Value
from .inference import ANY_ADDRESS, demote_record, learn_item, learn_length, storage_type
from .scalars import described, is_number
from .snapshots import Snapshot
from .unions import ERRORS
from .unknown import UNSET, Unknown, poison
from .values import MISSING, Container, Persistent, alias_set_at, rebuilt

_DEEPEST = 12  # containers nested in one attribute


class SnapshotTypes:
    """Infers types from snapshots. `by_snapshot` maps a snapshot's id to its persistent object."""

    def __init__(self) -> None:
        self.by_snapshot: dict[int, Persistent] = {}

    def infer_type(self, snapshot: Any, site: Site) -> Value:
        """Return the type of a snapshot's value, and widen the alias sets of its containers."""
        if len(site) > _DEEPEST:
            raise Unsupported("its objects refer to one another; refer to them by index")
        base, snapshot = frozenset([current().number_of(site)]), dataframes.stand_in(snapshot)
        if isinstance(snapshot, np.ndarray) and not snapshot.ndim:
            snapshot = snapshot[()]
        if is_number(snapshot):
            return storage_type(lifted(snapshot), 0)
        if isinstance(snapshot, np.ndarray):
            strides = strides_for(snapshot.shape, snapshot.dtype)
            return View(ANY_ADDRESS, snapshot.shape, strides, snapshot.dtype, base)
        if isinstance(snapshot, tuple):
            parts = [self.infer_type(part, (*site, n)) for n, part in enumerate(snapshot)]
            return rebuilt(snapshot, parts)
        is_container = isinstance(snapshot, list | deque | set | dict | Snapshot)
        if is_container and id(snapshot) not in self.by_snapshot:
            cells = View(ANY_ADDRESS, (), (), np.dtype(np.int32), base)
            return Container(cells, self._infer_container(snapshot, site))
        if isinstance(snapshot, str | bytes | Enum | type | FunctionType) or snapshot is None:
            return snapshot
        if found := self.by_snapshot.get(id(snapshot)) or source_of(snapshot):
            return found
        raise Unsupported(f"it holds {described(snapshot)}, which is not compiled")

    def _infer_container(self, snapshot: Any, site: Site) -> Site:
        """Widen the alias set of a container's snapshot, and return that set's site."""
        if isinstance(snapshot, Snapshot):
            site = *site, snapshot.class_
            alias_set = alias_set_at(site, snapshot.class_, is_record=True)
        else:
            require_usual_methods(type(snapshot))
            class_ = next(each for each in (list, deque, set, dict) if isinstance(snapshot, each))
            factory = getattr(snapshot, "default_factory", None)
            default = Counter if isinstance(snapshot, Counter) else factory
            known = {"maxlen": getattr(snapshot, "maxlen", None), "default": default}
            alias_set = alias_set_at(site := (*site, (class_, *known.values())), class_, **known)
            if class_ is dict and not all(map(is_name, snapshot)):
                demote_record(alias_set)
        if not alias_set.is_record:
            learn_length(alias_set, len(snapshot))
            items = list(snapshot.items() if isinstance(snapshot, dict) else snapshot)
            for item in {self._type_key(each): each for each in items}.values():
                learn_item(alias_set, self.infer_type(item, site))
            return site
        learn_item(alias_set, {})
        is_object = isinstance(snapshot, Snapshot)
        entries = snapshot.attributes if is_object else snapshot
        for key in dict.fromkeys([*entries, *alias_set.item]):
            default = getattr(snapshot.class_, key, UNSET) if is_object else MISSING
            if (value := entries.get(key, default)) is UNSET or inspect.ismemberdescriptor(value):
                continue
            try:
                if (alias_set, key) not in current().facts.poisoned:
                    learn_item(alias_set, {key: self.infer_type(value, (*site, key))})
            except ERRORS as error:
                problem = Unsupported(f"{key} cannot be stored: {error}")
                poison((alias_set, key), Unknown.due_to(problem))
        return site

    def _type_key(self, snapshot: Any, depth: int = 0) -> Any:
        """Return a key that is equal for snapshots of one type, so that one can stand for all."""
        if is_number(snapshot):
            return type(snapshot)
        if isinstance(snapshot, np.ndarray) and snapshot.dtype.kind in "biuf":
            return snapshot.shape, snapshot.dtype
        inner = partial(self._type_key, depth=depth + 1)
        if depth < _DEEPEST // 2 and id(snapshot) not in self.by_snapshot:
            if isinstance(snapshot, Snapshot):
                return snapshot.class_, inner(snapshot.attributes)
            if type(snapshot) is dict and all(map(is_name, snapshot)):
                return dict, *((key, inner(value)) for key, value in snapshot.items())
            if type(snapshot) in (tuple, list):
                return type(snapshot), *map(inner, snapshot)
        return snapshot if type(snapshot) is str else id(snapshot)
