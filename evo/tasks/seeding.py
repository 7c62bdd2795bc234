"""The global generators of `random` and NumPy, which a user's code may draw from."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from weakref import WeakSet

import numpy as np

_borrowers: WeakSet[object] = WeakSet()
_loan = ExitStack()


@contextmanager
def generators_restored() -> Iterator[None]:
    """They are the user's, and go back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def seed_generators_for(borrower: object, seed: int) -> None:
    """Seed the generators, which go back as they were once every borrower has released them."""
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
