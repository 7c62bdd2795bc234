"""The EnvPool evaluator: C++ copies of some environments, stepped in batches on threads.

EnvPool is seeded when it is built, not per episode. So genomes meet different episodes, and a
resumed run does not repeat an uninterrupted one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..checks import nearest
from ..errors import EvoError, UsageError, install_command
from ..kernels.device import Outcome
from ..network.interface import Interface
from ..network.population import Population
from ..network.spaces import Choices, Numbers
from .task import Listener

SLOTS = 256


class EnvPoolEvaluator:
    name = "envpool"

    def __init__(self, name: str, max_steps: int, threads: int, listener: Listener) -> None:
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
        sizes = {"num_envs": SLOTS, "num_threads": threads, "max_episode_steps": max_steps}
        self._make = partial(envpool.make, name, env_type="gymnasium", **sizes)
        self._pool: Any = None
        self._listener = listener
        listener.note(
            "EnvPool seeds its own episodes: genomes meet different ones, and a resume is not "
            "exact. The reported score still comes from Gymnasium."
        )

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        recorded_steps: int = 0,
    ) -> Outcome:
        self._pool = self._pool or self._make(seed=seeds[0])
        genes, total = population.device.to_host(population.genes), len(population) * len(seeds)
        returns, steps = np.zeros(total), np.zeros(total, np.int32)
        recorded = np.zeros((total, recorded_steps, interface.inputs), np.float32)

        slots: Any = np.arange(min(SLOTS, total), dtype=np.int32)
        jobs, begun = slots.astype(np.int64), len(slots)
        observations, _ = self._pool.reset(slots)
        while len(slots):
            rows = _encoded(interface, observations)
            if recorded_steps:
                kept = steps[jobs] < recorded_steps
                recorded[jobs[kept], steps[jobs[kept]]] = interface.scaled(rows[kept])
            actions = interface.act(genes, jobs // len(seeds), rows)
            actions = actions.reshape(-1, *self._pool.action_space.shape)
            observations, rewards, terminated, truncated, info = self._pool.step(
                actions.astype(self._pool.action_space.dtype), slots
            )
            # The step after an ending is the next episode's reset: it pays nothing, and its
            # elapsed_step is 0.
            returns[jobs] += rewards
            steps[jobs] = info["elapsed_step"]
            ended = np.flatnonzero(terminated | truncated)
            if len(ended):
                refilled, emptied = ended[: total - begun], ended[total - begun :]
                jobs[refilled] = begun + np.arange(len(refilled))
                begun += len(refilled)
                if len(emptied):
                    slots, jobs, observations = (
                        np.delete(array, emptied, axis=0) for array in (slots, jobs, observations)
                    )
                self._listener.working(begun - len(slots), total)

        if not np.isfinite(returns).all():
            raise EvoError("EnvPool gave a reward that is not finite; use the gymnasium evaluator")
        shape = len(population), len(seeds)
        arrays = (a.reshape(*shape, *a.shape[1:]) for a in (returns, steps, recorded))
        return Outcome(*map(population.device.xp.asarray, arrays))

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def _encoded(interface: Interface, observations: Any) -> Any:
    """EnvPool gives a plain array even where Gymnasium's space is a tuple of Discrete."""
    space, count = interface.observations, len(observations)
    if isinstance(space, Numbers) and observations.shape[1:] == space.shape:
        return observations.reshape(count, -1).astype(np.float32)
    if isinstance(space, Choices) and not space.shape:
        return (observations[:, None] == space.starts + np.arange(space.width)).astype(np.float32)
    rows = np.empty((count, space.width), np.float32)
    try:
        for observation, row in zip(observations, rows, strict=True):
            space.encode(observation, row)
    except (ValueError, TypeError, LookupError) as error:
        raise UsageError(
            f"EnvPool's observations differ from Gymnasium's ({error}); use the gymnasium evaluator"
        ) from None
    return rows
