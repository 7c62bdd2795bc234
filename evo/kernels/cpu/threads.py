"""Share numbered jobs between threads. Each claims more from a common counter when it runs out."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

import numpy as np

from ..device import Answer
from .launching import Kernel

# A queue is an int64 array with these indices. NEXT, the counter of claimed jobs, changes often and
# so has its own cache line. TURN and BELL hold the addresses of the flag of `in_threads` and of
# `_bell`, or 0.
JOBS, GRAIN, CANCELLED, TURN, BELL, NEXT = 0, 1, 2, 3, 4, 16
_SMALL_COST = 200_000  # in multiply-adds: less work than this is not worth waking a thread
_BRIEF_COST = 10**9  # in multiply-adds: less work than this does not delay Ctrl-C noticeably
_linger = Kernel("queue.linger")
# A counter that idle helpers watch. It is incremented when a caller that has given them work has
# released the GIL.
_bell = np.zeros(1, np.int64)
_own = threading.local()  # its `turn` is the address of the flag that `in_threads` shares


def share(
    kernel: Callable[..., object],
    *args: Any,
    threads: int,
    jobs: int,
    grain: int,
    job_cost: int,
    meanwhile: Callable[[], object] | None = None,
) -> None:
    """Run `kernel(queue, *args)` on each thread until all `jobs` are done.

    A thread claims `grain` jobs at a time. `job_cost` estimates one job's multiply-adds. If helper
    threads are used, the first of them calls `meanwhile` before it takes any jobs.
    """
    queue = np.zeros(2 * NEXT, np.int64)
    queue[JOBS], queue[GRAIN] = jobs, grain
    queue[TURN] = getattr(_own, "turn", 0) * (threads == 1)
    if jobs * job_cost < _SMALL_COST:
        kernel(queue, *args)
        return
    # During long work the main thread only waits, so that it can respond to Ctrl-C.
    is_main = threading.current_thread() is threading.main_thread()
    takes_part = jobs * job_cost < _BRIEF_COST or not is_main
    free = _free_helpers(os.getpid())
    helpers = [_hire(free) for _ in range(min(threads, -(-jobs // grain)) - takes_part)]
    queue[BELL] = _bell.ctypes.data if helpers else 0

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
        queue[CANCELLED] = 1
        free += reversed(helpers)


class _Helper:
    """A thread that stays awake for a moment after its work, since more usually follows.

    Waking a thread takes as long as a small kernel, and the system often puts it on the core of the
    thread that woke it. So the helper and its caller each spin in machine code, without the GIL,
    until the other has released the GIL.
    """

    def __init__(self) -> None:
        self._inbox: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()
        self._is_busy = np.zeros(1, np.int64)
        self.linger_while_busy()  # compile now, not in the new thread while the caller may fork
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
    """Take the helper that worked last, which is the likeliest to be awake, or start one."""
    with suppress(IndexError):
        return free.pop()
    return _Helper()


@cache
def _free_helpers(process: int) -> list[_Helper]:
    """Return a process's idle helpers. A forked child inherits the list but not the threads."""
    return []


def in_threads(jobs: Sequence[Callable[[], Answer]], threads: int) -> list[Answer]:
    """Call the functions on `threads` threads. After Ctrl-C, running calls are left to finish.

    A thread that finds the GIL taken goes to sleep, and waking it takes longer than most kernels.
    So a shared flag says that some thread is running Python, and the others spin at the end of
    their kernels until that thread has entered its next kernel. The flag is only an optimisation:
    the GIL is what ensures safety.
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
