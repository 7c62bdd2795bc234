"""A GPU made of a simulated grid and the strict stand-in for CuPy."""

from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import strict_cupy
from numba.cuda.simulator.kernel import FakeCUDAKernel

from evo.kernels import choose
from evo.kernels.cpu.device import Cpu
from evo.kernels.cuda import device, libraries
from evo.kernels.cuda.driver import Driver

LIVE = -8  # among the arguments of the rollouts' kernel


class CheckedArray:
    """An array as a kernel sees it. A GPU would let a stray index through; this does not."""

    def __init__(self, memory):
        self._memory, self.shape, self.size = memory, memory.shape, memory.size

    def _checked(self, index):
        """Refuse a negative or a missing index. NumPy itself refuses one that is too large."""
        parts = index if type(index) is tuple else (index,)
        if len(parts) != len(self.shape) or min(parts) < 0:
            raise IndexError(f"{parts} is outside {self.shape}")
        return parts

    def __getitem__(self, index):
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
    """Run a grid's threads one after another, which is quicker and safe: they share no memory."""
    own = SimpleNamespace()
    with patch.dict(function.__globals__, cuda=own):
        for thread in reversed(range(grid[0] * grid[1])):
            own.grid = lambda axes, thread=thread: thread
            function(*args)


def _run_as_threads(function, grid, args):
    FakeCUDAKernel(function, device=False)[grid](*args)


def use_cpu_kernels(monkeypatch):
    """Make the simulated GPU quick enough for a default run, whose grids would take hours.

    The CPU's compiled kernels work on the stand-in's memory, and their arguments are checked as a
    launch's are. All the code that calls them, and the matrix products of layers, stay the GPU's.
    """
    cpu, on_device = Cpu(1), strict_cupy.DeviceArray
    forward, backward = device.Cuda.forward, device.Cuda._backward

    def memory_of(value):
        _kernel_argument(value)
        return value.memory if isinstance(value, on_device) else value

    def quick_fill(self, out, function, *args, **hints):
        cpu.fill(memory_of(out), function, *map(memory_of, args), **hints)

    def quick_forward(self, architecture, genes, rows):
        if architecture.layers:
            return forward(self, architecture, genes, rows)
        rows = memory_of(self.xp.ascontiguousarray(rows))
        return on_device(cpu.forward(architecture, memory_of(genes), rows).copy())

    def quick_backward(self, architecture, genes, rows, gradient):
        if architecture.layers:
            return backward(self, architecture, genes, rows, gradient)
        rows = memory_of(self.xp.ascontiguousarray(rows))
        _, back = cpu.forward_and_back(architecture, memory_of(genes), rows)
        return on_device(back(gradient.memory).copy())

    def quick_rollouts(self, dynamics, architecture, genes, episodes):
        outcome = cpu.rollouts(dynamics, architecture, memory_of(genes), episodes)
        return outcome._make(map(on_device, outcome))

    monkeypatch.setattr(device.Cuda, "fill", quick_fill)
    monkeypatch.setattr(device.Cuda, "forward", quick_forward)
    monkeypatch.setattr(device.Cuda, "_backward", quick_backward)
    monkeypatch.setattr(device.Cuda, "rollouts", quick_rollouts)


def install(monkeypatch):
    """Make "cuda" this GPU, of one multiprocessor.

    It lists its `launches`, and only lists them unless `running`. With `threaded`, those of
    numba-cuda run on its own simulator.
    """
    state = SimpleNamespace(
        launches=[], running=True, threaded=False, traffic=strict_cupy.traffic, failure=None
    )

    def is_run(**launch):
        if state.failure:
            raise state.failure
        state.launches.append(SimpleNamespace(**launch))
        return state.running

    class Kernel:
        def __init__(self, function):
            self.function = self.py_func = function

        def __getitem__(self, grid):
            def launch(*args):
                if is_run(function=self.function, code=None, grid=grid, args=args):
                    run = _run_as_threads if state.threaded else _run_in_turn
                    run(self.function, grid, list(map(_kernel_argument, args)))

            return launch

    class RawKernel(strict_cupy.RawKernel):
        def __call__(self, grid, block, args):
            if is_run(function=None, code=self.code, grid=(*grid, *block), args=args):
                super().__call__(grid, block, args)
            elif self.name == "rollouts":  # the host would launch it for ever
                args[LIVE][...] = 0

    def synchronize():
        strict_cupy.traffic.waits += 1

    monkeypatch.setattr(libraries, "cuda", SimpleNamespace(jit=Kernel, synchronize=synchronize))
    cupy = strict_cupy.new_module(2**30, RawKernel)
    for module in device, libraries:
        monkeypatch.setattr(module, "cupy", cupy)
    monkeypatch.setattr(choose, "find_driver", lambda: Driver((13, 0), (9, 0)))
    monkeypatch.setattr(choose, "open_gpu", cache(choose.open_gpu.__wrapped__))
    return state
