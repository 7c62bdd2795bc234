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
import os
import pickle
import re
import subprocess
import tempfile
import time
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import cupy as real_cupy
import numpy as np
from cupy.cuda import nvrtc
from helpers import requirements
from numpy.lib.mixins import NDArrayOperatorsMixin

traffic = SimpleNamespace(to_host=0, waits=0, libraries=set())

# What CuPy loads at the first call of a function. Its fft, linalg and random are not offered.
_FUNCTIONS_BY_LIBRARY = {
    "cublas": ["corrcoef", "cov", "dot", "einsum", "inner", "kron", "matmul", "outer", "tensordot"],
    "cufft": ["convolve", "correlate", "poly", "polymul"],
    "cusolver": ["polyfit", "roots"],
}
_LIBRARY_OF = {name: library for library, own in _FUNCTIONS_BY_LIBRARY.items() for name in own}


@cache
def _installed_by(extra):
    return {part for r in requirements(extra) if r.name == "cuda-toolkit" for part in r.extras}


def _load_library_of(name):
    if library := _LIBRARY_OF.get(name):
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


@cache
def _require_call_to_fit(real, positional, *keywords):
    signature_of(real).bind(*range(positional), **dict.fromkeys(keywords))


def _unwrapped(value):
    if (kind := type(value)) is DeviceArray:
        return value.memory
    if kind is int or kind is slice:
        return value
    if isinstance(value, tuple):
        return tuple(map(_unwrapped, value))
    if isinstance(value, list) and all(isinstance(item, DeviceArray) for item in value):
        return list(map(_unwrapped, value))
    if isinstance(value, (np.ndarray, list)):
        raise TypeError("a host array was mixed into a device expression")
    return value


@cache
def _on_device(numpys, real=None):
    def call(*args, **keywords):
        if real:
            _require_call_to_fit(real, len(args), *keywords)
        if keywords:
            assert keywords.get("kind") in (None, "stable"), "CuPy has one kind of sort"
            keywords = {name: _unwrapped(value) for name, value in keywords.items()}
        result = numpys(*map(_unwrapped, args), **keywords)
        return DeviceArray(result) if isinstance(result, (np.ndarray, np.generic)) else result

    return call


class DeviceArray(NDArrayOperatorsMixin):
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        if not all(isinstance(x, _OPERANDS) for x in inputs):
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


_OPERANDS = DeviceArray, np.ndarray, np.bool_, numbers.Number
for _name in ("shape", "ndim", "size", "dtype", "nbytes", "base"):
    setattr(DeviceArray, _name, property(operator.attrgetter(f"memory.{_name}")))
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


_TESTS = Path(__file__).parent
_CHECKS = [
    "-fsanitize=kernel-address,bounds,signed-integer-overflow,shift,integer-divide-by-zero",
    *("--param=asan-instrumentation-with-call-threshold=0", "--param=asan-stack=0"),
    *("--param=asan-globals=0", "-ftrivial-auto-var-init=pattern", "-ffp-contract=off"),
]


def _kept(inputs, make):
    """Return a file with what a compiler makes of these inputs, which a later run finds again."""
    path = _TESTS / "__pycache__" / f"{sha256(repr(inputs).encode()).hexdigest()}.compiled"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        (partial := path.with_suffix(f".{os.getpid()}")).write_bytes(make())
        partial.replace(path)
    return path


@cache
def _gcc_version():
    return subprocess.run(["g++", "--version"], capture_output=True, check=True).stdout


def _built(source, *options, mode=ctypes.RTLD_LOCAL):
    """Compile and load C++. It holds the GIL while it runs, because there is only one grid."""

    def library():
        with tempfile.TemporaryDirectory() as folder:
            own, command = f"{folder}/kernel", ["g++", "-std=c++17", "-fPIC", "-w", "-c", *options]
            compiling = [*command, "-o", own, "-x", "c++", "-"]
            subprocess.run(compiling, input=source.encode(), check=True)
            subprocess.run(["g++", "-shared", "-o", f"{own}.so", own], check=True)
            return Path(f"{own}.so").read_bytes()

    return ctypes.PyDLL(str(_kept((source, options, _gcc_version()), library)), mode)


@cache
def _grid():
    run = _built(
        (_TESTS / "simulated_grid.cpp").read_text(), "-O1", mode=ctypes.RTLD_GLOBAL
    ).run_grid
    run.restype = ctypes.c_char_p
    return run


@cache
def _kernel(code, name):
    """Return its entry, the types of its parameters, and the extent of its own data."""
    _grid()
    source = f"{(_TESTS / 'simulated_cuda.h').read_text()}{code}\nEXPORT({name})"
    library = _built(source, "-fno-gnu-unique", *_CHECKS)
    types, extent = ctypes.create_string_buffer(256), np.zeros(2, np.uintp)
    library.describe_kernel(types, extent.ctypes)
    return library.call_kernel, types.value.decode(), extent


class RawKernel:
    """CUDA C, compiled for this CPU. It checks each argument, address and barrier."""

    def __init__(self, code, name):
        signature_of(real_cupy.RawKernel).bind(code, name)
        self.code, self.name = code, name

    def __call__(self, grid, block, args):
        entry, types, extent = _kernel(self.code, self.name)
        assert all(isinstance(each, DeviceArray | np.generic) for each in args)
        given = "".join(x.dtype.char + " *"[isinstance(x, DeviceArray)] for x in args)
        assert given == types, f"{self.name} takes {types!r}, and was given {given!r}"
        arrays = [each.memory for each in args if isinstance(each, DeviceArray)]
        assert all(array.flags.c_contiguous for array in arrays) and grid[0] > 0
        values = (np.uintp(x.memory.ctypes.data) if isinstance(x, DeviceArray) else x for x in args)
        slots = np.array([value.tobytes() for value in values], "S8")
        spans = [(x.ctypes.data, x.ctypes.data + x.nbytes) for x in (slots, *arrays)]
        spans = np.array([extent, *spans], np.uintp)
        problem = _grid()(entry, slots.ctypes, spans.ctypes, len(spans), *grid, *block)
        assert not problem, f"in {self.name}, {problem.decode()}"


def assembled(code, architecture):
    """Compile CUDA C with NVRTC and CuPy's own options, and return what a thread takes."""
    options = [f"-arch={architecture}", "-ftz=true", "--device-as-default-execution-space"]

    def compiled():
        program, began = nvrtc.createProgram(code, "kernel.cu", [], []), time.process_time()
        try:
            nvrtc.compileProgram(program, [*options, "--ptxas-options=-v"])
        except nvrtc.NVRTCError:
            raise AssertionError(nvrtc.getProgramLog(program)) from None
        outputs = [get(program) for get in (nvrtc.getProgramLog, nvrtc.getCUBIN, nvrtc.getPTX)]
        nvrtc.destroyProgram(program)
        return pickle.dumps([time.process_time() - began, *outputs])

    kept = _kept((code, options, nvrtc.getVersion()), compiled)
    seconds, log, cubin, ptx = pickle.loads(kept.read_bytes())
    return SimpleNamespace(seconds=seconds, cubin=cubin, ptx=ptx.decode(), **resources_in(log))


def resources_in(log):
    patterns = {"registers": r"[Uu]sed (\d+) registers", "local": r"(\d+) bytes stack frame"}
    return {n: max(map(int, re.findall(own, log)), default=None) for n, own in patterns.items()}


def new_module(free_bytes, raw_kernel=RawKernel):
    names = ["argsort", "ascontiguousarray", "ones", "where", "zeros"]
    offered = {name: getattr(np, name) for name in names} | {"empty": _empty}
    runtime = SimpleNamespace(
        getDevice=lambda: 0,
        getDeviceProperties=lambda device: {"name": b"Simulated", "multiProcessorCount": 1},
        memGetInfo=lambda: (free_bytes, free_bytes),
    )
    return SimpleNamespace(
        **{name: _on_device(own, getattr(real_cupy, name)) for name, own in offered.items()},
        RawKernel=raw_kernel,
        asarray=asarray,
        asnumpy=asnumpy,
        cuda=SimpleNamespace(runtime=runtime),
        get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
    )
