"""Show each of a task's warnings once, however many environments and workers raise it."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_NO_ACTION_NEEDED = re.compile(
    # evo causes this warning itself: it runs a task's file again for each use, and a worker
    # receives Gymnasium's registry before it imports the packages that register the same ids.
    "Overriding environment "
    "|precision lowered by casting to float32"  # a network's inputs are float32 anyway
    "|metadata doesn't include `render_modes`"  # evo also reads the old key, `render.modes`
)
# The (text, line number) of each warning shown so far. Python's own record of them is per process,
# and is cleared whenever any library changes a warning filter.
_shown: set[tuple[str, int]] = set()


class RelayedWarning(NamedTuple):
    """A warning from a worker, with the arguments of `warnings.warn_explicit`."""

    text: str
    category: type[Warning]
    filename: str
    lineno: int

    def show(self) -> None:
        if (self.text, self.lineno) not in _shown:
            with warnings_once():
                warnings.warn_explicit(*self)


@contextmanager
def warnings_once() -> Iterator[None]:
    """Hide the warnings that were shown before or that need no action."""
    usual = warnings.showwarning

    def show(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        key = str(message), lineno
        if key not in _shown and not _NO_ACTION_NEEDED.search(key[0]):
            usual(message, category, filename, lineno, *rest)
            _shown.add(key)

    warnings.showwarning = show  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = usual


def hold_warnings() -> set[RelayedWarning]:
    """Collect all of this process's later warnings in the set that is returned."""
    held: set[RelayedWarning] = set()

    def hold(message: Any, category: Any, filename: str, lineno: int, *_: Any) -> None:
        # The user's own category might not unpickle in the parent.
        builtin = next(base for base in category.__mro__ if base.__module__ == "builtins")
        held.add(RelayedWarning(str(message), builtin, filename, lineno))

    warnings.showwarning = hold  # type: ignore[assignment]
    return held
