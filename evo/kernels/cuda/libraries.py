"""The one place that imports CuPy and numba-cuda, and that launches a kernel."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any

import numpy as np

# numba-cuda 0.30 refers to this alias as it loads, and NumPy 2.5 removed it.
vars(np).setdefault("row_stack", np.vstack)

import cupy
from numba import cuda
from numba.cuda.dispatcher import CUDACache

from .. import caching
from ..scalar import register_scalars

__all__ = ["THREADS_PER_BLOCK", "cuda", "cupy", "jit", "launch", "raw_kernel", "wait"]

THREADS_PER_BLOCK = 64  # small, because a rollout thread holds a whole network in registers
_VERSION = version("numba-cuda")


class _Cache(CUDACache):  # type: ignore[misc]
    """Numba's way of storing a kernel, with our files and keys in place of its own."""

    def __init__(self, function: Callable[..., None], key: str) -> None:
        super().__init__(function)
        self._key, pickled = key, vars(self)["_cache_file"]._dump
        self._cache_file = SimpleNamespace(
            load=partial(caching.load, "cuda"),
            save=lambda key, compiled: caching.save("cuda", key, pickled(compiled)),
        )

    def _index_key(self, signature: Any, codegen: Any) -> str:
        """Leave out Numba's hash of the closure, which differs from one process to the next."""
        return repr((self._key, signature, codegen.magic_tuple()))


def jit(function: Callable[..., None], *closure: object) -> Any:
    """Make a numba-cuda kernel. `closure` is a cache key among functions of the same name."""
    register_scalars()
    dispatcher = cuda.jit(function)
    with suppress(RuntimeError):  # Numba finds no folder that it can write
        dispatcher._cache = _Cache(function, repr((function.__name__, _VERSION, closure)))
    return dispatcher


def launch(kernel: Any, threads: int, *args: Any) -> None:
    """Start a kernel of `jit` on at least `threads` threads."""
    with _memory_errors(), warnings.catch_warnings():
        # Validating a single champion cannot fill a GPU, so ignore the low-occupancy warning.
        warnings.filterwarnings("ignore", ".*Grid size")
        # CuPy may warn that numba-cuda's stream 0 is the default stream, which is intended.
        warnings.filterwarnings("ignore", "Stream 0 is passed")
        kernel[-(-threads // THREADS_PER_BLOCK), THREADS_PER_BLOCK](*args)


def raw_kernel(source: str, name: str, block: int) -> Callable[..., None]:
    """Return a function of (blocks, *args) that starts CUDA C, which CuPy caches on disk."""
    kernel = cupy.RawKernel(source, name)

    def start(blocks: int, *args: Any) -> None:
        with _memory_errors():
            kernel((blocks,), (block,), args)

    return start


def wait() -> None:
    """Wait for the queued launches, so that Ctrl-C takes effect as soon as they end."""
    cuda.synchronize()


@contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if "OUT_OF_MEMORY" in str(error):  # the driver's error name, whichever library raised it
            raise MemoryError(str(error)) from error
        raise
