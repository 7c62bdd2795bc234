"""Compile a CPU kernel on its first call, or load it from an earlier process's."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from numba import config, njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ...errors import UsageError
from ..caching import ByName, named
from ..scalar import FLAGS, Function
from .inlining import callees_left_as_ir


def kernel(function: Function, fingerprint: str = "", allocates: bool = True) -> Function:
    """It releases the GIL.

    One that allocates counts references to arrays, and a scalar function that branches round an
    array then has the threads fight over its count.
    """
    if config.DISABLE_JIT:
        raise UsageError(
            "evo's kernels cannot run without Numba's compiler; unset NUMBA_DISABLE_JIT (to debug "
            "a compiled environment as Python, use --evaluator gymnasium)"
        )
    compiler = njit(nogil=True, _nrt=allocates, **FLAGS)
    dispatcher = _Cache.serve(compiler(named(function, fingerprint)))
    lightly = callees_left_as_ir(dispatcher.targetctx.codegen())
    dispatcher._compiler.compile = lightly(dispatcher._compiler.compile)
    return cast(Function, dispatcher)


def remembered(key: str, make: Callable[[], Any]) -> Any:
    """Machine code of our own making, kept beside the kernels."""

    def program() -> None:
        pass

    files = getattr(kernel(program, key)._cache, "_cache_file", None)  # type: ignore[attr-defined]
    code = files and files.load(key)
    if code is None:
        code = make()
        with suppress(OSError):
            if files:
                files.save(key, code)
    return code


class _Cache(ByName, FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first spend half a second importing all that it can compile, SciPy too."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)
