"""A Dask client whose every wait has a limit. docs/cluster.md lists the waits."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import dask
from distributed import Client, KilledWorker

from ....errors import EvoError
from ...task import Listener

Request = Callable[[], Awaitable[Any]]  # runs in the client's event loop, where calls are awaited

ANSWER_WAIT = "distributed.comm.timeouts.connect"
WORKER_WAIT = "distributed.scheduler.no-workers-timeout"
_USUAL_WORKER_WAIT = 60  # seconds
_POLL_SECONDS, _RECOUNT_SECONDS, _CLOSING_SECONDS = 0.2, 1, 3


class Connection:
    def __init__(self, scheduler: Any, listener: Listener) -> None:
        """Connect to an address, or borrow a client, which its owner then closes."""
        self._listener, self._is_borrowed = listener, not isinstance(scheduler, str)
        self._answer_wait = _seconds(ANSWER_WAIT)
        self._worker_wait = _seconds(WORKER_WAIT) or _USUAL_WORKER_WAIT
        if self._is_borrowed and scheduler.status != "running":
            raise EvoError(f"the client is {scheduler.status}; give one that is connected")
        self.address: str = scheduler.scheduler.address if self._is_borrowed else scheduler
        self.client = scheduler if self._is_borrowed else self._connect()
        self._threads: dict[str, int] = {}
        self._counted_at = -math.inf

    def workers(self) -> dict[str, int]:
        """Return each worker's count of threads by its address, waiting until there is a worker."""
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._count()
        if not self._threads:
            self._require_connected()
            # A cluster that scales from zero starts a worker only for a task that is waiting.
            demand = self.client.submit(int, pure=False)
            try:
                self._await_worker()
            finally:
                demand.release()
        return self._threads

    def ask(self, request: Request, meanwhile: Callable[[], None] = lambda: None) -> Any:
        """Return a request's answer, waiting while the scheduler responds and has workers."""
        with self._sent(request) as reply:
            while not wait([reply], _POLL_SECONDS).done:
                meanwhile()
                self.workers()
            return self._result(reply)

    def close(self, last_request: Request) -> None:
        """Send a last request and disconnect, without hanging on a cluster that has failed."""
        with suppress(EvoError), self._sent(last_request) as reply:
            wait([reply], _CLOSING_SECONDS)
        if not self._is_borrowed:
            with suppress(OSError), _unlogged():
                self.client.close(_CLOSING_SECONDS)

    def _connect(self) -> Any:
        """Connect on a thread, as Dask's timeout misses a peer that accepts but never replies."""
        client: Future[Any] = Future()

        def connect() -> None:
            try:
                client.set_result(
                    Client(self.address, timeout=self._answer_wait, set_as_default=False)
                )
            except Exception as error:
                client.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()
        try:
            return client.result(self._answer_wait)
        except Exception as error:
            if isinstance(error, TimeoutError) or "Timed out" in str(error):
                raise self._silent() from error
            raise EvoError(
                f"cannot connect to the scheduler at {self.address} ({_cause(error)}); check the "
                "address, and Dask's TLS settings"
            ) from error

    def _await_worker(self) -> None:
        self._listener.note(
            f"waiting up to {self._worker_wait:g} s for a worker to join {self.address}"
        )
        deadline = time.monotonic() + self._worker_wait
        while not self._threads:
            if time.monotonic() > deadline:
                raise EvoError(
                    f"the scheduler at {self.address} has had no workers for "
                    f"{self._worker_wait:g} s; start some with `dask worker {self.address}`, or "
                    f"raise Dask's {WORKER_WAIT}"
                )
            time.sleep(_POLL_SECONDS)
            self._count()

    def _count(self) -> None:
        deadline = time.monotonic() + self._answer_wait
        with self._sent(lambda: self.client.nthreads()) as reply:
            while not wait([reply], _POLL_SECONDS).done:
                self._require_connected()
                if time.monotonic() > deadline:
                    raise self._silent()
            self._threads, self._counted_at = self._result(reply), time.monotonic()

    @contextmanager
    def _sent(self, request: Request) -> Iterator["Future[Any]"]:
        async def answer() -> Any:
            return await request()

        self._require_connected()
        reply = asyncio.run_coroutine_threadsafe(answer(), self.client.loop.asyncio_loop)
        try:
            yield reply
        finally:
            reply.cancel()

    def _result(self, reply: "Future[Any]") -> Any:
        try:
            return reply.result()
        except EvoError:
            raise
        except KilledWorker as error:
            raise EvoError(
                f"{error.allowed_failures + 1} workers died playing the same episodes, the last at "
                f"{error.last_worker.address}; see their logs, and fix what ends them"
            ) from error
        except (CancelledError, OSError) as error:
            raise self._lost() from error
        except Exception as error:
            raise EvoError(
                f"the cluster at {self.address} failed ({_cause(error)}); see the logs of its "
                "scheduler and workers"
            ) from error

    def _require_connected(self) -> None:
        if self.client.status != "running":
            raise self._lost()

    def _lost(self) -> EvoError:
        return EvoError(
            f"the connection to the scheduler at {self.address} was lost; start it again, or go on "
            "without it"
        )

    def _silent(self) -> EvoError:
        return EvoError(
            f"the scheduler at {self.address} did not answer within {self._answer_wait:g} s; check "
            f"the address and that it runs, or raise Dask's {ANSWER_WAIT}"
        )


@contextmanager
def _unlogged() -> Iterator[None]:
    """Silence the traceback that a client logs if it is closed while it reconnects."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _seconds(setting: str) -> float:
    return float(dask.utils.parse_timedelta(dask.config.get(setting, None)) or 0)


def _cause(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
