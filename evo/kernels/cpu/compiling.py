"""Compile CPU kernels once, and keep them on disk."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

from numba import njit
from numba.core.caching import FunctionCache

from ..scalar import FLAGS, Function


def kernel(function: Function, fingerprint: str = "") -> Function:
    """Compile on first call, releasing the GIL. `fingerprint` names what the closure holds.

    Numba's own cache watches one file, so it would serve stale code after a callee is edited.
    Ours is named after the source of everything that is compiled in.
    """
    digest = hashlib.sha256(_kernel_sources() + fingerprint.encode()).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest[:24]}"
    dispatcher = njit(nogil=True, **FLAGS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _NamedCache(function)
    return cast(Function, dispatcher)


class _NamedCache(FunctionCache):  # type: ignore[misc]
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Leave out Numba's hash of the closure, which differs from one process to the next."""
        return signature, codegen.magic_tuple()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next start some time, nothing more
            super().save_overload(signature, compiled)


@cache
def _kernel_sources() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
