"""Call a kernel's machine code, which comes from the cache if it can, without importing Numba."""

import ctypes
import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np
from llvmlite import binding

from ...errors import UsageError
from ..caching import full_name, remembered
from .lanes import FEATURES

CPU = {"cpu": binding.get_host_cpu_name(), "features": FEATURES.flatten()}
ENTRY = "entry"  # the function of source/entry.py that each kernel's machine code exports
LOADING = threading.RLock()  # learners train in threads, and LLVM's context is not thread-safe

Entry = Callable[[tuple[Any, ...], tuple[Any, ...]], int | bytes | None]
_entry_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)


class Kernel:
    """A function of `source/`, compiled for each combination of argument types that it is given.

    `name` is "module.function". If `options` are given, that function is a factory, which makes the
    kernel from them. A kernel takes arrays, numbers and tuples of those, returns an integer or
    nothing, and releases the GIL. With `allocates`, the kernel may create arrays, but it then uses
    reference counting, which can stop a loop from vectorising.
    """

    def __init__(self, name: str, *options: Any, allocates: bool = True) -> None:
        if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
            raise UsageError(
                "evo's kernels cannot run without Numba's compiler; unset NUMBA_DISABLE_JIT (to "
                "debug a compiled environment as Python, use --evaluator gymnasium)"
            )
        self._name, self._options, self._allocates = name, options, allocates
        self._versions: dict[str, tuple[Entry, Any]] = {}  # by signature: the entry and its engine
        self._latest: tuple[Entry, tuple[Any, ...]] = (lambda args, types: None), ()

    def __call__(self, *args: Any) -> int:
        entry, types = self._latest
        result = entry(args, types)  # None if the types have changed since the last call
        if result is None:
            self._latest = entry, types = self._version_for(args), tuple(_types_in(args))
            result = entry(args, types)
        if isinstance(result, int):
            return result
        error, arguments, _ = pickle.loads(result or b"")
        raise error(*arguments)

    def _version_for(self, args: tuple[Any, ...]) -> Entry:
        if (signature := _signature(args)) not in self._versions:
            with LOADING:
                if signature not in self._versions:
                    self._versions[signature] = self._load(signature, args)
        return self._versions[signature][0]

    def _load(self, signature: str, args: tuple[Any, ...]) -> tuple[Entry, Any]:
        def compiled() -> bytes:
            from .source.compiling import object_code

            source = resolve_name(f"{__package__}.source.{self._name}")
            function = source(*self._options) if self._options else source
            return object_code(function, args, self._allocates)

        options = [full_name(each) if callable(each) else each for each in self._options]
        key = f"{self._name} {options} {signature} {CPU}"
        engine = engine_with([remembered("kernel", key, compiled)])
        return _entry_at(engine.get_function_address(ENTRY)), engine


kernel = cache(Kernel)


def target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_default_triple().create_target_machine(**CPU, opt=2, jit=True)


def engine_with(objects: Iterable[bytes]) -> Any:
    """Link object code into this process. Its functions last as long as the returned engine."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine())
    for code in objects:
        engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _signature(value: Any) -> str:
    """Describe all that a kernel's machine code assumes of an argument."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype.str}[{value.ndim}{'C' * value.flags.c_contiguous}]"
    items = ", ".join(map(_signature, value)) if isinstance(value, tuple) else ""
    return f"{type(value).__name__}({items})"


def _types_in(value: Any) -> Iterator[Any]:
    """List the classes and dtypes that the entry compares a later call's arguments with."""
    yield type(value)
    if isinstance(value, np.ndarray):
        yield value.dtype
    for item in value if isinstance(value, tuple) else ():
        yield from _types_in(item)
