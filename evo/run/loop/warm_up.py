"""The warm-up: random networks play before the search, to fix the scaling of inputs and outputs.

The scaling then stays fixed, since changing it would change how the evolved networks behave.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...kernels.device import Outcome
from ...network.interface import Interface
from ...network.population import Population
from ...network.scaling import narrowed, standardised, without_needless_offsets
from ...tasks.task import zero_noise
from .scoring import episode_seeds
from .shaping import SurvivalRewards

_RECORDED_STEPS = 500
# A limit on memory. `_sample` plays only as many networks at once (at least one) as record this
# many input and output values, and it keeps about this many input values at most, in total.
_MOST_VALUES = 2**22

Play = Callable[[Population, Interface, range, Array | None], Outcome]


class Measurement(NamedTuple):
    """The scaling that a warm-up has found, and what else it has seen."""

    interface: Interface
    survival_rewards: SurvivalRewards
    best_return: float  # of any of the networks
    action_size: float | None = None  # if wide actions were narrowed


@dataclass(frozen=True)
class WarmUp:
    """Some random networks, and the means to play them."""

    networks: Population
    episodes: int  # the episodes per network in each pass of `_standardise`, and the passes too
    play: Play
    seed: int

    def measure(self, interface: Interface, action_sizes: tuple[float, ...]) -> Measurement:
        """Scale the inputs, and narrow the actions if a smaller size clearly beats the full range.

        Gains are measured against an all-zero network, so a flat reward narrows nothing.
        """
        if not self.networks.layout.biased:
            interface = interface.replaced(offsets=None)
        whole = self._standardise(interface)
        if not action_sizes:
            return whole
        trials = [
            self._standardise(narrowed(interface, size))._replace(action_size=size)
            for size in action_sizes
        ]
        best, idle = max(trials, key=lambda t: t.best_return), self.networks.take(slice(1)).copy()
        idle.genes[:] = 0
        outcome = self.play(idle, trials[-1].interface, self._seeds(1), None)
        baseline = _best_mean(idle.device.to_host(outcome.returns))
        if baseline == -math.inf:
            return whole
        gain = best.best_return - baseline
        return best if gain > 2 * max(whole.best_return - baseline, 0) else whole

    def _standardise(self, interface: Interface) -> Measurement:
        """Standardise the inputs in several passes, since unscaled ones can saturate a network."""
        for attempt in range(self.episodes):
            inputs, returns, steps, rewards = self._sample(interface, self._seeds(attempt))
            interface = standardised(interface, inputs, self.networks.layout.biased)
        interface = without_needless_offsets(interface)
        return Measurement(interface, SurvivalRewards.measured(rewards, steps), _best_mean(returns))

    def _sample(self, interface: Interface, seeds: range) -> list[Array]:
        """Play, and return inputs[sample, input] with each episode's return, steps and rewards.

        With many inputs or outputs, only a few networks play at a time, and a random sample of
        their steps is kept.
        """
        noise = zero_noise(interface, len(seeds), _RECORDED_STEPS)
        recorded = len(seeds) * _RECORDED_STEPS * (interface.inputs + interface.outputs)
        at_once = min(max(1, _MOST_VALUES // recorded), len(self.networks))
        most_rows = _MOST_VALUES // interface.inputs * at_once // len(self.networks)
        parts = []
        for first in range(0, len(self.networks), at_once):
            some = self.networks.take(slice(first, first + at_once))
            outcome = Outcome(*map(some.device.to_host, self.play(some, interface, seeds, noise)))
            lived = np.argwhere(np.arange(_RECORDED_STEPS) < outcome.steps[..., None])
            if len(lived) > most_rows:
                random = np.random.default_rng([self.seed, first])
                lived = random.choice(lived, most_rows, replace=False)
            inputs = outcome.inputs[tuple(lived.T)]
            parts.append((inputs, outcome.returns, outcome.steps, outcome.rewards))
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]

    def _seeds(self, attempt: int) -> range:
        return episode_seeds(self.seed, "warm-up", self.episodes, attempt)


def _best_mean(returns: Array) -> float:
    return float(np.where(np.isfinite(returns), returns, -np.inf).mean(axis=1).max())
