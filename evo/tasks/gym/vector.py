"""The evaluator for a Gymnasium VectorEnv, whose arrays may live on the GPU.

Episodes are played a batch at a time, from a reset, and what follows an episode's end is ignored.
So every autoreset mode gives the same result, and a resume is exact.
"""

import inspect
import math
import time
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from ...arrays import Array
from ...errors import UsageError
from ...kernels.device import Device, Outcome
from ...kernels.signals import LARGEST
from ...network.interface import MASK_KEY, Interface
from ...network.population import Population
from ...network.spaces import Choices, Numbers
from ..failures import users_code
from ..task import Evaluator, Listener, OutOfTime, Seeds, zero_noise
from .spaces import interface_of
from .spec import EnvironmentSpec

_USUAL_SIZE = 8
Vector = VectorEnv[Any, Any, Any]


def vector_env_of(spec: EnvironmentSpec) -> Vector | None:
    """If the task is a factory that takes `num_envs`, and makes one."""
    try:
        if "num_envs" not in inspect.signature(spec.source.value).parameters:
            return None
    except (TypeError, ValueError):
        return None
    with users_code("making the environment"):
        env = spec.source.value(**{"num_envs": _USUAL_SIZE, **spec.kwargs})
        if not isinstance(env, VectorEnv):
            getattr(env, "close", int)()
            return None
        for wrapper, arguments, keywords in spec.wrappers:
            env = wrapper.value(env, *arguments, **keywords)
    return env  # type: ignore[no-any-return]


def single_spaces(env: Vector) -> Any:
    return SimpleNamespace(
        observation_space=env.single_observation_space, action_space=env.single_action_space
    )


def learning_wrapper_of(env: Any) -> str | None:
    """Gymnasium's own say whether they learn."""
    while env is not env.unwrapped:
        if getattr(env, "update_running_mean", False):
            return type(env).__name__
        env = env.env
    return None


class VectorEvaluator(Evaluator):
    name = "vector"

    def __init__(self, env: Vector, max_steps: int, listener: Listener) -> None:
        if not isinstance(interface_of(single_spaces(env)).actions, Numbers | Choices):
            raise UsageError("a VectorEnv's actions must be one array; flatten them in a wrapper")
        self._env, self._max_steps, self._listener = env, max_steps, listener
        self._deadline = math.inf
        self.seeds_each_episode = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        self._resets_itself = env.metadata.get("autoreset_mode") != AutoresetMode.DISABLED

    def stop_in(self, seconds: float) -> None:
        self._deadline = time.perf_counter() + seconds

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        return self._play(population, interface, seeds, noise, is_test=False)

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        return self._play(population, interface, seeds, noise, is_test=True)

    def close(self) -> None:
        self._env.close()

    def _play(
        self,
        population: Population,
        interface: Interface,
        seeds: Seeds,
        noise: Array | None,
        is_test: bool,
    ) -> Outcome:
        """A test, which is of one network, ends after the batch in which its time runs out."""
        noise = zero_noise(interface, len(seeds)) if noise is None else noise
        xp, total, size = population.device.xp, len(population) * len(seeds), self._env.num_envs
        batches: list[Outcome] = []
        for first in range(0, total, size):
            if is_test and batches and time.perf_counter() > self._deadline:
                break
            genomes, episodes = np.divmod(np.arange(first, first + size) % total, len(seeds))
            networks = population if len(population) == 1 else population.take(xp.asarray(genomes))
            own, deadline = [seeds[e] for e in episodes], math.inf if is_test else self._deadline
            with users_code(f"the environment (reset with seed {own[0]})"):
                batch = self._batch(
                    networks, interface, own, noise[episodes], total - first, deadline
                )
            if batch is None:
                raise OutOfTime
            batches.append(Outcome(*(array[: total - first] for array in batch)))
            self._listener.working(min(total, first + size), total)
        joined = [np.concatenate(arrays) for arrays in zip(*batches, strict=True)]
        shape = len(population), len(joined[0]) // len(population)
        return Outcome(*(array.reshape(*shape, *array.shape[1:]) for array in joined))

    def _batch(
        self,
        networks: Population,
        interface: Interface,
        seeds: list[int],
        noise: Array,
        wanted: int,
        deadline: float,
    ) -> Outcome | None:
        """An episode in each of the first `wanted` environments, unless the deadline comes."""
        env, device, xp = self._env, networks.device, networks.device.xp
        blank = Outcome.blank(xp, 1, interface.inputs, noise.shape)
        outcome, noise = Outcome(*(array[0] for array in blank)), xp.asarray(noise)
        outcome = outcome._replace(returns=xp.zeros(len(seeds), np.float64))
        live, width = xp.asarray(np.arange(len(seeds)) < wanted), interface.actions.width
        centres, gains = map(xp.asarray, interface.scaling)
        memory = xp.zeros((len(seeds), interface.memory), np.float32)
        seed: Any = seeds if self.seeds_each_episode else seeds[0]
        observations, info = env.reset(seed=seed)
        for step in range(self._max_steps):
            if time.perf_counter() > deadline:
                return None
            seen = np.concatenate([self._encoded(observations, interface, device), memory], axis=1)
            outcome.returns[...] += np.where(live & np.isnan(seen).any(axis=1), np.nan, 0)
            inputs = (seen - centres) * gains
            outputs = networks(inputs[:, None] if len(networks) > 1 else inputs)
            outputs = outputs.reshape(len(seeds), -1)
            if is_recorded := step < noise.shape[1]:
                outputs, outcome.inputs[:, step] = outputs + noise[:, step], inputs * live[:, None]
            scores, memory = outputs[:, :width], np.tanh(outputs[:, width:])
            mask = info.get(MASK_KEY, observations[MASK_KEY] if interface.observed_mask else None)
            if mask is not None and isinstance(interface.actions, Choices):
                masked = xp.asarray(mask).reshape(len(seeds), width) == 0
                scores = np.where(masked, -np.inf, scores)
                if is_recorded:
                    outcome.masked[:, step, :width] = masked & live[:, None]

            actions = _as_kind_of(observations, _decoded(scores, interface, device), device)
            observations, rewards, terminated, truncated, info = env.step(actions)
            paid = np.where(live, xp.asarray(rewards).reshape(-1), 0)
            outcome.returns[...] += paid
            outcome.steps[...] += live
            if is_recorded:
                outcome.rewards[:, step] = paid
            ended = (xp.asarray(terminated) | xp.asarray(truncated)).reshape(-1)
            if not (live := live & ~ended).any():
                break
            if not self._resets_itself and ended.any():
                observations, anew = env.reset(options={"reset_mask": device.to_host(ended)})
                if MASK_KEY in anew:  # the others' masks are those from the step
                    info[MASK_KEY][anew[f"_{MASK_KEY}"]] = anew[MASK_KEY][anew[f"_{MASK_KEY}"]]
        return outcome

    def _encoded(self, observations: Any, interface: Interface, device: Device) -> Array:
        """A Box or a Discrete stays where it is. Other spaces pass through the host."""
        space, xp, count = interface.observations, device.xp, self._env.num_envs
        if type(space) is Numbers and interface.offsets is None:
            return xp.asarray(observations, dtype=np.float32).reshape(count, space.width)
        if type(space) is Choices and not space.shape:
            choices = xp.asarray(space.starts + np.arange(space.width))
            return xp.asarray(xp.asarray(observations)[:, None] == choices, dtype=np.float32)
        if hasattr(observations, "__cuda_array_interface__"):
            observations = device.to_host(xp.asarray(observations))
        rows = np.empty((count, space.width), np.float32)
        for one, row in zip(iterate(self._env.observation_space, observations), rows, strict=True):
            interface.encode(one, row)
        return xp.asarray(rows)


def _decoded(scores: Array, interface: Interface, device: Device) -> Array:
    """As `signals` does, for scores[environment, output]."""
    space: Any = interface.actions
    xp, shape = device.xp, (len(scores), *space.shape)
    if isinstance(space, Choices):
        parts = np.split(scores, np.cumsum(space.counts)[:-1].tolist(), axis=1)
        chosen = np.stack([part.argmax(axis=1) for part in parts], axis=1)
        return (chosen + xp.asarray(space.starts.ravel())).reshape(shape)  # type: ignore[no-any-return]
    bounds = np.clip(np.array([space.low, space.high], float).reshape(2, -1), -LARGEST, LARGEST)
    low, high = map(xp.asarray, bounds)
    has_low, has_high = low > -LARGEST, high < LARGEST
    beyond_one = np.where(
        has_low, low + abs(scores), np.where(has_high, high - abs(scores), scores)
    )
    between = ((high + low) + (high - low) * np.tanh(scores)) / 2
    actions = np.clip(np.where(has_low & has_high, between, beyond_one), low, high)
    actions = actions if space.dtype.kind == "f" else np.rint(actions)
    return xp.asarray(actions, dtype=space.dtype).reshape(shape)


def _as_kind_of(observations: Any, actions: Array, device: Device) -> Any:
    """An environment takes the arrays of the library whose arrays it gives."""
    while isinstance(observations, dict | tuple):
        observations = next(iter(getattr(observations, "values", observations.__iter__)()))
    if type(observations) is type(actions):
        return actions
    if isinstance(observations, np.ndarray):
        return device.to_host(actions)
    namespace = getattr(observations, "__array_namespace__", None)
    library = namespace() if namespace else import_module(type(observations).__module__)
    is_on_gpu = hasattr(observations, "__cuda_array_interface__")
    return library.from_dlpack(actions if is_on_gpu else device.to_host(actions))
