"""The Gymnasium evaluator: any environment, stepped from Python by a pool of workers."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from itertools import product

from ...kernels.cpu.device import Cpu
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ..parallel.jobs import Pool, PooledEvaluator, Rules, play_in_chunks
from ..task import Descriptors, Listener, Seeds, trial_genes, zero_noise
from .survey import Survey

# Environments that a worker steps side by side. This many amortise the overhead of a forward pass,
# and more would only crowd the CPU cache.
SLOTS = 8
_PROBE_GENOMES, _PROBE_SEEDS, _PROBE_STEPS, _PROBE_PLACES = 3, (1, 6, 11), 80, 8
_FEW_STEPS = 4  # the steps of a slow environment that are compared between workers and this process
_OWN_SECONDS = 1e-5  # evo's own overhead for each step

_REBUILT = (
    "remembers earlier episodes after a seeded reset, so a new one is built for each episode; the "
    "reported score comes from a single one, played in turn"
)
_ALONE = "shares state between its instances, so each worker steps one at a time"
_CYCLE = "moves on at each reset, through {:,} starts, so episodes are spread over all of them"
_ENDLESS = (
    "moves on at each reset and never repeats, so training is spread over its first {:,} "
    "starts; the reported score comes from one instance, whose episodes are played in order"
)


def moving_on(survey: Survey) -> str:
    """Describe how episodes are played if each reset moves on, as to the next day of data.

    The "places" in these messages are the starting points that successive resets go through.
    """
    return (_ENDLESS if survey.is_endless else _CYCLE).format(survey.cycle)


class GymnasiumEvaluator(PooledEvaluator):
    """Plays a Python environment. Unless `trusted`, it first checks that episodes are isolated."""

    def __init__(
        self,
        pool: Pool,
        max_steps: int,
        listener: Listener,
        trusted: bool = False,
        descriptors: Descriptors = None,
        survey: Survey | None = None,
    ) -> None:
        self._survey = survey or Survey()
        cycle, terms = self._survey.cycle, self._survey.reward_terms
        rules = Rules(max_steps, SLOTS, False, descriptors, cycle, terms=terms)
        super().__init__("gymnasium", pool, rules)
        if self._survey.step_seconds:
            length = self._survey.usual_length or max_steps
            self.episode_seconds = length * (self._survey.step_seconds + _OWN_SECONDS)
            self.side_by_side = pool.size
        self._listener, self._is_prepared = listener, trusted
        self._tests_sequentially = self._survey.is_endless

    def _confirm(
        self, population: Population, interface: Interface, seeds: Seeds, max_steps: int
    ) -> None:
        max_steps = min(max_steps, _FEW_STEPS) if self._survey.is_slow else max_steps
        super()._confirm(population, interface, seeds, max_steps)

    def _test_rules(self) -> Rules:
        """Return the test's rules.

        If episodes depend on earlier ones, the test plays them in order in one environment, as a
        user's own loop would.
        """
        sequential = replace(self._rules, slots=1, cycle=1, is_sequential=True)
        return sequential if self._tests_sequentially else self._rules

    def _prepare(self, interface: Interface) -> None:
        """Find the cheapest rules under which some episodes match those played in isolation."""
        super()._prepare(interface)
        # Skip the probes for a slow environment. Full isolation is always correct, and costs little
        # beside its steps.
        if self._survey.is_slow:
            self._rules = replace(self._rules, slots=1, rebuild=True)
            return
        replay, moves_on = self._replayer(interface), self._rules.cycle > 1
        alone = replay(1, False, True)
        # If resets advance through data, use one slot, since every extra environment would have to
        # be reset through the whole cycle too.
        for side_by_side, rebuild in product([False] if moves_on else [True, False], [False, True]):
            if replay(-1, side_by_side, rebuild) == alone:
                break
        else:
            self._listener.note(
                "warning: this environment is not reproducible, even when new and seeded, so "
                "neither is the run; draw its randomness from self.np_random"
            )
            # If only its constructor is random, rebuild it, or the search would overfit one draw.
            rebuild = moves_on or replay(1, False, False) == replay(1, False, False)
            self._rules = replace(self._rules, slots=1, rebuild=rebuild)
            return
        self._rules = replace(self._rules, slots=SLOTS if side_by_side else 1, rebuild=rebuild)
        if moves_on:
            self._listener.note(f"this environment {moving_on(self._survey)}")
        elif rebuild:
            self._tests_sequentially = True
            self._listener.note(f"this environment {_REBUILT}")
        if not (side_by_side or moves_on):
            self._listener.note(f"this environment {_ALONE}")

    def _replayer(self, interface: Interface) -> Callable[[int, bool, bool], list[bytes]]:
        """Return a function that plays some probe episodes under given rules, and hashes them."""
        unscaled = Interface(interface.observations, interface.actions, None, interface.memory)
        layout = Layout(interface.inputs, 0, interface.outputs)
        genes = trial_genes(layout, _PROBE_GENOMES)
        steps = min(_PROBE_STEPS, self._rules.max_steps)
        noise = zero_noise(interface, len(_PROBE_SEEDS), steps)
        cycle = min(self._rules.cycle, _PROBE_PLACES)

        def replay(order: int, side_by_side: bool, rebuild: bool) -> list[bytes]:
            probes = Population(layout, genes[::order].copy(), Cpu())
            rules = Rules(steps, 2 if side_by_side else 1, rebuild, cycle=cycle)
            outcome = play_in_chunks(
                self._pool, probes, unscaled, _PROBE_SEEDS[::order], rules, noise, shared=False
            )
            return [sha256(array[::order, ::order].tobytes()).digest() for array in outcome]

        return replay
