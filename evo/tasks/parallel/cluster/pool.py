"""A pool in which each chunk is a Dask task, so Dask distributes and retries them."""

import asyncio
import math
import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any

import dask

from ....kernels.device import Answer, Outcome
from ....tables.words import counted
from ...task import Listener
from ..jobs import Chunk, Heartbeat, Pool
from .connection import Connection
from .hosting import Cleanup, Host, score
from .versions import VersionCheck

_CHUNK_COST = 0.004  # seconds of Dask's overhead for each chunk, whatever its size
_BRIEFEST_CHUNK = 0.06  # seconds of work in a chunk that make this overhead small
# Turn off Dask's warning about large graphs. It advises loading the data on the workers, which is
# impossible for a population that is new each time.
_ANY_SIZE = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


class ClusterPool(Pool):
    is_remote = True

    def __init__(
        self, scheduler: Any, scorer: bytes, stall_timeout: float, listener: Listener
    ) -> None:
        self.size, self._listener, self._run = 0, listener, f"evo-{uuid.uuid4().hex}"
        self._seconds_per_job = math.inf  # in the latest batch
        self._futures: list[Any] = []  # of the latest batch
        self._connection, self._is_open = Connection(scheduler, listener), True
        self._client = self._connection.client
        try:
            self._versions = VersionCheck(self._connection, listener)
            self._versions.of_scheduler()
            threads = self._count_workers()
            for plugin in Cleanup(self._run, self._client.id), Host(scorer, stall_timeout):
                self._connection.ask(partial(self._client.register_plugin, plugin, self._run))
        except BaseException:
            self.close()
            raise
        listener.note(
            f"playing on {self._connection.address}, with {counted(len(threads), 'worker')} and "
            f"{counted(sum(threads.values()), 'thread')} so far"
        )

    def grain(self, jobs: int) -> int:
        """Return the fewest jobs in a chunk: enough for the scheduler to keep every thread busy.

        If there are few jobs, a smaller size is used: the one at which the total overhead of all
        the chunks equals the time to play one chunk.
        """
        feeding = max(_BRIEFEST_CHUNK, self.size * _CHUNK_COST) / self._seconds_per_job
        balanced = math.sqrt(jobs * _CHUNK_COST / self._seconds_per_job)
        return max(1, round(min(feeding, balanced)))

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        self._count_workers()
        outcomes, seconds = self._answers([(chunk, len(chunk.seeds)) for chunk in chunks])
        self._seconds_per_job = seconds / jobs
        return outcomes

    def call_each(self, functions: Sequence[Callable[[Any, Heartbeat], Answer]]) -> list[Answer]:
        self._count_workers()
        return self._answers([(function, 1) for function in functions])[0]

    def _answers(self, requests: list[tuple[Any, int]]) -> tuple[list[Any], float]:
        """Return the answers to (request, its size), and the seconds that they took in all."""
        pickled = [pickle.dumps(request, pickle.HIGHEST_PROTOCOL) for request, _ in requests]
        sizes = [size for _, size in requests]

        async def play() -> Any:
            with dask.config.set(_ANY_SIZE):
                futures = self._client.map(score, pickled, key="evo", pure=False, run=self._run)
            # Dask batches its messages, so releasing the old futures first would delay the new.
            self._release()
            self._futures = futures
            # A gather that is itself cancelled logs a traceback for every chunk.
            return await asyncio.shield(self._client.gather(futures))

        def report() -> None:
            finished = (future.done() for future in self._futures)
            self._listener.working(sum(compress(sizes, finished)), sum(sizes))

        answers, seconds = zip(*self._connection.ask(play, report), strict=True)
        return list(map(pickle.loads, answers)), sum(seconds)

    def close(self) -> None:
        async def withdraw() -> None:
            self._release()
            await self._client.unregister_scheduler_plugin(self._run)
            await self._client.unregister_worker_plugin(self._run)

        if self._is_open:
            self._is_open = False
            self._connection.close(withdraw)

    def _release(self) -> None:
        for future in self._futures:
            future.release()

    def _count_workers(self) -> dict[str, int]:
        threads = self._connection.workers()
        self._versions.of_new_workers(threads)
        # Even a lone worker gets several chunks, so that progress shows and another can join in.
        self.size = max(2, sum(threads.values()))
        return threads
