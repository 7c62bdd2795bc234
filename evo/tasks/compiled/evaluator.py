"""The compiled evaluator: whole episodes inside one kernel, on the population's own device."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Discrete

from ...arrays import Array
from ...errors import EvoError, UsageError
from ...kernels.choose import choose_device
from ...kernels.device import Answer, Device, Episodes, Outcome
from ...kernels.dynamics import Dynamics
from ...kernels.games.dynamics import GameDynamics
from ...kernels.games.opponents import Opponents
from ...kernels.transitions import Collection, Environments, Transitions
from ...network.interface import Interface
from ...network.population import Population
from ...storage import Arrays
from ..failures import BrokenContract, users_code
from ..gym.spaces import interface_of
from ..parallel.jobs import Chunk, Heartbeat, Rules, Scorer
from ..seeding import generators_restored, seed_generators
from ..task import BY_OBSERVATION, Descriptors, Evaluator, Job, Seeds, undescribed, zero_noise
from .devices import WorkerDevices
from .env import CompiledEnv, holds_robot, is_game
from .games import game_dynamics, resumed, start_of

if TYPE_CHECKING:
    from .tracing import TracedEnv

_STARTS_TO_COMPARE, _REPEATED_STARTS = 256, 16
_DRAWING = threading.Lock()  # learners train side by side, and a start is the user's Python
_DEBUG = "the gymnasium evaluator runs it as Python, and shows where"
COMPILED_FAILURES = f"a reward is NaN or infinite, the state is NaN, or step raised; {_DEBUG}"


class CompiledEvaluator(Evaluator):
    name = "compiled"

    def __init__(
        self,
        env: CompiledEnv,
        max_steps: int,
        memory: int = 0,
        descriptors: Descriptors = None,
        interface: Interface | None = None,
    ) -> None:
        self.env, self.max_steps = env, max_steps
        self.traced, self._memory = _traced(env, memory, descriptors), memory
        self.dynamics: Any
        if is_game(env):
            ending = _describer(env, descriptors), descriptors
            self.dynamics = game_dynamics(env, interface or interface_of(env, memory), *ending)
        else:
            self.dynamics = (
                self.traced.dynamics if self.traced else dynamics_of(env, memory, descriptors)
            )
        self._opponents: Opponents | None = None
        self._start = lru_cache(maxsize=2**13)(self._draw_start)
        # The validation episodes come round again and again.
        self._starts = lru_cache(maxsize=64)(self._draw_starts)
        self._preparation: Callable[[], object] | None = None

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        device, dynamics = population.device, self.dynamics
        centres, gains = interface.scaling_with_offsets().astype(np.float32)
        noise = zero_noise(interface, len(seeds)) if noise is None else noise
        starts, meanwhile, self._preparation = self._starts(tuple(seeds)), self._preparation, None
        episodes = Episodes(
            starts, centres, gains, noise, self.max_steps, meanwhile, self._opponents
        )
        outcome = self._rollouts(population, episodes)
        if not isinstance(dynamics, GameDynamics):
            return outcome
        if outcome.descriptors[..., -1].any():
            faults = device.to_host(outcome.descriptors[..., -1]).max(axis=0)
            episode = int(np.flatnonzero(faults)[0])
            cause = dynamics.explained(int(faults[episode]))
            raise EvoError(f"the environment (reset with seed {seeds[episode]}) failed: {cause}")
        return outcome._replace(descriptors=outcome.descriptors[..., :-1].copy())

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
        device, xp, (count, outputs, rows, width) = (
            population.device,
            population.device.xp,
            noise.shape,
        )
        shape = count, width, self.dynamics.state_size
        if still_open and still_open["states"].shape == shape:
            environments = Environments(**still_open)
        else:
            # The first episodes are cut at different times, so a batch holds every stage of one.
            early = np.arange(width) * (self.max_steps / width) * np.ones((count, 1))
            clocks = xp.asarray(-1 - early.astype(np.int32))
            environments = Environments(xp.zeros(shape, np.float32), clocks)
        with _DRAWING:
            starts = self._starts(tuple(seeds))
        unscaled = np.array([[0] * outputs, [1] * outputs], np.float32)
        scalings = (
            interface.scaling_with_offsets().astype(np.float32),
            unscaled if interface.output_scaling is None else interface.output_scaling,
        )
        how = Collection(starts, *scalings, self.max_steps, key, first, self._opponents)
        inputs = xp.zeros((count, interface.inputs, rows, width), np.float32)
        rewards, kinds = (xp.zeros((count, rows, width), np.float32) for _ in range(2))
        batch = Transitions(inputs, xp.zeros(noise.shape, np.float32), noise, rewards, kinds)
        with self._explaining_errors():
            device.collect(
                self.dynamics, population.layout, population.genes, how, environments, batch
            )
        return batch, environments._asdict()

    def run(self, jobs: Sequence[Job[Answer]], device: Device) -> list[Answer]:
        return device.side_by_side([partial(job, self) for job in jobs])

    def state_of(self, env: Any, seed: int, steps: int) -> Any:
        """Return the state of the unwrapped Python form, so many steps into a seed's episode."""
        if isinstance(self.dynamics, GameDynamics):
            return resumed(self._start(seed), self.dynamics, env.game, is_first_turn=not steps)
        return self.traced.row_of(env.state) if self.traced else env.state + (0.0,) * self._memory

    def step_from(self, states: Array, network: Population, noise: Array) -> Outcome:
        """Take the steps of noise[state, step, output], and return them unscaled, on the host."""
        centres, gains = (np.full(self.dynamics.inputs, each, np.float32) for each in (0, 1))
        episodes = Episodes(states, centres, gains, noise, noise.shape[1])
        return Outcome(*map(network.device.to_host, self._rollouts(network, episodes)))

    def face(self, opponents: Opponents | None) -> None:
        self._opponents = opponents

    def expect(self, *batches: Seeds) -> None:
        """Drawing a start in Python takes as long as playing a few episodes in the kernel."""
        self._preparation = lambda: [self._starts(tuple(seeds)) for seeds in batches if seeds]

    def is_random(self) -> bool:
        """Episodes differ only if their starts do, which hold the keys of any later draws."""
        first = self._draw_starts((0,))
        others = (self._draw_starts((seed,)) for seed in range(1, _STARTS_TO_COMPARE))
        return any((start != first).any() for start in others)

    def _rollouts(self, population: Population, episodes: Episodes) -> Outcome:
        with self._explaining_errors():
            given = self.dynamics, population.layout, population.genes, episodes
            return population.device.rollouts(*given)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        is_translated = isinstance(self.dynamics, Dynamics)
        try:
            with self.dynamics.explaining_compiler_errors() if is_translated else nullcontext():
                yield
        except (EvoError, MemoryError):
            raise
        except Exception as error:
            raise EvoError(f"the compiled environment failed with {error!r}; {_DEBUG}") from error

    def _draw_starts(self, seeds: tuple[int, ...]) -> Array:
        if isinstance(self.dynamics, GameDynamics):
            return np.array(list(map(self._start, seeds)))
        with users_code("the environment's start"):
            drawn = list(map(self._start, seeds))
            if self.traced:
                return np.array(drawn)
            starts = np.zeros((len(seeds), self.dynamics.state_size), np.float32)
            own = starts[:, : starts.shape[1] - self._memory]
            own[:] = np.reshape(drawn, own.shape)
        return starts

    def _draw_start(self, seed: int) -> Any:
        """Seeded as Gymnasium seeds an environment, so a twin starts from the very same states."""
        if isinstance(self.dynamics, GameDynamics):
            return start_of(self.env, self.dynamics, seed)
        state = self.env.start(np.random.default_rng(seed))
        return self.traced.row_of(state) if self.traced else tuple(state)


@dataclass(frozen=True)
class CompiledScorer(Scorer):
    """The compiled evaluator in a worker, on one core or on that worker's GPU."""

    env: CompiledEnv
    max_steps: int
    memory: int
    descriptors: Descriptors
    device_name: str
    interface: Interface | None = None

    def __call__(self, chunk: Chunk, heartbeat: Heartbeat) -> Outcome:
        """A kernel plays each genome through each episode, and a chunk may cut its outer two."""
        self._evaluator.face(chunk.rules.opponents)
        last = chunk.genomes[-1]
        edges = np.unique(np.searchsorted(chunk.genomes, [0, 1, last, last + 1]))
        parts = [self._play(chunk, begin, end) for begin, end in pairwise(edges)]
        return Outcome(*map(np.concatenate, zip(*parts, strict=True)))

    def run(self, job: Job[Answer], rules: Rules, heartbeat: Heartbeat) -> Answer:
        """Run a job on one core, unless a GPU was asked for: one learner cannot fill that."""
        self._evaluator.face(rules.opponents)
        return job(
            self._evaluator, choose_device("cuda" if self.device_name == "cuda" else "cpu", 1)
        )

    @cached_property
    def _evaluator(self) -> CompiledEvaluator:
        return CompiledEvaluator(
            self.env, self.max_steps, self.memory, self.descriptors, self.interface
        )

    @cached_property
    def _devices(self) -> WorkerDevices:
        return WorkerDevices(self.device_name, self._evaluator)

    def _play(self, chunk: Chunk, begin: int, end: int) -> list[Array]:
        device, interface = self._devices.for_chunk(chunk), chunk.interface
        genes = chunk.genes[chunk.genomes[begin] : chunk.genomes[end - 1] + 1]
        population = Population(chunk.layout, device.xp.asarray(genes), device)
        first = slice(begin, begin + (end - begin) // len(genes))  # the first genome's jobs
        outcome = self._evaluator.play(
            population, interface, chunk.seeds[first], chunk.noise[first]
        )
        return [device.to_host(array).reshape(end - begin, *array.shape[2:]) for array in outcome]


def has_robot(env: CompiledEnv) -> bool:
    return holds_robot(_example_state(env))


def moves_on(env: CompiledEnv) -> bool:
    """Return whether `start` gives several states for one seed, as one that counts days does."""
    states = set()
    with generators_restored():
        for _ in range(_REPEATED_STARTS):
            seed_generators(0)
            states.add(repr(_example_state(env)))
    return len(states) > 1


def _example_state(env: CompiledEnv) -> Any:
    with users_code("the environment (reset with seed 0)"):
        return env.start(np.random.default_rng(0))


def _traced(env: CompiledEnv, memory: int, descriptors: Descriptors) -> "TracedEnv | None":
    if not holds_robot(example := _example_state(env)):
        return None
    if is_game(env):
        raise UsageError(
            "a robot has one player, no mask, no random argument, and flat Boxes for its spaces; "
            "draw in start"
        )
    from .tracing import TracedEnv  # it needs the mujoco extra

    places: Any = None if _describer(env, descriptors) else descriptors or ()
    choices, bounds = _actions_of(env)
    return TracedEnv(env, example, {"choices": choices, "bounds": bounds}, memory, places)


def _actions_of(env: CompiledEnv) -> tuple[range | None, list[tuple[float, float]]]:
    """The choices, or else the bounds."""
    actions = env.action_space
    if isinstance(actions, Discrete):
        return range(int(actions.start), int(actions.start + actions.n)), []
    return None, list(zip(actions.low.tolist(), actions.high.tolist(), strict=True))


def _describer(env: CompiledEnv, descriptors: Descriptors) -> Callable[[Any], Any] | None:
    if descriptors == "task" and not env.describe:
        raise undescribed(f"give it a describe function, or {BY_OBSERVATION}")
    return env.describe if descriptors == "task" else None


def dynamics_of(env: CompiledEnv, memory: int = 0, descriptors: Descriptors = None) -> Dynamics:
    """Translate the functions as they are now, after one step in Python to check their sizes."""
    (choices, bounds), describe = _actions_of(env), _describer(env, descriptors)
    inputs = env.observation_space.shape[0]
    with users_code("the environment (reset with seed 0)"):
        state = tuple(map(float, env.start(np.random.default_rng(0))))
        places: Any = range(len(describe(state))) if describe else descriptors or ()
        seen = env.observe(state) if env.observe else state
        if len(seen) != inputs:
            raise BrokenContract(f"it observes {len(seen)} numbers, but its space has {inputs}")
        action = choices[0] if choices else tuple(min(max(0.0, low), high) for low, high in bounds)
        match env.step(state, action):
            case (after, _, _) if np.shape(after) == (len(state),):
                pass
            case _:
                raise BrokenContract(
                    f"step must return (state, reward, terminated), with a state of {len(state)} "
                    "numbers like the one from start"
                )
    sizes = {"state_size": len(state), "inputs": inputs, "memory": memory}
    return Dynamics(
        env.observe,
        env.step,
        **sizes,
        choices=choices,
        bounds=bounds,
        describe=describe,
        places=places,
    )
