"""Turn a survey into an environment's traits, and refuse an environment that cannot be learnt."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import UsageError
from ...network.scaling import with_trial_offsets
from ...network.spaces import Space
from ..games.seat import steps_per_round
from ..settings import TaskSettings
from ..task import Listener
from ..traits import Cost, Kind, Traits
from .annotations import annotated
from .spaces import interface_of, remarks_on
from .spec import DEFAULT_MAX_STEPS
from .survey import Survey


def surveyed_traits(
    env: Any,
    found: Survey,
    name: str,
    settings: TaskSettings,
    listener: Listener,
    earlier: Space | None,
) -> Traits:
    """Return the traits of a single environment, or of each member of a vector environment."""
    front_end = settings.picture_size, found.observations, earlier
    interface = interface_of(env, settings.memory or 0, *front_end)
    for remark in () if earlier else remarks_on(interface.observations):
        listener.note(remark)
    interface = annotated(interface, env, listener)
    observed: Array = np.empty((len(found.observations), interface.observations.width))
    with suppress(ValueError, TypeError, LookupError):  # the run will hit it again, and report it
        for observation, row in zip(found.observations, observed, strict=True):
            interface.observations.encode(observation, row)
        interface = with_trial_offsets(interface, observed) if len(observed) else interface

    limit, per_round = settings.max_steps or found.time_limit, steps_per_round(env)
    if limit and found.time_limit and "max_episode_steps" in settings.env_kwargs:
        limit = min(limit, found.time_limit)  # a compiled version has no TimeLimit wrapper
    if not (limit or found.length):
        listener.note(
            f"{name} has no time limit, so an episode that does not end is cut at "
            f"{DEFAULT_MAX_STEPS:,} steps (max_steps)"
        )
    return Traits(
        Kind.ENVIRONMENT,
        Cost.PYTHON,
        interface,
        max_steps=max((limit or DEFAULT_MAX_STEPS) * per_round, 2 * (found.length or 0)),
        steps_per_round=per_round,
        has_time_limit=bool(limit),
        measured_length=found.length,
        places=1 if found.is_endless else found.cycle,
        has_endless_places=found.is_endless,
    )


def check_soundness(
    found: Survey,
    traits: Traits,
    settings: TaskSettings,
    listener: Listener,
    *,
    is_new: bool,
    has_champion: bool,
) -> None:
    """Refuse an environment whose score would be misleading, or in which nothing can be learnt."""
    problem = None
    # A reward may be too rare for random trials to find. An earlier champion, `stop_at` or a reward
    # threshold is evidence that one exists.
    expects_a_gain = has_champion or settings.stop_at is not None or traits.threshold is not None
    if found.learning_wrapper:
        problem = (
            f"the wrapper {found.learning_wrapper} learns from the episodes that it sees, and the "
            "champion cannot keep that, so its score would be false; leave it out: evo scales "
            "observations for you, and needs no scaling of rewards"
        )
    elif all(low == high for _, low, high in traits.interface.actions.heads):
        problem = (
            "the action space allows only one action, so there is nothing to learn; widen its "
            "bounds or, in a MuJoCo model, give each motor a ctrlrange"
        )
    elif found.masks_hold_all:
        problem = (
            "its action masks leave nothing to choose, so no action can vary; in the mask of a "
            "MultiBinary, 0 holds a bit off, 1 holds it on, and 2 leaves it free"
        )
    elif found.ignores_actions and not expects_a_gain:
        problem = (
            "in thousands of trial steps no action changed an observation, a reward or an ending, "
            "so no return can vary; have step use its action or, if a reward is only very rare, "
            "give the score to reach as stop_at"
        )
    if problem:
        refuse_if_new(problem, is_new, listener)


def refuse_if_new(problem: str, is_new: bool, listener: Listener) -> None:
    """Refuse a new run. A stored run must still open, so it gets only a warning."""
    if is_new:
        raise UsageError(problem)
    listener.note(f"warning: {problem}")
