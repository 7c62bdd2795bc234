"""A pool of worker processes, each holding its own copy of a scorer.

The workers are plain subprocesses, and receive a pickle of the scorer. Nothing forks, so this
process may be using CUDA. The user's script is not run again, so it needs no `if __name__ ==
"__main__"`.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import cloudpickle

from ...errors import EvoError
from ...kernels.device import Answer, Outcome
from ..quiet import RelayedWarning, warnings_once
from ..task import Listener
from .heartbeat import episode_of, read_heartbeat, stalled
from .jobs import Chunk, Heartbeat, Pool, Scorer
from .killing import KILL, kill_with_children
from .module_state import with_module_state

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 0.5
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_folder = ContextVar("folder", default=".")


@contextmanager
def starting_workers_in(folder: Path) -> Iterator[None]:
    """Start workers in `folder`, the working directory from before the task was loaded."""
    token = _folder.set(str(folder))
    try:
        yield
    finally:
        _folder.reset(token)


class Died(EvoError):
    """A worker crashed, exited or stalled."""


class Killed(Died):
    """A worker was ended from outside, which need not be the task's fault."""


def pool_for(
    scorer: Scorer, size: int, stall_timeout: float, listener: Listener
) -> "Workers | InProcess":
    try:
        return Workers(with_module_state(cloudpickle.dumps(scorer)), size, stall_timeout, listener)
    except Exception as error:  # pickling runs the user's code, which may raise anything
        listener.note(
            f"warning: the task cannot be sent to workers ({error}), so it runs in this process "
            "alone; create that object inside the environment or function"
        )
        return InProcess(scorer, listener)


class InProcess(Heartbeat, Pool):
    """A pool of one, for code that is trusted not to hang, or that cannot be pickled."""

    size = 1

    def __init__(self, scorer: Scorer, listener: Listener) -> None:
        self._scorer, self._listener = scorer, listener
        self._done = self._jobs = 0

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        self._done, self._jobs = 0, jobs
        with warnings_once():
            return [self._scorer(chunk, self) for chunk in chunks]

    def call(self, function: Callable[[Any, Heartbeat], Answer]) -> Answer:
        with warnings_once():
            return function(self._scorer, self)

    def finished(self) -> None:
        self._done += 1
        self._listener.working(self._done, self._jobs)

    def close(self) -> None:
        self._scorer.close()


class Workers(Pool):
    """A pool of processes that start when first needed. Each takes a chunk when it is free."""

    def __init__(self, scorer: bytes, size: int, stall_timeout: float, listener: Listener) -> None:
        self.size = size
        self._scorer, self._stall_timeout, self._listener = scorer, stall_timeout, listener
        self._workers: list[_Worker] = []
        self._answers: queue.SimpleQueue[tuple[_Worker, Any]] = queue.SimpleQueue()
        self._done_before, self._check_at = 0, 0.0

    def call(self, function: Callable[[Any, Heartbeat], Answer]) -> Answer:
        """Have one worker call the function with its scorer and heartbeat."""
        self._start()
        # Sent as bytes, so that the worker unpickles it on its main thread. Unpickling may import
        # modules, which two threads must not do at once.
        self._workers[0].send(pickle.dumps(function))
        answer: Answer = self._next_answer(jobs=0)[1]
        return answer

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        self._start()
        waiting, outcomes = enumerate(chunks), {}
        given: dict[_Worker, deque[int]] = {worker: deque() for worker in self._workers}
        is_small = False

        def give_work(worker: _Worker) -> None:
            """Send a worker the next chunk.

            Each worker has a second chunk queued, until the chunks shrink to single episodes.
            """
            nonlocal is_small
            if (not given[worker] or not is_small) and (numbered := next(waiting, None)):
                number, chunk = numbered
                given[worker].append(number)
                worker.send(chunk)
                is_small = len(chunk.seeds) == 1

        for worker in self._workers * 2:
            give_work(worker)
        while any(given.values()):
            worker, answer = self._next_answer(jobs)
            outcomes[given[worker].popleft()] = answer
            give_work(worker)
        self._done_before += jobs
        return [outcomes[number] for number in sorted(outcomes)]

    def close(self) -> None:
        for worker in self._workers:
            worker.ask_to_stop()
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._workers:
            self._workers.pop().end(deadline)

    def _next_answer(self, jobs: int) -> tuple["_Worker", Any]:
        while True:
            if time.monotonic() > self._check_at and self._answers.empty():
                self._check_at = time.monotonic() + _POLL_SECONDS / 2
                self._check(jobs)
            with suppress(queue.Empty):
                worker, answer = self._answers.get(timeout=_POLL_SECONDS)
                if isinstance(answer, EvoError):
                    raise answer
                if not isinstance(answer, RelayedWarning):
                    return worker, answer
                answer.show()

    def _check(self, jobs: int) -> None:
        for worker in self._workers:
            if worker.process.poll() is not None:
                raise worker.cause_of_death(self._stall_timeout)
        statuses = [read_heartbeat(worker.heartbeat) for worker in self._workers]
        done = sum(status.finished for status in statuses) - self._done_before
        self._listener.working(max(0, done), jobs, sum(status.calls for status in statuses))

    def _start(self) -> None:
        if self._workers:
            return
        for _ in range(self.size):
            self._workers.append(_Worker(self._answers))
        for worker in self._workers:
            worker.send((self._scorer, self._stall_timeout))


class _Worker:
    """One worker process, with a thread that puts its answers in a queue."""

    def __init__(self, answers: "queue.SimpleQueue[tuple[_Worker, Any]]") -> None:
        handle, name = tempfile.mkstemp(prefix="evo-worker-")
        os.close(handle)
        self.heartbeat = Path(name)
        search_path = os.pathsep.join(
            str(Path(_folder.get(), entry).resolve()) for entry in sys.path
        )
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=_folder.get(),
            env={**_ONE_THREAD, **os.environ, "PYTHONPATH": search_path},
            start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        threading.Thread(target=self._relay, args=[answers], daemon=True).start()

    def send(self, message: Any) -> None:
        with suppress(OSError):  # if the worker has died, `Workers._check` reports it
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def cause_of_death(self, stall_timeout: float) -> EvoError:
        _, seed, _, dump = read_heartbeat(self.heartbeat)
        if dump.startswith("Timeout"):
            cause = stalled(stall_timeout, seed)
        else:
            status = self.process.returncode
            how = (
                f"exited with status {status}"
                if status >= 0
                else f"died ({signal.strsignal(-status)})"
            )
            cause = f"the task's process {how} {episode_of(seed)}; fix what ends it"
        kind = Killed if -self.process.returncode in (KILL, signal.SIGTERM) else Died
        return kind(f"{cause}\n{dump}".rstrip())

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self.process.stdin.close()

    def end(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(0, deadline - time.monotonic()))
        kill_with_children(self.process.pid)
        self.process.wait()
        self.heartbeat.unlink(missing_ok=True)

    def _relay(self, answers: "queue.SimpleQueue[tuple[_Worker, Any]]") -> None:
        with self.process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                answers.put((self, pickle.load(pipe)))
