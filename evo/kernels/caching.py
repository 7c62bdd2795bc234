"""Keep compiled kernels on disk, for either device.

Numba's own cache watches one file, so it would serve stale code after a callee is edited. Ours is
named after the source of everything that is compiled in.
"""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .scalar import Function


def named(function: Function, fingerprint: str) -> Function:
    """`fingerprint` stands for what the function's closure holds."""
    digest = hashlib.sha256(_kernel_sources() + fingerprint.encode()).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest[:24]}"
    return function


def full_name(function: Any) -> str:
    return f"{function.__module__}.{function.__qualname__}"


class ByName:
    """To mix into a Numba cache, for a function that is `named`."""

    @classmethod
    def serve(cls: Any, dispatcher: Any) -> Any:
        with suppress(RuntimeError):  # no folder is writable: compile in each process
            dispatcher._cache = cls(dispatcher.py_func)
        return dispatcher

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Leave out Numba's hash of the closure, which differs from one process to the next."""
        return signature, codegen.magic_tuple()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next start some time, nothing more
            super().save_overload(signature, compiled)  # type: ignore[misc]


@cache
def _kernel_sources() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
