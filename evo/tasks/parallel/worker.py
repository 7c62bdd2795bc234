"""A worker process. It reads a scorer and then requests from standard input, and answers each.

A request is a chunk to play, or a pickled function to call with the scorer and the heartbeat.
"""

import inspect
import os
import pickle
import queue
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

from ...streams import guarded, open_missing_streams
from ..quiet import hold_warnings
from .killing import kill_with_children

_GRACE_SECONDS = 1


def serve(heartbeat_path: Path) -> None:
    open_missing_streams()
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the task prints must not reach the pipe
    sys.stdout = sys.stderr = cast(TextIO, _SilentInImports(guarded(sys.stderr)))
    warnings = hold_warnings()
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests, inbox, heartbeat_path], daemon=True).start()

    from ...errors import EvoError
    from ..failures import users_code
    from .heartbeat import HeartbeatFile

    # Loading any task imports this. Do it now, so that it does not count towards the stall timeout.
    import_module("evo_envs")
    if (setup := inbox.get()) is None:
        return
    pickled_scorer, stall_timeout = setup
    try:
        heartbeat, scorer = HeartbeatFile(heartbeat_path, stall_timeout), None
    except FileNotFoundError:  # the run has already ended, and `_listen` removed the file
        return
    while (request := inbox.get()) is not None:
        try:
            with users_code("loading the task in a worker"):
                scorer = scorer or pickle.loads(pickled_scorer)
            if isinstance(request, bytes):
                answer = pickle.loads(request)(scorer, heartbeat)
            else:
                answer = scorer(request, heartbeat)
        except EvoError as error:
            answer = error
        heartbeat.resting()
        with suppress(OSError):
            while warnings:
                pickle.dump(warnings.pop(), answers)
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    if scorer:
        scorer.close()


class _SilentInImports:
    """A stream that drops what modules print as they load. The parent has shown that already."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        frame = inspect.currentframe()
        while frame:
            if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
                return len(text)
            frame = frame.f_back
        return self._stream.write(text)


def _listen(requests: BinaryIO, inbox: "queue.SimpleQueue[Any]", heartbeat_path: Path) -> None:
    """Queue the parent's requests. When the pipe closes, the parent is done or dead, so exit."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(requests))
    with suppress(OSError):  # Windows cannot delete an open file; there the parent deletes it
        heartbeat_path.unlink()
    inbox.put(None)
    time.sleep(_GRACE_SECONDS)
    kill_with_children(os.getpid())


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
    kill_with_children(os.getpid())
