"""A stand-in for CuPy that is stricter than it: what works here works there.

It offers only the functions listed below, checks each call against the installed CuPy's own
signature, refuses to mix with host arrays, and counts the bytes copied to the host.
"""

import inspect
import numbers
import operator
import re
from functools import cache
from types import SimpleNamespace

import cupy as real_cupy
import numpy as np

traffic = SimpleNamespace(to_host=0)


@cache
def signature_of(function):
    """Compiled functions give their signature only as the first line of their docstring."""
    try:
        return inspect.signature(function)
    except ValueError:
        parameters = re.search(r"\((.*)\)", function.__doc__.splitlines()[0])[1]
        untyped = re.sub(r"\bint (?=\w)|\\", "", parameters)
        return inspect.signature(eval(f"lambda {untyped}: None"))


def _unwrapped(value):
    if isinstance(value, DeviceArray):
        return value.memory
    if isinstance(value, np.ndarray | list):
        raise TypeError("a host array was mixed into a device expression")
    return tuple(map(_unwrapped, value)) if isinstance(value, tuple) else value


def _on_device(twin, real=None):
    def call(*args, **keywords):
        if real:
            signature_of(real).bind(*args, **keywords)
        assert keywords.get("kind") in (None, "stable"), "CuPy has one kind of sort"
        return DeviceArray(twin(*_unwrapped(args), **keywords))

    return call


class DeviceArray:
    __array_ufunc__ = None

    def __init__(self, memory):
        self.memory = np.asarray(memory)  # a reduction stays on the device too
        for name in ("shape", "ndim", "size", "dtype", "nbytes"):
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

    __getitem__ = _on_device(operator.getitem)


def _converter(kind):
    def convert(array):
        assert array.ndim == 0
        return kind(asnumpy(array))

    return convert


for _kind in (int, float, bool):
    setattr(DeviceArray, f"__{_kind.__name__}__", _converter(_kind))
for _name in ["add", "radd", "sub", "rsub", "mul", "rmul", "truediv", "pow", "neg", "invert"]:
    setattr(DeviceArray, f"__{_name}__", _on_device(getattr(np.ndarray, f"__{_name}__")))
for _name in ["any", "all", "mean", "min", "reshape", "sum"]:
    _method = _on_device(getattr(np.ndarray, _name), getattr(real_cupy.ndarray, _name))
    setattr(DeviceArray, _name, _method)


def asarray(*args, **keywords):
    given = signature_of(real_cupy.asarray).bind(*args, **keywords).arguments
    if isinstance(given["a"], DeviceArray):
        return DeviceArray(np.asarray(given["a"].memory, given.get("dtype")))
    return DeviceArray(np.array(given["a"], given.get("dtype")))


def asnumpy(array):
    traffic.to_host += array.memory.nbytes
    return array.memory.copy()


def _empty(shape, dtype):
    """Unwritten memory is loud."""
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 2**30, dtype)


def new_module(free_bytes):
    names = ["argsort", "ascontiguousarray", "isfinite", "ones", "where", "zeros"]
    twins = {name: getattr(np, name) for name in names} | {"empty": _empty}
    runtime = SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceProperties=lambda device: {"name": b"Simulated", "multiProcessorCount": 1},
        memGetInfo=lambda: (free_bytes, free_bytes),
    )
    return SimpleNamespace(
        **{name: _on_device(twin, getattr(real_cupy, name)) for name, twin in twins.items()},
        asarray=asarray,
        asnumpy=asnumpy,
        cuda=SimpleNamespace(runtime=runtime),
        get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
    )
