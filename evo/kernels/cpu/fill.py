"""Fill an array from a scalar function of row and column."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from collections.abc import Callable
from typing import Any

from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic

from ..scalar import Array
from .compiling import kernel
from .threads import claim

_BATCH = 1024


def fill_kernel(function: Callable[..., Any]) -> Callable[..., None]:
    def fill(queue: Array, out: Array, args: Any) -> None:
        # Nothing in `args` can overlap the stack, and knowing that lets the compiler vectorise.
        batch = carray(_on_stack(out), _BATCH)
        while True:
            first, last = claim(queue)
            if first == last:
                return
            for row in range(first, last):
                for start in range(0, out.shape[1], _BATCH):
                    start = max(start, 0)  # spares every index the check for wrapping round
                    count = min(_BATCH, out.shape[1] - start)
                    for offset in range(count):
                        batch[offset] = function(row, start + offset, *args)
                    for offset in range(count):
                        out[row, start + offset] = batch[offset]

    return kernel(fill, f"{function.__module__}.{function.__qualname__}")


@intrinsic
def _on_stack(_, like):
    def emit(context, builder, signature, args):
        return cgutils.alloca_once(builder, context.get_data_type(like.dtype), size=_BATCH)

    return types.CPointer(like.dtype)(like), emit
