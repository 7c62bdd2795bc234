"""From settings to a task: find out what was named, and choose how to evaluate it."""

import math
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from gymnasium.envs.registration import EnvSpec

from ..errors import UsageError, needing_extra
from ..kernels.host import available_cores
from ..network.interface import Interface
from ..network.spaces import Space
from .classes.comparison import ClassComparison
from .classes.evaluator import ClassEvaluator, ClassScorer, ClassTask, ClusterEvaluator
from .classes.opening import compiled_class
from .compiled.comparison import Comparison
from .compiled.env import CompiledEnv, Factory
from .compiled.evaluator import (
    COMPILED_FAILURES,
    CompiledEvaluator,
    CompiledScorer,
    has_robot,
    moves_on,
)
from .compiled.hints import hints_of
from .compiled.robots import Mismatch, compiled_robot, twin_factory
from .failures import users_code
from .function.evaluator import BatchedEvaluator, FunctionScorer
from .function.one_world import OneWorldEvaluator
from .games.first_look import look_at_game
from .games.opponent import check_rivalry, check_team, no_players, no_rivals
from .games.seat import is_team
from .games.unlike import player_names
from .gym.behaviours import behaviour_in
from .gym.envpool import EnvPoolEvaluator
from .gym.episodes import GymnasiumScorer
from .gym.evaluator import GymnasiumEvaluator, moving_on
from .gym.findings import check_soundness, refuse_if_new, surveyed_traits
from .gym.members import FirstMember, Vector, survey_vector
from .gym.spec import DEFAULT_MAX_STEPS, EnvironmentSpec, Source, time_limit
from .gym.survey import PATIENCE, Survey, survey_in_worker
from .gym.vector import VectorEvaluator, vector_env_of
from .naming import is_file, note_imports, split, twin_of
from .parallel.agreement import CheckedPool
from .parallel.cluster.bundle import packed
from .parallel.jobs import Pool, PooledEvaluator, Rules, Scorer, Unwatched
from .parallel.workers import InProcess, pool_for
from .seeding import generators_restored
from .settings import TaskSettings
from .task import BEHAVIOURS, Evaluator, Listener, Task, has_same_sizes
from .traits import Cost, Kind, Traits

ENV_STALL_TIMEOUT, FUNCTION_STALL_TIMEOUT = 30, 600
_ENVPOOL_BATCH = 16  # episodes at once, with fewer of which its Python costs more than its steps
_RIVALS = {True: "task"}  # the one descriptor of a game between rivals is the other's return
_START_MOVES_ON = (
    "its start moves on: one seed gives different states, so the test would not be a fair sample; "
    "draw everything, such as the day, from the generator that start is given"
)
_FOR_ENVIRONMENTS = (
    *("env_kwargs", "test_env_kwargs", "wrappers", "max_steps", "picture_size"),
    *("opponent", "team", "evaluator", "body"),
)


class _Environment(NamedTuple):
    """What one instance of an environment has shown."""

    spec: EnvironmentSpec
    traits: Traits
    max_steps: int
    compiled: CompiledEnv | None  # its own definition, or its twin's
    registered_id: str | None  # if it is used as it is registered
    survey: Survey


def open_task(
    settings: TaskSettings,
    listener: Listener,
    is_new: bool = False,
    may_compile: bool = True,
    earlier: Space | None = None,
    recorded: Mapping[str, Any] | None = None,
) -> Task:
    """What would make a score false is refused if the run `is_new`, and otherwise warned of.

    Observations are taken as the network took them whose space was `earlier`. Unless it
    `may_compile`, a robot or a class stays in Python. A resume gives what its task `recorded`.
    """
    if settings.inputs:
        return _opened(settings, listener, is_new, may_compile, earlier, recorded)
    with ExitStack() as on_failure:
        trained_on, workshop = replace(settings, test_env_kwargs={}), _workshop_of(settings)
        task = _opened(trained_on, listener, is_new, may_compile, earlier, recorded)
        task = replace(task, workshop=workshop)
        if not settings.test_env_kwargs:
            return task
        on_failure.callback(task.close)
        tested_on = replace(settings.for_the_test(), evaluator="gymnasium", scheduler=None)
        tested_on = replace(tested_on, team=task.traits.is_team)
        held_out = _opened(tested_on, listener, False, False, task.traits.interface.observations)
        on_failure.callback(held_out.close)
        if not has_same_sizes(task.traits.interface, held_out.traits.interface):
            raise UsageError(
                "test_env_kwargs give the environment other spaces; change only its data"
            )
        on_failure.pop_all()
        return replace(task, held_out=held_out)


def _workshop_of(settings: TaskSettings) -> Any:
    if not settings.body:
        return None
    with needing_extra("mujoco", "an evolved body"):
        from .bodies.workshop import Workshop
    return Workshop(EnvironmentSpec.of(settings))


def _compiled_kinds(settings: TaskSettings) -> tuple[type[CompiledEvaluator], type[CompiledScorer]]:
    if not settings.body:
        return CompiledEvaluator, CompiledScorer
    from .bodies.evaluator import BodyEvaluator, BodyScorer  # they need the mujoco extra

    return BodyEvaluator, BodyScorer


def _opened(
    settings: TaskSettings,
    listener: Listener,
    is_new: bool,
    may_compile: bool,
    earlier: Space | None,
    recorded: Mapping[str, Any] | None = None,
) -> Task:
    if settings.batched or settings.together:
        _require_local("a batched function" if settings.batched else "one world", settings)
    note_imports([settings.task, *settings.wrappers, settings.opponent], listener.note)
    if settings.inputs or settings.outputs or settings.batched or settings.together:
        return _function_task(settings, listener)
    spec = EnvironmentSpec.of(settings)
    with ExitStack() as on_failure:
        if vector := vector_env_of(spec):
            on_failure.callback(vector.close)
            task = _vector_task(vector, spec, settings, listener, is_new, earlier)
            on_failure.pop_all()
            return task
        workers, found = None, Survey()
        if _may_run_in_python(spec, settings):
            size = 1 if settings.scheduler else settings.workers or available_cores()
            timeout = settings.stall_timeout or ENV_STALL_TIMEOUT
            workers = pool_for(GymnasiumScorer(spec), size, timeout, listener)
            on_failure.callback(workers.close)
            may_be_game = not isinstance(spec.source.value, EnvSpec)
            is_untried = may_be_game and (is_new or spec.team is None)
            if is_untried and (verdict := workers.call(look_at_game)):
                listener.note(verdict.note)
                workers.close()  # their spec lacks the verdict
                spec = replace(spec, team=verdict.is_team)
                workers = pool_for(GymnasiumScorer(spec), size, timeout, listener)
                on_failure.callback(workers.close)
            found = workers.call(partial(survey_in_worker, _patience(settings)))
        env = _inspected(spec, found, settings, listener, earlier)
        check_soundness(
            found, env.traits, settings, listener, is_new=is_new, has_champion=earlier is not None
        )
        if env.compiled and moves_on(env.compiled):
            refuse_if_new(_START_MOVES_ON, is_new, listener)
        local = None
        if settings.evaluator in ("auto", "compiled"):
            local = _compiled_evaluator(env, may_compile, settings, listener)
        if local:
            # Only for a robot do the episodes of the test take longer than starting workers.
            pool = (local.watch and workers) or InProcess(GymnasiumScorer(spec), listener)
            given = _RIVALS.get(env.traits.has_rivals), Survey(reward_terms=local.reward_terms)
            real = GymnasiumEvaluator(pool, env.max_steps, listener, True, *given)
            task = _compiled_task(env, local, real, settings, listener)
            if pool is workers:
                on_failure.pop_all()
            return task
        if may_compile and _is_plain_class(env, settings):
            own = compiled_class(
                _class_task(env, settings),
                env.survey,
                settings,
                _name_of(settings),
                listener,
                recorded,
            )
            if own:
                on_failure.callback(own.close)
                task = _gymnasium_task(env, workers, replace(settings, scheduler=None), listener)
                task = _with_compiled_class(task, own, settings, listener)
                on_failure.pop_all()
                return task
        if settings.evaluator == "envpool":
            _require_local("EnvPool", settings)
            if found.has_mask:
                problem = "EnvPool gives no action masks, and this task has them; leave it out"
                refuse_if_new(problem, is_new, listener)
        task = _gymnasium_task(env, None if settings.scheduler else workers, settings, listener)
        if settings.evaluator == "envpool":
            task = _with_envpool(task, env, settings, listener)
        if not settings.scheduler:
            on_failure.pop_all()  # the task has the workers now
        return task


def _may_run_in_python(spec: EnvironmentSpec, settings: TaskSettings) -> bool:
    """Unless it is known to be compiled, it is first built in a worker."""
    source = spec.source.value
    is_compiled = (
        twin_of(source) if isinstance(source, EnvSpec) else isinstance(source, CompiledEnv)
    )
    is_changed = bool(spec.changing_kwargs or settings.wrappers)
    return not is_compiled or is_changed or settings.evaluator == "gymnasium"


def _patience(settings: TaskSettings) -> float:
    return min(PATIENCE, (settings.time_limit or math.inf) / 4)


def _inspected(
    spec: EnvironmentSpec,
    found: Survey,
    settings: TaskSettings,
    listener: Listener,
    earlier: Space | None,
) -> _Environment:
    source, built = spec.source.value, spec.build()
    env = spec.wrap(built)
    found = replace(found, time_limit=time_limit(env))
    traits = surveyed_traits(env, found, _name_of(settings), settings, listener, earlier)
    threshold = getattr(built, "reward_threshold", None)
    if threshold is None and (registration := getattr(env.unwrapped, "spec", None)):
        threshold = registration.reward_threshold
    check_team(env, settings.team, is_new=earlier is None)
    has_rivals = check_rivalry(env, spec.opponent.value, settings)
    if settings.descriptors in BEHAVIOURS:
        behaviour = behaviour_in(env, str(settings.descriptors))
        traits = replace(
            traits, descriptor_names=behaviour.names, descriptor_bounds=behaviour.bounds
        )
    with users_code("closing the environment"):
        env.close()

    descriptors, width = settings.descriptors, traits.interface.observations.width
    if isinstance(descriptors, list) and max(descriptors) >= width:
        raise UsageError(f"descriptors cannot be {descriptors}; give places from 0 to {width - 1}")
    traits = replace(traits, threshold=threshold, has_rivals=has_rivals)
    traits = replace(traits, is_team=is_team(env), player_names=player_names(env))
    max_steps = traits.max_steps or DEFAULT_MAX_STEPS
    if isinstance(getattr(source, "entry_point", None), Factory):
        built = env.unwrapped.game.definition  # type: ignore[attr-defined]
    elif isinstance(source, EnvSpec) and not (spec.changing_kwargs or settings.wrappers):
        return _Environment(spec, traits, max_steps, twin_of(source), source.id, found)
    own = built if isinstance(built, CompiledEnv) and not settings.wrappers else None
    return _Environment(spec, traits, max_steps, own, None, found)


def _compiled_evaluator(
    env: _Environment, may_compile: bool, settings: TaskSettings, listener: Listener
) -> CompiledEvaluator | None:
    """Unless the task has no compiled form that can be trusted, and none was asked for."""
    interface, name = env.traits.interface, _name_of(settings)
    sizes = env.max_steps, interface.memory, settings.descriptors
    if env.compiled and not has_robot(env.compiled):
        return CompiledEvaluator(env.compiled, *sizes, interface.replaced(offsets=None))
    if _is_plain_class(env, settings):
        return None
    problem = f"{name} is a game in Python, which is not compiled"
    if env.compiled or _has_robot_twin(env, settings):
        if not may_compile:
            return None
        try:
            kind = _compiled_kinds(settings)[0]
            return compiled_robot(env.compiled or env.spec, *sizes, listener.note, kind)
        except Mismatch as mismatch:
            problem = f"{name} cannot be compiled, because {mismatch}"
            if settings.evaluator == "auto":
                listener.note(f"{problem}; MuJoCo steps it, which is far slower")
    if settings.evaluator == "compiled":
        raise UsageError(
            f"{problem}; use the gymnasium evaluator, or define it as an evo.CompiledEnv"
        )
    return None


def _has_robot_twin(env: _Environment, settings: TaskSettings) -> bool:
    return bool(twin_factory(env.spec.source.value) and not settings.wrappers)


def _is_plain_class(env: _Environment, settings: TaskSettings) -> bool:
    """Return whether the environment's own `step` is to be compiled, if it can be."""
    is_game = env.traits.has_rivals or env.traits.is_team
    has_other_form = env.compiled or _has_robot_twin(env, settings)
    return settings.evaluator in ("auto", "compiled") and not (is_game or has_other_form)


def _class_task(env: _Environment, settings: TaskSettings) -> ClassTask:
    limit = env.max_steps, env.traits.has_time_limit
    timeout = settings.stall_timeout or ENV_STALL_TIMEOUT
    return ClassTask(env.spec, env.traits.interface, *limit, settings.descriptors, timeout)


def _with_compiled_class(
    task: Task, own: ClassEvaluator, settings: TaskSettings, listener: Listener
) -> Task:
    """Return the task with a compiled evaluator. Its Python one stays, for the test."""
    evaluator: Evaluator = own
    if settings.scheduler:
        scorer = ClassScorer(settings.device, own.task)
        cluster = _pool(scorer, settings, ENV_STALL_TIMEOUT, listener, own.dynamics.files)
        evaluator = ClusterEvaluator(own, cluster)
    traits = replace(
        task.traits, cost=Cost.ON_DEVICE, deterministic=not own.is_random(), is_compiled_class=True
    )
    return replace(task, traits=traits, evaluator=evaluator, comparison=ClassComparison(own))


def _compiled_task(
    env: _Environment,
    local: CompiledEvaluator,
    real: Evaluator,
    settings: TaskSettings,
    listener: Listener,
) -> Task:
    traits = replace(
        env.traits,
        interface=env.traits.interface.replaced(offsets=None),  # the kernel is float32 throughout
        cost=Cost.ON_DEVICE,
        deterministic=not local.is_random(),
        gives_descriptors=bool(local.env.describe) and not env.traits.has_rivals,
        step_operations=local.dynamics.length if local.watch else None,
        hints=hints_of(local.env, env.traits.interface, local.dynamics.rules.privileged),
    )
    evaluator: Evaluator = local
    if settings.scheduler:
        sizes = env.max_steps, settings.descriptors, traits.interface
        scorer = _compiled_kinds(settings)[1](settings.device, local.plain_env, *sizes)
        cluster = _pool(scorer, settings, ENV_STALL_TIMEOUT, listener, local.dynamics.files)
        evaluator = PooledEvaluator(local.name, cluster, Rules(terms=local.reward_terms))
    comparison = Comparison(local, env.spec.make if local.env.twin_of else None)
    return Task(
        _name_of(settings), traits, evaluator, real, COMPILED_FAILURES, comparison=comparison
    )


def _gymnasium_task(
    env: _Environment, workers: Pool | None, settings: TaskSettings, listener: Listener
) -> Task:
    scorer = GymnasiumScorer(env.spec)
    workers = workers or _pool(scorer, settings, ENV_STALL_TIMEOUT, listener)
    pool = CheckedPool(workers, scorer, listener, is_local=not settings.scheduler)
    descriptors = _RIVALS.get(env.traits.has_rivals, settings.descriptors)
    real = GymnasiumEvaluator(pool, env.max_steps, listener, False, descriptors, env.survey)
    return Task(_name_of(settings), env.traits, real, real)


def _vector_task(
    env: Vector,
    spec: EnvironmentSpec,
    settings: TaskSettings,
    listener: Listener,
    is_new: bool,
    earlier: Space | None,
) -> Task:
    _require_local("a VectorEnv", settings)
    if settings.opponent:
        raise no_rivals()
    if settings.team is not None and earlier is None:
        raise no_players()
    if settings.descriptors or settings.evaluator not in ("auto", "gymnasium"):
        raise UsageError(
            "a VectorEnv has its own evaluator, and gives no descriptors; for those, give a "
            "factory of one environment"
        )
    make: Any = partial(vector_env_of, spec)
    sizes, name = (settings.max_steps, settings.picture_size), _name_of(settings)
    with generators_restored():
        found = survey_vector(env, make, *sizes, _patience(settings), Unwatched())
    traits = surveyed_traits(FirstMember(env), found, name, settings, listener, earlier)
    threshold = getattr(env.spec, "reward_threshold", None)
    traits = replace(traits, threshold=threshold, batch=env.num_envs, arrays_on_gpu=found.is_on_gpu)
    check_soundness(
        found, traits, settings, listener, is_new=is_new, has_champion=earlier is not None
    )
    if found.runs_out:
        raise UsageError(
            f"its resets move on, and run out of data after {found.cycle:,}; have them start over, "
            "or give a factory of one environment"
        )
    if traits.places > 1:
        listener.note(f"this environment {moving_on(found)}")
    max_steps = traits.max_steps or DEFAULT_MAX_STEPS
    evaluator = VectorEvaluator(env, make, traits.interface.actions, max_steps, found, listener)
    return Task(name, traits, evaluator, evaluator)


def _with_envpool(
    task: Task, env: _Environment, settings: TaskSettings, listener: Listener
) -> Task:
    if not env.registered_id:
        raise UsageError(
            "EnvPool takes an id with no env_kwargs or wrappers; use the gymnasium evaluator"
        )
    threads = settings.workers or available_cores()
    evaluator = EnvPoolEvaluator(
        env.registered_id, env.max_steps, threads, listener, settings.descriptors
    )
    return replace(
        task,
        traits=replace(env.traits, cost=Cost.NATIVE_BATCHES, batch=_ENVPOOL_BATCH),
        evaluator=evaluator,
    )


def _function_task(settings: TaskSettings, listener: Listener) -> Task:
    fitness = Source(settings.task)
    if not (settings.inputs and settings.outputs and callable(fitness.value)):
        raise UsageError(
            "inputs, outputs, batched and together describe a fitness function; give one, with "
            "both inputs and outputs, or leave them out"
        )
    for name in _FOR_ENVIRONMENTS:
        if getattr(settings, name) != getattr(TaskSettings(), name):
            raise UsageError(f"{name} is for environments, not for a fitness function; remove it")
    if settings.descriptors not in (None, "task"):
        source = "robot" if settings.descriptors in BEHAVIOURS else "observation"
        raise UsageError(
            f"a function has no {source} to take descriptors from; return them instead"
        )
    interface = Interface.of_vectors(settings.inputs, settings.outputs, settings.memory or 0)
    if settings.together:
        world = OneWorldEvaluator(fitness, settings.descriptors, settings.population or 0)
        return Task(_name_of(settings), Traits(Kind.FUNCTION, Cost.PYTHON, interface), world, world)
    cost = Cost.ON_DEVICE if settings.batched else Cost.PYTHON
    evaluator: Evaluator = BatchedEvaluator(fitness, settings.descriptors)
    if not settings.batched:
        scorer = FunctionScorer(fitness)
        workers = _pool(scorer, settings, FUNCTION_STALL_TIMEOUT, listener)
        pool = CheckedPool(workers, scorer, listener, is_local=not settings.scheduler)
        evaluator = PooledEvaluator("function", pool, Rules(descriptors=settings.descriptors))
    traits = Traits(Kind.FUNCTION, cost, interface, deterministic=None)
    return Task(_name_of(settings), traits, evaluator, evaluator)


def _require_local(what: str, settings: TaskSettings) -> None:
    if settings.scheduler:
        raise UsageError(
            f"{what} runs in this process, so it cannot use a cluster; leave out one or the other"
        )


def _pool(
    scorer: Scorer,
    settings: TaskSettings,
    usual_timeout: float,
    listener: Listener,
    sources: Iterable[str] = (),
) -> Pool:
    """`sources` are the files whose text the scorer reads, as a compiler does."""
    timeout = settings.stall_timeout or usual_timeout
    if not settings.scheduler:
        return pool_for(scorer, settings.workers or available_cores(), timeout, listener)
    with needing_extra("cluster", "a scheduler"):
        from .parallel.cluster.pool import ClusterPool
    return ClusterPool(settings.scheduler, packed(scorer, sources), timeout, listener)


def _name_of(settings: TaskSettings) -> str:
    if isinstance(task := settings.task, str):
        home, member = split(task)
        is_pettingzoos = member in ("env", "raw_env", "parallel_env") and not is_file(home)
        return home.rpartition(".")[2] if home and is_pettingzoos else member
    return str(getattr(task, "__name__", type(task).__name__)).strip("<>")
