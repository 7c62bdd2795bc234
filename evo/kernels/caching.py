"""Keep machine code on disk, for either device.

Numba's own cache watches only one source file, so it would serve stale code after a callee is
edited, and it runs whatever machine code it finds. This cache's folder is named by a hash of all
the source that is compiled in, and each file has a checksum.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

Code = TypeVar("Code")

_CHECKSUM_BYTES = hashlib.sha256().digest_size
on_miss: list[Callable[[str], None]] = []  # called on a cache miss, with the kind of code


def remembered(kind: str, key: str, make: Callable[[], Code]) -> Code:
    """Return the code that is stored under this key, or make it and store it."""
    code: Code | None = load(kind, key)
    if code is None:
        code = make()
        save(kind, key, pickle.dumps(code))
    return code


def load(kind: str, key: str) -> Any:
    """Unpickle the code under this key, or return None if it is absent, damaged or half written."""
    with suppress(OSError):
        path = _path(kind, key)
        stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(path, content):
            return pickle.loads(content)
    for listener in on_miss:
        listener(kind)
    return None


def save(kind: str, key: str, pickled: bytes) -> None:
    with suppress(OSError):  # a full disk costs the next start some time, nothing more
        path = _path(kind, key)
        path.write_bytes(_checksum(path, pickled) + pickled)


def holds_any(kind: str) -> bool:
    with suppress(OSError):
        return any(_folder().glob(f"*.{kind}"))
    return False


def full_name(function: Any) -> str:
    return f"{function.__module__}.{function.__qualname__}"


def _path(kind: str, key: str) -> Path:
    return _folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.{kind}"


def _checksum(path: Path, content: bytes) -> bytes:
    """Hash the file's name with its content, so that one kernel is never taken for another."""
    return hashlib.sha256(path.name.encode() + content).digest()


def _folder() -> Path:
    """Return this version's folder in the first place that can be written, or raise OSError."""
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "evo")  # noqa: PTH111 (it never raises)
    places = [os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).with_name("__pycache__"), users]
    name = f"evo-{_version()}"
    for folder in (Path(place, name).absolute() for place in places if place):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    raise OSError("no folder for the cache can be written")


@cache
def _version() -> str:
    """Hash all that decides the machine code: our source, Python, Numba and Numba's settings."""
    here = Path(__file__).parent
    files = [*sorted(here.rglob("*.py")), *sorted(here.with_name("compiler").rglob("*.py"))]
    for library in map(find_spec, ["numba", "llvmlite"]):  # found, not imported
        files += Path(str(library and library.origin)).parent.glob("_version.py*")
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    settings.pop("NUMBA_CACHE_DIR", None)
    context = repr((sys.version, sorted(settings.items()))).encode()
    return hashlib.sha256(b"".join([context, *map(Path.read_bytes, files)])).hexdigest()[:24]
