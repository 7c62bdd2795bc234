"""Read an environment's names for its observations and actions, and its control period."""

import math
from numbers import Real
from typing import Any

from ...checks import number
from ...errors import UsageError
from ...network.interface import Interface, checked_names
from ...network.spaces import named, raw_size
from ..compiled.env import CompiledEnv
from ..task import Listener
from .old_api import OldApiAdapter, layers_of

# Gymnasium's wrappers that take several steps for one action. Not every version has them all.
_REPEATING = "AtariPreprocessing", "MaxAndSkipObservation", "RepeatAction"


def annotated(interface: Interface, env: Any, listener: Listener) -> Interface:
    """Return the interface with the environment's names and control period.

    A plain environment may have attributes of these names for purposes of its own, so one that
    does not fit is left out with a warning. A CompiledEnv has refused any such already.
    """
    *wrappers, inner = layers_of(env)
    definition = getattr(getattr(inner, "game", None), "definition", None)
    source = definition if isinstance(definition, CompiledEnv) else inner
    spaces = {}
    for role, space in ("observation", interface.observations), ("action", interface.actions):
        is_changed = any(_changes(wrapper, f"{role}_space") for wrapper in wrappers)
        given = None if is_changed else getattr(source, f"{role}_names", None)
        try:
            names = checked_names(f"{role}_names", given, raw_size(space))
        except UsageError as error:
            names = []
            listener.note(f"warning: the {role}s stay unnamed, because {error}")
        spaces[f"{role}s"] = named(space, names)
    try:
        period = _control_period(wrappers, source)
    except UsageError as error:
        period = None
        listener.note(f"warning: the exports will state no control period, because {error}")
    return interface.replaced(**spaces, control_period=period)


def _changes(wrapper: Any, space: str) -> bool:
    outer, inner = (getattr(each, space, None) for each in (wrapper, wrapper.env))
    return not (outer is inner or isinstance(wrapper, OldApiAdapter) or outer == inner)


def _control_period(wrappers: list[Any], source: Any) -> float | None:
    """Return the seconds between actions, but only if certain, since hardware will rely on it."""
    for layer in *wrappers, source:
        if (period := getattr(layer, "control_period", None)) is not None:
            return float(number(0, above=True)("control_period", period))
        if layer is not source and _may_repeat_actions(layer):
            return None
    if isinstance(source, CompiledEnv):
        source = source.robot
    # Other classes' `dt` is often that of a substep, or is not in seconds.
    if not (hasattr(source, "frame_skip") or type(source).__module__.startswith("gymnasium.")):
        return None
    dt: Any = getattr(source, "dt", None)
    is_period = isinstance(dt, Real) and 0 < float(dt) < math.inf
    return float(f"{dt:.12g}") if is_period else None  # a product such as 0.006 * 5 is inexact


def _may_repeat_actions(wrapper: Any) -> bool:
    step = type(wrapper).step
    is_known = step.__module__.startswith(("gymnasium.", "evo."))
    return not is_known or step.__qualname__.startswith(_REPEATING)
