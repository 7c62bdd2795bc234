"""Share numbered jobs between threads. Each claims more from a common counter when it runs out."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..device import Answer
from ..host import available_cores
from ..scalar import Array, Integer, scalar

# A queue is an int64 array. What changes often has a cache line to itself.
_JOBS, _GRAIN, _CANCELLED, _TURN, _NEXT = 0, 1, 2, 3, 16
_SMALL_COST = 200_000  # in multiply-adds: less than it costs to wake a thread
_BRIEF_COST = 10**9  # too soon over to keep Ctrl-C waiting
_MOST_SPINS = 2**17  # for a turn: about a millisecond
_own = threading.local()  # its `turn` is the address of the flag that `in_threads` shares


def share(
    kernel: Callable[..., None],
    *args: Any,
    threads: int,
    jobs: int,
    grain: int,
    job_cost: int,
    meanwhile: Callable[[], object] | None = None,
) -> None:
    """Run `kernel(queue, *args)` on each thread, until `jobs` are done, `grain` to a claim.

    One thread may first do what is wanted `meanwhile`, and then takes fewer jobs.
    """
    queue = np.zeros(2 * _NEXT, np.int64)
    queue[_JOBS], queue[_GRAIN] = jobs, grain
    queue[_TURN] = getattr(_own, "turn", 0) * (threads == 1)
    if jobs * job_cost < _SMALL_COST:
        kernel(queue, *args)
        return
    # Through long work the main thread only waits, so that it can hear Ctrl-C.
    is_main = threading.current_thread() is threading.main_thread()
    takes_part = jobs * job_cost < _BRIEF_COST or not is_main
    pool, helpers = _pool(threads, os.getpid()), min(threads, -(-jobs // grain)) - takes_part

    def help_out(other_work: Callable[[], object] | None) -> None:
        if other_work:
            other_work()
        kernel(queue, *args)

    try:
        running = [pool.submit(help_out, None if n else meanwhile) for n in range(helpers)]
        if takes_part:
            kernel(queue, *args)
            running = [thread for thread in running if not thread.cancel()]
        else:
            while wait(running, timeout=0.2).not_done:
                pass
        for thread in running:
            thread.result()
    finally:
        queue[_CANCELLED] = 1


def in_threads(jobs: Sequence[Callable[[], Answer]], threads: int) -> list[Answer]:
    """Call the functions on so many threads. After Ctrl-C, those under way are left to end.

    A thread that finds the GIL taken goes to sleep, and waking it takes longer than most kernels.
    So a flag says that one of the threads is in Python, and the others spin at the end of their
    kernels until it has entered its next. The flag is only advice: the GIL keeps them safe.
    """
    pool, flag = ThreadPoolExecutor(threads, thread_name_prefix="evo"), np.zeros(1, np.int64)

    def in_turns(job: Callable[[], Answer]) -> Answer:
        _own.turn = flag.ctypes.data
        try:
            return job()
        finally:
            flag[0] = 0

    try:
        running = [pool.submit(in_turns, job) for job in jobs]
        while wait(running, timeout=0.2).not_done:
            pass
        return [job.result() for job in running]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@scalar
def claim(queue: Array) -> tuple[Integer, Integer]:
    """The next range of jobs, which is empty when none is left."""
    first = _fetch_and_add(queue, _NEXT, queue[_GRAIN])
    last = first if cancelled(queue) else max(first, min(first + queue[_GRAIN], queue[_JOBS]))
    if queue[_TURN] and first == 0:
        _exchange(queue[_TURN], 0)
    for _ in range(_MOST_SPINS if queue[_TURN] and first == last else 0):
        if not _exchange(queue[_TURN], 1):
            break
    return first, last


@scalar
def cancelled(queue: Array) -> Any:
    return _load_afresh(queue, _CANCELLED) != 0


@intrinsic
def _fetch_and_add(_, queue, index, amount):
    def emit(context, builder, signature, args):
        data = context.make_array(queue)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "monotonic")

    return types.int64(queue, types.intp, types.int64), emit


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


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, because a forked child inherits the pool but not its threads."""
    # Jobs that run side by side, each on so many threads, share one pool.
    return ThreadPoolExecutor(max(threads, available_cores()), thread_name_prefix="evo")
