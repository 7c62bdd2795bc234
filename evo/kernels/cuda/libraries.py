"""The one place that imports CuPy and numba-cuda, and that launches a kernel."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np

# numba-cuda 0.30 refers to this alias as it loads, and NumPy 2.5 removed it.
vars(np).setdefault("row_stack", np.vstack)

import cupy
from numba import cuda
from numba.cuda.dispatcher import CUDACache

from ..caching import ByName, named

__all__ = ["THREADS_PER_BLOCK", "cuda", "cupy", "jit", "launch", "raw_kernel", "wait"]

THREADS_PER_BLOCK = 64  # small, because a rollout thread holds a whole network in registers
_VERSION = version("numba-cuda")


class _Cache(ByName, CUDACache):  # type: ignore[misc]
    pass


def jit(function: Callable[..., None], *closure: object) -> Any:
    """`closure` must tell it from every other function of its name."""
    return _Cache.serve(cuda.jit(named(function, repr((_VERSION, closure)))))


def launch(kernel: Any, threads: int, *args: Any) -> None:
    """Start a kernel of `jit` on at least `threads` threads."""
    with _memory_errors(), warnings.catch_warnings():
        # A lone champion's validation cannot fill a GPU, and that is no fault.
        warnings.filterwarnings("ignore", ".*Grid size")
        # CuPy may remark that numba-cuda means the default stream, which is what we mean too.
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
    """After a long launch. It keeps the queue short, so Ctrl-C is heard as soon as one ends."""
    cuda.synchronize()


@contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if "OUT_OF_MEMORY" in str(error):  # the driver's word, whichever layer raised it
            raise MemoryError(str(error)) from error
        raise
