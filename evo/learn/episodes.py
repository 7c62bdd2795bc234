"""Transitions from whole episodes, for Python environments and for sample-efficient PPO."""

import numpy as np

from ..arrays import Array
from ..kernels.device import Outcome
from ..kernels.transitions import GOES_ON, NO_STEP, TERMINAL, Transitions
from ..network.population import Population


def transitions_of(outcome: Outcome, noise: Array, network: Population) -> Transitions:
    """Concatenate one network's recorded episodes, as though one environment had played them all.

    The outcome is [episode, ...], on the host, and was played with noise[episode, step, output].
    What a failed episode recorded up to its failure is learnt from too.
    """
    episodes, recorded, _ = noise.shape
    steps = np.maximum(outcome.steps, 1)
    ends = outcome.masked[np.arange(episodes), np.minimum(steps, recorded - 1)]
    was_cut = (steps >= recorded) | ends.all(axis=1)
    rows = np.minimum(steps + was_cut, recorded)
    kinds = np.full(rows.sum(), GOES_ON, np.float32)
    kinds[np.cumsum(rows) - 1] = np.where(was_cut, NO_STEP, TERMINAL)

    is_row, xp = np.arange(recorded) < rows[:, None], network.device.xp
    inputs, rewards = (
        xp.asarray(np.where(np.isfinite(each), each, np.float32(0)))
        for each in (outcome.inputs[is_row], outcome.rewards[is_row])
    )
    outputs = network(inputs)[0]
    actions = outputs + xp.asarray(np.where(outcome.masked[is_row], -np.inf, noise[is_row]))
    inputs, outputs, actions = (
        xp.ascontiguousarray(each.T)[None, ..., None] for each in (inputs, outputs, actions)
    )
    return Transitions(
        inputs, outputs, actions, rewards[None, :, None], xp.asarray(kinds)[None, :, None]
    )
