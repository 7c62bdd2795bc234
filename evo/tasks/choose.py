"""From settings to a task: find out what was named, and choose how to evaluate it."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from ..arrays import Array
from ..errors import UsageError, needing_extra
from ..kernels.host import available_cores
from ..network.interface import Interface
from ..network.scaling import with_trial_offsets
from ..network.spaces import Space
from .compiled.env import CompiledEnv
from .compiled.evaluator import COMPILED_FAILURES, CompiledEvaluator, CompiledScorer, has_robot
from .compiled.robots import Mismatch, checked_robot, twin_factory
from .failures import users_code
from .function.evaluator import BatchedEvaluator, FunctionScorer, OneWorldEvaluator
from .games.opponent import check_rivalry, no_rivals
from .gym.envpool import EnvPoolEvaluator
from .gym.episodes import GymnasiumScorer
from .gym.evaluator import GymnasiumEvaluator
from .gym.spaces import interface_of, remarks_on
from .gym.spec import DEFAULT_MAX_STEPS, EnvironmentSpec, Source, time_limit
from .gym.survey import Survey, survey
from .gym.vector import Vector, VectorEvaluator, learning_wrapper_of, single_spaces, vector_env_of
from .naming import is_file, note_imports, split, twin_of
from .parallel.agreement import CheckedPool
from .parallel.cluster.bundle import packed
from .parallel.jobs import Pool, PooledEvaluator, Rules, Scorer
from .parallel.workers import InProcess, pool_for
from .settings import TaskSettings
from .task import Evaluator, Listener, Task
from .traits import Cost, Kind, Traits

ENV_STALL_TIMEOUT, FUNCTION_STALL_TIMEOUT = 30, 600
_RIVALS = {True: "task"}  # the one descriptor of a game between rivals is the other's return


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
    compile_robots: bool = True,
    earlier: Space | None = None,
) -> Task:
    """What would make a score false is refused if the run `is_new`, and otherwise warned of.

    Observations are taken as the network took them whose space was `earlier`.
    """
    if settings.batched or settings.together:
        _require_local("a batched function" if settings.batched else "one world", settings)
    note_imports([settings.task, *settings.wrappers, settings.opponent], listener.note)
    if settings.inputs or settings.outputs or settings.batched or settings.together:
        return _function_task(settings, listener)
    spec = EnvironmentSpec.of(settings)
    with ExitStack() as on_failure:
        if vector := vector_env_of(spec):
            on_failure.callback(vector.close)
            _check_wrappers(Survey(learning_wrapper=learning_wrapper_of(vector)), is_new, listener)
            task = _vector_task(vector, settings, listener, earlier)
            on_failure.pop_all()
            return task
        workers, found = None, Survey()
        if _may_run_in_python(spec, settings):
            size = 1 if settings.scheduler else settings.workers or available_cores()
            timeout = settings.stall_timeout or ENV_STALL_TIMEOUT
            workers = pool_for(GymnasiumScorer(spec), size, timeout, listener)
            on_failure.callback(workers.close)
            found = workers.call(survey)
        _check_wrappers(found, is_new, listener)
        env = _inspected(spec, found, settings, listener, earlier)
        local = None
        if settings.evaluator in ("auto", "compiled"):
            local = _compiled_evaluator(env, compile_robots, settings, listener)
        if local:
            # Only for a robot do the episodes of the test take longer than starting workers.
            pool = (local.traced and workers) or InProcess(GymnasiumScorer(spec), listener)
            real = GymnasiumEvaluator(
                pool, env.max_steps, listener, True, _RIVALS.get(env.traits.has_rivals)
            )
            task = _compiled_task(env, local, real, settings, listener)
            if pool is workers:
                on_failure.pop_all()
            return task
        if settings.evaluator == "envpool":
            _require_local("EnvPool", settings)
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
    return not is_compiled or bool(settings.env_kwargs or settings.wrappers)


def _check_wrappers(found: Survey, is_new: bool, listener: Listener) -> None:
    if not found.learning_wrapper:
        return
    problem = (
        f"the wrapper {found.learning_wrapper} learns from the episodes that it sees, and the "
        "champion cannot keep that, so its score would be false; leave it out: evo scales "
        "observations for you, and needs no scaling of rewards"
    )
    if is_new:
        raise UsageError(problem)
    listener.note(f"warning: {problem}")


def _inspected(
    spec: EnvironmentSpec,
    found: Survey,
    settings: TaskSettings,
    listener: Listener,
    earlier: Space | None,
) -> _Environment:
    source, built = spec.source.value, spec.build()
    env = spec.wrap(built)
    front_end = settings.picture_size, found.observations, earlier
    interface, own_limit = interface_of(env, settings.memory or 0, *front_end), time_limit(env)
    for remark in () if earlier else remarks_on(interface.observations):
        listener.note(remark)
    threshold = getattr(built, "reward_threshold", None)
    if threshold is None and (registration := getattr(env.unwrapped, "spec", None)):
        threshold = registration.reward_threshold
    has_rivals = check_rivalry(env, spec.opponent.value, settings)
    with users_code("closing the environment"):
        env.close()
    observed: Array = np.empty((len(found.observations), interface.observations.width))
    with suppress(ValueError, TypeError, LookupError):  # the run meets it again, and reports it
        for observation, row in zip(found.observations, observed, strict=True):
            interface.observations.encode(observation, row)
        interface = with_trial_offsets(interface, observed) if len(observed) else interface

    descriptors, width = settings.descriptors, interface.observations.width
    if isinstance(descriptors, list) and max(descriptors) >= width:
        raise UsageError(f"descriptors cannot be {descriptors}; give places from 0 to {width - 1}")
    max_steps = _max_steps(settings, own_limit, listener)
    traits = Traits(Kind.ENVIRONMENT, Cost.PYTHON, interface, False, max_steps, threshold)
    traits = replace(traits, has_rivals=has_rivals)
    if isinstance(source, EnvSpec) and not (settings.env_kwargs or settings.wrappers):
        return _Environment(spec, traits, max_steps, twin_of(source), source.id, found)
    own = built if isinstance(built, CompiledEnv) and not settings.wrappers else None
    return _Environment(spec, traits, max_steps, own, None, found)


def _compiled_evaluator(
    env: _Environment, compile_robots: bool, settings: TaskSettings, listener: Listener
) -> CompiledEvaluator | None:
    """Unless the task has no compiled form that can be trusted, and none was asked for."""
    interface, name = env.traits.interface, _name_of(settings)
    sizes = env.max_steps, interface.memory, settings.descriptors
    if env.compiled and not has_robot(env.compiled):
        return CompiledEvaluator(env.compiled, *sizes, interface.replaced(offsets=None))
    problem = f"{name} has no compiled twin (env_kwargs and wrappers rule one out)"
    if env.compiled or (twin_factory(env.spec.source.value) and not settings.wrappers):
        if not compile_robots:
            return None
        try:
            return checked_robot(env.compiled or env.spec, interface, *sizes, listener.note)
        except Mismatch as mismatch:
            problem = f"{name} cannot be compiled, because {mismatch}"
            if settings.evaluator == "auto":
                listener.note(f"{problem}; MuJoCo steps it, which is far slower")
    if settings.evaluator == "compiled":
        raise UsageError(
            f"{problem}; use the gymnasium evaluator, or define it as an evo.CompiledEnv"
        )
    return None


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
        step_operations=len(local.traced.dynamics.lines) if local.traced else None,
    )
    evaluator: Evaluator = local
    if settings.scheduler:
        sizes = env.max_steps, traits.interface.memory, settings.descriptors
        scorer = CompiledScorer(local.env, *sizes, settings.device, traits.interface)
        cluster = _pool(scorer, settings, ENV_STALL_TIMEOUT, listener, local.dynamics.files)
        evaluator = PooledEvaluator(local.name, cluster, Rules())
    return Task(_name_of(settings), traits, evaluator, real, COMPILED_FAILURES)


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
    env: Vector, settings: TaskSettings, listener: Listener, earlier: Space | None
) -> Task:
    _require_local("a VectorEnv", settings)
    if settings.opponent:
        raise no_rivals()
    if settings.descriptors or settings.evaluator not in ("auto", "gymnasium"):
        raise UsageError(
            "a VectorEnv has its own evaluator, and gives no descriptors; for those, give a "
            "factory of one environment"
        )
    front_end = settings.picture_size, (), earlier
    interface = interface_of(single_spaces(env), settings.memory or 0, *front_end)
    for remark in () if earlier else remarks_on(interface.observations):
        listener.note(remark)
    max_steps = _max_steps(settings, getattr(env.spec, "max_episode_steps", None), listener)
    threshold = getattr(env.spec, "reward_threshold", None)
    traits = Traits(
        Kind.ENVIRONMENT, Cost.PYTHON, interface, False, max_steps, threshold, batch=env.num_envs
    )
    evaluator = VectorEvaluator(env, max_steps, listener)
    return Task(_name_of(settings), traits, evaluator, evaluator)


def _max_steps(settings: TaskSettings, own_limit: int | None, listener: Listener) -> int:
    max_steps = settings.max_steps or own_limit or DEFAULT_MAX_STEPS
    if not (settings.max_steps or own_limit):
        name = _name_of(settings)
        listener.note(f"{name} has no time limit, so episodes end at {max_steps} steps (max_steps)")
    return max_steps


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
    return replace(task, traits=replace(env.traits, cost=Cost.NATIVE_BATCHES), evaluator=evaluator)


def _function_task(settings: TaskSettings, listener: Listener) -> Task:
    fitness = Source(settings.task)
    if not (settings.inputs and settings.outputs and callable(fitness.value)):
        raise UsageError(
            "inputs, outputs, batched and together describe a fitness function; give one, with "
            "both inputs and outputs, or leave them out"
        )
    for name in ("env_kwargs", "wrappers", "max_steps", "picture_size", "opponent", "evaluator"):
        if getattr(settings, name) != getattr(TaskSettings(), name):
            raise UsageError(f"{name} is for environments, not for a fitness function; remove it")
    if isinstance(settings.descriptors, list):
        raise UsageError(
            "a function has no observation to take descriptors from; return them instead"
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
