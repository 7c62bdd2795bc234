"""Adapt an environment that follows the old `gym` interface, wholly or in part, to Gymnasium's."""

import sys
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from ..seeding import release_generators, reseed, seed_generators_for
from .methods import returned_lengths, takes
from .old_package import OldEnv

_RENAMED_METADATA = {"render.modes": "render_modes", "video.frames_per_second": "render_fps"}


class OldApiAdapter(gymnasium.Env[Any, Any]):
    """A Gymnasium environment around `env`, each of whose methods may be of the old or new form.

    It is not a gymnasium.Wrapper, because that refuses anything but a gymnasium.Env.
    """

    def __init__(self, env: Any) -> None:
        self.env = env
        self.observation_space = _converted(getattr(env, "observation_space", None))
        self.action_space = _converted(getattr(env, "action_space", None))
        self.metadata = dict(getattr(env, "metadata", None) or {})
        for old, new in _RENAMED_METADATA.items():
            if old in self.metadata and not self.metadata.get(new):
                self.metadata[new] = self.metadata[old]
        self.renders_on_request = takes(layers_of(env), "render", "mode")
        self._keywords = [key for key in ("seed", "options") if takes(layers_of(env), "reset", key)]
        self._has_old_seeding = _is_evidently_old(env)

    def step(self, action: Any) -> Any:
        # This method is compiled with the user's class, so it must use only Python that compiles.
        result = self.env.step(action)
        if len(result) == 5:
            observation, reward, terminated, truncated, info = result
            return observation, reward, terminated, truncated, info
        observation, reward, done, info = result
        if not isinstance(info, dict):
            info = {}
        is_cut = bool(info.get("TimeLimit.truncated", False))
        return observation, reward, bool(done) and not is_cut, bool(done) and is_cut, info

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if seed is not None and self._has_old_seeding:
            self._seed(seed % 2**32)
        given = {"seed": seed, "options": options}
        result = self.env.reset(**{k: given[k] for k in self._keywords if given[k] is not None})
        if self._has_info(result):
            return result[0], result[1] or {}
        return result, {}

    def render(self) -> Any:
        if self.renders_on_request:
            return self.env.render(mode=self.render_mode or "human")
        return self.env.render() if hasattr(self.env, "render") else None

    def close(self) -> None:
        release_generators(self)
        if hasattr(self.env, "close"):
            self.env.close()

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)

    @property
    def render_mode(self) -> str | None:  # type: ignore[override]
        return getattr(self.unwrapped, "render_mode", None)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        spec = getattr(self.unwrapped, "spec", None)
        return spec if isinstance(spec, EnvSpec) else None

    @property
    def np_random(self) -> Any:
        return self.env.np_random if hasattr(self.env, "np_random") else super().np_random

    @np_random.setter
    def np_random(self, generator: Any) -> None:
        self.env.np_random = generator

    def __getattr__(self, name: str) -> Any:
        """Find a public attribute, such as `action_masks`, in any layer."""
        for layer in () if name == "env" or name.startswith("_") else layers_of(self.env):
            if hasattr(layer, name):
                return getattr(layer, name)
        raise AttributeError(f"the environment has no attribute {name!r}")

    def _seed(self, seed: int) -> None:
        """Seed every generator that an old environment may use, since its reset may seed none."""
        seed_generators_for(self, seed)
        own = getattr(self.unwrapped, "np_random", None)
        if isinstance(own, np.random.RandomState | np.random.Generator):
            reseed(own, seed)
        if callable(method := getattr(self.env, "seed", None)):
            method(seed)

    def _has_info(self, result: Any) -> bool:
        """Tell (observation, info) from an observation that is itself a pair."""
        if not (isinstance(result, tuple | list) and len(result) == 2):
            return False
        space, second = self.observation_space, result[1]
        if isinstance(second, dict) and _is_pair(space) and isinstance(space[1], spaces.Dict):  # type: ignore[index]
            return second.keys() != space[1].keys()  # type: ignore[index]
        return second is None or isinstance(second, dict)


def adapted(env: Any) -> Any:
    """Return an environment with an adapter where it needs one, and anything else as it is."""
    if isinstance(env, OldApiAdapter) or not _is_single_env(env):
        return env
    if type(env).__module__ == "gym.wrappers.env_checker":  # it fails on NumPy 2
        return adapted(env.env)
    if len(layers_of(env)) > 1 and _expects_new_api(env):
        env.env = adapted(env.env)
        return env if isinstance(env, gymnasium.Env) else OldApiAdapter(env)
    return OldApiAdapter(env) if _may_be_old(env) else env


def made_by(creator: Any, /, **keywords: Any) -> Any:
    """Make an environment that `gymnasium.make` accepts, from an entry point of either library."""
    return adapted(creator(**keywords))


def wrapped(env: Any, wrapper: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    """Apply a wrapper. One from the old `gym` is given the environment without its adapter."""
    if isinstance(env, OldApiAdapter) and isinstance(wrapper, type) and _is_from_gym(wrapper):
        env = env.env
    return adapted(wrapper(env, *arguments, **keywords))


def layers_of(env: Any) -> list[Any]:
    """Return the wrappers of a single or vector environment, outermost first, and then itself."""
    old_wrapper = getattr(sys.modules.get("gym"), "Wrapper", OldApiAdapter)
    kinds: Any = gymnasium.Wrapper, gymnasium.vector.VectorWrapper, OldApiAdapter, old_wrapper
    layers = [env]
    while isinstance(layers[-1], kinds):
        layers.append(layers[-1].env)
    return layers


def _is_single_env(env: Any) -> bool:
    if isinstance(env, gymnasium.Env):
        return True
    # A PettingZoo game has methods in place of spaces, and a vector environment has num_envs.
    has_spaces = all(
        hasattr(getattr(env, name, None), "sample")
        for name in ("observation_space", "action_space")
    )
    has_methods = hasattr(env, "reset") and hasattr(env, "step")
    return has_spaces and has_methods and not hasattr(env, "single_action_space")


def _defining_packages(env: Any) -> set[str]:
    """Return the packages that define an environment's reset and step."""
    modules = (getattr(method, "__module__", None) or "" for method in (env.reset, env.step))
    return {module.partition(".")[0] for module in modules}


def _expects_new_api(wrapper: Any) -> bool:
    """Return whether a wrapper is a library's, which would fail on an old environment."""
    old_base = getattr(sys.modules.get("gym"), "Env", None)
    is_gym_new = not hasattr(old_base, "seed")  # gym 0.26 dropped `seed` and the old step API
    return _defining_packages(wrapper) == {"gymnasium"} or (
        _defining_packages(wrapper) == {"gym"} and is_gym_new
    )


def _is_from_gym(kind: type) -> bool:
    return any(base is OldEnv or base.__module__.startswith("gym.") for base in kind.__mro__)


def _is_evidently_old(env: Any) -> bool:
    layers = layers_of(env)
    return (
        not isinstance(env, gymnasium.Env)
        or isinstance(env, OldEnv)
        or not takes(layers, "reset", "seed")
        or 4 in returned_lengths(layers, "step")
    )


def _may_be_old(env: Any) -> bool:
    """Return whether an environment may be old. In doubt it is adapted, which does no harm."""
    if isinstance(env, gymnasium.Env) and _defining_packages(env) <= {"gymnasium", "evo"}:
        return False
    layers = layers_of(env)
    own = [getattr(env, name, None) for name in ("observation_space", "action_space")]
    return (
        _is_evidently_old(env)
        or any(_is_from_gym(type(space)) for space in own)
        or not takes(layers, "reset", "options")
        or takes(layers, "render", "mode")
        or returned_lengths(layers, "step") != {5}
        or returned_lengths(layers, "reset") != {2}
        or _is_pair(own[0])  # the pair that its reset returns may be the observation
    )


def _is_pair(space: Any) -> bool:
    return isinstance(space, spaces.Tuple) and len(space) == 2


def _converted(space: Any) -> Any:
    """Return the Gymnasium equivalent of an old space, and any other space as it is."""
    old = (base.__name__ for base in type(space).__mro__ if base.__module__.startswith("gym."))
    match next(old, None):
        case "Box":
            return spaces.Box(space.low, space.high, space.shape, space.dtype)
        case "Discrete":
            return spaces.Discrete(int(space.n), start=int(getattr(space, "start", 0)))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(space.nvec, space.dtype)
        case "MultiBinary":
            return spaces.MultiBinary(space.n)
        case "Tuple":
            return spaces.Tuple(map(_converted_part, space.spaces))
        case "Dict":  # pairs keep their order, whereas a dict would be sorted
            return spaces.Dict([(key, _converted_part(part)) for key, part in space.spaces.items()])
    return space


def _converted_part(space: Any) -> Any:
    """Convert a part of a space. An unsupported part, such as Text, becomes a placeholder."""
    converted = _converted(space)
    return converted if isinstance(converted, spaces.Space) else spaces.Space()
