"""Open the task that the settings name, and choose how to evaluate it.

The code for each kind of task is imported only when it is needed, so that a run starts sooner.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.envs.registration import EnvSpec

from ..errors import UsageError, needing_extra
from ..kernels.host import available_cores
from ..network.spaces import Space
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
from .compiled.robots import Mismatch, compiled_robot, robot_entry_point
from .failures import users_code
from .games.asymmetric import player_names
from .games.inspection import inspect_game
from .games.opponent import check_rivalry, check_team
from .games.seat import is_team
from .gym.behaviours import behaviour_in
from .gym.episodes import GymnasiumScorer
from .gym.evaluator import GymnasiumEvaluator
from .gym.soundness import check_soundness, refuse_if_new, surveyed_traits
from .gym.spec import DEFAULT_MAX_STEPS, EnvironmentSpec, time_limit
from .gym.survey import Survey, patience_of, survey_in_worker
from .gym.vector import vector_env_of
from .names.finding import with_given_names, with_own_names
from .naming import note_imports, twin_of
from .parallel.agreement import CheckedPool
from .parallel.choose import chosen_pool, require_local
from .parallel.forking import Forking
from .parallel.jobs import Pool, PooledEvaluator, Rules
from .parallel.workers import pool_for
from .settings import TaskSettings
from .task import BEHAVIOURS, Evaluator, Listener, Task, has_same_sizes
from .traits import Cost, Traits

if TYPE_CHECKING:
    from .classes.evaluator import ClassEvaluator

_STALL_TIMEOUT = 30  # seconds that one call of the user's code may take
_ENVPOOL_BATCH = 16  # episodes at once; with fewer, calling EnvPool costs more than its steps
# Maps `has_rivals` to the descriptors setting: a game between rivals reports the opponent's return
# as its only descriptor.
_RIVALS = {True: "task"}
# The complaint about a CompiledEnv whose `start` does not depend on its generator alone. An example
# is one that counts its calls, to begin each episode on the next day of a data set.
_START_MOVES_ON = (
    "one seed gives different start states, so the test would not be a fair sample; have start "
    "draw all that varies, such as a position in your data, from the generator that it is given"
)


class _Environment(NamedTuple):
    """An environment's spec, with what was learnt from one instance of it."""

    spec: EnvironmentSpec
    traits: Traits
    max_steps: int
    compiled: CompiledEnv | None  # the user's CompiledEnv, or evo's compiled version of the task
    registered_id: str | None  # None if keywords or wrappers change what was registered
    survey: Survey


def open_task(
    settings: TaskSettings,
    listener: Listener,
    is_new: bool = False,
    may_compile: bool = True,
    earlier: Space | None = None,
    recorded: Mapping[str, Any] | None = None,
) -> Task:
    """Build the task that the settings name, with its traits and its evaluators.

    Args:
        settings, listener: The task's settings, and the receiver of messages for the user.
        is_new: If true, a flaw that would make scores misleading is an error, and not a warning.
        may_compile: If false, a robot or a class stays in Python.
        earlier: The observation space of an earlier network, whose encoding is kept.
        recorded: On a resume, what the checkpoint recorded of the task.
    """
    note_imports([settings.task, *settings.wrappers, settings.opponent], listener.note)
    with ExitStack() as on_failure:
        if settings.inputs or settings.outputs or settings.batched or settings.together:
            from .function.opening import function_task

            task, workshop = function_task(settings, listener), None
        else:
            trained_on, workshop = replace(settings, test_env_kwargs={}), _workshop_of(settings)
            task = _opened(trained_on, listener, is_new, may_compile, earlier, recorded)
        on_failure.callback(task.close)
        interface = with_given_names(task.traits.interface, settings, earlier)
        task = replace(task, traits=replace(task.traits, interface=interface), workshop=workshop)
        if not settings.test_env_kwargs:
            on_failure.pop_all()
            return task
        tested_on = replace(settings.for_the_test(), evaluator="gymnasium", scheduler=None)
        tested_on = replace(tested_on, team=task.traits.is_team)
        held_out = _opened(tested_on, listener, False, False, interface.observations)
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
        from .bodies.builder import BodyBuilder
    return BodyBuilder(EnvironmentSpec.of(settings))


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
    """Open an environment: survey it in Python, and then compile it if that can be done."""
    spec = EnvironmentSpec.of(settings)
    with ExitStack() as on_failure:
        if vector := vector_env_of(spec):
            from .gym.vector_opening import vector_task

            on_failure.callback(vector.close)
            task = vector_task(vector, spec, settings, listener, is_new, earlier)
            on_failure.pop_all()
            return task
        workers, found = None, Survey()
        if _may_run_in_python(spec, settings):
            size = 1 if settings.scheduler else settings.workers or available_cores()
            timeout = settings.stall_timeout or _STALL_TIMEOUT
            workers = pool_for(GymnasiumScorer(spec), size, timeout, listener)
            on_failure.callback(workers.close)
            may_be_game = not isinstance(spec.source.value, EnvSpec)
            is_untried = may_be_game and (is_new or spec.team is None)
            if is_untried and (verdict := workers.call(inspect_game)):
                listener.note(verdict.note)
                workers.close()  # they were started with a spec in which `team` is not yet set
                spec = replace(spec, team=verdict.is_team)
                workers = pool_for(GymnasiumScorer(spec), size, timeout, listener)
                on_failure.callback(workers.close)
            found = workers.call(partial(survey_in_worker, patience_of(settings)))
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
            # The test episodes are played in Python. Only a robot's (`local.watch` is set) take
            # long enough to be worth starting workers. Other tasks are tested in this process, with
            # forks if the id is a registered one.
            may_fork = env.registered_id and not local.watch
            size = (settings.workers or available_cores()) if may_fork else 1
            pool = (local.watch and workers) or Forking(GymnasiumScorer(spec), size, listener)
            given = _RIVALS.get(env.traits.has_rivals), Survey(reward_terms=local.reward_terms)
            real = GymnasiumEvaluator(pool, env.max_steps, listener, True, *given)
            task = _compiled_task(env, local, real, settings, listener)
            if pool is workers:
                on_failure.pop_all()
            return task
        if may_compile and (own := _compiled_class(env, settings, listener, recorded)):
            on_failure.callback(own.close)
            task = _gymnasium_task(env, workers, replace(settings, scheduler=None), listener)
            task = _with_compiled_class(task, own, settings, listener)
            on_failure.pop_all()
            return task
        if settings.evaluator == "envpool":
            require_local("EnvPool", settings)
            if found.has_mask:
                problem = "EnvPool gives no action masks, and this task has them; leave it out"
                refuse_if_new(problem, is_new, listener)
        task = _gymnasium_task(env, None if settings.scheduler else workers, settings, listener)
        if settings.evaluator == "envpool":
            task = _with_envpool(task, env, settings, listener)
        if not settings.scheduler:
            on_failure.pop_all()  # the task now owns the workers, and will close them
        return task


def _may_run_in_python(spec: EnvironmentSpec, settings: TaskSettings) -> bool:
    """Return whether the environment may need Python workers: it is not known to be compiled."""
    source = spec.source.value
    is_compiled = (
        twin_of(source) if isinstance(source, EnvSpec) else isinstance(source, CompiledEnv)
    )
    is_changed = bool(spec.changing_kwargs or settings.wrappers)
    return not is_compiled or is_changed or settings.evaluator == "gymnasium"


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
    traits = surveyed_traits(env, found, settings.task_name, settings, listener, earlier)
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
    compiled, registered_id = None, None
    if isinstance(getattr(source, "entry_point", None), Factory):
        compiled = None if settings.wrappers else env.unwrapped.game.definition  # type: ignore[attr-defined]
    elif isinstance(source, EnvSpec) and not (spec.changing_kwargs or settings.wrappers):
        compiled, registered_id = twin_of(source), source.id
    elif isinstance(built, CompiledEnv) and not settings.wrappers:
        compiled = built
    interface = with_own_names(traits.interface, env, compiled, listener.note)
    with users_code("closing the environment"):
        env.close()

    descriptors, width = settings.descriptors, interface.observations.width
    if isinstance(descriptors, list) and max(descriptors) >= width:
        raise UsageError(f"descriptors cannot be {descriptors}; give indices from 0 to {width - 1}")
    traits = replace(traits, interface=interface, threshold=threshold, has_rivals=has_rivals)
    traits = replace(traits, is_team=is_team(env), player_names=player_names(env))
    max_steps = traits.max_steps or DEFAULT_MAX_STEPS
    return _Environment(spec, traits, max_steps, compiled, registered_id, found)


def _compiled_evaluator(
    env: _Environment, may_compile: bool, settings: TaskSettings, listener: Listener
) -> CompiledEvaluator | None:
    """Return the evaluator of a CompiledEnv or a robot, or None if it cannot be compiled."""
    interface, name = env.traits.interface, settings.task_name
    sizes = env.max_steps, interface.memory, settings.descriptors
    if env.compiled and not has_robot(env.compiled):
        return CompiledEvaluator(env.compiled, *sizes, interface.replaced(offsets=None))
    if _is_plain_class(env, settings):
        return None
    problem = f"{name} is a game in Python, which is not compiled"
    if env.compiled or _is_gymnasium_robot(env, settings):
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


def _is_gymnasium_robot(env: _Environment, settings: TaskSettings) -> bool:
    return bool(robot_entry_point(env.spec.source.value) and not settings.wrappers)


def _is_plain_class(env: _Environment, settings: TaskSettings) -> bool:
    """Return whether the environment's own `step` is to be compiled, if it can be."""
    is_game = env.traits.has_rivals or env.traits.is_team
    has_other_form = env.compiled or _is_gymnasium_robot(env, settings)
    return settings.evaluator in ("auto", "compiled") and not (is_game or has_other_form)


def _compiled_class(
    env: _Environment,
    settings: TaskSettings,
    listener: Listener,
    recorded: Mapping[str, Any] | None,
) -> "ClassEvaluator | None":
    """Compile the environment's own `step`, or return None if it stays in Python."""
    if not _is_plain_class(env, settings):
        return None
    from .classes.evaluator import ClassTask
    from .classes.opening import compiled_class

    limit = env.max_steps, env.traits.has_time_limit
    timeout = settings.stall_timeout or _STALL_TIMEOUT
    task = ClassTask(env.spec, env.traits.interface, *limit, settings.descriptors, timeout)
    return compiled_class(task, env.survey, settings, settings.task_name, listener, recorded)


def _with_compiled_class(
    task: Task, own: "ClassEvaluator", settings: TaskSettings, listener: Listener
) -> Task:
    """Return the task with the compiled evaluator for training. The test still runs in Python."""
    from .classes.comparison import ClassComparison
    from .classes.evaluator import ClassScorer, ClusterEvaluator

    evaluator: Evaluator = own
    if settings.scheduler:
        scorer = ClassScorer(settings.device, own.task)
        cluster = chosen_pool(scorer, settings, _STALL_TIMEOUT, listener, own.dynamics.files)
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
        cluster = chosen_pool(scorer, settings, _STALL_TIMEOUT, listener, local.dynamics.files)
        evaluator = PooledEvaluator(local.name, cluster, Rules(terms=local.reward_terms))
    comparison = Comparison(local, env.spec.make if local.env.twin_of else None)
    return Task(
        settings.task_name, traits, evaluator, real, COMPILED_FAILURES, comparison=comparison
    )


def _gymnasium_task(
    env: _Environment, workers: Pool | None, settings: TaskSettings, listener: Listener
) -> Task:
    scorer = GymnasiumScorer(env.spec)
    workers = workers or chosen_pool(scorer, settings, _STALL_TIMEOUT, listener)
    pool = CheckedPool(workers, scorer, listener, is_local=not settings.scheduler)
    descriptors = _RIVALS.get(env.traits.has_rivals, settings.descriptors)
    real = GymnasiumEvaluator(pool, env.max_steps, listener, False, descriptors, env.survey)
    return Task(settings.task_name, env.traits, real, real)


def _with_envpool(
    task: Task, env: _Environment, settings: TaskSettings, listener: Listener
) -> Task:
    if not env.registered_id:
        raise UsageError(
            "EnvPool takes an id with no env_kwargs or wrappers; use the gymnasium evaluator"
        )
    from .gym.envpool import EnvPoolEvaluator

    threads = settings.workers or available_cores()
    evaluator = EnvPoolEvaluator(
        env.registered_id, env.max_steps, threads, listener, settings.descriptors
    )
    return replace(
        task,
        traits=replace(env.traits, cost=Cost.NATIVE_BATCHES, batch=_ENVPOOL_BATCH),
        evaluator=evaluator,
    )
