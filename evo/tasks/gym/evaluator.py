"""The Gymnasium evaluator: any environment, stepped from Python by a pool of workers."""

from dataclasses import replace

from ...arrays import Array
from ...kernels.cpu.device import Cpu
from ...kernels.device import Outcome
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ..parallel.jobs import Pool, PooledEvaluator, Rules, play_in_chunks
from ..task import Descriptors, Listener, Seeds, trial_genes, zero_noise

SLOTS = 8  # enough to spread the cost of a forward pass; more only crowd the cache
_PROBE_GENOMES, _PROBE_SEEDS, _PROBE_STEPS = 3, (1, 2, 3), 80

_REBUILT = "remembers earlier episodes after a seeded reset, so a new one is built for each episode"
_ALONE = "shares state between its instances, so each worker steps one at a time"


class GymnasiumEvaluator(PooledEvaluator):
    def __init__(
        self,
        pool: Pool,
        max_steps: int,
        listener: Listener,
        trusted: bool = False,
        descriptors: Descriptors = None,
    ) -> None:
        """Unless `trusted`, the environment is first tested for episodes that affect each other."""
        super().__init__("gymnasium", pool, Rules(max_steps, slots=SLOTS, descriptors=descriptors))
        self._listener, self._trusted = listener, trusted

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        if not self._trusted:
            self._rules, self._trusted = self._isolating_rules(interface), True
        return super().play(population, interface, seeds, noise)

    def _isolating_rules(self, interface: Interface) -> Rules:
        """The cheapest rules under which some episodes go, step for step, as they do alone."""
        unscaled = interface.with_scaling(None)
        layout = Layout(interface.inputs, 0, interface.outputs)
        genes = trial_genes(layout, _PROBE_GENOMES)
        steps = min(_PROBE_STEPS, self._rules.max_steps)
        noise = zero_noise(interface, len(_PROBE_SEEDS), steps)

        def replay(order: int, side_by_side: bool, rebuild: bool) -> list[bytes]:
            probes = Population(layout, genes[::order].copy(), Cpu())
            rules = Rules(steps, 2 if side_by_side else 1, rebuild)
            outcome = play_in_chunks(
                self._pool, probes, unscaled, _PROBE_SEEDS[::order], rules, noise, shared=False
            )
            return [array[::order, ::order].tobytes() for array in outcome]

        alone = replay(1, side_by_side=False, rebuild=True)
        for side_by_side, rebuild in [(True, False), (True, True), (False, False), (False, True)]:
            if replay(-1, side_by_side, rebuild) == alone:
                for finding in [_REBUILT] * rebuild + [_ALONE] * (not side_by_side):
                    self._listener.note(f"this environment {finding}")
                return replace(self._rules, slots=SLOTS if side_by_side else 1, rebuild=rebuild)
        self._listener.note(
            "warning: this environment is not reproducible, even when new and seeded, so neither "
            "is the run; draw its randomness from self.np_random"
        )
        return replace(self._rules, slots=1)
