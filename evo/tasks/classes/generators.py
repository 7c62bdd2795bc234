"""Find an environment's random generators, to seed them, or to give it a kernel's draws."""

import random
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ...compiler.frontend.constants import RANDOM_MODULES, drawn_from, source_of
from ...compiler.frontend.generators import NumpyGenerator
from ...compiler.frontend.objects import is_users_class
from ...compiler.frontend.random import key_of
from ...compiler.frontend.snapshots import is_large

Namespace = dict[Any, Any]
Generator = np.random.Generator | np.random.RandomState | random.Random


def first_draws(seed: int) -> np.ndarray[Any, Any]:
    """Return the words of an episode's draws: its key, and a count of none."""
    return np.array([*key_of(seed, 0x5EED), 0], np.int32)


def namespaces_in(env: Any) -> list[Namespace]:
    """Return the attributes of every object that an environment leads to, and of their classes."""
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
    return found


def generators_in(namespaces: Iterable[Namespace]) -> list[Generator]:
    values = (value for each in namespaces for value in each.values())
    return list({id(each): each for each in values if isinstance(each, Generator)}.values())


def reseed(generator: Generator, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed % 2**32)


@contextmanager
def counted(namespaces: Iterable[Namespace], words: np.ndarray[Any, Any]) -> Iterator[None]:
    """Replace the generators in these namespaces, and the global ones, by those of a kernel."""
    with ExitStack() as restoring:

        def put(namespace: Namespace, name: Any, value: Any) -> None:
            restoring.callback(namespace.__setitem__, name, namespace[name])
            namespace[name] = value

        for namespace in (*namespaces, *map(vars, RANDOM_MODULES)):
            for name, value in list(namespace.items()):
                if isinstance(value, Generator) and (source := source_of(value)):
                    if not any(namespace is vars(module) for module in RANDOM_MODULES):
                        put(namespace, name, source.stand_in(words))
                elif drawn := drawn_from(value):
                    if drawn[1] == "default_rng":
                        put(namespace, name, lambda: NumpyGenerator(words))
                    elif hasattr(own := drawn[0].stand_in(words), drawn[1]):
                        put(namespace, name, getattr(own, drawn[1]))
        yield
