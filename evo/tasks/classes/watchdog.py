"""Notice when the user's code hangs in this process, where no worker's heartbeat can."""

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait

from ...errors import EvoError
from ...kernels.device import Answer
from ..failures import users_frames
from ..parallel.heartbeat import stalled

_POLL_SECONDS = 0.2


class Watchdog:
    """Runs the user's code on a thread that can be abandoned, even inside a system call."""

    def __init__(self, stall_timeout: float) -> None:
        self._timeout = stall_timeout
        self._thread: threading.Thread | None = None
        self._seed: int | None = None
        self._calls = 0
        self.stall: str | None = None  # the report of a stall, after which nothing more is run

    def calling(self, seed: int | None) -> None:
        """Restart the clock, for the episode with this seed."""
        self._seed, self._calls = seed, self._calls + 1

    def run(self, work: Callable[[], Answer]) -> Answer:
        """Return the result of `work`. Raises EvoError if it goes too long without `calling`."""
        if self.stall:
            raise EvoError(self.stall)
        if threading.current_thread() is self._thread:
            return work()
        answer: Future[Answer] = Future()
        self._thread = thread = threading.Thread(target=_settle, args=[answer, work], daemon=True)
        self.calling(None)
        thread.start()
        try:
            self._wait_for(answer, thread)
        except BaseException:
            _stop(thread)
            raise
        return answer.result()

    def _wait_for(self, answer: Future[Answer], thread: threading.Thread) -> None:
        # Polls are counted, since a clock would also run while the whole process is suspended.
        calls, polls = self._calls, 0
        while wait([answer], _POLL_SECONDS).not_done:
            calls, polls = self._calls, polls + 1 if calls == self._calls else 0
            if polls * _POLL_SECONDS >= self._timeout:
                self.stall = f"{stalled(self._timeout, self._seed)}\n{_stack_of(thread)}".rstrip()
                raise EvoError(self.stall)


def _settle(answer: Future[Answer], work: Callable[[], Answer]) -> None:
    try:
        answer.set_result(work())
    except BaseException as error:
        answer.set_exception(error)


def _stack_of(thread: threading.Thread) -> str:
    frame = sys._current_frames().get(thread.ident or 0)
    frames = users_frames(traceback.extract_stack(frame)) if frame else []
    return "".join(traceback.format_list([f for f in frames if f.filename != threading.__file__]))


def _stop(thread: threading.Thread) -> None:
    """End a thread at its next line of Python, so that an endless loop does not keep a core."""
    if thread.ident and thread.is_alive():
        ident = ctypes.c_ulong(thread.ident)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
