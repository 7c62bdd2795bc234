"""The evaluator for a Gymnasium VectorEnv, whose arrays may live on the GPU.

Episodes are played a batch at a time, from a reset, and what follows an episode's end is ignored.
So every autoreset mode gives the same result, and a resume is exact.
"""

import inspect
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from ...arrays import Array
from ...errors import EvoError, UsageError
from ...kernels.device import Device, Outcome
from ...kernels.signals import LARGEST
from ...network.interface import Interface
from ...network.masks import obeying
from ...network.population import Population
from ...network.spaces import Choices, Numbers, Space
from ..baselines import RandomOutputs, baseline_generator
from ..failures import BrokenContract, users_code
from ..task import Evaluator, Listener, OutOfTime, Seeds, zero_noise
from .episodes import place_in_cycle
from .members import Masks, Vector, library_of, member_of
from .spec import EnvironmentSpec
from .survey import Survey

_USUAL_SIZE = 8


def vector_env_of(spec: EnvironmentSpec) -> Vector | None:
    """Make the task's VectorEnv, if it is a factory that takes `num_envs` and makes one."""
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


class VectorEvaluator(Evaluator):
    """Plays a VectorEnv. If its resets advance through data, `make` rebuilds it to rewind them."""

    name = "vector"

    def __init__(
        self,
        env: Vector,
        make: Callable[[], Vector],
        actions: Space,
        max_steps: int,
        survey: Survey,
        listener: Listener,
    ) -> None:
        if not isinstance(actions, Numbers | Choices):
            raise UsageError("a VectorEnv's actions must be one array; flatten them in a wrapper")
        self._env, self._make, self._masks = env, make, Masks(env)
        self._max_steps, self._listener, self._deadline = max_steps, listener, math.inf
        self._places = 1 if survey.is_endless else survey.cycle
        self._takes_seeds = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        self.seeds_each_episode = self._takes_seeds and survey.cycle == 1
        self._resets_itself = env.metadata.get("autoreset_mode") != AutoresetMode.DISABLED
        self.episode_seconds = survey.step_seconds * (survey.usual_length or max_steps)

    def stop_in(self, seconds: float) -> None:
        self._deadline = time.perf_counter() + seconds

    def cut_at(self, steps: int) -> None:
        self._max_steps = steps

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        return self.play(population, interface, seeds, noise, is_test=True)

    def test_baseline(
        self, population: Population, interface: Interface, seeds: Seeds, at_random: bool
    ) -> Outcome:
        with suppress(EvoError):
            return self.play(population, interface, seeds, None, True, at_random)
        failed = Outcome.blank(np, len(population), 0, (len(seeds), 0, 0))
        return failed._replace(returns=failed.returns + np.nan)

    def close(self) -> None:
        self._env.close()

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Seeds,
        noise: Array | None = None,
        is_test: bool = False,
        at_random: bool = False,
    ) -> Outcome:
        """Play in batches. A test ends after the batch in which its time runs out."""
        noise = zero_noise(interface, len(seeds)) if noise is None else noise
        xp, total, size = population.device.xp, len(population) * len(seeds), self._env.num_envs
        # If resets advance through data, all the sub-environments have the same starting point. So
        # a test counts only one episode of each batch.
        used = 1 if is_test and self._places > 1 else size
        firsts, batches = range(0, total, used), []
        for number, first in enumerate(firsts):
            began = time.perf_counter()
            if is_test and first >= len(population) and began > self._deadline:
                break
            # Jobs are ordered by episode and then by genome, so that the genomes get the same
            # starting points.
            lanes = (np.arange(size) + number * (used < size)) % size
            jobs = first + np.argsort(lanes)
            episodes, genomes = np.divmod(jobs % total, len(population))
            networks = population if len(population) == 1 else population.take(xp.asarray(genomes))
            own, deadline = [seeds[e] for e in episodes], math.inf if is_test else self._deadline
            is_wanted = jobs < min(total, first + used)
            with users_code(f"the environment (reset with seed {own[0]})"):
                self._move_on(number, len(firsts), own[0])
                given = own, noise[episodes], is_wanted, deadline, at_random
                batch = self._batch(networks, interface, *given)
            if batch is None:
                raise OutOfTime
            kept = xp.asarray(lanes[: is_wanted.sum()])
            batches.append(Outcome(*(array[kept] for array in batch)))
            self.episode_seconds, self.side_by_side = time.perf_counter() - began, used
            self._listener.working(min(total, first + used), total)
        joined = [np.concatenate(arrays) for arrays in zip(*batches, strict=True)]
        count = len(joined[0]) // len(population)
        whole = (array[: count * len(population)] for array in joined)
        shaped = (array.reshape(count, len(population), *array.shape[1:]) for array in whole)
        return Outcome(*(np.swapaxes(array, 0, 1).copy() for array in shaped))

    def _move_on(self, batch: int, batches: int, seed: int) -> None:
        """Skip resets, so that the batches are spread over the environment's whole cycle."""
        if self._places == 1:
            return
        stride = max(self._places // batches, 1)
        if batch == 0:
            self._env.close()
            self._env = self._make()
            self._masks = Masks(self._env)
        # Playing a batch itself takes one or two resets, hence `stride - 2`. The seed adds 0 to 2
        # more, since a constant stride would visit only a few starting points of a short cycle.
        skipped = place_in_cycle(seed, self._places if batch == 0 else 3)
        for _ in range(skipped + max(stride - 2, 0) * bool(batch)):
            self._env.reset()

    def _batch(
        self,
        networks: Population,
        interface: Interface,
        seeds: list[int],
        noise: Array,
        is_wanted: Array,
        deadline: float,
        at_random: bool,
    ) -> Outcome | None:
        """Play an episode in each member that `is_wanted`. Return None if the deadline comes."""
        env, device, xp = self._env, networks.device, networks.device.xp
        blank = Outcome.blank(xp, 1, interface.inputs, noise.shape)
        outcome, noise = Outcome(*(array[0] for array in blank)), xp.asarray(noise)
        outcome = outcome._replace(returns=xp.zeros(len(seeds), np.float64))
        live, width = xp.asarray(is_wanted), interface.actions.width
        centres, gains = map(xp.asarray, interface.scaling)
        memory = xp.zeros((len(seeds), interface.memory), np.float32)
        draw = RandomOutputs(interface.heads)
        generators = list(map(baseline_generator, seeds if at_random else ()))
        seed: Any = seeds if self._takes_seeds else seeds[0]
        observations, info = env.reset(seed=seed)
        masked = self._masked(observations, info, interface, device)
        for step in range(self._max_steps):
            if time.perf_counter() > deadline:
                return None
            encoded = _encoded(observations, live, interface, device)
            seen = np.concatenate([encoded, memory], axis=1)
            outcome.returns[...] += np.where(live & np.isnan(seen).any(axis=1), np.nan, 0)
            inputs = np.where(live[:, None], (seen - centres) * gains, np.float32(0))
            outputs = networks(inputs[:, None] if len(networks) > 1 else inputs)
            outputs = outputs.reshape(len(seeds), -1)
            if is_recorded := step < noise.shape[1]:
                outputs = outputs + noise[:, step]
                outcome.inputs[:, step] += inputs
            if at_random:
                outputs = outputs + xp.asarray(np.array(list(map(draw, generators)), np.float32))
            scores, memory = outputs[:, :width], np.tanh(outputs[:, width:])
            if masked is not None:
                scores = obeying(scores, masked)
                if is_recorded:
                    outcome.masked[:, step, :width] |= (masked != 0) & live[:, None]

            actions = _as_kind_of(observations, _decoded(scores, interface, device), device)
            observations, rewards, terminated, truncated, info = env.step(actions)
            paid = np.where(live, xp.asarray(rewards).reshape(-1), 0)
            outcome.returns[...] += paid
            outcome.steps[...] += live
            if is_recorded:
                outcome.rewards[:, step] = paid
            ended = (xp.asarray(terminated) | xp.asarray(truncated)).reshape(-1)
            is_last = ended | (step + 1 == self._max_steps)
            is_cut = live & ~xp.asarray(terminated).reshape(-1) & is_last
            if step + 1 < noise.shape[1] and is_cut.any():
                final = info.get("final_obs", observations)
                final = _encoded(final, is_cut & ended, interface, device)
                latest = _encoded(observations, is_cut & ~ended, interface, device)
                last = np.where(ended[:, None], final, latest)
                reached = (np.concatenate([last, memory], axis=1) - centres) * gains
                outcome.inputs[:, step + 1] = np.where(is_cut[:, None], reached, np.float32(0))
                outcome.masked[:, step + 1] = is_cut[:, None]
            if not (live := live & ~ended).any():
                break
            masked = self._masked(observations, info, interface, device)
            if not self._resets_itself and ended.any():
                observations, info = env.reset(options={"reset_mask": device.to_host(ended)})
                anew = self._masked(observations, info, interface, device)
                parts = (np.int8(0) if each is None else each for each in (anew, masked))
                masked = masked if anew is None else np.where(ended[:, None], *parts)
        return outcome

    def _masked(
        self, observations: Any, info: Any, interface: Interface, device: Device
    ) -> Array | None:
        """Return what the action masks forbid, as [member, output] in the form of `obeying`."""
        (masks, is_given), space = self._masks(observations, info), interface.actions
        if masks is None:
            return None
        xp, count = device.xp, self._env.num_envs
        is_given = np.ones(count, np.bool_) if is_given is None else is_given
        is_flat = getattr(masks, "shape", None) == (count, space.width)
        if is_flat and isinstance(space, Choices) and masks.dtype != object and masks.min() >= 0:
            masked: Array = (xp.asarray(masks) == 0) & xp.asarray(is_given)[:, None]
            return masked
        try:
            own = (member_of(masks, n) if is_given[n] else None for n in range(count))
            return xp.asarray(np.array(list(map(space.forbidden, own))))
        except (ValueError, TypeError, KeyError) as error:
            raise BrokenContract(f"its action_mask does not fit its space: {error}") from None


def _encoded(observations: Any, live: Array, interface: Interface, device: Device) -> Array:
    """Encode a batch. A Box or a Discrete stays on its device, and others go through the host."""
    space, xp, count = interface.observations, device.xp, len(live)
    # Final observations come as objects, with None for the members that have not ended.
    is_dense = getattr(observations, "dtype", None) != np.object_
    if is_dense and type(space) is Numbers and interface.offsets is None:
        return xp.asarray(observations, dtype=np.float32).reshape(count, space.width)
    if is_dense and type(space) is Numbers:
        exact = xp.asarray(observations, dtype=np.float64).reshape(count, space.width)
        return xp.asarray(exact - xp.asarray(interface.offsets), dtype=np.float32)
    if is_dense and type(space) is Choices and not space.shape:
        choices = xp.asarray(space.starts + np.arange(space.width))
        return xp.asarray(xp.asarray(observations)[:, None] == choices, dtype=np.float32)
    if hasattr(observations, "__cuda_array_interface__"):
        observations = device.to_host(xp.asarray(observations))
    rows = np.zeros((count, space.width), np.float32)
    for member in np.flatnonzero(device.to_host(live)).tolist():  # others may be placeholders
        interface.encode(member_of(observations, member), rows[member])
    return xp.asarray(rows)


def _decoded(scores: Array, interface: Interface, device: Device) -> Array:
    """Decode scores[environment, output] into actions, as `kernels/signals.py` does."""
    space: Any = interface.actions
    xp, shape = device.xp, (len(scores), *space.shape)
    if isinstance(space, Choices):
        parts = np.split(scores, np.cumsum(space.counts)[:-1].tolist(), axis=1)
        chosen = np.stack([part.argmax(axis=1) for part in parts], axis=1)
        return (chosen + xp.asarray(space.starts.ravel())).reshape(shape)  # type: ignore[no-any-return]
    bounds = np.clip(np.array([space.low, space.high], float).reshape(2, -1), -LARGEST, LARGEST)
    low, high = map(xp.asarray, bounds)
    has_low, has_high = low > -LARGEST, high < LARGEST
    below_high = np.where(has_high, high - abs(scores), scores)
    beyond_one = np.where(has_low, low + abs(scores), below_high)
    between = ((high + low) + (high - low) * np.tanh(scores)) / 2
    actions = np.clip(np.where(has_low & has_high, between, beyond_one), low, high)
    actions = actions if space.dtype.kind == "f" else np.rint(actions)
    return xp.asarray(actions, dtype=space.dtype).reshape(shape)


def _as_kind_of(observations: Any, actions: Array, device: Device) -> Any:
    """Return the actions in the array library that the environment's observations come from."""
    observations, library = library_of(observations)
    if type(observations) is type(actions):
        return actions
    if isinstance(observations, np.ndarray):
        return device.to_host(actions)
    is_on_gpu = hasattr(observations, "__cuda_array_interface__")
    return library.from_dlpack(actions if is_on_gpu else device.to_host(actions))
