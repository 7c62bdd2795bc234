"""Play a compiled class in a kernel, and compile it again when its program no longer fits."""

import copy
import math
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...compiler.classes import ClassDynamics
from ...compiler.environment import FIRST_WORD, Rules
from ...compiler.frontend.context import Build, Shortage
from ...compiler.frontend.object_state import ObjectState
from ...compiler.frontend.packing import TypeMismatch
from ...compiler.frontend.snapshots import snapshot
from ...compiler.program import Refusal
from ...errors import EvoError
from ...kernels.device import Answer, Device, Episodes, Outcome
from ...kernels.transitions import Transitions
from ...network.interface import MASK_KEY, Interface
from ...network.population import Population
from ...storage import Arrays
from ..compiled import spaces
from ..compiled.evaluator import KernelEvaluator, KernelScorer
from ..gym.spec import EnvironmentSpec
from ..parallel.jobs import Pool, PooledEvaluator
from ..parallel.jobs import Rules as PoolRules
from ..task import Descriptors, Evaluator, Job, Seeds
from .generators import first_draws
from .original import EnvState, Original, apart

_SAMPLES, _FURTHER_STARTS = 8, 32  # resets used to infer the state's types, and to check them
_FIRST_ROOM, _GROWTH = 128, 4  # the first capacity of containers, and its factor after an overflow
_MOST_REVISIONS = 24
# Learners run on threads, so this lock guards compiling and the user's `reset`.
_COMPILING = threading.RLock()


class NeedsPython(EvoError):
    """A compiled class has done something that only Python can do. The message says what."""


class Revision(NamedTuple):
    """The options with which a class is compiled. A checkpoint stores them."""

    is_precise: bool = False  # whether it computes in float64
    room: int = _FIRST_ROOM  # the capacity of its containers
    seeds: tuple[int, ...] = ()  # the seeds of start states that did not fit an earlier program

    def joined(self, other: "Revision") -> "Revision":
        seeds = tuple(dict.fromkeys([*self.seeds, *other.seeds]))
        return Revision(self.is_precise or other.is_precise, max(self.room, other.room), seeds)


class _NeedsRevision(Exception):
    """A program has hit a case that it was not compiled for."""

    def __init__(self, wanted: Revision, cause: str) -> None:
        super().__init__(wanted, cause)
        self.wanted, self.cause = wanted, cause


@dataclass(frozen=True)
class ClassTask:
    """A class to compile, and how its episodes are played."""

    spec: EnvironmentSpec
    interface: Interface
    max_steps: int
    is_limited: bool = True  # whether `max_steps` is a real time limit, which will not change
    descriptors: Descriptors = None
    stall_timeout: float = math.inf  # seconds allowed for one reset
    reward_terms: tuple[str, ...] = ()  # the names of the reward terms in its info


class ProgramEvaluator(KernelEvaluator):
    """The evaluator for one compiled program of a class. Creating it may raise Refusal."""

    dynamics: ClassDynamics

    def __init__(
        self, task: ClassTask, original: Original, revision: Revision, fails_fast: bool
    ) -> None:
        self.original, self.revision, self._offsets = original, revision, task.interface.offsets
        seen, actions = task.interface.observations, task.interface.actions
        samples, has_mask = [], False
        with apart():
            for seed in (*range(_SAMPLES), *revision.seeds):
                env_state = original.sample(seed)
                samples.append(snapshot(env_state.env, {}))
                has_mask |= env_state.legal is not None
            rules = Rules(
                *(None, None, None, None, 1, False),
                observed=seen.width,
                encode=partial(spaces.encode, seen, is_converted=False),
                heads=actions.heads,
                decode=partial(spaces.decode_as_arrays, actions),
                mask_key=MASK_KEY if has_mask else None,
                memory=task.interface.memory,
                places=task.descriptors or (),  # type: ignore[arg-type]
                offsets=self._offsets,
                terms=task.reward_terms,
            )
            build = Build(revision.is_precise, revision.room, fails_fast)
            dynamics = ClassDynamics(rules, ObjectState(env_state.env, samples), build, MASK_KEY)
        super().__init__(dynamics, task.max_steps)

    def words_at(self, env_state: EnvState, draws: Array) -> Array:
        return self.dynamics.start_of(*env_state, draws)

    def needed_words(self, starts: Array) -> Array:
        """Return starts[start, word] with only the words that a step reads."""
        needed: Array = starts[:, self.dynamics.kept[self.dynamics.kept < starts.shape[1]]]
        return needed

    def is_random(self) -> bool:
        return FIRST_WORD in self.dynamics.kept or super().is_random()

    def _scaling_of(self, interface: Interface) -> Array:
        # The compiled code subtracts fixed offsets from each observation before it rounds that to
        # float32. So pass on only the difference between those and the interface's offsets.
        if self._offsets is not None:
            own = 0 if interface.offsets is None else interface.offsets
            interface = interface.replaced(offsets=own - self._offsets)
        return super()._scaling_of(interface)

    def _draw_starts(self, seeds: tuple[int, ...]) -> Array:
        with _COMPILING, apart():
            return self.original.watchdog.run(lambda: np.array(list(map(self._start, seeds))))

    def _draw_start(self, seed: int) -> Array:
        try:
            return self.words_at(self.original.reset(seed), first_draws(seed))
        except TypeMismatch as misfit:
            wider = Revision(Shortage.PRECISION in misfit.args, seeds=(seed,))
            raise _NeedsRevision(wider, f"after a reset, {misfit.args[0]}") from None

    def _prepare(self, batches: Sequence[Seeds]) -> None:
        try:
            super()._prepare(batches)
        except _NeedsRevision:
            return  # the exception is raised again when those starts are needed

    def _report(self, faults: Array, seeds: Seeds) -> None:
        for number in np.unique(faults[faults > 0]).astype(int):
            place, message, may_be_rounding, shortage = self.dynamics.faults[number - 1]
            self.last_failure = f"{message}, at {place}"
            if shortage is Shortage.ROOM:
                roomier = Revision(room=_GROWTH * self.dynamics.build.room)
                raise _NeedsRevision(roomier, self.last_failure)
            # A NaN that persists in float64 is real, and only fails its episode. Other faults ask
            # for float64 if rounding or integer overflow may be the cause. If that changes nothing,
            # `attempt` raises NeedsPython, as only Python can show what the class really does.
            if not (may_be_rounding and self.revision.is_precise and "NaN" in message):
                raise _NeedsRevision(
                    Revision(may_be_rounding or shortage is not None), self.last_failure
                )

    def _rollouts(self, population: Population, episodes: Episodes) -> Outcome:
        outcome = super()._rollouts(population, episodes)
        if (faults := outcome.descriptors[..., -1]).any():
            self._report(population.device.to_host(faults), ())
        return outcome

    def _report_steps(self, kinds: Array, device: Device) -> None:
        if kinds.min() < 0:
            self._report(-device.to_host(kinds), ())


class ClassEvaluator(Evaluator):
    """Plays a compiled class, and compiles it again as needed.

    Raises: Refusal if the class does not compile. Later calls raise NeedsPython if compiled code
    cannot continue.
    """

    name = "compiled"

    def __init__(
        self, task: ClassTask, revision: Revision | None = None, fails_fast: bool = True
    ) -> None:
        self.task, self._fails_fast, self._revisions = task, fails_fast, 0
        self.reward_terms = task.reward_terms
        limit = task.max_steps if task.is_limited else None
        self.original = Original(task.spec, task.interface, limit, task.stall_timeout)
        try:
            revision = (revision or Revision()).joined(Revision(task.interface.offsets is not None))
            self.compiled = self._compiled(revision)
            self._check_further_starts()
        except BaseException:
            self.close()
            raise

    @property
    def last_failure(self) -> str:  # type: ignore[override]
        return self.compiled.last_failure

    @property
    def dynamics(self) -> ClassDynamics:
        return self.compiled.dynamics

    @property
    def max_steps(self) -> int:
        return self.compiled.max_steps

    def cut_short(self, max_steps: int) -> "ClassEvaluator":
        brief = copy.copy(self)
        brief.compiled = self.compiled.cut_short(max_steps)
        return brief

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        return self.attempt(lambda compiled: compiled.play(population, interface, seeds, noise))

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
        def collect(compiled: ProgramEvaluator) -> tuple[Transitions, Arrays]:
            # Unfinished episodes are tagged with a hash of their program. Drop those of another
            # program, whose state has a different memory layout.
            mark, own = zlib.crc32(compiled.dynamics.fingerprint.encode()) >> 1, dict(still_open)
            own = own if "program" in own and (own.pop("program") == mark).all() else {}
            given = noise.copy(), own, key, first  # `collect` overwrites the noise with actions
            batch, left = compiled.collect(population, interface, seeds, *given)
            marks = population.device.xp.zeros(len(noise), np.int32) + mark
            return batch, left | {"program": marks}

        return self.attempt(collect)

    def run(self, jobs: Sequence[Job[Answer]], device: Device) -> list[Answer]:
        return device.side_by_side([partial(job, self) for job in jobs])

    def attempt(self, work: Callable[[ProgramEvaluator], Answer]) -> Answer:
        """Call `work` with the current program, and recompile as needed until the call succeeds."""
        while True:
            compiled = self.compiled
            try:
                return work(compiled)
            except _NeedsRevision as needed:
                self.revise(needed.wanted, needed.cause)
                if self.compiled is compiled:  # neither this thread nor another could revise it
                    raise NeedsPython(needed.cause) from None

    def revise(self, wanted: Revision, cause: str = "") -> bool:
        """Compile the class again if a revision needs that, and return whether it did."""
        with _COMPILING:
            old = self.compiled
            if (revision := old.revision.joined(wanted)) == old.revision:
                return False
            self._revisions += 1
            if self._revisions > _MOST_REVISIONS:
                raise NeedsPython(cause)
            try:
                self.compiled = self._compiled(revision)
            except Refusal as refusal:
                raise NeedsPython(f"{cause}, and then it {refusal}") from None
            self.compiled.max_steps = old.max_steps
            return True

    def is_random(self) -> bool:
        return self.attempt(ProgramEvaluator.is_random)

    def moves_on(self) -> bool:
        """Return whether repeated resets with the same seed give different start states.

        That happens if, say, each reset advances to the next day of a data set.
        """

        def differ(compiled: ProgramEvaluator) -> bool:
            with apart():
                starts = np.array([compiled._draw_start(0) for _ in range(_SAMPLES)])
            return bool(np.ptp(compiled.needed_words(starts), axis=0).any())

        return self.attempt(differ)

    def cut_at(self, steps: int) -> None:
        self.compiled.max_steps = steps

    def expect(self, *batches: Seeds) -> None:
        self.compiled.expect(*batches)

    def close(self) -> None:
        self.original.close()

    def _compiled(self, revision: Revision) -> ProgramEvaluator:
        try:
            return ProgramEvaluator(self.task, self.original, revision, self._fails_fast)
        except Refusal as refusal:
            if revision.is_precise or not refusal.wants_precision:
                raise
        return self._compiled(revision._replace(is_precise=True))

    def _check_further_starts(self) -> None:
        """Check that more starts fit the program, and that a new environment gives the same."""
        seeds = tuple(range(_SAMPLES, _SAMPLES + _FURTHER_STARTS))
        usual = self.attempt(lambda compiled: compiled._starts(seeds))[:1]
        compiled = self.compiled
        with apart(), closing(self.original.made(seeds[0] + 1)) as env:
            env_state = self.original.reset(seeds[0], env)
            try:
                other = compiled.words_at(env_state, first_draws(seeds[0]))[None]
                is_alike = (compiled.needed_words(other) == compiled.needed_words(usual)).all()
            except TypeMismatch:
                is_alike = False
        if not (is_alike or self.moves_on()):
            self.original.is_rebuilt = True
            self.compiled = self._compiled(self.compiled.revision)


@dataclass(frozen=True)
class ClassScorer(KernelScorer):
    """Plays a compiled class in a cluster's worker."""

    task: ClassTask

    def _follow(self, rules: PoolRules) -> None:
        self._evaluator.revise(rules.revision)
        self._evaluator.cut_at(rules.max_steps)

    @cached_property
    def _evaluator(self) -> ClassEvaluator:
        return ClassEvaluator(self.task)

    def close(self) -> None:
        if "_evaluator" in vars(self):
            self._evaluator.close()


class ClusterEvaluator(PooledEvaluator):
    """Plays a class on a cluster, whose workers follow the revisions of a `local` evaluator."""

    def __init__(self, local: ClassEvaluator, pool: Pool) -> None:
        self._local = local
        rules = PoolRules(local.task.max_steps, terms=local.reward_terms)
        super().__init__(local.name, pool, rules)

    @property
    def _rules(self) -> PoolRules:
        return replace(self._own_rules, revision=self._local.compiled.revision)

    @_rules.setter
    def _rules(self, rules: PoolRules) -> None:
        self._own_rules = rules
