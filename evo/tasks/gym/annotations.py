"""The seconds between an environment's actions, where they are known."""

import math
from numbers import Real
from typing import Any

from ...checks import number
from ...errors import UsageError
from ...network.interface import Interface
from ..compiled.env import CompiledEnv
from ..task import Listener
from .old_api import layers_of

# Gymnasium's wrappers that take several steps for one action. Not every version has them all.
_REPEATING = "AtariPreprocessing", "MaxAndSkipObservation", "RepeatAction"


def annotated(interface: Interface, env: Any, listener: Listener) -> Interface:
    """Return the interface with the environment's control period, or warn of a bad one."""
    *wrappers, inner = layers_of(env)
    definition = getattr(getattr(inner, "game", None), "definition", None)
    source = definition if isinstance(definition, CompiledEnv) else inner
    try:
        period = _control_period(wrappers, source)
    except UsageError as error:
        period = None
        listener.note(f"warning: the exports will state no control period, because {error}")
    return interface.replaced(control_period=period)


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
