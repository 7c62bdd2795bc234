"""Fill an array from a scalar function of row and column."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...scalar import Array, Scalar, uint32, uint64
from ..lanes import WIDEST
from .queue import claim

_BATCH = 1024


def fill_kernel(function: Scalar, changes: Scalar | None) -> Callable[..., None]:
    is_selective, is_changed = changes is not None, changes or function

    def fill(queue: Array, out: Array, args: Any) -> None:
        # Nothing in `args` can overlap the stack, and knowing that lets the compiler vectorise.
        batch = _on_stack(out.dtype)
        while True:
            first, last = claim(queue)
            if first == last:
                return
            for row in range(first, last):
                for start in range(0, out.shape[1], _BATCH):
                    start = max(start, 0)  # tells the compiler to omit negative-index checks
                    count = min(_BATCH, out.shape[1] - start)
                    if not is_selective:
                        for offset in range(count):
                            batch[offset] = function(row, start + offset, *args)
                        for offset in range(count):
                            out[row, start + offset] = batch[offset]
                        continue

                    flags, columns, chosen = _on_stack(uint32), _on_stack(uint32), uint64(0)
                    for offset in range(count):
                        flags[offset] = is_changed(row, start + offset, *args)
                    for offset in range(count):
                        columns[chosen] = start + offset
                        chosen += flags[offset]
                    for spare in range(uint64(WIDEST)):  # pad, to avoid a scalar tail loop
                        columns[chosen + spare] = 0
                    for place in range((np.int64(chosen) + WIDEST - 1) // WIDEST * WIDEST):
                        batch[place] = function(row, columns[place], *args)
                    for place in range(chosen):
                        out[row, columns[place]] = batch[place]

    return fill


@intrinsic
def _on_stack(_, kind):
    def emit(context, builder, signature, args):
        element = context.get_data_type(kind.dtype)
        return cgutils.alloca_once(builder, element, size=_BATCH + WIDEST)

    return types.CPointer(kind.dtype)(kind), emit
