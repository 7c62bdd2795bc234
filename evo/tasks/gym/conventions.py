"""Normalise the different ways of giving an action mask, and of naming a wrapper."""

import ast
from typing import Any

import gymnasium

from ...errors import UsageError
from ...network.interface import MASK_KEY
from ..naming import split
from .spaces import observes_mask

Env = gymnasium.Env[Any, Any]


class _MaskInInfo(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, is_observed: bool) -> None:
        super().__init__(env)
        self._method = None if is_observed else env.get_wrapper_attr("action_masks")

    def reset(self, **keywords: Any) -> Any:
        return self._with_mask(*self.env.reset(**keywords))

    def step(self, action: Any) -> Any:
        return self._with_mask(*self.env.step(action))

    def _with_mask(self, observation: Any, *given: Any) -> Any:
        info = given[-1] or {}
        if info.get(MASK_KEY) is None:
            info = info | {MASK_KEY: self._method() if self._method else observation[MASK_KEY]}
        return observation, *given[:-1], info


def is_gymnasium_robot(env: Env) -> bool:
    return type(env.unwrapped).__module__.startswith("gymnasium.envs.mujoco.")


def with_mask_in_info(env: Env) -> Env:
    """Copy a mask from the observation's `action_mask`, or from `action_masks()`, into the info."""
    is_observed = observes_mask(env)
    has_method = env.has_wrapper_attr("action_masks")
    return _MaskInInfo(env, is_observed) if is_observed or has_method else env


def name_and_arguments(wrapper: Any) -> tuple[Any, list[Any], dict[str, Any]]:
    """Parse `MODULE:NAME(1, key=value)`. Only literals are read, so no code is run."""
    home, member = split(wrapper) if isinstance(wrapper, str) else ("", "")
    if "(" not in member:
        return wrapper, [], {}
    try:
        call: Any = ast.parse(member, mode="eval").body
        keywords = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        return f"{home}:{call.func.id}", list(map(ast.literal_eval, call.args)), keywords
    except (SyntaxError, ValueError, AttributeError):
        raise UsageError(
            f"the wrapper {wrapper!r} cannot be read; write MODULE:NAME(key=value, ...) with "
            "literal values, and quotes around text"
        ) from None
