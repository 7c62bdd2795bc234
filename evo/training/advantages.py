"""Generalised advantage estimation."""

from typing import cast

import numpy as np

from ..arrays import Array

_LINEAR_FEATURES, _RANDOM_FEATURES = 32, 128
_RIDGE = 1e-4
_MIN_STD = 0.25  # inputs come scaled; one that is constant in the first batch may move later
_REMEMBERED_EPISODES = 60


class Critic:
    """One network's value function: a linear fit to random features of the input and the time.

    A fit to a few long episodes would learn each one's noise, and leave no advantage to see. So the
    sums behind it are kept from batch to batch, and fade. The arrays are on the host.
    """

    def __init__(self, horizon: int, random: np.random.Generator) -> None:
        self.horizon, self._random = horizon, random
        # Gamma and lambda of generalised advantage estimation. Longer episodes look further ahead.
        self.discount = float(np.clip(1 - 2 / horizon, 0.99, 0.998))
        self.trace_decay = float(np.clip(1 - 20 / horizon, 0.9, 0.97))
        self._projection: tuple[Array, ...] = ()
        self._gram: Array = np.zeros(())
        self._moments: Array = np.zeros(())

    def advantages(self, inputs: Array, rewards: Array, is_step: Array) -> Array:
        """Standardised, for each step that is_step[episode, step] marks."""
        rewards, discount = rewards.astype(np.float64), self.discount
        features = self._features(inputs[is_step], np.nonzero(is_step)[1].astype(np.float32))
        decay = np.exp(-len(is_step) / _REMEMBERED_EPISODES)
        self._gram = decay * self._gram + (features.T @ features).astype(np.float64)
        self._moments = decay * self._moments + _discounted(rewards, discount)[is_step] @ features
        ridge = np.append(np.full(len(self._gram) - 1, _RIDGE * self._gram[-1, -1]), 0)
        values = np.zeros((len(is_step), is_step.shape[1] + 1))
        values[:, :-1][is_step] = features @ np.linalg.solve(
            self._gram + np.diag(ridge), self._moments
        )

        td_errors = rewards + discount * values[:, 1:] - values[:, :-1]
        raw = _discounted(td_errors, discount * self.trace_decay)[is_step]
        return cast(Array, ((raw - raw.mean()) / (raw.std() + 1e-30)).astype(np.float32))

    def _features(self, inputs: Array, steps: Array) -> Array:
        """[step, feature]. The last is always 1."""
        count, random = inputs.shape[1], self._random
        self._projection = self._projection or (
            inputs.mean(axis=0),
            np.maximum(inputs.std(axis=0), _MIN_STD),
            random.standard_normal((count, _RANDOM_FEATURES), np.float32) / count**0.5,
            random.standard_normal(_RANDOM_FEATURES, np.float32),
        )
        centres, spreads, directions, offsets = self._projection
        inputs = np.clip((inputs - centres) / spreads, -8, 8)
        mixed = inputs @ directions
        linear = inputs if count <= _LINEAR_FEATURES else mixed[:, :_LINEAR_FEATURES]
        elapsed = steps / self.horizon
        clock = elapsed, elapsed**2, self.discount ** (self.horizon - steps), steps**0
        return np.column_stack([linear, np.abs(linear), np.tanh(1.5 * mixed + offsets), *clock])


def _discounted(amounts: Array, discount: float) -> Array:
    """For each [episode, step], the sum of what follows. Each pass doubles how far that sees."""
    sums, reach = amounts.copy(), 1
    while reach < sums.shape[1]:
        sums[:, :-reach] += discount**reach * sums[:, reach:]
        reach *= 2
    return sums
