"""From settings to a task: find out what was named, and choose how to evaluate it."""

from collections.abc import Iterable
from typing import Any

from gymnasium.envs.registration import EnvSpec

from ..errors import UsageError, needing_extra
from ..kernels.host import available_cores
from ..network.interface import Interface
from .compiled.env import CompiledEnv
from .compiled.evaluator import CompiledEvaluator, CompiledScorer
from .function import evaluator as function
from .gym.envpool import EnvPoolEvaluator
from .gym.episodes import GymnasiumScorer
from .gym.evaluator import GymnasiumEvaluator
from .gym.spaces import interface_of
from .gym.spec import DEFAULT_MAX_STEPS, EnvironmentSpec, Source, time_limit
from .naming import note_imports, split, twin_of
from .parallel.cluster.bundle import packed
from .parallel.jobs import Pool, PooledEvaluator, Rules, Scorer
from .parallel.workers import InProcess, pool_for
from .settings import TaskSettings
from .task import Evaluator, Listener, Task

ENV_STALL_TIMEOUT, FUNCTION_STALL_TIMEOUT = 30, 600


def open_task(settings: TaskSettings, listener: Listener) -> Task:
    if settings.scheduler and (settings.batched or settings.evaluator == "envpool"):
        what = "a batched function" if settings.batched else "EnvPool"
        raise UsageError(
            f"{what} runs in this process, so it cannot use a cluster; leave out one or the other"
        )
    note_imports([settings.task, *settings.wrappers], listener.note)
    if settings.inputs or settings.outputs or settings.batched:
        return _function_task(settings, listener)
    return _environment_task(settings, listener)


def _environment_task(settings: TaskSettings, listener: Listener) -> Task:
    env_spec = EnvironmentSpec.of(settings)
    source, built = env_spec.source.value, env_spec.build()
    env = env_spec.wrap(built)
    interface, own_limit = interface_of(env, settings.memory or 0), time_limit(env)
    threshold = getattr(built, "reward_threshold", None)
    if threshold is None and (spec := getattr(env.unwrapped, "spec", None)):
        threshold = spec.reward_threshold
    env.close()

    descriptors, width = settings.descriptors, interface.observations.width
    if isinstance(descriptors, list) and max(descriptors) >= width:
        raise UsageError(f"descriptors cannot be {descriptors}; give places from 0 to {width - 1}")

    name, workers = _name_of(settings.task), settings.workers or available_cores()
    max_steps = settings.max_steps or own_limit or DEFAULT_MAX_STEPS
    if not (settings.max_steps or own_limit):
        listener.note(f"{name} has no time limit, so episodes end at {max_steps} steps (max_steps)")
    as_registered = isinstance(source, EnvSpec) and not (settings.env_kwargs or settings.wrappers)
    compiled = twin_of(source) if as_registered else None
    if isinstance(built, CompiledEnv) and not settings.wrappers:
        compiled = built

    if compiled and settings.evaluator in ("auto", "compiled"):
        # Starting workers would take longer than the few episodes of the test.
        pool = InProcess(GymnasiumScorer(env_spec), listener)
        test_evaluator = GymnasiumEvaluator(pool, max_steps, listener, trusted=True)
        definition = compiled, max_steps, interface.memory, descriptors
        local = CompiledEvaluator(*definition)
        known = {"describes": bool(compiled.describe), "repeats": not local.is_random()}
        evaluator: Evaluator = local
        if settings.scheduler:
            scorer = CompiledScorer(*definition, settings.device)
            cluster = _pool(scorer, settings, ENV_STALL_TIMEOUT, listener, local.dynamics.files)
            evaluator = PooledEvaluator(local.name, cluster, Rules())
        return Task(name, interface, threshold, evaluator, test_evaluator, max_steps, **known)
    if settings.evaluator == "compiled":
        raise UsageError(
            f"{name} has no compiled twin (env_kwargs and wrappers rule one out); use the "
            "gymnasium evaluator, or define it as an evo.CompiledEnv"
        )
    players = _pool(GymnasiumScorer(env_spec), settings, ENV_STALL_TIMEOUT, listener)
    test_evaluator = GymnasiumEvaluator(players, max_steps, listener, descriptors=descriptors)
    if settings.evaluator != "envpool":
        return Task(name, interface, threshold, test_evaluator, test_evaluator, max_steps)
    if not as_registered:
        raise UsageError(
            "EnvPool takes an id with no env_kwargs or wrappers; use the gymnasium evaluator"
        )
    pooled = EnvPoolEvaluator(source.id, max_steps, workers, listener, descriptors)
    return Task(name, interface, threshold, pooled, test_evaluator, max_steps)


def _function_task(settings: TaskSettings, listener: Listener) -> Task:
    fitness = Source(settings.task)
    if not (settings.inputs and settings.outputs and callable(fitness.value)):
        raise UsageError(
            "inputs, outputs and batched describe a fitness function; give one, with both inputs "
            "and outputs, or leave them out"
        )
    for name in ("env_kwargs", "wrappers", "max_steps", "evaluator"):
        if getattr(settings, name) != getattr(TaskSettings(), name):
            raise UsageError(f"{name} is for environments, not for a fitness function; remove it")
    if isinstance(settings.descriptors, list):
        raise UsageError(
            "a function has no observation to take descriptors from; return them instead"
        )
    interface = Interface.of_vectors(settings.inputs, settings.outputs, settings.memory or 0)
    evaluator: Evaluator = function.BatchedEvaluator(fitness, settings.descriptors)
    if not settings.batched:
        pool = _pool(function.FunctionScorer(fitness), settings, FUNCTION_STALL_TIMEOUT, listener)
        evaluator = PooledEvaluator("function", pool, Rules(descriptors=settings.descriptors))
    name = _name_of(settings.task)
    return Task(name, interface, None, evaluator, evaluator, max_steps=0)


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


def _name_of(task: Any) -> str:
    if isinstance(task, str):
        return split(task)[1]
    return str(getattr(task, "__name__", type(task).__name__)).strip("<>")
