"""Check that workers get the same results from a task as the calling process does."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, redirect_stdout
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...errors import EvoError
from ...kernels.device import Answer, Outcome
from ..seeding import generators_restored
from ..task import Listener
from .jobs import Chunk, Heartbeat, Pool, Scorer
from .workers import Died, InProcess

_TOLERANCE = 1e-4  # relative to the largest magnitude in the array
# The workers replay the episodes `_REPEATS` times. A difference from this process counts as noise
# unless it is over `_NOISE_MARGIN` times the spread of their returns.
_REPEATS, _NOISE_MARGIN = 3, 10


class CheckedPool(Pool):
    """A pool of workers that falls back to this process if their results differ from its own."""

    def __init__(self, workers: Pool, scorer: Scorer, listener: Listener, is_local: bool) -> None:
        self._pool, self._here = workers, InProcess(scorer, listener)
        self._listener, self._is_local = listener, is_local
        self.size, self.is_remote = workers.size, workers.is_remote

    def grain(self, jobs: int) -> int:
        return self._pool.grain(jobs)

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        outcomes = self._pool.map(chunks, jobs)
        self.size = self._pool.size  # a cluster may grow or shrink
        return outcomes

    def call_each(self, functions: Sequence[Callable[[Any, Heartbeat], Answer]]) -> list[Answer]:
        return self._pool.call_each(functions)

    def close(self) -> None:
        self._pool.close()

    def confirm(self, play: Callable[[Pool], Outcome]) -> None:
        """Compare a few episodes. Workers go first, so that a crash or stall never happens here."""
        if isinstance(self._pool, InProcess):
            return
        try:
            theirs = play(self._pool)
        except EvoError as error:
            if isinstance(error, Died) or not self._is_local or not self._play_here(play):
                raise
            self._do_without_workers(f"it fails in a worker ({str(error).splitlines()[-1]})")
            return
        if not (ours := self._play_here(play)):
            self._listener.note(
                "warning: the task runs in a worker but fails in this process, so the score may "
                "not be what a loop of your own gets"
            )
        elif not _agree(ours, theirs) and not self._is_noise(ours, theirs, play):
            self._do_without_workers("a worker gets other results than this process does")

    def _play_here(self, play: Callable[[Pool], Outcome]) -> Outcome | None:
        with (
            redirect_stdout(sys.stderr),
            generators_restored(),
            threadpool_limits(1),
            closing(self._here),
        ):
            try:
                return play(self._here)
            except EvoError:
                return None

    def _is_noise(self, ours: Outcome, theirs: Outcome, play: Callable[[Pool], Outcome]) -> bool:
        """Return whether an unseeded task's own variation explains the difference."""
        repeats = [play(self._pool) for _ in range(_REPEATS)]
        if all(_agree(theirs, again) for again in repeats):
            return False
        spread = np.ptp([each.returns for each in (theirs, *repeats)], axis=0).max()
        return not 0 < _NOISE_MARGIN * spread < np.abs(ours.returns - theirs.returns).max()

    def _do_without_workers(self, finding: str) -> None:
        self._listener.note(
            f"warning: {finding}, so the task runs in this process alone; if its file was edited "
            "after it was imported, start Python again, and pass other values by env_kwargs"
        )
        self._pool.close()
        self._pool, self.size, self.is_remote = self._here, 1, False


def _agree(one: Outcome, other: Outcome) -> bool:
    return all(
        np.allclose(a, b, 0, _TOLERANCE * np.abs(a[np.isfinite(a)]).max(initial=0), equal_nan=True)
        for a, b in [(one.returns, other.returns), (one.inputs, other.inputs)]
    )
