"""The Gymnasium evaluator: any environment, stepped from Python by a pool of players."""

from collections.abc import Sequence

import numpy as np

from ..kernels.cpu.device import Cpu
from ..kernels.device import Outcome
from ..network.interface import Interface
from ..network.layout import Layout
from ..network.population import Population
from .jobs import Pool, play_in_chunks
from .task import Listener

_PROBE_GENOMES, _PROBE_SEEDS, _PROBE_STEPS = 4, (1, 2, 3), 100


class GymnasiumEvaluator:
    name = "gymnasium"

    def __init__(
        self, pool: Pool, max_steps: int, listener: Listener, rebuild: bool | None = None
    ) -> None:
        """`rebuild` says whether each episode needs a new environment; None is to find out."""
        self._pool, self._max_steps, self._listener = pool, max_steps, listener
        self._rebuild = rebuild

    def play(
        self,
        population: Population,
        interface: Interface,
        seeds: Sequence[int],
        recorded_steps: int = 0,
    ) -> Outcome:
        if self._rebuild is None:
            self._rebuild = self._needs_rebuilding(interface)
        rules = recorded_steps, self._max_steps, self._rebuild
        return play_in_chunks(self._pool, population, interface, seeds, *rules)

    def close(self) -> None:
        self._pool.close()

    def _needs_rebuilding(self, interface: Interface) -> bool:
        """Replay some episodes in new environments and in used ones, and compare every step."""
        unscaled = Interface(interface.observations, interface.actions)
        layout = Layout(interface.inputs, 0, interface.outputs)
        genes = np.random.default_rng(0).standard_normal(
            (_PROBE_GENOMES, *layout.shape), np.float32
        )
        steps = min(_PROBE_STEPS, self._max_steps)

        def replay(order: int, rebuild: bool) -> list[bytes]:
            probes = Population(layout, genes[::order].copy(), Cpu())
            seeds = _PROBE_SEEDS[::order]
            outcome = play_in_chunks(self._pool, probes, unscaled, seeds, steps, steps, rebuild)
            return [array[::order, ::order].tobytes() for array in outcome]

        fresh = replay(1, rebuild=True)
        if replay(-1, rebuild=False) == fresh:
            return False
        if replay(-1, rebuild=True) == fresh:
            self._listener.note(
                "this environment remembers earlier episodes after a seeded reset, so a new one "
                "is built for each episode"
            )
            return True
        self._listener.note(
            "warning: this environment is not reproducible, even when new and seeded, so neither "
            "is the run; draw its randomness from self.np_random"
        )
        return False
