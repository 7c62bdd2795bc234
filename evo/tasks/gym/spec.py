"""The recipe for an environment, in a form that can be sent to a worker."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import TimeLimit

from ...errors import UsageError, install_command, needing_extra
from ...network.body import Body
from ..compiled.env import CompiledEnv, Factory, Maker
from ..failures import users_code
from ..games.opponent import RANDOM, champion_at, is_run
from ..games.pettingzoo import is_pettingzoos, seated
from ..games.seat import Seat
from ..naming import packed_registry, resolve, split, unpack_registry
from ..quiet import warnings_once
from ..seeding import generators_restored, seed_generators
from ..settings import TaskSettings
from .conventions import Env as Env
from .conventions import name_and_arguments, with_mask_in_info
from .old_api import adapted, layers_of, made_by, wrapped
from .old_package import with_gym_if_missing

DEFAULT_MAX_STEPS = 1000  # for an environment with no time limit and no known episode length
_FOR_MAKE = "max_episode_steps", "disable_env_checker"  # gymnasium.make does not pass these on


class Source:
    """A user's object, or its name. A file's or module's member is pickled by name and reloaded."""

    def __init__(self, given: Any) -> None:
        self._given = given

    @cached_property
    def value(self) -> Any:
        if not isinstance(self._given, str):
            return self._given
        with generators_restored(), warnings_once():
            seed_generators(0)  # data drawn as a file loads must be the same in every process
            return with_gym_if_missing(partial(resolve, self._given))

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._given, str) and split(self._given)[0] not in ("", "__main__"):
            return Source, (self._given,)
        return _unpickled, (self.value, packed_registry())


def _unpickled(value: Any, registry: list[bytes]) -> Source:
    """Restore a Source with its sender's registry, since a factory may make an id from that."""
    unpack_registry(registry)
    return Source(value)


_NO_ONE = Source(None)


@dataclass(frozen=True)
class EnvironmentSpec:
    """An environment's source, keywords and wrappers, from which `make` builds an instance."""

    source: Source
    kwargs: Mapping[str, Any]
    wrappers: Sequence[tuple[Source, list[Any], dict[str, Any]]]  # each with its arguments
    max_steps: int | None
    picture_size: int | None = None
    opponent: Source = _NO_ONE
    team: bool | None = None
    body: Body | None = None  # the evolved body to give its robot

    @classmethod
    def of(cls, settings: TaskSettings) -> "EnvironmentSpec":
        calls = map(name_and_arguments, settings.wrappers)
        wrappers = [(Source(name), arguments, keywords) for name, arguments, keywords in calls]
        kwargs = with_model_found(settings.env_kwargs)
        named = None if settings.opponent == RANDOM else settings.opponent
        opponent = Source(champion_at(named) if is_run(named) else named)  # type: ignore[arg-type]
        sizes = settings.max_steps, settings.picture_size
        return cls(Source(settings.task), kwargs, wrappers, *sizes, opponent, settings.team)

    @property
    def changing_kwargs(self) -> dict[str, Any]:
        """The keywords that may change what a step does, and so concern a compiled version."""
        if not isinstance(self.source.value, EnvSpec):
            return dict(self.kwargs)
        is_unseen = self.kwargs.get("render_mode") in (None, "rgb_array")
        idle = (*_FOR_MAKE, "render_mode") if is_unseen else _FOR_MAKE
        return {name: value for name, value in self.kwargs.items() if name not in idle}

    def build(self) -> Env | CompiledEnv:
        """Build the environment, without its wrappers."""
        source = self.source.value
        if isinstance(source, ModuleType):  # a PettingZoo game is a module with an `env` function
            source = getattr(source, "env", source)
        if isinstance(source, CompiledEnv) and not self.kwargs:
            return source
        if not (isinstance(source, EnvSpec) or callable(source)):
            raise UsageError(
                f"a {type(source).__name__} cannot be called to make an environment; name a class "
                "or a function, which is also what env_kwargs need"
            )
        with users_code("making the environment"), warnings_once():
            try:
                built: Env | CompiledEnv = with_gym_if_missing(partial(self._call, source))
            except (gymnasium.error.DependencyNotInstalled, ImportError) as error:
                raise _missing_package(source, error) from None
            except OSError as error:
                model = self.kwargs.get("xml_file")
                if not (model and str(error).endswith(f"{Path(model).name} does not exist")):
                    raise
                raise UsageError(f"there is no model file {model}; correct xml_file") from None
            except TypeError as error:
                if "unexpected keyword" not in str(error) and "required" not in str(error):
                    raise
                cause = str(error).partition(" was raised from")[0]
                raise UsageError(
                    f"{cause}; correct env_kwargs, or set inputs and outputs for a fitness function"
                ) from None
        if isinstance(built, gymnasium.vector.VectorEnv):
            built.close()
            raise UsageError(
                "the task made a VectorEnv, whose factory must take num_envs; to play a champion, "
                "give a single environment as its task"
            )
        if not (isinstance(built, CompiledEnv | gymnasium.Env) or is_pettingzoos(built)):
            raise UsageError(
                f"the task made a {type(built).__name__}, which is no gymnasium.Env; subclass "
                "that, or PettingZoo's AECEnv or ParallelEnv"
            )
        return built

    def wrap(self, built: Env | CompiledEnv) -> Env:
        env = built.make(self.max_steps) if isinstance(built, CompiledEnv) else built
        if isinstance(seat := env.unwrapped, Seat) and seat.has_rivals:
            seat.game.max_steps = self.max_steps or seat.game.max_steps
            if self.wrappers:
                raise UsageError(
                    "a wrapper would change a compiled game for one player only; edit it"
                )
        with users_code("wrapping the environment"), warnings_once():
            for wrapper, arguments, keywords in self.wrappers:
                env = wrapped(env, wrapper.value, arguments, keywords)
            if is_pettingzoos(env):
                env = seated(env, self.team, self.max_steps)
            return with_mask_in_info(env)

    def make(self) -> Env:
        if not self.body:
            return self.wrap(self.build())
        with needing_extra("mujoco", "an evolved body"):
            from ..bodies.environment import embodied

        def plain(**keywords: Any) -> Env:
            return replace(self, kwargs={**self.kwargs, **keywords}, body=None).make()

        return embodied(plain, self.body)

    def _call(self, source: Any) -> Any:
        if not isinstance(source, EnvSpec):
            return adapted(source(**self.kwargs))
        # Gymnasium's checker is off, since evo checks the results itself, and can name the seed.
        options = {"disable_env_checker": True, "max_episode_steps": self.max_steps}
        makeable = _makeable(source)  # which imports MuJoCo, if the environment uses it
        with _mujoco_warnings_relayed():
            return adapted(gymnasium.make(makeable, **{**options, **self.kwargs}))


def _mujoco_warnings_relayed() -> AbstractContextManager[None]:
    if not sys.modules.get("mujoco"):
        return nullcontext()
    from ...physics.loading import warnings_relayed

    return warnings_relayed()


def _makeable(spec: EnvSpec) -> EnvSpec:
    """Adapt an entry point that may give an old gym.Env, which `gymnasium.make` would refuse."""
    entry = spec.entry_point
    creator = load_env_creator(entry) if isinstance(entry, str) else entry
    is_new_class = isinstance(creator, type) and issubclass(creator, gymnasium.Env)
    if is_new_class or creator is None or isinstance(creator, Maker | Factory):
        return spec
    return replace(spec, entry_point=partial(made_by, creator))


def with_model_found(kwargs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Make a local `xml_file` absolute, or Gymnasium would look only among its own models."""
    model = kwargs.get("xml_file")
    if isinstance(model, str | os.PathLike) and os.path.isfile(model):  # noqa: PTH113
        return {**kwargs, "xml_file": str(Path(model).absolute())}
    return kwargs


def time_limit(env: Env) -> int | None:
    old = getattr(sys.modules.get("gym.wrappers"), "TimeLimit", TimeLimit)
    timers: Iterator[Any] = (each for each in layers_of(env) if isinstance(each, (TimeLimit, old)))
    return min((timer._max_episode_steps for timer in timers), default=None)


def _missing_package(source: Any, error: Exception) -> UsageError:
    name, home = getattr(source, "id", "the environment"), str(getattr(source, "entry_point", ""))
    for extra in ("box2d", "mujoco"):
        if home.startswith(f"gymnasium.envs.{extra}") and type(error) is not ImportError:
            return UsageError(f"{name} needs the {extra} extra; run {install_command(extra)}")
    cause = " ".join(str(error).split()).rstrip(".")
    return UsageError(f"{name} needs a package that is missing here ({cause}); install it")
