"""The Gymnasium evaluator: any environment, stepped from Python by a pool of workers."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from itertools import product

from ...arrays import Array
from ...kernels.cpu.device import Cpu
from ...kernels.device import Outcome
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ..parallel.jobs import Pool, PooledEvaluator, Rules, play_in_chunks
from ..task import Descriptors, Listener, OutOfTime, Seeds, trial_genes, zero_noise
from .survey import Survey

SLOTS = 8  # enough to spread the cost of a forward pass; more only crowd the cache
_PROBE_GENOMES, _PROBE_SEEDS, _PROBE_STEPS = 3, (1, 2, 3), 80
_FEWEST_TESTED, _FEW_STEPS = 2, 4

_REBUILT = (
    "remembers earlier episodes after a seeded reset, so a new one is built for each episode; the "
    "reported score comes from a single one, played in turn"
)
_ALONE = "shares state between its instances, so each worker steps one at a time"
_CYCLE = "moves on at each reset, through {:,} places, so episodes are spread over all of them"
_ENDLESS = (
    "moves on at each reset and does not come round, so training is spread over its first {:,} "
    "places; the reported score comes from a single one, played in turn"
)


class GymnasiumEvaluator(PooledEvaluator):
    def __init__(
        self,
        pool: Pool,
        max_steps: int,
        listener: Listener,
        trusted: bool = False,
        descriptors: Descriptors = None,
        survey: Survey | None = None,
    ) -> None:
        """Unless `trusted`, the environment is first tested for episodes that affect each other."""
        self._survey = survey or Survey()
        cycle = self._survey.cycle
        super().__init__("gymnasium", pool, Rules(max_steps, SLOTS, cycle > 1, descriptors, cycle))
        self._listener, self._is_prepared = listener, trusted
        self._tests_in_turn = self._survey.is_endless

    def stop_in(self, seconds: float) -> None:
        self._rules = replace(self._rules, deadline=time.time() + seconds)

    def play(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        outcome = super().play(population, interface, seeds, noise)
        if _was_cut_off(outcome).any():
            raise OutOfTime
        return outcome

    def test(
        self, population: Population, interface: Interface, seeds: Seeds, noise: Array | None = None
    ) -> Outcome:
        """Later episodes that did end are left out too, or short ones would count for more."""
        outcome = super().test(population, interface, seeds, noise)
        if not (is_cut := _was_cut_off(outcome).any(axis=0)).any():
            return outcome
        if (played := int(is_cut.argmax())) >= _FEWEST_TESTED:
            return Outcome(*(array[:, :played] for array in outcome))
        self.stop_in(math.inf)
        return super().test(population, interface, seeds[:_FEWEST_TESTED])

    def _confirm(
        self, population: Population, interface: Interface, seeds: Seeds, max_steps: int
    ) -> None:
        max_steps = min(max_steps, _FEW_STEPS) if self._survey.is_slow else max_steps
        super()._confirm(population, interface, seeds, max_steps)

    def _test_rules(self) -> Rules:
        """What an environment carries from one episode to the next counts in the user's loop."""
        in_turn = replace(self._rules, slots=1, cycle=1, in_turn=True)
        return in_turn if self._tests_in_turn else self._rules

    def _prepare(self, interface: Interface) -> None:
        """Find the cheapest rules under which some episodes go, step for step, as they do alone."""
        super()._prepare(interface)
        if self._survey.is_slow:  # the safest rules give the same episodes, and cost it little
            self._rules = replace(self._rules, slots=1, rebuild=True)
            return
        replay, moves_on = self._replayer(interface), self._rules.cycle > 1
        alone = replay(1, False, True)
        for side_by_side, rebuild in product([True, False], [True] if moves_on else [False, True]):
            if replay(-1, side_by_side, rebuild) == alone:
                break
        else:
            self._listener.note(
                "warning: this environment is not reproducible, even when new and seeded, so "
                "neither is the run; draw its randomness from self.np_random"
            )
            # What is drawn only as it is built must be drawn again, or one draw would be learnt.
            rebuild = moves_on or replay(1, False, False) == replay(1, False, False)
            self._rules = replace(self._rules, slots=1, rebuild=rebuild)
            return
        self._rules = replace(self._rules, slots=SLOTS if side_by_side else 1, rebuild=rebuild)
        if moves_on:
            finding = _ENDLESS if self._survey.is_endless else _CYCLE
            self._listener.note(f"this environment {finding.format(self._rules.cycle)}")
        elif rebuild:
            self._tests_in_turn = True
            self._listener.note(f"this environment {_REBUILT}")
        if not side_by_side:
            self._listener.note(f"this environment {_ALONE}")

    def _replayer(self, interface: Interface) -> Callable[[int, bool, bool], list[bytes]]:
        unscaled = Interface(interface.observations, interface.actions, None, interface.memory)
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
            return [sha256(array[::order, ::order].tobytes()).digest() for array in outcome]

        return replay


def _was_cut_off(outcome: Outcome) -> Array:
    """An episode that fails as it is reset has no steps either, but returns NaN."""
    is_cut: Array = (outcome.steps == 0) & (outcome.returns == 0)
    return is_cut
