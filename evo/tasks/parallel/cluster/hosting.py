"""The Dask plugins that host a run: one on each worker, and one on the scheduler.

A Dask worker never runs the task itself. Each of its threads hands chunks to a subprocess, of the
kind that a local run uses. So the threads share no GIL and no global random generator. A task that
stalls or crashes gets the same report as locally, and the Dask worker survives.
"""

# mypy: disable-error-code="misc"

import asyncio
import pickle
import time
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from ....errors import EvoError

if TYPE_CHECKING:
    from ..workers import Workers

_ENDED = "the scheduler has dropped this run; resume it"


def score(chunk: bytes, run: str) -> tuple[bytes, float]:
    """Return a pickled chunk's pickled outcome, and the seconds that it took."""
    worker, began = get_worker(), time.perf_counter()
    try:
        if run not in worker.plugins:
            raise EvoError(_ENDED)
        outcome = worker.plugins[run].score(chunk)
    except EvoError as error:
        raise type(error)(f"on the worker {worker.address}, {error}") from None
    return outcome, time.perf_counter() - began


class Host(WorkerPlugin):
    """Keeps a run's subprocesses alive between chunks.

    Dask copies this plugin to every worker, including those that join later.
    """

    def __init__(self, scorer: bytes, stall_timeout: float) -> None:
        self._scorer, self._stall_timeout = scorer, stall_timeout
        self._idle: deque[Workers] = deque()
        self._ended = False

    def score(self, chunk: bytes) -> bytes:
        from ..workers import Killed  # not at the top, or the scheduler would load the compiler

        # When a node shuts down, the subprocess may be killed just before its Dask worker, and Dask
        # then moves the chunk elsewhere. So retry once, and blame the task only for a second kill.
        with suppress(Killed):
            return self._attempt(chunk)
        return self._attempt(chunk)

    async def teardown(self, worker: Any) -> None:
        self._ended = True
        await asyncio.to_thread(self._close_idle)

    def note(self, message: str) -> None:
        pass

    def working(self, done: int, total: int, calls: int = 0) -> None:
        """Abandon the chunk that is being played, if the run has ended."""
        if self._ended:
            raise EvoError(_ENDED)

    def _attempt(self, pickled: bytes) -> bytes:
        from ..workers import Workers

        request = pickle.loads(pickled)  # a chunk, or a function to call with the scorer
        process = self._take_idle() or Workers(self._scorer, 1, self._stall_timeout, self)
        try:
            if callable(request):
                outcome = process.call(request)
            else:
                (outcome,) = process.map(iter([request]), len(request.seeds))
        except BaseException:
            process.close()
            raise
        self._idle.append(process)
        if self._ended:
            self._close_idle()
        return pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL)

    def _take_idle(self) -> "Workers | None":
        with suppress(IndexError):  # another thread may empty the deque at any moment
            return self._idle.pop()
        return None

    def _close_idle(self) -> None:
        while process := self._take_idle():
            process.close()


class Cleanup(SchedulerPlugin):
    """Removes a run's plugins if its client disconnects without doing so."""

    def __init__(self, run: str, client: str) -> None:
        self._run, self._client = run, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self._run)
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self._run)
