"""A stand-in for CuPy that is stricter than it: what works here works there.

It offers only the functions listed below and, through NumPy's protocols, those that the installed
CuPy has under the same name. It checks each call against CuPy's own signature,
refuses to mix with host arrays or to use a CUDA library that the extras do not install, and counts
the bytes copied to the host.
"""

import ctypes
import inspect
import numbers
import operator
import re
import subprocess
import tempfile
from functools import cache
from types import SimpleNamespace

import cupy as real_cupy
import numpy as np
from helpers import requirements
from numpy.lib.mixins import NDArrayOperatorsMixin

traffic = SimpleNamespace(to_host=0, waits=0, libraries=set())

# What CuPy loads at the first call of a function. Its fft, linalg and random are not offered.
_FUNCTIONS_BY_LIBRARY = {
    "cublas": ["corrcoef", "cov", "dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot"],
    "cufft": ["convolve", "correlate", "poly", "polymul"],
    "cusolver": ["polyfit", "roots"],
}


@cache
def _installed_by(extra):
    return {part for r in requirements(extra) if r.name == "cuda-toolkit" for part in r.extras}


def _load_library_of(name):
    for library, functions in _FUNCTIONS_BY_LIBRARY.items():
        if name in functions:
            traffic.libraries.add(library)
            for extra in ("cuda12", "cuda13"):
                assert library in _installed_by(extra), f"{name} needs {library} in {extra}"


@cache
def signature_of(function):
    """Compiled functions give their signature only as the first line of their docstring."""
    try:
        return inspect.signature(function)
    except ValueError:
        parameters = re.search(r"\((.*)\)", function.__doc__.splitlines()[0])[1]
        untyped = re.sub(r"\b(int|Py_ssize_t|str|tuple|bool) (?=\w)|\\", "", parameters)
        return inspect.signature(eval(f"lambda {untyped}: None"))


def _unwrapped(value):
    if isinstance(value, DeviceArray):
        return value.memory
    if isinstance(value, list) and all(isinstance(item, DeviceArray) for item in value):
        return list(map(_unwrapped, value))
    if isinstance(value, np.ndarray | list):
        raise TypeError("a host array was mixed into a device expression")
    return tuple(map(_unwrapped, value)) if isinstance(value, tuple) else value


def _on_device(twin, real=None):
    def call(*args, **keywords):
        if real:
            signature_of(real).bind(*args, **keywords)
        assert keywords.get("kind") in (None, "stable"), "CuPy has one kind of sort"
        result = twin(*_unwrapped(args), **dict(_unwrapped(tuple(keywords.items()))))
        return DeviceArray(result) if isinstance(result, np.ndarray | np.generic) else result

    return call


class DeviceArray(NDArrayOperatorsMixin):
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if not all(
            isinstance(x, DeviceArray | numbers.Number | np.ndarray | np.bool_) for x in inputs
        ):
            return NotImplemented  # as CuPy does for a traced array, or a tuple of indices
        getattr(getattr(real_cupy, ufunc.__name__), method)
        _load_library_of(ufunc.__name__)
        return _on_device(getattr(ufunc, method))(*inputs, **keywords)

    def __array_function__(self, function, types, args, keywords):
        if not all(issubclass(kind, DeviceArray) for kind in types):
            return NotImplemented
        if function is np.asarray:
            return asarray(*args, **keywords)
        _load_library_of(function.__name__)
        return _on_device(function, getattr(real_cupy, function.__name__))(*args, **keywords)

    def __init__(self, memory):
        self.memory = np.asarray(memory)  # a reduction stays on the device too
        for name in ("shape", "ndim", "size", "dtype", "nbytes", "base"):
            setattr(self, name, getattr(self.memory, name))

    @property
    def __cuda_array_interface__(self):
        return self.memory.__array_interface__

    def __array__(self, *args, **keywords):
        raise TypeError("implicit conversion to a host array")

    def __len__(self):
        return len(self.memory)

    def __iter__(self):
        raise TypeError("iterating costs a transfer for each element")

    def __setitem__(self, index, value):
        if np.ndim(_unwrapped(value)) == 0:
            assert isinstance(value, numbers.Number | DeviceArray)
        self.memory[_unwrapped(index)] = _unwrapped(value)

    T = property(lambda self: DeviceArray(self.memory.T))
    __getitem__ = _on_device(operator.getitem)


def _converter(kind):
    def convert(array):
        assert array.ndim == 0
        return kind(asnumpy(array))

    return convert


for _kind in (int, float, bool):
    setattr(DeviceArray, f"__{_kind.__name__}__", _converter(_kind))
_REDUCTIONS = ["any", "all", "argmax", "max", "mean", "min", "sum"]
for _name in [*_REDUCTIONS, "astype", "copy", "ravel", "reshape", "swapaxes", "transpose", "view"]:
    _method = _on_device(getattr(np.ndarray, _name), getattr(real_cupy.ndarray, _name))
    setattr(DeviceArray, _name, _method)


def asarray(*args, **keywords):
    given = signature_of(real_cupy.asarray).bind(*args, **keywords).arguments
    if isinstance(given["a"], DeviceArray):
        return DeviceArray(np.asarray(given["a"].memory, given.get("dtype")))
    return DeviceArray(np.array(given["a"], given.get("dtype")))


def asnumpy(array):
    traffic.to_host += array.memory.nbytes
    traffic.waits += 1
    return array.memory.copy()


def _empty(shape, dtype):
    """Unwritten memory is loud."""
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 2**30, dtype)


_ON_THE_HOST = """
#include <math.h>
#include <string.h>
#define __global__
extern "C" { struct Index { int x; } blockIdx, blockDim, threadIdx; }
static float __int_as_float(int bits) { float x; memcpy(&x, &bits, 4); return x; }
"""


class RawKernel:
    """CUDA C, compiled for this CPU and called for one thread after another."""

    def __init__(self, code, name):
        with tempfile.TemporaryDirectory() as folder:
            command = ["g++", "-x", "c++", "-shared", "-fPIC", "-o", f"{folder}/kernel.so", "-"]
            subprocess.run(command, input=(_ON_THE_HOST + code).encode(), check=True)
            self._library, self._name = ctypes.CDLL(f"{folder}/kernel.so"), name

    def __call__(self, grid, block, args):
        arrays = [each.memory for each in args if isinstance(each, DeviceArray)]
        assert all(array.flags.c_contiguous and array.itemsize == 4 for array in arrays)
        given = [
            each.memory.ctypes
            if isinstance(each, DeviceArray)
            else np.ctypeslib.as_ctypes(np.array(each))
            for each in args
        ]
        places = [
            ctypes.c_int.in_dll(self._library, n) for n in ("blockIdx", "blockDim", "threadIdx")
        ]
        for thread in range(grid[0] * block[0]):
            for place, value in zip(
                places, (thread // block[0], block[0], thread % block[0]), strict=True
            ):
                place.value = value
            self._library[self._name](*given)


def new_module(free_bytes):
    names = ["argsort", "ascontiguousarray", "ones", "where", "zeros"]
    twins = {name: getattr(np, name) for name in names} | {"empty": _empty}
    runtime = SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceProperties=lambda device: {"name": b"Simulated", "multiProcessorCount": 1},
        memGetInfo=lambda: (free_bytes, free_bytes),
    )
    return SimpleNamespace(
        **{name: _on_device(twin, getattr(real_cupy, name)) for name, twin in twins.items()},
        RawKernel=RawKernel,
        asarray=asarray,
        asnumpy=asnumpy,
        cuda=SimpleNamespace(runtime=runtime),
        get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
    )
