"""Learn the forms of the state from snapshots of it."""

import inspect
from collections import Counter, deque
from enum import Enum
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ..builder import current
from . import frames
from .arrays import View, strides_for
from .cases import ERRORS
from .constants import imported, source_of
from .containers import (
    is_name,
    require_usual_methods,
)
from .context import Site, Unsupported, Value
from .patterns import (
    ANY_ADDRESS,
    MISSING,
    Container,
    Lasting,
    family_at,
    give_up_keys,
    learn_item,
    learn_length,
    rebuilt,
    stored_pattern,
)
from .scalars import described, is_number
from .snapshots import Copy
from .unknown import UNSET, Unknown, spoil

_DEEPEST = 12  # of the containers within one another in an attribute


class Forms:
    """`by_sample` has each lasting object under the ids of its snapshots."""

    def __init__(self) -> None:
        self.by_sample: dict[int, Lasting] = {}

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
            for item in {self._outline(each): each for each in items}.values():
                learn_item(family, self.pattern_of(item, site))
            return site
        learn_item(family, {})
        entries = sample.attributes if isinstance(sample, Copy) else sample
        for key in dict.fromkeys([*entries, *family.item]):
            default = getattr(sample.class_, key, UNSET) if isinstance(sample, Copy) else MISSING
            if (value := entries.get(key, default)) is UNSET or inspect.ismemberdescriptor(value):
                continue
            try:
                if (family, key) not in current().lessons.spoilt:
                    learn_item(family, {key: self.pattern_of(value, (*site, key))})
            except ERRORS as error:
                spoil((family, key), Unknown.due_to(Unsupported(f"{key} cannot be kept: {error}")))
        return site

    def _outline(self, sample: Any, depth: int = 0) -> Any:
        """Return a key that is equal for samples from which the same is learnt."""
        if is_number(sample):
            return type(sample)
        if isinstance(sample, np.ndarray) and sample.dtype.kind in "biuf":
            return sample.shape, sample.dtype
        inner = partial(self._outline, depth=depth + 1)
        if depth < _DEEPEST // 2 and id(sample) not in self.by_sample:
            if isinstance(sample, Copy):
                return sample.class_, inner(sample.attributes)
            if type(sample) is dict and all(map(is_name, sample)):
                return dict, *((key, inner(value)) for key, value in sample.items())
            if type(sample) in (tuple, list):
                return type(sample), *map(inner, sample)
        return sample if type(sample) is str else id(sample)
