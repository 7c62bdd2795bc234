"""Evaluators that score a generation in several processes or threads."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from .genome import DefaultGenome
from .unsupported import refusing_getattr

__getattr__ = refusing_getattr(__name__, dict.fromkeys(["HAVE_TQDM", "tqdm"], "progress bar"))


class ParallelEvaluator:
    """A process pool that scores each genome by `eval_function(genome, config)`.

    `timeout` is in seconds, for each genome.
    """

    def __init__(
        self,
        num_workers: int | None,
        eval_function: Callable[..., Any],
        timeout: float | None = None,
        initializer: Callable[..., Any] | None = None,
        initargs: Any = (),
        maxtasksperchild: int | None = None,
        seed: int | None = None,
    ) -> None:
        from multiprocessing import Pool  # most scripts never need it

        self.eval_function, self.timeout, self.seed = eval_function, timeout, seed
        self.num_workers, self.maxtasksperchild = num_workers, maxtasksperchild
        self.initializer, self.initargs = initializer, initargs
        self.pool = Pool(num_workers, initializer, initargs, maxtasksperchild)

    def evaluate(self, genomes: list[tuple[int, DefaultGenome]], config: Any) -> None:
        call = partial(_scored, self.eval_function, config, self.seed)
        results = self.pool.imap(call, [genome for _, genome in genomes])
        for _, genome in genomes:
            genome.fitness = results.next(self.timeout)

    def close(self) -> None:
        self.pool.terminate()

    stop = __del__ = close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class ThreadedEvaluator(ParallelEvaluator):
    def __init__(self, num_workers: int, eval_function: Callable[..., Any]) -> None:
        from multiprocessing.pool import ThreadPool

        self.eval_function, self.timeout, self.seed = eval_function, None, None
        self.num_workers, self.pool = num_workers, ThreadPool(num_workers)

    def start(self) -> None:
        """Do nothing, since the threads are running already."""


def _scored(
    function: Callable[..., Any], config: Any, seed: int | None, genome: DefaultGenome
) -> Any:
    if seed is not None:
        random.seed(seed + genome.key)
    return function(genome, config)
