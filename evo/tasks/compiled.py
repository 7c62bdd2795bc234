"""The compiled evaluator: whole episodes inside one kernel, on the population's own device."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..kernels.device import Episodes, Outcome
from ..kernels.scalar import Array
from ..network.interface import Interface
from ..network.population import Population
from .compiled_env import CompiledEnv


class CompiledEvaluator:
    name = "compiled"

    def __init__(self, env: CompiledEnv, max_steps: int) -> None:
        self.env, self.max_steps = env, max_steps
        # The validation episodes come round again and again.
        self._starts = lru_cache(maxsize=64)(self._draw_starts)

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        recorded_steps: int = 0,
    ) -> Outcome:
        centres, gains = interface.scaling
        starts = self._starts(tuple(seeds))
        episodes = Episodes(starts, centres, gains, self.max_steps, recorded_steps)
        return population.device.rollouts(
            self.env._dynamics, population.genes, population.layout.hidden, episodes
        )

    def close(self) -> None:
        pass

    def _draw_starts(self, seeds: tuple[int, ...]) -> Array:
        return np.array([self.env._first_state(seed) for seed in seeds], np.float32)
