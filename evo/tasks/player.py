"""Play episodes in Gymnasium environments, several side by side."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np

from ..kernels.device import Outcome
from ..network.interface import Interface
from ..network.population import Population

SLOTS = 16


class Player:
    """Steps its environments together, with one forward pass a step for all that are live."""

    name = "gymnasium"

    def __init__(self, make_env: Callable[[], gymnasium.Env[Any, Any]]) -> None:
        self._envs = [make_env() for _ in range(SLOTS)]

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        recorded_steps: int = 0,
    ) -> Outcome:
        shape = len(population), len(seeds)
        returns, steps = np.zeros(shape), np.zeros(shape, np.int32)
        waiting = itertools.product(*map(range, shape))
        while jobs := list(itertools.islice(waiting, SLOTS)):
            live = [
                (job, env, env.reset(seed=seeds[job[1]])[0])
                for job, env in zip(jobs, self._envs, strict=False)
            ]
            while live:
                rows = np.empty((len(live), interface.inputs), np.float32)
                for (_, _, observation), row in zip(live, rows, strict=True):
                    interface.observations.encode(observation, row)
                genomes = np.array([job[0] for job, _, _ in live])
                actions = interface.act(population.genes, genomes, rows)
                playing, live = live, []
                for (job, env, _), action in zip(playing, actions, strict=True):
                    observation, reward, *ends, _ = env.step(interface.actions.decode(action))
                    returns[job] += reward
                    steps[job] += 1
                    if not any(ends):
                        live.append((job, env, observation))
        return Outcome(returns.astype(np.float32), steps, None)

    def close(self) -> None:
        for env in self._envs:
            env.close()
