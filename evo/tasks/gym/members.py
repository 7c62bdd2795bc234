"""The members (sub-environments) of a VectorEnv: their parts of a batch, masks and survey."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from ...arrays import Array
from ...network.interface import MASK_KEY
from ..parallel.jobs import Heartbeat
from ..task import LONGEST_EPISODE
from .conventions import with_mask_in_info
from .old_api import layers_of
from .spaces import observes_mask
from .survey import Survey, survey

Vector = VectorEnv[Any, Any, Any]


def member_of(batch: Any, member: int) -> Any:
    """Return one member's part of a batch from any array library, on the host."""
    if isinstance(batch, dict):  # in an info, the key `_name` says which members gave `name`
        own = (key for key in batch if not (str(key)[:1] == "_" and key[1:] in batch))
        return {key: member_of(batch[key], member) for key in own}
    if isinstance(batch, tuple):
        return tuple(member_of(part, member) for part in batch)
    part = batch[member]
    return part if isinstance(batch, np.ndarray | list) else np.array(part.tolist())


def library_of(observations: Any) -> tuple[Any, Any]:
    """Return an array of these observations, and the array library that it is from."""
    while isinstance(observations, dict | tuple):
        observations = next(iter(getattr(observations, "values", observations.__iter__)()))
    namespace = getattr(observations, "__array_namespace__", None)
    return observations, namespace() if namespace else import_module(type(observations).__module__)


class Masks:
    """Finds a batch's action masks: in the info, in the observations, or by `action_masks()`."""

    def __init__(self, env: Vector) -> None:
        self._method: Callable[[], Any] | None = None
        whole: Any = env.unwrapped
        seen, actions = env.single_observation_space, env.single_action_space
        self._is_observed = observes_mask(
            SimpleNamespace(observation_space=seen, action_space=actions)
        )
        if own := [layer for layer in layers_of(env) if hasattr(layer, "action_masks")]:
            self._method = own[0].action_masks
        elif hasattr(whole, "env_fns") and all(whole.call("has_wrapper_attr", "action_masks")):
            self._method = lambda: list(whole.call("action_masks"))

    def __call__(self, observations: Any, info: Any) -> tuple[Any, Array | None]:
        """Return the masks or None, and which members gave one, or None if all did."""
        if MASK_KEY in (info or {}):
            return info[MASK_KEY], info.get(f"_{MASK_KEY}")
        if self._is_observed:
            return observations[MASK_KEY], None
        return self._method() if self._method else None, None


class FirstMember(gymnasium.Env[Any, Any]):
    """A VectorEnv as a single environment, for a survey. Every member takes the same action."""

    is_on_gpu = False  # set at each reset, from the type of the observations

    def __init__(self, env: Vector, is_borrowed: bool = False) -> None:
        self._env = self.surveyed_vector = env
        self._is_borrowed, self._masks = is_borrowed, Masks(env)
        self.observation_space = env.single_observation_space
        self.action_space = env.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        # Equal seeds keep the members identical, so one action is legal for all.
        has_members = hasattr(self._env.unwrapped, "env_fns")
        seeds: Any = [seed] * self._env.num_envs if has_members else seed
        observations, info = self._env.reset(seed=seeds)
        array, self._library = library_of(observations)
        self.is_on_gpu = hasattr(array, "__cuda_array_interface__")
        return member_of(observations, 0), self._info(observations, info)

    def step(self, action: Any) -> Any:
        actions = self._library.asarray(np.array([action] * self._env.num_envs))
        *stepped, info = self._env.step(actions)
        return *(member_of(batch, 0) for batch in stepped), self._info(stepped[0], info)

    def close(self) -> None:
        if not self._is_borrowed:
            self._env.close()

    def _info(self, observations: Any, info: Any) -> dict[str, Any]:
        masks, is_given = self._masks(observations, info)
        has_mask = masks is not None and (is_given is None or is_given[0])
        return {MASK_KEY: member_of(masks, 0)} if has_mask else {}


def survey_vector(
    env: Vector,
    make: Callable[[], Vector],
    max_steps: int | None,
    picture_size: int | None,
    patience: float,
    heartbeat: Heartbeat,
) -> Survey:
    """Survey a VectorEnv as a whole, and its first and last members if they can be built alone."""
    limits = picture_size, patience, heartbeat
    factories = list(getattr(env.unwrapped, "env_fns", ()))
    members = [
        survey(lambda build=build: with_mask_in_info(build()), max_steps, *limits)  # type: ignore[misc]
        for build in dict.fromkeys(factories[:1] + factories[-1:])
    ]
    if members:
        longest = [each.time_limit or 0 for each in members]
        declared = max(longest) if all(longest) else None
    else:  # `make_vec` keeps a limit that it was given among the keywords
        given = getattr(env.spec, "kwargs", {}).get("max_episode_steps")
        declared = given or getattr(env.spec, "max_episode_steps", None)

    # Some simulators can be built only once, so the first trial borrows the one that exists.
    borrowed = [first := FirstMember(env, is_borrowed=True)]
    known = max_steps or declared or (LONGEST_EPISODE if members else None)
    whole = survey(lambda: borrowed.pop() if borrowed else FirstMember(make()), known, *limits)
    lengths = [each.length or 0 for each in members or [whole]]
    learners = (each.learning_wrapper for each in (*members, whole))
    moving = max(members or [whole], key=lambda each: each.cycle)
    return replace(
        whole,
        time_limit=declared,
        length=max(lengths) if all(lengths) else None,
        usual_length=max(each.usual_length or 0 for each in members or [whole]) or None,
        is_on_gpu=first.is_on_gpu,
        ignores_actions=all(each.ignores_actions for each in (whole, *members)),
        learning_wrapper=next(filter(None, learners), None),
        cycle=moving.cycle,
        is_endless=moving.is_endless,
        runs_out=moving.runs_out,
    )
