"""Share a few episodes with forked copies of this process, which need no time to start.

Starting a worker takes longer than all the test episodes of a classic-control task. A fork is safe
only for such an environment, which holds no thread, socket or GPU memory.
"""

import math
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO

from ...kernels.cpu.launching import LOADING
from ...kernels.device import Outcome
from ..task import Listener
from .jobs import Chunk, Heartbeat, Scorer
from .workers import InProcess

_FEWEST_EPISODES = 25  # the fewest episodes for which a fork is worthwhile


class Forking(InProcess):
    """A pool of this process and its forks. Whatever a fork fails to play is played here."""

    def __init__(self, scorer: Scorer, size: int, listener: Listener) -> None:
        super().__init__(scorer, listener)
        self.size = size if sys.platform == "linux" and hasattr(os, "fork") else 1

    def grain(self, jobs: int) -> int:
        return max(_FEWEST_EPISODES, math.ceil(jobs / self.size))

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        if self.grain(jobs) >= jobs:
            return super().map(chunks, jobs)
        listed = list(chunks)
        count = min(math.ceil(jobs / self.grain(jobs)), len(listed))
        own, *others = (listed[first::count] for first in range(count))
        with ExitStack() as forks:
            pipes = [self._fork(share, forks) for share in others]
            played = [super().map(iter(own), sum(len(chunk.seeds) for chunk in own))]
            for share, pipe in zip(others, pipes, strict=True):
                try:
                    played.append(pickle.load(pipe))
                except (EOFError, pickle.UnpicklingError):
                    played.append(super().map(iter(share), jobs))
        return [played[number % count][number // count] for number in range(len(listed))]

    def _fork(self, chunks: Sequence[Chunk], forks: ExitStack) -> BinaryIO:
        """Start a fork that plays the chunks, and return the pipe that it answers through."""
        reading, writing = os.pipe()
        pipe = forks.enter_context(os.fdopen(reading, "rb"))
        # Hold `LOADING` while forking. If another thread held that lock, the child would inherit it
        # locked, and wait for ever.
        with os.fdopen(writing, "wb") as answers, suppress(OSError), LOADING:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()
            if not child:
                try:
                    pipe.close()
                    pickle.dump([self._scorer(chunk, Heartbeat()) for chunk in chunks], answers)
                    answers.flush()
                finally:
                    os._exit(0)
            forks.callback(_end, child)
        return pipe


def _end(child: int) -> None:
    with suppress(OSError):  # a program that ignores SIGCHLD has no children to wait for
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
