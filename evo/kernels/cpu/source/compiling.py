"""Compile a kernel with Numba, into object code that runs without it."""

# mypy: disable-error-code="misc"

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import binding
from numba import njit, typeof, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock

from ...scalar import FLAGS, register_scalars
from .entry import ALLOCATOR, entry_module


def object_code(function: Callable[..., Any], args: tuple[Any, ...], allocates: bool) -> bytes:
    """Compile a function for the types of these arguments, behind an entry that Python can call."""
    dispatcher = njit(no_cpython_wrapper=True, _nrt=allocates, **FLAGS)(function)
    codegen, signature = dispatcher.targetctx.codegen(), tuple(map(_type_of, args))
    with global_compiler_lock:
        register_scalars()
        dispatcher.targetctx.refresh()  # Numba's own runtime is compiled in the usual way
        with _left_as_ir(codegen):
            dispatcher.compile(signature)
        compiled, library = dispatcher.overloads[signature], _Unoptimised(codegen, "kernel")
        with compiled.target_context.push_code_library(library):
            library.add_ir_module(entry_module(compiled))
        library.add_llvm_module(binding.parse_assembly(ALLOCATOR))
        library.add_linking_library(compiled.library)
        library.finalize()
        JITCodeLibrary._optimize_final_module(library)
        return bytes(codegen._tm.emit_object(library._final_module))


def _type_of(value: Any) -> Any:
    """Return a value's Numba type. An array's holds only what `launching._signature` records."""
    if isinstance(value, np.ndarray):
        return typeof(value).copy(layout="C" if value.flags.c_contiguous else "A", readonly=False)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(list(map(_type_of, value)), type(value))
    return typeof(value)


@contextmanager
def _left_as_ir(codegen: Any) -> Iterator[None]:
    """Stop Numba from optimising and emitting each callee, which takes a third of a first run."""
    usual, codegen._library_class = codegen._library_class, _Unoptimised
    try:
        yield
    finally:
        codegen._library_class = usual


class _Unoptimised(JITCodeLibrary):
    """A library that stays as LLVM's IR, to be linked into others."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
