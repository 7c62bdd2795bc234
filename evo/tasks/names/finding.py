"""Name a task's observations and actions, from the settings or from its environment.

The names of a space come from the first of these that has any: the user's settings, the
environment's attributes, its compiled version, the conventions of other libraries, and the source
of its `step`. A wrong name is worse than none, so the last three are not used if any wrapper might
change what the numbers mean.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

import gymnasium
import numpy as np

from ...errors import UsageError
from ...network.interface import Interface, with_names
from ...network.spaces import Space, choice_names_in, named, names_in, with_choice_names
from ..compiled.env import CompiledEnv
from ..compiled.robots import compiled_version, robot_entry_point
from ..games.seat import Seat
from ..gym.old_api import OldApiAdapter, layers_of
from ..settings import TaskSettings
from .source import member_names, named_from_step

_ROLES = "observation", "action"
_TRANSFORMING = {"observation": gymnasium.ObservationWrapper, "action": gymnasium.ActionWrapper}


def with_given_names(
    interface: Interface, settings: TaskSettings, earlier: Space | None
) -> Interface:
    """Apply the names in the settings. Raises UsageError if they do not fit.

    Names that were inherited with the `earlier` observations are dropped if they no longer fit,
    as when a picture of another size is pooled to the same inputs.
    """
    seen, given = interface.observations, settings.observation_names
    try:
        seen = with_names(seen, "observation_names", given)
    except UsageError:
        choices = choice_names_in(earlier).get(0, {}).values() if earlier else ()
        if not (earlier and given in (names_in(earlier), list(choices))):
            raise
    actions = with_names(interface.actions, "action_names", settings.action_names)
    return interface.replaced(observations=seen, actions=actions)


def with_own_names(
    interface: Interface, env: Any, compiled: CompiledEnv | None, note: Callable[[str], None]
) -> Interface:
    """Return the interface with its names replaced by those found in the environment.

    `compiled` is the environment's compiled version, if that has been loaded already. A class may
    use an attribute such as `action_names` for another purpose, so names that do not fit the space
    cause only a warning.
    """
    *wrappers, inner = layers_of(env)
    definition = getattr(getattr(inner, "game", None), "definition", None)
    if isinstance(definition, CompiledEnv):
        inner = compiled = definition
    compiled = compiled or _compiled_version(inner)
    spaces = {}
    for role, space in zip(_ROLES, (interface.observations, interface.actions), strict=True):
        space, attribute = with_choice_names(named(space, ()), {}), f"{role}_names"
        if not any(_may_change(wrapper, role) for wrapper in wrappers):
            space = _inferred(space, role, inner, compiled)
        try:
            space = with_names(space, attribute, _declared([*wrappers, inner], role))
        except UsageError as error:
            note(f"warning: the environment's {attribute} is not used, because {error}")
        spaces[f"{role}s"] = space
    return interface.replaced(**spaces)


def _declared(layers: Sequence[Any], role: str) -> Any:
    """Return the outermost names attribute, unless a wrapper outside it changes the space."""
    for layer, inside in zip(layers, [*layers[1:], None], strict=True):
        # The old gym's wrappers pass on every attribute, so only a layer's own one counts.
        is_own = inside is None or f"{role}_names" in dir(layer)
        if is_own and (names := getattr(layer, f"{role}_names", None)) is not None:
            return names
        if inside is not None and _changes_space(layer, role):
            break
    return None


def _changes_space(wrapper: Any, role: str) -> bool:
    outer, inner = (getattr(each, f"{role}_space", None) for each in (wrapper, wrapper.env))
    return not (outer is inner or isinstance(wrapper, OldApiAdapter) or outer == inner)


def _may_change(wrapper: Any, role: str) -> bool:
    """Return whether a wrapper could reorder or rescale the numbers, even within an equal space."""
    is_known = type(wrapper).step.__module__.startswith(("gymnasium.", "evo."))
    return not is_known or isinstance(wrapper, _TRANSFORMING[role]) or _changes_space(wrapper, role)


def _inferred(space: Space, role: str, env: Any, compiled: CompiledEnv | None) -> Space:
    if compiled:
        with suppress(UsageError):  # another version of Gymnasium may observe other numbers
            return with_names(space, role, getattr(compiled, f"{role}_names"))
        return space
    if isinstance(env, Seat):  # a Seat's `step` is evo's code, and holds no names of the game
        return space
    # Names are optional, so ignore any error from unreadable source or an unexpected attribute.
    with suppress(Exception):
        space = named_from_step(space, role, env)
    if role == "action":
        with suppress(Exception):
            return with_names(space, role, _conventional_actions(env))
    return space


def _conventional_actions(env: Any) -> Sequence[str] | None:
    """Return the actions as Atari's, MiniGrid's or Gymnasium's MuJoCo environments name them."""
    space = env.action_space
    if isinstance(space, gymnasium.spaces.Discrete):
        if hasattr(env, "get_action_meanings"):
            names = list(env.get_action_meanings())
            return names if len(set(names)) == len(names) == space.n else None
        values = range(space.start, space.start + space.n)
        return member_names(getattr(env, "actions", None), values) or None
    # If a MujocoEnv's action bounds equal its actuators' control ranges, take each action to drive
    # one actuator, and name it after that.
    mujoco_env: Any = getattr(sys.modules.get("gymnasium.envs.mujoco"), "MujocoEnv", ())
    if isinstance(env, mujoco_env):
        bounds = env.model.actuator_ctrlrange.T.astype(np.float32)
        if np.array_equal([space.low, space.high], bounds):
            return list(import_module("evo_envs.robots.names").actuator_names(env.model))
    return None


def _compiled_version(env: Any) -> CompiledEnv | None:
    """Return evo's compiled version of a built-in Gymnasium class. A subclass has none."""
    entry_point = f"{type(env).__module__}:{type(env).__name__}"
    if entry_point.startswith("gymnasium.envs.classic_control."):
        known = (each.load() for each in entry_points(group="evo.envs"))
        return next((each for each in known if each.twin_of == entry_point), None)
    spec = getattr(env, "spec", None)
    if spec and robot_entry_point(spec) and spec.entry_point == entry_point:
        with suppress(Exception):  # Gymnasium may take a keyword or a model that evo does not
            return compiled_version(spec, {})
    return None
