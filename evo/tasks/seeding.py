"""Seed the random generators that a user's code may draw from, and restore the global ones."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from weakref import WeakSet

import numpy as np

Generator = np.random.Generator | np.random.RandomState | random.Random

_borrowers: WeakSet[object] = WeakSet()
_loan = ExitStack()


@contextmanager
def generators_restored() -> Iterator[None]:
    """Restore the global generators of `random` and NumPy on leaving the context."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def reseed(generator: Generator, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed % 2**32)


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def seed_generators_for(borrower: object, seed: int) -> None:
    """Seed the global generators until `borrower` calls `release_generators`.

    Their earlier state is restored once the last borrower has released them.
    """
    if not _borrowers:
        _loan.close()  # the last borrower may have been dropped without releasing them
        _loan.enter_context(generators_restored())
    _borrowers.add(borrower)
    seed_generators(seed)


def release_generators(borrower: object) -> None:
    if borrower in _borrowers:
        _borrowers.remove(borrower)
        if not _borrowers:
            _loan.close()
