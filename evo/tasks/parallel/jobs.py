"""The unit of work for another process, here or on a cluster: a chunk of whole episodes."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from ...arrays import Array, ArrayLibrary
from ...errors import EvoError
from ...kernels.cpu.device import Cpu
from ...kernels.device import Answer, Device, Outcome
from ...kernels.opponents import Opponents
from ...network.body import Body
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ..task import Descriptors, Evaluator, Job, OutOfTime, Seeds, zero_noise

_CHUNK_BYTES = 2**24  # the limit on the size of one chunk's genes
# For the check that workers agree with this process: the episodes to play, and their most steps
# before training and before a test.
_COMPARED_EPISODES, _COMPARED_STEPS, _COMPARED_IN_TEST = 2, 80, 2000
FEWEST_TESTED = 2  # test episodes that are played even after the deadline
UNPLAYED = -1  # the step count that marks an episode as unfinished at the deadline
UNEVEN = "the task's descriptors are not a row of numbers for each network, all of one length"


@dataclass(frozen=True)
class Rules:
    """Options for playing episodes. A fitness function uses only `descriptors` and `deadline`."""

    max_steps: int = sys.maxsize
    slots: int = 1  # how many environments a worker steps side by side
    rebuild: bool = False  # make a new environment for each episode
    descriptors: Descriptors = None
    # The number of resets after which the environment's starting points repeat. An episode's seed
    # chooses one of those starting points.
    cycle: int = 1
    is_sequential: bool = False  # play all the episodes in order, in one new environment
    deadline: float = math.inf  # on the clock of time.time
    opponents: Opponents | None = None  # in a game; without them, random play
    is_test: bool = False  # if true, a game is played against the opponent that the user named
    is_baseline: bool = False  # if true, an exception gives NaN returns and does not stop the run
    at_random: bool = False  # random outputs are added at every step
    revision: Any = None  # the `Revision` with which a class must be compiled
    terms: tuple[str, ...] = ()  # the names of the reward terms to add up
    bodies: tuple[Body, ...] = ()  # a robot's evolved bodies; Python plays only the first


@dataclass(frozen=True)
class Chunk:
    """A batch of episodes. Job j plays genes[genomes[j]] from seeds[j], with noise[j]."""

    layout: Layout
    genes: Array
    genomes: Array
    seeds: list[int]
    noise: Array  # [job, recorded step, output]
    interface: Interface
    rules: Rules
    total: int  # the number of jobs in the whole evaluation that this chunk is part of

    def blank_outcome(self) -> Outcome:
        sizes = self.interface.inputs, self.noise.shape
        blank = Outcome.blank(np, 1, *sizes, terms=len(self.rules.terms))
        return Outcome(*(array[0] for array in blank))

    def unplayed_outcome(self) -> Outcome:
        jobs = len(self.seeds)
        steps = np.full(jobs, UNPLAYED, np.int32)
        return self.blank_outcome()._replace(returns=np.zeros(jobs), steps=steps)


def as_descriptors(xp: ArrayLibrary, given: Any, count: int) -> Array:
    """Return [count, descriptor] from what the user's code gave for `count` episodes."""
    try:
        descriptors = xp.asarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        raise EvoError(UNEVEN) from None
    if descriptors.ndim not in (1, 2) or len(descriptors) != count:
        raise EvoError(UNEVEN)
    return descriptors.reshape(count, -1)


class Heartbeat:
    """Receives a scorer's progress, so that a subclass can notice when it hangs or dies."""

    def calling(self, seed: int) -> None:
        """Note that the user's code is about to be called, for the episode with this seed."""

    def finished(self) -> None:
        """Note that an episode has ended."""

    def resting(self) -> None:
        """Note that what follows is not the user's code, and so cannot stall."""


class Scorer(Protocol):
    """Plays the episodes of a chunk, in whichever process holds it."""

    def __call__(self, chunk: Chunk, heartbeat: Heartbeat) -> Outcome:
        """Play a chunk. The outcome's arrays have one leading axis, the job."""

    def run(self, job: Job[Answer], rules: Rules, heartbeat: Heartbeat) -> Answer:
        """Run a job on one core, with an evaluator that plays in this process."""
        return job(PooledEvaluator("worker", _OwnScorer(self, heartbeat), rules), Cpu(1))

    def close(self) -> None:
        return None


class Pool(Protocol):
    """Processes that each hold a scorer."""

    size: int
    # Whether the pool is a cluster. Sending chunks there is slow, so a long `Job`, such as training
    # a network, is sent whole where possible.
    is_remote: bool = False

    def grain(self, jobs: int) -> int:
        """Return the fewest jobs that are worth sending as a chunk, out of `jobs` in all."""
        return 1

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        """Return each chunk's outcome, in order. The chunks hold `jobs` jobs in all."""

    def call_each(self, functions: Sequence[Callable[[Any, Heartbeat], Answer]]) -> list[Answer]:
        """Have a remote pool's members call the functions, each with its scorer."""
        raise TypeError("a local pool shares out episodes alone")

    def confirm(self, play: Callable[["Pool"], Outcome]) -> None:
        """Check that `play` gets the same outcome from this pool as it would in this process."""
        return None

    def close(self) -> None:
        return None


class _OwnScorer(Pool):
    """A worker's own scorer, as a pool of one."""

    size = 1

    def __init__(self, scorer: Scorer, heartbeat: Heartbeat) -> None:
        self._scorer, self._heartbeat = scorer, heartbeat

    def map(self, chunks: Iterator[Chunk], jobs: int) -> list[Outcome]:
        outcomes = [self._scorer(chunk, self._heartbeat) for chunk in chunks]
        self._heartbeat.resting()
        return outcomes


def _run_job(job: Job[Answer], rules: Rules, scorer: Scorer, heartbeat: Heartbeat) -> Answer:
    return scorer.run(job, rules, heartbeat)


class PooledEvaluator(Evaluator):
    """An evaluator that hands all its episodes to a pool."""

    def __init__(self, name: str, pool: Pool, rules: Rules) -> None:
        self.name, self._pool, self._rules = name, pool, rules
        self.reward_terms, self._is_prepared = rules.terms, False

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        if not self._is_prepared:
            self._confirm(population, interface, seeds, min(self._rules.max_steps, _COMPARED_STEPS))
            self._prepare(interface)
        began = time.perf_counter()
        outcome = play_in_chunks(self._pool, population, interface, seeds, self._rules, noise)
        if self._rules.deadline < math.inf and (outcome.steps == UNPLAYED).any():
            raise OutOfTime
        turns = math.ceil(len(population) * len(seeds) / self._pool.size)
        self.episode_seconds = (time.perf_counter() - began) / turns
        self.side_by_side = self._pool.size
        return outcome

    def run(self, jobs: Sequence[Job[Answer]], device: Device) -> list[Answer]:
        """Run the jobs, each on one worker if the pool is a cluster.

        A single job on an uncompiled task runs here instead, so that its episodes are spread over
        all the workers.
        """
        if not self._pool.is_remote or (len(jobs) == 1 and self.name != "compiled"):
            return super().run(jobs, device)
        return self._pool.call_each([partial(_run_job, job, self._rules) for job in jobs])

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        self._confirm(population, interface, seeds, min(self._rules.max_steps, _COMPARED_IN_TEST))
        if not self._is_prepared:
            self._prepare(interface)
        return self._tested(population, interface, seeds, self._test_rules(), noise)

    def test_baseline(
        self, population: Population, interface: Interface, seeds: Seeds, at_random: bool
    ) -> Outcome:
        rules = replace(self._test_rules(), is_baseline=True, at_random=at_random)
        return self._tested(population, interface, seeds, rules)

    def cut_at(self, steps: int) -> None:
        self._rules = replace(self._rules, max_steps=steps)

    def stop_in(self, seconds: float) -> None:
        self._rules = replace(self._rules, deadline=time.time() + seconds)

    def face(self, opponents: Opponents | None) -> None:
        self._rules = replace(self._rules, opponents=opponents)

    def embody(self, bodies: Sequence[Body]) -> None:
        self._rules = replace(self._rules, bodies=tuple(bodies))

    def _tested(
        self,
        population: Population,
        interface: Interface,
        seeds: Seeds,
        rules: Rules,
        noise: Array | None = None,
    ) -> Outcome:
        """Play test episodes, and return those before the first that the deadline interrupts.

        Later episodes are dropped even if they finished, or the score would favour short episodes.
        """
        rules = replace(rules, opponents=None, is_test=True)
        given = self._pool, population, interface
        outcome = play_in_chunks(*given, seeds, rules, noise, in_order=rules.deadline < math.inf)
        is_cut = population.device.to_host(outcome.steps == UNPLAYED).any(axis=0)
        if not is_cut.any():
            return outcome
        fewest = 0 if rules.is_baseline else FEWEST_TESTED
        if (played := int(is_cut.argmax())) >= fewest:
            return Outcome(*(array[:, :played] for array in outcome))
        unhurried = replace(rules, deadline=math.inf)
        return play_in_chunks(*given, seeds[:fewest], unhurried)

    def _prepare(self, interface: Interface) -> None:
        self._is_prepared = True

    def _test_rules(self) -> Rules:
        return self._rules

    def _confirm(
        self, population: Population, interface: Interface, seeds: Seeds, max_steps: int
    ) -> None:
        network = Population._of(population.genome(0), population.layout, Cpu())
        seeds = seeds[:_COMPARED_EPISODES]
        rules = replace(self._rules, max_steps=max_steps, slots=1, rebuild=True, deadline=math.inf)
        noise = zero_noise(interface, len(seeds), min(max_steps, _COMPARED_STEPS))
        self._pool.confirm(
            lambda pool: play_in_chunks(pool, network, interface, seeds, rules, noise, shared=False)
        )

    def close(self) -> None:
        self._pool.close()


def play_in_chunks(
    pool: Pool,
    population: Population,
    interface: Interface,
    seeds: Seeds,
    rules: Rules,
    noise: Array | None = None,
    shared: bool = True,
    in_order: bool = False,
) -> Outcome:
    """Play every genome on every seed in a pool. Unless `shared`, one worker plays them all.

    With `in_order` the chunks are small, so that a deadline interrupts only the last episodes. The
    first `FEWEST_TESTED` episodes then ignore the deadline, except for a baseline.
    """
    genes, total = population.device.to_host(population.genes), len(population) * len(seeds)
    noise = zero_noise(interface, len(seeds)) if noise is None else noise
    shared &= not rules.is_sequential
    most = max(1, _CHUNK_BYTES // genes[0].nbytes) * len(seeds)

    def chunks() -> Iterator[Chunk]:
        first, grain = 0, pool.grain(total)
        while first < total:
            # Chunks shrink towards the end, so that workers finish together.
            left = total - first
            share = max(left // (2 * pool.size), grain) if shared and pool.size > 1 else left
            is_exempt = in_order and shared and first < FEWEST_TESTED and not rules.is_baseline
            if in_order and shared:
                share = 1 if is_exempt else min(share, rules.slots + first // 16)
            genomes, episodes = np.divmod(first + np.arange(min(share, left, most)), len(seeds))
            needed, chosen = genes[genomes[0] : genomes[-1] + 1], [seeds[e] for e in episodes]
            networks = population.layout, needed, genomes - genomes[0]
            own = replace(rules, deadline=math.inf) if is_exempt else rules
            yield Chunk(*networks, chosen, noise[episodes], interface, own, total)
            first += len(genomes)

    outcomes = pool.map(chunks(), total)
    width = max(outcome.descriptors.shape[1] for outcome in outcomes)
    outcomes = [_with_descriptors(outcome, width) for outcome in outcomes]
    joined = map(np.concatenate, zip(*outcomes, strict=True))
    shaped = (array.reshape(len(genes), len(seeds), *array.shape[1:]) for array in joined)
    return Outcome(*map(population.device.xp.asarray, shaped))


def _with_descriptors(outcome: Outcome, width: int) -> Outcome:
    """Pad the descriptors of a chunk whose episodes all failed, and so gave none."""
    if outcome.descriptors.shape[1] == width:
        return outcome
    if (np.isfinite(outcome.returns) & (outcome.steps != UNPLAYED)).any():
        raise EvoError(UNEVEN)
    return outcome._replace(descriptors=np.full((len(outcome.returns), width), np.nan, np.float32))
