"""Baselines for the report: the scores of random play and of the best constant action."""

import math
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import EvoError
from ...kernels.cpu.device import Cpu
from ...kernels.device import Device
from ...network.interface import Interface
from ...network.layout import Layout
from ...network.population import Population
from ...tasks.baselines import constant_outputs
from ...tasks.task import Task
from ..records import Score
from .scoring import Test, paired_difference

# The baselines' budget of steps is _TEST_SHARE of the test's steps or _AMPLE_STEPS, whichever is
# larger, but at most _RUN_SHARE of the run's steps.
_RUN_SHARE = 1 / 20
_TEST_SHARE, _AMPLE_STEPS = 1 / 4, 10_000
_MARGIN = 2  # the standard errors by which the champion must lead to beat a baseline clearly
# A baseline stops early once it has played this many episodes and trails by this many standard
# errors.
_AMPLE_EPISODES, _AMPLE_LEAD = 20, 20
NAMES = {"random": "random play", "constant": "the best constant action"}


class Baselines(NamedTuple):
    """The baselines' scores, and how the champion compares with them."""

    scores: dict[str, float | None]  # by name; None if the environment failed under it
    episodes: dict[str, int]  # by name, the number of episodes in each score
    unbeaten: list[str]  # the names of those that the champion does not clearly beat
    is_flat: bool  # whether all episodes, the champion's and the baselines', had the same return

    def warning(self, has_memory: bool) -> str | None:
        if not self.unbeaten:
            return None
        rivals = " or ".join(f"{NAMES[name]} ({self.scores[name]:.5g})" for name in self.unbeaten)
        remedy = "search for longer, or check that the reward depends on what is observed"
        if self.is_flat:
            remedy = "every episode returned the same, so check the reward, or reward progress"
        elif "random" in self.unbeaten and not has_memory:
            remedy += "; a policy is deterministic, so if the task hides its state, try --memory"
        return f"warning: the champion does not clearly beat {rivals}; {remedy}"


def measured_baselines(
    task: Task, interface: Interface, test: Test, run_steps: int, device: Device, deadline: float
) -> Baselines:
    """Play the first of the test's episodes again, at random and with each constant action.

    Random play gets half of the steps and of the time. Random play and the first constant action
    each play at least one episode, even after the `deadline`.
    """
    budget = min(_RUN_SHARE * run_steps, max(_TEST_SHARE * test.steps, _AMPLE_STEPS))
    constants = constant_outputs(interface.actions.heads)
    players = _Players(task.tested, interface, test, device, deadline)
    at_random = np.empty(0)
    of_constants: list[Array] = []
    with suppress(EvoError):  # a baseline may crash a worker, and the run must keep its result
        at_random = players.returns(None, 0, is_needed=True)
        share = 1 / 2 / len(constants)
        limits = share * budget, share * (deadline - time.perf_counter())
        for outputs in constants:
            of_constants.append(players.returns(outputs, *limits, is_needed=not of_constants))
        at_random = players.returns(None, budget - players.steps, known=at_random)

    played = [returns for returns in of_constants if np.isfinite(returns).any()]
    best = max(played, key=lambda returns: Score.of(returns).score, default=np.empty(0))
    found = {"random": at_random, "constant": best}
    means = {name: Score.of(returns).score for name, returns in found.items()}
    scores = {name: None if math.isnan(mean) else mean for name, mean in means.items()}
    unbeaten = [n for n in found if scores[n] is not None and not _beats(test, found[n])]
    everything = np.concatenate([test.returns, at_random, *played])
    episodes = {name: int(np.isfinite(returns).sum()) for name, returns in found.items()}
    return Baselines(scores, episodes, unbeaten, bool(np.ptp(everything) == 0))


def _beats(test: Test, returns: Array) -> bool:
    """Return whether the champion clearly beats a baseline, on average or episode by episode."""
    champion, baseline = test.score, Score.of(returns)
    paired = paired_difference(test.returns[: len(returns)], returns)
    if champion.score <= baseline.score or (paired.score == paired.deviation == 0):
        return False
    deviation = baseline.deviation if baseline.episodes > 1 else champion.deviation
    error = math.hypot(champion.standard_error, deviation / math.sqrt(baseline.episodes))
    return champion.score - baseline.score > _MARGIN * error or (
        paired.episodes > 2 and paired.score > _MARGIN * paired.standard_error
    )


class _Players:
    """A player of baselines in the real environment, as networks with nothing but biases."""

    def __init__(
        self, task: Task, interface: Interface, test: Test, device: Device, deadline: float
    ) -> None:
        self._evaluator, self._test, self._deadline = task.test_evaluator, test, deadline
        self._length = max(task.traits.length or 0, test.longest)
        self._interface = interface.replaced(output_scaling=None)
        self._layout = Layout(interface.inputs, 0, interface.outputs)
        # A VectorEnv may keep its arrays on the run's device.
        self._device = device if task.traits.batch > 1 else Cpu()
        self.steps = 0  # of all the baselines so far

    def returns(
        self,
        outputs: Array | None,
        budget: float,
        seconds: float = math.inf,
        known: Array | None = None,
        is_needed: bool = False,
    ) -> Array:
        """Play one episode with these outputs, or at random, and more while steps and time last."""
        genome = np.zeros(self._layout.shape, np.float32)
        if outputs is not None:
            genome[0, : len(outputs)] = outputs
        network = Population._of(genome, self._layout, self._device)
        returns = np.empty(0) if known is None else known
        until, longest, began = self.steps + budget, 0, time.perf_counter()
        played = 0
        while True:
            room = (until - self.steps) / min(self._length, 3 * longest or math.inf)
            if played and (spent := time.perf_counter() - began):
                room = min(room, played * (seconds / spent - 1))
            count = min(int(room), 4 * len(returns)) if len(returns) else 1
            seeds = self._test.seeds[len(returns) :][: max(count, 0)]
            must_play = is_needed and not len(returns)
            left = math.inf if must_play else self._deadline - time.perf_counter()
            if not seeds or left <= 0:
                return returns
            self._evaluator.stop_in(left)
            outcome = self._evaluator.test_baseline(
                network, self._interface, seeds, outputs is None
            )
            further, steps = (self._device.to_host(each)[0] for each in outcome[:2])
            returns, self.steps = np.append(returns, further), self.steps + int(steps.sum())
            longest, played = max(longest, int(steps.max(initial=0))), played + len(further)
            if not np.isfinite(further).any() or self._is_far_behind(Score.of(returns)):
                return returns

    def _is_far_behind(self, baseline: Score) -> bool:
        champion = self._test.score
        error = math.hypot(champion.standard_error, baseline.standard_error)
        lead = champion.score - baseline.score
        return baseline.episodes >= _AMPLE_EPISODES and lead > _AMPLE_LEAD * error
