"""The user's own environment, in this process. It is reset to give starts, and never stepped."""

import io
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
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
from ..seeding import generators_restored, seed_generators
from .generators import Generator, generators_in, namespaces_in, reseed
from .watch import Watch


class Standing(NamedTuple):
    """An environment between two steps, with what it last gave."""

    env: Env
    observed: Array
    legal: Array | None  # a flag for each output


class Original:
    """The source of a compiled class's starts.

    If it `is_rebuilt`, each start comes from a new one, since its constructor draws at random.
    """

    def __init__(
        self,
        spec: EnvironmentSpec,
        interface: Interface,
        max_steps: int | None,
        stall_timeout: float = math.inf,
    ) -> None:
        self._spec, self._interface, self._max_steps = spec, interface, max_steps
        self.watch, self.is_rebuilt, self._is_closed = Watch(stall_timeout), False, False
        with apart():
            self._env = self.made(0)
            # A reset seeds the generators that it makes anew. Any other must be seeded for it.
            self._lasting: list[Generator] = generators_in(namespaces_in(self._env))
            before, after = self._lasting, generators_in(namespaces_in(self.sample(0).env))
            self._lasting = [each for each in after if any(each is own for own in before)]

    def made(self, seed: int) -> Env:
        """Make another, without the wrappers that only check how it is used."""
        seed_generators(seed % 2**32)
        env = self._spec.make()
        for layer in layers_of(env)[-2::-1]:
            if type(inner := layer.env) in (OrderEnforcing, PassiveEnvChecker):
                layer.env = inner.env
        if hasattr(type(env.unwrapped), "np_random"):
            env.unwrapped.np_random  # noqa: B018 (it is made when it is first asked for)
        held = (value for own in namespaces_in(env) for value in own.values())
        for space in (value for value in held if isinstance(value, Space)):
            space.np_random  # noqa: B018
        for layer in layers_of(env):  # whose class may hold them
            layer.action_space.np_random, layer.observation_space.np_random  # noqa: B018
        return without_guards(env, self._max_steps) if self._max_steps else env

    def reset(self, seed: int, env: Env | None = None) -> Standing:
        """Begin an episode in the usual environment, or in another. Raises EvoError."""
        return self.watch.run(partial(self.sample, seed, env))

    def sample(self, seed: int, env: Env | None = None) -> Standing:
        """Reset an environment on the caller's own thread, which is not watched.

        That is for a class that may yet prove not to compile. One that draws its observations
        with OpenGL, say, can crash on any other thread.
        """
        if env is None and self.is_rebuilt:
            self.watch.calling(seed)
            self._env.close()
            self._env = env = self.made(seed)
        env = self._env if env is None else env
        try:
            return self.standing(env, *self._begin(seed, env))
        except (Exception, SystemExit) as error:
            raise failure(f"the environment (reset with seed {seed})", error) from None

    def begin(self, seed: int, env: Env) -> tuple[Any, Any]:
        """Seed all that an environment may draw from, and return what its reset gives."""
        return self.watch.run(partial(self._begin, seed, env))

    def _begin(self, seed: int, env: Env) -> tuple[Any, Any]:
        self.watch.calling(seed)
        is_usual = env is self._env and not self.is_rebuilt
        lasting = self._lasting if is_usual else generators_in(namespaces_in(env))
        for number, generator in enumerate(lasting):
            reseed(generator, seed + (number + 1) * 0x9E3779B9)
        seed_generators(seed % 2**32)
        return env.reset(seed=seed)

    def reset_anew(self, seed: int) -> Iterator[Standing]:
        """Yield the start of an episode in a new environment, which is closed afterwards."""
        with closing(self.made(seed + 1)) as env:
            yield self.reset(seed, env)

    def standing(self, env: Env, observation: Any, info: Any) -> Standing:
        space, mask = self._interface.observations, (info or {}).get(MASK_KEY)
        observed: Any = np.empty(space.width)
        try:
            space.encode(observation, observed)
            legal = None if mask is None else self._interface.actions.forbidden(mask) == 0
        except (ValueError, TypeError, KeyError) as error:
            raise BrokenContract(f"what it gives does not fit its space: {error}") from None
        return Standing(env, observed, legal)

    def close(self) -> None:
        """Close the environment once, unless a reset is still stuck in it."""
        if not (self._is_closed or self.watch.stall):
            self._is_closed = True
            with apart():
                self._env.close()


@contextmanager
def apart() -> Iterator[None]:
    """Run the user's code without its printing, and leave the global generators as they were."""
    with generators_restored(), warnings_once(), redirect_stdout(io.StringIO()):
        yield
