"""Files that survive a crash: written atomically, versioned, checksummed, and free of code."""

import errno
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from .errors import EvoError, UsageError
from .migrations.files import UPGRADES

Arrays = dict[str, NDArray[Any]]
Header = dict[str, Any]
OPENS_FOLDERS = hasattr(os, "O_DIRECTORY")  # Windows does not

_held: ContextVar[tuple[tuple[Path, int], ...]] = ContextVar("held", default=())


@dataclass(frozen=True)
class Format:
    """One kind of stored file: arrays and a JSON header, in a safetensors container.

    Each `version` after the first has an upgrade function in `evo.migrations`.
    """

    kind: str
    version: int
    max_bytes: int

    def save(self, path: Path, header: Header, arrays: Arrays) -> None:
        text = json.dumps({"kind": self.kind, "version": self.version, **header}, allow_nan=False)
        packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        packed["checksum"] = _checksum(text, packed)
        write_atomically(path, safetensors.numpy.save(packed, metadata={"evo": text}))

    @contextmanager
    def open(self, path: Path) -> Iterator[tuple[Header, Arrays]]:
        """Read a file of any version, and give its content as the current version has it."""
        with self.open_as_written(path) as (header, arrays):
            self.upgrade(header, arrays)
            yield header, arrays

    @contextmanager
    def open_as_written(self, path: Path) -> Iterator[tuple[Header, Arrays]]:
        if not path.is_file():
            raise UsageError(f"there is no {self.kind} at {path}; check the path")
        with self.interpreting(path):
            yield self._read(path)

    def upgrade(self, header: Header, arrays: Arrays) -> None:
        """Bring a file's content to the current version, in place."""
        for upgrade in UPGRADES[self.kind][header["version"] - 1 :]:
            upgrade(header, arrays)
        header["version"] = self.version

    @contextmanager
    def interpreting(self, path: Path | str) -> Iterator[None]:
        """Report any error in reading or interpreting a file as damage to that file."""
        try:
            yield
        except EvoError:
            raise
        except OSError as error:
            raise EvoError(f"cannot read {path}: {error}; check its permissions") from error
        except Exception as error:
            raise EvoError(
                f"{path} is damaged or is not an evo {self.kind}; use an intact copy"
            ) from error

    def _read(self, path: Path) -> tuple[Header, Arrays]:
        if path.stat().st_size > self.max_bytes:
            raise EvoError(
                f"{path} is over {self.max_bytes / 2**30:g} GiB, too large for a {self.kind}; "
                "check the path"
            )
        with safetensors.safe_open(path, framework="numpy") as file:
            text = file.metadata()["evo"]
            header = json.loads(text)
            if header["kind"] != self.kind or header["version"] < 1:
                raise ValueError("another kind of file")
            if header["version"] > self.version:
                raise EvoError(
                    f"{path} has {self.kind} format {header['version']}, from a newer evo; this "
                    f"one reads up to format {self.version}, so upgrade evo-nets"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        stored = arrays.pop("checksum")
        if stored.tobytes() != _checksum(text, arrays).tobytes():
            raise ValueError("the checksum differs")
        return header, arrays


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays that `under` gave this prefix, without it."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def shaped(array: NDArray[Any], shape: tuple[int, ...], dtype: type = np.float32) -> NDArray[Any]:
    """Require a stored array to have this shape and type, since kernels check no bounds."""
    if array.shape != shape or array.dtype != dtype or not array.size:
        raise ValueError(f"expected {dtype.__name__} {shape}, got {array.dtype} {array.shape}")
    return array


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace a file so that a crash at any moment leaves the old content or the new."""
    partial = partial_of(path)
    with writing(path):
        require_held(path)
        try:
            with partial.open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            require_held(path)  # the process may have been suspended as it wrote
            partial.replace(path)
        except BaseException:
            require_held(path)  # if the folder was replaced, the partial file is not ours to delete
            partial.unlink(missing_ok=True)
            raise
        if not OPENS_FOLDERS:
            return
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # the new name is durable only once its folder is
        finally:
            os.close(folder)


@contextmanager
def holding(marker: Path, flags: int) -> Iterator[int]:
    """Keep `marker` open, and allow writes in its folder only while its path names that same file.

    A lock alone is not enough: if the folder is deleted, another process can recreate and lock it.
    """
    with writing(marker):
        descriptor = os.open(marker, flags, 0o666)
    token = _held.set((*_held.get(), (marker.absolute(), descriptor)))
    try:
        yield descriptor
    finally:
        _held.reset(token)
        os.close(descriptor)


def take_lock(descriptor: int, wait: bool) -> bool:
    """Try to lock a file until it is closed. On a platform without locks this always succeeds."""
    from filelock import lock_descriptor

    try:
        return lock_descriptor(descriptor, blocking=wait)
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
    return True


def require_held(path: Path) -> None:
    """Refuse to write in a run's folder that has been deleted, moved or replaced."""
    for marker, descriptor in dict(_held.get()).items():
        if path.absolute().is_relative_to(marker.parent) and not _is_open(marker, descriptor):
            raise EvoError(
                f"{marker.parent} was deleted, moved or replaced while in use, so nothing more is "
                "written there; resume it where it is now, or start again in another folder"
            )


def open_held(path: Path, mode: str) -> IO[bytes]:
    """Open a file through the descriptor that locked it, as mandatory locks (SMB) require."""
    require_held(path)
    descriptor = dict(_held.get()).get(path.absolute())
    return path.open(mode) if descriptor is None else open(descriptor, mode, closefd=False)


def require_replaceable(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise UsageError(f"{path} already exists; give --force to replace it, or another --out")


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EvoError(
            f"cannot write {path}: {error.strerror}; use a writable folder with free space"
        ) from error


def _is_open(path: Path, descriptor: int) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False


def _checksum(text: str, arrays: Mapping[str, NDArray[Any]]) -> NDArray[np.uint8]:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.reshape(-1).data)
    return np.frombuffer(digest.digest(), np.uint8)
