"""Open the task of a user's VectorEnv."""

from dataclasses import replace
from functools import partial
from typing import Any

from ...errors import UsageError
from ...network.spaces import Space
from ..games.opponent import no_players, no_rivals
from ..parallel.choose import require_local
from ..parallel.jobs import Heartbeat
from ..seeding import generators_restored
from ..settings import TaskSettings
from ..task import Listener, Task
from .evaluator import moving_on
from .members import FirstMember, Vector, survey_vector
from .soundness import check_soundness, surveyed_traits
from .spec import DEFAULT_MAX_STEPS, EnvironmentSpec
from .survey import patience_of
from .vector import VectorEvaluator, vector_env_of


def vector_task(
    env: Vector,
    spec: EnvironmentSpec,
    settings: TaskSettings,
    listener: Listener,
    is_new: bool,
    earlier: Space | None,
) -> Task:
    """Survey a VectorEnv, and build the task that plays it in this process."""
    require_local("a VectorEnv", settings)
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
    sizes, name = (settings.max_steps, settings.picture_size), settings.task_name
    with generators_restored():
        found = survey_vector(env, make, *sizes, patience_of(settings), Heartbeat())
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
