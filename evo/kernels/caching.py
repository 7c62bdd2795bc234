"""Keep compiled kernels on disk, for either device.

Numba's own cache watches one file, so it would serve stale code after a callee is edited, and it
runs whatever machine code it finds. Ours is named after the source of everything that is compiled
in, and has a checksum.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numba

from .scalar import Function

_CHECKSUM_BYTES = hashlib.sha256().digest_size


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
            own = cls(dispatcher.py_func)
            stem = Path(own.cache_path, own._impl.filename_base)
            own._cache_file = _ChecksummedFiles(stem, own._cache_file._dump)
            dispatcher._cache = own
        return dispatcher

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """Leave out Numba's hash of the closure, which differs from one process to the next."""
        return repr((signature, codegen.magic_tuple(), numba.__version__))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next start some time, nothing more
            super().save_overload(signature, compiled)  # type: ignore[misc]


@dataclass(frozen=True)
class _ChecksummedFiles:
    """One file for each key. One that is damaged or half written counts as absent."""

    stem: Path
    pickled: Callable[[Any], bytes]

    def save(self, key: str, compiled: Any) -> None:
        path, content = self._path(key), self.pickled(compiled)
        path.write_bytes(_checksum(path, content) + content)

    def load(self, key: str) -> Any:
        path = self._path(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(content) if checksum == _checksum(path, content) else None

    def _path(self, key: str) -> Path:
        return Path(f"{self.stem}.{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel")


def _checksum(path: Path, content: bytes) -> bytes:
    """Of the name too, so that one kernel is never taken for another."""
    return hashlib.sha256(path.name.encode() + content).digest()


@cache
def _kernel_sources() -> bytes:
    folders = Path(__file__).parent, Path(__file__).parents[1] / "compiler"
    return b"".join(path.read_bytes() for own in folders for path in sorted(own.rglob("*.py")))
