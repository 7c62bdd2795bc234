"""The EnvPool evaluator: C++ copies of some environments, stepped in batches on threads.

EnvPool is seeded when it is built, not per episode. So genomes play different episodes, and a
resumed run does not repeat an uninterrupted one.
"""

import math
import time
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...checks import nearest
from ...errors import UsageError, install_command
from ...kernels.device import Outcome
from ...network.interface import NO_NOISE, Interface
from ...network.population import Population
from ...network.spaces import Choices, Numbers
from ..task import (
    BEHAVIOURS,
    BY_OBSERVATION,
    Descriptors,
    Evaluator,
    Listener,
    OutOfTime,
    Seeds,
    undescribed,
    zero_noise,
)

SLOTS = 256


class EnvPoolEvaluator(Evaluator):
    """Plays a registered id in EnvPool. A slot takes the next episode when its own ends."""

    name = "envpool"

    def __init__(
        self, name: str, max_steps: int, threads: int, listener: Listener, descriptors: Descriptors
    ) -> None:
        if descriptors == "task":
            raise undescribed(BY_OBSERVATION)
        if descriptors in BEHAVIOURS:
            raise UsageError(
                f"EnvPool does not show its robots, so it cannot measure their {descriptors}; "
                "leave the evaluator out"
            )
        try:
            import envpool
        except ImportError:
            raise UsageError(
                f"EnvPool is not installed; run {install_command('envpool')}"
            ) from None
        if name not in envpool.list_all_envs():
            match = nearest(name, envpool.list_all_envs())
            hint = f" (the nearest is {match})" if match else ""
            raise UsageError(f"EnvPool has no {name}{hint}; use the gymnasium evaluator")
        sizes = {"num_envs": SLOTS, "num_threads": threads}
        self._make = partial(envpool.make, name, env_type="gymnasium", **sizes)
        self._pool: Any = None
        self._max_steps, self._deadline = max_steps, math.inf
        self._pool_limit = 0
        self._listener, self._places = listener, np.array(descriptors or (), int)
        listener.note(
            "EnvPool seeds its own episodes: genomes play different ones, and a resume is not "
            "exact. The reported score still comes from Gymnasium."
        )

    def cut_at(self, steps: int) -> None:
        self._max_steps = steps

    def stop_in(self, seconds: float) -> None:
        self._deadline = time.perf_counter() + seconds

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        if self._pool_limit < self._max_steps:
            self.close()
            self._pool = self._make(seed=seeds[0], max_episode_steps=self._max_steps)
            self._pool_limit = self._max_steps
        genes, total = population.device.to_host(population.genes), len(population) * len(seeds)
        returns, steps = np.zeros(total), np.zeros(total, np.int32)
        noise = zero_noise(interface, len(seeds)) if noise is None else noise
        outcome = Outcome.blank(
            np, len(population), interface.inputs, noise.shape, len(self._places)
        )

        slots: Any = np.arange(min(SLOTS, total), dtype=np.int32)
        jobs, begun = slots.astype(np.int64), len(slots)
        observations, _ = self._pool.reset(slots)
        width, heads = interface.observations.width, len(interface.actions.heads)
        rows = np.zeros((len(slots), interface.inputs), np.float32)
        rows[:, :width] = _encoded(interface, observations)
        while len(slots):
            if time.perf_counter() > self._deadline:
                raise OutOfTime
            genomes, episodes = np.divmod(jobs, len(seeds))
            disturbance, recording = NO_NOISE, bool(noise.size)
            if recording:
                kept = steps[jobs] < noise.shape[1]
                places = genomes[kept], episodes[kept], steps[jobs[kept]]
                outcome.inputs[places] = interface.scaled(rows[kept])
                disturbance = np.zeros((len(jobs), interface.outputs), np.float32)
                disturbance[kept] = noise[places[1:]]
            actions = interface.act(population.layout, genes, genomes, rows, noise=disturbance)
            actions = actions[:, :heads].reshape(-1, *self._pool.action_space.shape)
            observations, rewards, terminated, truncated, info = self._pool.step(
                actions.astype(self._pool.action_space.dtype), slots
            )
            # EnvPool resets automatically: the step after an episode ends is the next episode's
            # reset, with no reward and an elapsed_step of 0.
            returns[jobs] += rewards
            if recording:
                outcome.rewards[places] = rewards[kept]
            steps[jobs] = info["elapsed_step"]
            rows[:, :width] = _encoded(interface, observations)
            if interface.memory:
                rows[info["elapsed_step"] == 0, width:] = 0
            over = terminated | truncated
            returns[jobs[np.isnan(rows).any(axis=1)]] = np.nan
            ended = np.flatnonzero(over | (steps[jobs] >= self._max_steps))
            if len(ended):
                last = rows[ended, :width] + (0 if interface.offsets is None else interface.offsets)
                outcome.descriptors[genomes[ended], episodes[ended]] = last[:, self._places]
                stopped = ended[~terminated[ended] & (steps[jobs[ended]] < noise.shape[1])]
                reached = genomes[stopped], episodes[stopped], steps[jobs[stopped]]
                outcome.inputs[reached] = interface.scaled(rows[stopped])
                outcome.masked[reached] = True
                refilled, emptied = ended[: total - begun], ended[total - begun :]
                jobs[refilled] = begun + np.arange(len(refilled))
                begun += len(refilled)
                # Some of EnvPool's environments ignore the limit, and so do not reset themselves.
                if len(cut := refilled[~over[refilled]]):
                    rows[cut, :width] = _encoded(interface, self._pool.reset(slots[cut])[0])
                    rows[cut, width:] = 0
                if len(emptied):
                    slots, jobs, rows = (np.delete(a, emptied, axis=0) for a in (slots, jobs, rows))
                self._listener.working(begun - len(slots), total)

        shape = len(population), len(seeds)
        outcome = outcome._replace(returns=returns.reshape(shape), steps=steps.reshape(shape))
        return Outcome(*map(population.device.xp.asarray, outcome))

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def _encoded(interface: Interface, observations: Any) -> Any:
    """Encode a batch of observations, which is a plain array even for a tuple of Discrete."""
    space, count = interface.observations, len(observations)
    if type(space) is Numbers and observations.shape[1:] == space.shape:
        rows = observations.reshape(count, -1)
        return rows if interface.offsets is None else rows - interface.offsets
    if isinstance(space, Choices) and not space.shape:
        return (observations[:, None] == space.starts + np.arange(space.width)).astype(np.float32)
    rows = np.empty((count, space.width), np.float32)
    try:
        for observation, row in zip(observations, rows, strict=True):
            interface.encode(observation, row)
    except (ValueError, TypeError, LookupError) as error:
        raise UsageError(
            f"EnvPool's observations differ from Gymnasium's ({error}); use the gymnasium evaluator"
        ) from None
    return rows
