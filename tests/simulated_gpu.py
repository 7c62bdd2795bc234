"""A GPU made of a simulated grid and the strict stand-in for CuPy."""

from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import strict_cupy
from numba.cuda.simulator.kernel import FakeCUDAKernel

from evo.kernels import choose
from evo.kernels.cuda import device, libraries
from evo.kernels.cuda.driver import Driver


class CheckedArray:
    """An array as a kernel sees it. A GPU would let a stray index through; this does not."""

    def __init__(self, memory):
        self._memory, self.shape, self.size = memory, memory.shape, memory.size

    def _checked(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        if not all(0 <= part < size for part, size in zip(parts, self.shape, strict=True)):
            raise IndexError(f"{parts} is outside {self.shape}")
        return parts

    def __getitem__(self, index):
        if isinstance(index, tuple) and isinstance(index[1], slice):
            self._checked((index[0], index[1].start))
            return CheckedArray(self._memory[index])
        return self._memory[self._checked(index)]

    def __setitem__(self, index, value):
        self._memory[self._checked(index)] = value


def _kernel_argument(value):
    if isinstance(value, strict_cupy.DeviceArray):
        assert value.size and value.memory.flags.c_contiguous
        return CheckedArray(value.memory)
    if isinstance(value, tuple):
        return tuple(map(_kernel_argument, value))
    assert type(value) in (int, np.int32, np.uint64, np.float32), f"a kernel was given {value!r}"
    return value


def _run_in_turn(function, grid, args):
    """No kernel shares memory between threads, so one after another will do, and is quicker."""
    local = SimpleNamespace(array=lambda size, dtype: CheckedArray(np.full(size, np.nan, dtype)))
    cuda = SimpleNamespace(grid=lambda _: thread, local=local)
    with patch.dict(function.__globals__, cuda=cuda):
        for thread in reversed(range(grid[0] * grid[1])):  # noqa: B007
            function(*args)


def _run_as_threads(function, grid, args):
    FakeCUDAKernel(function, device=False)[grid](*args)


def install(monkeypatch):
    """Make "cuda" this GPU. It lists its `launches`, and only lists them unless `running`.

    With `threaded`, they run on numba-cuda's own simulator.
    """
    state = SimpleNamespace(
        launches=[], running=True, threaded=False, traffic=strict_cupy.traffic, failure=None
    )

    class Kernel:
        def __init__(self, function):
            self.function = self.py_func = function

        def __getitem__(self, grid):
            def launch(*args):
                if state.failure:
                    raise state.failure
                state.launches.append(SimpleNamespace(function=self.function, grid=grid, args=args))
                if state.running:
                    run = _run_as_threads if state.threaded else _run_in_turn
                    run(self.function, grid, list(map(_kernel_argument, args)))

            return launch

    def synchronize():
        strict_cupy.traffic.waits += 1

    monkeypatch.setattr(libraries, "cuda", SimpleNamespace(jit=Kernel, synchronize=synchronize))
    monkeypatch.setattr(device, "cupy", strict_cupy.new_module(free_bytes=2**30))
    monkeypatch.setattr(choose, "find_driver", lambda: Driver((13, 0), (9, 0)))
    monkeypatch.setattr(choose, "open_gpu", cache(choose.open_gpu.__wrapped__))
    return state
