"""The kernels' side of the queue of jobs that ../threads.py shares between threads."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import os
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ...scalar import Array, Integer, scalar
from ..threads import BELL, CANCELLED, GRAIN, JOBS, NEXT, TURN

_MOST_SPINS = 2**17  # how long a thread spins for its turn to run Python: about a millisecond
_MOST_YIELDS = 2**12  # how long a helper stays awake between kernels: about a millisecond
_yield_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)


@scalar
def claim(queue: Array) -> tuple[Integer, Integer]:
    """Claim the next range of jobs, which is empty when none is left.

    The first claim also signals that the GIL has been released: it wakes the spinning helpers and
    clears the flag of `threads.in_threads`. An empty claim spins briefly to take that flag.
    """
    first = _fetch_and_add(np.int64(queue.ctypes.data) + 8 * NEXT, queue[GRAIN])
    last = first if cancelled(queue) else max(first, min(first + queue[GRAIN], queue[JOBS]))
    if queue[BELL] and first == 0:
        _fetch_and_add(queue[BELL], 1)
    if queue[TURN] and first == 0:
        _exchange(queue[TURN], 0)
    for _ in range(_MOST_SPINS if queue[TURN] and first == last else 0):
        if not _exchange(queue[TURN], 1):
            break
    return first, last


def linger(watched: Array, value: int, cleared: Array) -> None:
    """Clear any flag in `cleared`, and wait a moment for watched[0] to differ from `value`."""
    if len(cleared):
        cleared[0] = 0
    for _ in range(_MOST_YIELDS):
        if _load_afresh(watched, 0) != value:
            return
        _yield_core()


@scalar
def cancelled(queue: Array) -> Any:
    return _load_afresh(queue, CANCELLED) != 0


@intrinsic
def _fetch_and_add(_, address, amount):
    def emit(context, builder, signature, args):
        place = builder.inttoptr(args[0], args[1].type.as_pointer())
        return builder.atomic_rmw("add", place, args[1], "monotonic")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def _exchange(_, address, value):
    def emit(context, builder, signature, args):
        place = builder.inttoptr(args[0], args[1].type.as_pointer())
        return builder.atomic_rmw("xchg", place, args[1], "monotonic")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def _load_afresh(_, queue, index):
    def emit(context, builder, signature, args):
        data = context.make_array(queue)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(data, [args[1]]), "monotonic", align=8)

    return types.int64(queue, types.intp), emit
