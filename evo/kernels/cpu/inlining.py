"""Compile only a kernel to machine code, and not each function that is inlined into it.

Numba optimises every callee and emits its code, at each depth of calls, and then does it all again
for the caller. That is a third of a first run's wait.
"""

# mypy: disable-error-code="misc"

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary


@contextmanager
def callees_left_as_ir(codegen: Any) -> Iterator[None]:
    """For use under Numba's compiler lock."""
    usual, codegen._library_class = codegen._library_class, _Library
    try:
        yield
    finally:
        codegen._library_class = usual


class _Library(JITCodeLibrary):
    """It stays as IR, to be linked into others, until the address of a function is asked for."""

    _is_emitted = False

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if not self._is_emitted and any(f.name == name for f in self.get_defined_functions()):
            self._is_emitted = True
            super()._optimize_final_module()
            super()._finalize_final_module()
        return int(super().get_pointer_to_function(name))

    @property
    def codegen(self) -> Any:
        return self._codegen if self._is_emitted else SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
