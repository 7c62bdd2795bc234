"""The user's own environment, which gives a compiled class its start states."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from ...arrays import Array
from ...network.interface import MASK_KEY, Interface
from ..failures import BrokenContract, failure
from ..gym.episodes import without_guards
from ..gym.old_api import layers_of
from ..gym.spec import Env, EnvironmentSpec
from ..quiet import warnings_once
from ..seeding import Generator, generators_restored, seed_generators
from .generators import generators_in, namespaces_in, reseed_quickly
from .watchdog import Watchdog


class EnvState(NamedTuple):
    """An environment between two steps, with its latest observation and action mask."""

    env: Env
    observed: Array
    legal: Array | None  # a flag for each output


class Original:
    """Resets the user's environment in this process, to give a compiled class its start states.

    If `is_rebuilt` is set, each start comes from a new instance, because the constructor draws
    random numbers.
    """

    def __init__(
        self,
        spec: EnvironmentSpec,
        interface: Interface,
        max_steps: int | None,
        stall_timeout: float = math.inf,
    ) -> None:
        self._spec, self._interface, self._max_steps = spec, interface, max_steps
        self.watchdog, self.is_rebuilt, self._is_closed = Watchdog(stall_timeout), False, False
        with apart():
            self._env = self.made(0)
            # Find the generators that survive a reset, which `_begin` must seed. Those that a reset
            # creates are seeded by the reset itself.
            self._lasting: list[Generator] = generators_in(namespaces_in(self._env))
            before, after = self._lasting, generators_in(namespaces_in(self.sample(0).env))
            self._lasting = [each for each in after if any(each is own for own in before)]

    def made(self, seed: int) -> Env:
        """Make a new instance, without the wrappers that only check how it is used."""
        seed_generators(seed % 2**32)
        env = self._spec.make()
        for layer in layers_of(env)[-2::-1]:
            if type(inner := layer.env) in (OrderEnforcing, PassiveEnvChecker):
                layer.env = inner.env
        if hasattr(type(env.unwrapped), "np_random"):
            env.unwrapped.np_random  # noqa: B018 (reading it creates it)
        held = (value for own in namespaces_in(env) for value in own.values())
        for space in (value for value in held if isinstance(value, Space)):
            space.np_random  # noqa: B018
        for layer in layers_of(env):  # the spaces may be class attributes
            layer.action_space.np_random, layer.observation_space.np_random  # noqa: B018
        return without_guards(env, self._max_steps) if self._max_steps else env

    def reset(self, seed: int, env: Env | None = None) -> EnvState:
        """Begin an episode in `env`, or by default in the shared instance. Raises EvoError."""
        return self.watchdog.run(partial(self.sample, seed, env))

    def sample(self, seed: int, env: Env | None = None) -> EnvState:
        """Reset an environment on the caller's own thread, with no watchdog.

        Use this while the class may still turn out not to compile. Such a class may, for example,
        render its observations with OpenGL, which can crash on the watchdog's thread.
        """
        if env is None and self.is_rebuilt:
            self.watchdog.calling(seed)
            self._env.close()
            self._env = env = self.made(seed)
        env = self._env if env is None else env
        try:
            return self.env_state(env, *self._begin(seed, env))
        except (Exception, SystemExit) as error:
            raise failure(f"the environment (reset with seed {seed})", error) from None

    def begin(self, seed: int, env: Env) -> tuple[Any, Any]:
        """Seed every generator that an environment may draw from, and reset it."""
        return self.watchdog.run(partial(self._begin, seed, env))

    def _begin(self, seed: int, env: Env) -> tuple[Any, Any]:
        self.watchdog.calling(seed)
        is_usual = env is self._env and not self.is_rebuilt
        lasting = self._lasting if is_usual else generators_in(namespaces_in(env))
        for number, generator in enumerate(lasting):
            reseed_quickly(generator, seed + (number + 1) * 0x9E3779B9)
        seed_generators(seed % 2**32)
        return env.reset(seed=seed)

    def env_state(self, env: Env, observation: Any, info: Any) -> EnvState:
        space, mask = self._interface.observations, (info or {}).get(MASK_KEY)
        observed: Any = np.empty(space.width)
        try:
            space.encode(observation, observed)
            legal = None if mask is None else self._interface.actions.forbidden(mask) == 0
        except (ValueError, TypeError, KeyError) as error:
            raise BrokenContract(
                f"its observation or mask does not fit its space: {error}"
            ) from None
        return EnvState(env, observed, legal)

    def close(self) -> None:
        """Close the environment once, unless a reset is still stuck in it."""
        if not (self._is_closed or self.watchdog.stall):
            self._is_closed = True
            with apart():
                self._env.close()


@contextmanager
def apart() -> Iterator[None]:
    """Run the user's code without its printing, and leave the global generators as they were."""
    with generators_restored(), warnings_once(), redirect_stdout(io.StringIO()):
        yield
