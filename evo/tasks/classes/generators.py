"""Find an environment's random generators, to seed them, or to give it a kernel's draws."""

import hashlib
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...compiler.frontend.constants import drawn_from, source_of
from ...compiler.frontend.generators import NumpyGenerator
from ...compiler.frontend.objects import is_users_class
from ...compiler.frontend.random import key_of
from ...compiler.frontend.snapshots import is_large
from ..seeding import Generator, reseed

Namespace = dict[Any, Any]


def first_draws(seed: int) -> np.ndarray[Any, Any]:
    """Return the state of an episode's counter-based generator: its key, and a count of zero."""
    return np.array([*key_of(seed, 0x5EED), 0], np.int32)


def namespaces_in(env: Any) -> list[Namespace]:
    """Return the attribute dictionaries of every object that an environment refers to."""
    seen, found, waiting = set[int](), list[Namespace](), [env]
    for each in waiting:
        if id(each) in seen or is_large(each):
            continue
        seen.add(id(each))
        if isinstance(each, list | tuple | deque):
            waiting += each
        elif isinstance(each, dict):
            found.append(each)
            waiting += each.values()
        elif hasattr(each, "__dict__") and is_users_class(type(each)):
            waiting.append(vars(each))
            waiting += (x for own in type(each).__mro__[:-1] for x in _data_of(own))
    return found


def _data_of(class_: type) -> list[Any]:
    """Return a class's public attributes, such as a space that its instances share."""
    return [value for name, value in vars(class_).items() if not name.startswith("_")]


def generators_in(namespaces: Iterable[Namespace]) -> list[Generator]:
    values = (value for each in namespaces for value in each.values())
    return list({id(each): each for each in values if isinstance(each, Generator)}.values())


def reseed_quickly(generator: Generator, seed: int) -> None:
    if type(getattr(generator, "bit_generator", None)) is np.random.PCG64:
        # Set the state directly, since NumPy's seeding takes as long as a reset, and most of these
        # generators belong to a space and are never used.
        digest = int.from_bytes(hashlib.sha256(b"%d" % seed).digest())
        own = {"state": digest >> 128, "inc": digest % 2**128 | 1}
        state = {"bit_generator": "PCG64", "state": own, "has_uint32": 0, "uinteger": 0}
        generator.bit_generator.state = state  # type: ignore[union-attr]
    else:
        reseed(generator, seed)


class KernelDraws:
    """A context in which a kernel's counter-based draws replace the generators in `namespaces`."""

    def __init__(self, namespaces: Iterable[Namespace], words: np.ndarray[Any, Any]) -> None:
        self._changes = [
            (namespace, name, value, stand_in)
            for namespace in namespaces
            for name, value in namespace.items()
            if (stand_in := _replacement(value, words)) is not None
        ]

    def __enter__(self) -> None:
        for namespace, name, _, stand_in in self._changes:
            namespace[name] = stand_in

    def __exit__(self, *_: object) -> None:
        for namespace, name, value, _stand in self._changes:
            namespace[name] = value


def _replacement(value: Any, words: np.ndarray[Any, Any]) -> Any:
    if isinstance(value, Generator) and (source := source_of(value)):
        return source.stand_in(words)
    if not (drawn := drawn_from(value)):
        return None
    if drawn[1] == "default_rng":
        return lambda: NumpyGenerator(words)
    return getattr(drawn[0].stand_in(words), drawn[1], None)
