"""The compiled evaluator: whole episodes inside one kernel, on the population's own device."""

import copy
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np

from ...arrays import Array
from ...compiler.environment import Dynamics
from ...compiler.frontend.state import StructureMismatch
from ...errors import EvoError
from ...kernels.choose import choose_device
from ...kernels.device import Answer, Device, Episodes, Outcome
from ...kernels.opponents import Opponents
from ...kernels.transitions import TERMINAL, Collection, Environments, Transitions
from ...network.interface import Interface
from ...network.population import Population
from ...storage import Arrays
from ..failures import BrokenContract, failure
from ..games.compiled import holds_robot
from ..gym.spaces import interface_of
from ..parallel.jobs import Chunk, Heartbeat, Rules, Scorer
from ..seeding import generators_restored, seed_generators
from ..task import BEHAVIOURS, Descriptors, Evaluator, Job, Seeds, zero_noise
from .behaviours import Behaviour, behaviour_of, with_descriptors
from .devices import WorkerDevices
from .dynamics import dynamics_of, first_state, resumed, start_of
from .env import CompiledEnv
from .goals import Goal, goal_conditioned, with_aims

_STARTS_TO_COMPARE, _REPEATED_STARTS = 256, 16
_KEPT_WORDS = 2**24  # the most 32-bit words in the cache of start states
_DRAWING = threading.Lock()  # learners run on threads, so this guards the user's `start`
COMPILED_FAILURES = "a reward is NaN or infinite"


class KernelEvaluator(Evaluator):
    """Plays a program's episodes. A subclass draws their starts, and reports their faults."""

    name = "compiled"

    def __init__(self, dynamics: Dynamics, max_steps: int) -> None:
        self.dynamics, self.max_steps = dynamics, max_steps
        self.reward_terms = dynamics.rules.terms
        self._opponents: Opponents | None = None
        cached_starts = min(2**13, _KEPT_WORDS // max(len(dynamics.kept), 1))
        self._start = lru_cache(maxsize=cached_starts)(self._draw_start)
        # The same validation episodes are played in every generation.
        self._starts = lru_cache(maxsize=64)(self._draw_starts)
        self._preparation: Callable[[], object] | None = None

    def cut_short(self, max_steps: int) -> Self:
        """Return a copy whose episodes have at most `max_steps` steps."""
        brief = copy.copy(self)
        brief.max_steps = min(self.max_steps, max_steps)
        return brief

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        scaling = self._scaling_of(interface)
        noise = zero_noise(interface, len(seeds)) if noise is None else noise
        starts, meanwhile, self._preparation = self._starts(tuple(seeds)), self._preparation, None
        episodes = Episodes(starts, scaling, noise, self.max_steps, meanwhile, self._opponents)
        outcome = self._rollouts(population, episodes)
        if (faults := outcome.descriptors[..., -1]).any():
            self._report(population.device.to_host(faults), seeds)
        reported, first = outcome.descriptors, -1 - len(self.reward_terms)
        return outcome._replace(
            descriptors=reported[..., :first].copy(), terms=reported[..., first:-1].copy()
        )

    def collect(
        self,
        population: Population,
        interface: Interface,
        seeds: Seeds,
        noise: Array,
        still_open: Arrays,
        key: np.uint64,
        first: int,
    ) -> tuple[Transitions, Arrays]:
        device, xp = population.device, population.device.xp
        count, outputs, rows, width = noise.shape
        shape = count, width, len(self.dynamics.kept)
        if "memories" in still_open and still_open["memories"].shape == shape:
            environments = Environments(**still_open)
        else:
            # Truncate each environment's first episode at a different step, so that the
            # environments are out of phase and a batch covers every stage of an episode.
            early = np.arange(width) * (self.max_steps / width) * np.ones((count, 1))
            clocks = xp.asarray(-1 - early.astype(np.int32))
            environments = Environments(xp.zeros(shape, np.int32), clocks)
        with _DRAWING:
            starts = self._starts(tuple(seeds))
        unscaled = np.array([[0] * outputs, [1] * outputs], np.float32)
        scalings = (
            self._scaling_of(interface),
            unscaled if interface.output_scaling is None else interface.output_scaling,
        )
        how = Collection(starts, *scalings, self.max_steps, key, first, self._opponents)
        observed = interface.inputs + self.dynamics.rules.privileged
        inputs = xp.zeros((count, observed, rows, width), np.float32)
        rewards, kinds = (xp.zeros((count, rows, width), np.float32) for _ in range(2))
        batch = Transitions(inputs, xp.zeros(noise.shape, np.float32), noise, rewards, kinds)
        device.collect(self.dynamics, population.layout, population.genes, how, environments, batch)
        self._report_steps(kinds, device)
        batch = batch._replace(kinds=xp.where(kinds < 0, np.float32(TERMINAL), kinds))
        return batch, environments._asdict()

    def run(self, jobs: Sequence[Job[Answer]], device: Device) -> list[Answer]:
        return device.side_by_side([partial(job, self) for job in jobs])

    def step_from(self, states: Array, network: Population, noise: Array) -> Outcome:
        """Step from each state under noise[state, step, output], with unscaled inputs.

        The outcome is returned on the host.
        """
        unscaled = np.repeat(np.array([[0], [1]], np.float32), self.dynamics.inputs, axis=1)
        episodes = Episodes(self.dynamics.words_of(states), unscaled, noise, noise.shape[1])
        return Outcome(*map(network.device.to_host, self._rollouts(network, episodes)))

    def face(self, opponents: Opponents | None) -> None:
        self._opponents = opponents

    def expect(self, *batches: Seeds) -> None:
        """Draw these starts during the next `play`. One start costs as much as a few episodes."""
        self._preparation = partial(self._prepare, batches)

    def is_random(self) -> bool:
        """Return whether episodes depend on their seed.

        Comparing start states is enough, since a start state includes the key of the random
        generator that the episode's steps draw from.
        """
        first = self.needed_words(self._draw_starts((0,)))
        others = (self._draw_starts((seed,)) for seed in range(1, _STARTS_TO_COMPARE))
        return any((self.needed_words(start) != first).any() for start in others)

    def needed_words(self, starts: Array) -> Array:
        """Return starts[start, word] with only the words that may matter."""
        return starts

    def _prepare(self, batches: Sequence[Seeds]) -> None:
        for seeds in filter(None, batches):
            self._starts(tuple(seeds))

    def _scaling_of(self, interface: Interface) -> Array:
        return interface.scaling_with_offsets().astype(np.float32)

    def _rollouts(self, population: Population, episodes: Episodes) -> Outcome:
        given = self.dynamics, population.layout, population.genes, episodes
        return population.device.rollouts(*given)

    def _report_steps(self, kinds: Array, device: Device) -> None:
        """Report faults in collected steps. By default this is skipped, as it stalls a GPU."""
        return None

    def _report(self, faults: Array, seeds: Seeds) -> None:
        """Raise the error in faults[network, episode], unless it fails only its own episode."""
        raise NotImplementedError

    def _draw_starts(self, seeds: tuple[int, ...]) -> Array:
        raise NotImplementedError

    def _draw_start(self, seed: int) -> Array:
        raise NotImplementedError


class CompiledEvaluator(KernelEvaluator):
    """Plays a CompiledEnv. `env` is `plain_env`, wrapped to measure any `behaviour`."""

    behaviour: Behaviour | None
    _aimed: "CompiledEvaluator | None" = None

    def __init__(
        self,
        env: CompiledEnv,
        max_steps: int,
        memory: int = 0,
        descriptors: Descriptors = None,
        interface: Interface | None = None,
    ) -> None:
        self.plain_env, self.behaviour = env, None
        if descriptors in BEHAVIOURS:
            self.behaviour = behaviour_of(env, str(descriptors))
            env, descriptors = with_descriptors(env, self.behaviour), "task"
        interface = interface or interface_of(env, memory)
        super().__init__(dynamics_of(env, interface, descriptors), max_steps)
        self.env = env
        self.watch: Any = None  # detects edits to its robots' models, if it has any
        if has_robot(env):
            from ...physics.edits import watch_over  # it needs the mujoco extra

            self.watch = watch_over(self.dynamics, partial(first_state, env))

    def aiming(self, aims: Goal, interface: Interface) -> Evaluator:
        """Return an evaluator whose episodes have these aims, one for each seed in turn."""
        with _DRAWING:
            if not self._aimed:
                assert self.behaviour
                given = self.behaviour, self.max_steps, self.watch.robots[0].dt
                env = goal_conditioned(self.plain_env, *given)
                self._aimed = CompiledEvaluator(env, self.max_steps, interface=interface)
        own = copy.copy(self._aimed)
        own._starts = lru_cache(maxsize=1)(partial(self._aimed._draw_aimed_starts, aims))
        return own

    def state_of(self, env: Any, seed: int, steps: int) -> Array:
        """Return the kernel state of the unwrapped Python `env`, `steps` steps into an episode."""
        return resumed(self._start(seed), self.dynamics, env.game, is_first_move=not steps)

    def _report(self, faults: Array, seeds: Seeds) -> None:
        for number in np.unique(faults[faults > 0]).astype(int):
            place, message, may_be_rounding, _ = self.dynamics.faults[number - 1]
            self.last_failure = f"{message}, at {place}"
            if not may_be_rounding:
                seed = seeds[int((faults == number).any(axis=0).argmax())]
                raise EvoError(
                    f"the environment (reset with seed {seed}) failed: {self.last_failure}"
                )

    def _draw_starts(self, seeds: tuple[int, ...]) -> Array:
        try:
            return self.dynamics.words_of(np.array(list(map(self._start, seeds))))  # type: ignore[no-any-return]
        except StructureMismatch as error:
            raise failure("the environment's start", BrokenContract(error)) from None

    def _draw_aimed_starts(self, aims: Goal, seeds: tuple[int, ...]) -> Array:
        starts = with_aims(np.array(list(map(self._start, seeds))), aims)
        return np.asarray(self.dynamics.words_of(starts))

    def _draw_start(self, seed: int) -> Array:
        row = start_of(self.env, self.dynamics, seed)
        if self.watch:
            self.watch.look()
        return row


@dataclass(frozen=True)
class KernelScorer(Scorer):
    """Plays a compiled task in a cluster's worker, on one core or on that worker's GPU."""

    device_name: str

    def __call__(self, chunk: Chunk, heartbeat: Heartbeat) -> Outcome:
        # A kernel plays every genome on every episode, but a chunk may hold only some episodes of
        # its first and last genomes. So it is played in up to three parts.
        self._follow(chunk.rules)
        last = chunk.genomes[-1]
        edges = np.unique(np.searchsorted(chunk.genomes, [0, 1, last, last + 1]))
        parts = [self._play(chunk, begin, end) for begin, end in pairwise(edges)]
        return Outcome(*map(np.concatenate, zip(*parts, strict=True)))

    def run(self, job: Job[Answer], rules: Rules, heartbeat: Heartbeat) -> Answer:
        """Run a job on one core. A GPU is used only if asked for, as one learner cannot fill it."""
        self._follow(rules)
        device = choose_device("cuda" if self.device_name == "cuda" else "cpu", 1)
        return job(self._evaluator, device)

    def _follow(self, rules: Rules) -> None:
        self._evaluator.face(rules.opponents)

    @cached_property
    def _evaluator(self) -> Any:
        raise NotImplementedError

    @cached_property
    def _devices(self) -> WorkerDevices:
        return WorkerDevices(self.device_name, self._evaluator)

    def _play(self, chunk: Chunk, begin: int, end: int) -> list[Array]:
        device, interface = self._devices.for_chunk(chunk), chunk.interface
        genes = chunk.genes[chunk.genomes[begin] : chunk.genomes[end - 1] + 1]
        population = Population(chunk.layout, device.xp.asarray(genes), device)
        first = slice(begin, begin + (end - begin) // len(genes))  # the first genome's jobs
        seeds, noise = chunk.seeds[first], chunk.noise[first]
        outcome = self._evaluator.play(population, interface, seeds, noise)
        return [device.to_host(array).reshape(end - begin, *array.shape[2:]) for array in outcome]


@dataclass(frozen=True)
class CompiledScorer(KernelScorer):
    env: CompiledEnv
    max_steps: int
    descriptors: Descriptors
    interface: Interface
    _evaluator_class: ClassVar[type[CompiledEvaluator]] = CompiledEvaluator

    @cached_property
    def _evaluator(self) -> Any:
        sizes = self.max_steps, self.interface.memory, self.descriptors
        return self._evaluator_class(self.env, *sizes, self.interface)


def has_robot(env: CompiledEnv) -> bool:
    return holds_robot(first_state(env))


def moves_on(env: CompiledEnv) -> bool:
    """Return whether repeated calls of `start` with the same seed give different states.

    That happens if, say, it counts its calls to begin each episode on the next day of a data set.
    """
    states = set()
    with generators_restored():
        for _ in range(_REPEATED_STARTS):
            seed_generators(0)
            states.add(repr(first_state(env)))
    return len(states) > 1
