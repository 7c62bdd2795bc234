"""Find how long episodes may be in an environment that has no time limit of its own."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...network.interface import Interface
from ...network.population import Population
from ...tasks.task import LONGEST_EPISODE, Evaluator, OutOfTime, Seeds, played
from ..records import Record

# A probe replays one episode under a higher step limit, to see whether it ends by itself. During
# training, its limit is this share of the steps that the run has spent.
_PROBE_SHARE = 1 / 16
# In a test, the probe's limit is this share of the test's steps, or at least this many times the
# current limit.
_TEST_PROBE_SHARE, _SHORTEST_TEST_PROBE = 1 / 2, 16


def training_probe(history: list[Record], max_steps: int) -> int | None:
    """Return a probe's step limit, or None if none is due. One is due when the steps double."""
    before, now = [0, 0, *(record.env_steps for record in history[-2:])][-2:]
    steps = int(_PROBE_SHARE * now)
    is_due = now.bit_length() > before.bit_length() and max_steps < steps <= 2 * LONGEST_EPISODE
    return steps if is_due else None


def longer_limit(play: Callable[[int], Array], max_steps: int, probe: int) -> int | None:
    """Return a limit with room for an episode that ends late, but within `probe` steps.

    `play` plays that episode under a limit, and returns its steps.
    """
    steps = int(play(probe).max())
    return 2 * steps if max_steps <= steps < probe else None


def tested_to_the_end(
    evaluator: Evaluator, network: Population, interface: Interface, seeds: Seeds, max_steps: int
) -> tuple[Outcome, int]:
    """Test a network, and raise the step limit for as long as that lets a truncated episode end.

    Returns the outcome on the host, and the limit under which it was played.
    """

    def play(method: Callable[..., Outcome], some: Seeds, limit: int) -> Outcome:
        evaluator.cut_at(limit)
        return Outcome(*map(network.device.to_host, played(method, network, interface, some)))

    def steps_of(seed: int, limit: int) -> Array:
        return play(evaluator.play, [seed], limit).steps

    while True:
        outcome, longer = play(evaluator.test, seeds, max_steps), None
        if len(cut := np.flatnonzero(outcome.steps[0] >= max_steps)):
            probe = max(_TEST_PROBE_SHARE * outcome.steps.sum(), _SHORTEST_TEST_PROBE * max_steps)
            probe = int(min(probe, max(LONGEST_EPISODE, 2 * max_steps)))
            with suppress(OutOfTime):
                longer = longer_limit(partial(steps_of, seeds[cut[0]]), max_steps, probe)
        if not longer:
            evaluator.cut_at(max_steps)
            return outcome, max_steps
        max_steps = longer
