"""Share numbered jobs between threads. Each claims more from a common counter when it runs out."""

# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..device import Answer
from ..scalar import Array, Integer, scalar
from . import compiling

# A queue is an int64 array. What changes often has a cache line to itself.
_JOBS, _GRAIN, _CANCELLED, _TURN, _BELL, _NEXT = 0, 1, 2, 3, 4, 16
_SMALL_COST = 200_000  # in multiply-adds: less than it costs to wake a thread
_BRIEF_COST = 10**9  # too soon over to keep Ctrl-C waiting
_MOST_SPINS = 2**17  # for a turn: about a millisecond
_MOST_YIELDS = 2**12  # between two kernels: likewise
_yield_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)
_bell = np.zeros(1, np.int64)  # changes when a kernel that wants helpers has let go of the GIL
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
    free = _free_helpers(os.getpid())
    helpers = [_hire(free) for _ in range(min(threads, -(-jobs // grain)) - takes_part)]
    queue[_BELL] = _bell.ctypes.data if helpers else 0

    def help_out(other_work: Callable[[], object] | None) -> None:
        if other_work:
            other_work()
        kernel(queue, *args)

    try:
        running = [
            helper.submit(partial(help_out, None if n else meanwhile))
            for n, helper in enumerate(helpers)
        ]
        if takes_part:
            kernel(queue, *args)
        else:
            _bell[0] += 1
            while wait(running, timeout=0.2).not_done:
                pass
        for helper, work in zip(helpers, running, strict=True):
            if not work.cancel():
                helper.linger_while_busy()
                work.result()
    finally:
        queue[_CANCELLED] = 1
        free += reversed(helpers)


class _Helper:
    """A thread that stays awake for a moment after its work, since more usually follows.

    Waking a thread takes as long as a small kernel, and the system often puts it on the core of the
    thread that woke it. Both sides wait in machine code, until the other has let go of the GIL.
    """

    def __init__(self) -> None:
        self._inbox: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()
        self._is_busy = np.zeros(1, np.int64)
        self.linger_while_busy()  # compiles now, and not behind the back of a caller who forks
        threading.Thread(target=self._serve, name="evo", daemon=True).start()

    def submit(self, function: Callable[[], None]) -> Future[None]:
        work: Future[None] = Future()
        self._inbox.put((function, work))
        return work

    def linger_while_busy(self) -> None:
        _linger(self._is_busy, 1, self._is_busy[:0])

    def _serve(self) -> None:
        while True:
            self._do(*self._inbox.get())
            rings = int(_bell[0])
            _linger(_bell, rings if self._inbox.empty() else -1, self._is_busy)

    def _do(self, function: Callable[[], None], work: Future[None]) -> None:
        if work.set_running_or_notify_cancel():
            self._is_busy[0] = 1
            try:
                function()
            except BaseException as error:
                work.set_exception(error)
            else:
                work.set_result(None)


def _hire(free: list[_Helper]) -> _Helper:
    """The latest to have worked is the likeliest to be awake."""
    with suppress(IndexError):
        return free.pop()
    return _Helper()


@cache
def _free_helpers(process: int) -> list[_Helper]:
    """Keyed by process, because a forked child inherits the list but not the threads."""
    return []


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
    first = _fetch_and_add(np.int64(queue.ctypes.data) + 8 * _NEXT, queue[_GRAIN])
    last = first if cancelled(queue) else max(first, min(first + queue[_GRAIN], queue[_JOBS]))
    if queue[_BELL] and first == 0:
        _fetch_and_add(queue[_BELL], 1)
    if queue[_TURN] and first == 0:
        _exchange(queue[_TURN], 0)
    for _ in range(_MOST_SPINS if queue[_TURN] and first == last else 0):
        if not _exchange(queue[_TURN], 1):
            break
    return first, last


@compiling.kernel
def _linger(watched: Array, value: int, cleared: Array) -> None:
    """Clear any flag in `cleared`, and wait a moment for watched[0] to differ from `value`."""
    if len(cleared):
        cleared[0] = 0
    for _ in range(_MOST_YIELDS):
        if _load_afresh(watched, 0) != value:
            return
        _yield_core()


@scalar
def cancelled(queue: Array) -> Any:
    return _load_afresh(queue, _CANCELLED) != 0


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
