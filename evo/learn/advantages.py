"""Generalised advantage estimation, and the critic's targets, on the device."""

import numpy as np

from ..arrays import Array
from ..kernels import ppo as kernels
from ..kernels.transitions import NO_STEP, TERMINAL, Transitions
from ..network.differentiable import forward
from .hyperparameters import Scheduled
from .learners import Learners

# Per batch: the rate at which the scale of returns follows the batch's, and the smallest factor by
# which the scale of advantages may shrink.
_SCALE_RATE, _SPREAD_DECAY = 0.3, 0.9
_TINY = 1e-300  # rewards may have any scale, so this only keeps 0 / 0 at 0


def advantages_and_targets(
    learners: Learners,
    batch: Transitions,
    scheduled: Scheduled,
    is_first: bool,
    td_error_clip: float | None = None,
) -> tuple[Array, Array]:
    """Return the advantages and the critic's targets, as [learner, time, environment].

    Both are standardised, as the batch's inputs must be. A TD error counts for at most
    `td_error_clip` times the batch's mean absolute TD error.
    """
    state, device, xp = learners.state, learners.device, learners.device.xp
    count, inputs, _, environments = batch.inputs.shape
    rows = batch.inputs.reshape(count, inputs, -1).swapaxes(1, 2)
    values = forward(state["critic"], rows, learners.critic_layout, device)
    mean, deviation = state["return_scale"][:, 0], state["return_scale"][:, 1]
    values = values.reshape(batch.rewards.shape) * _each(deviation) + _each(mean)

    def gae(rewards: Array, values: Array, gae_lambda: Array) -> Array:
        decays = xp.asarray(np.column_stack([scheduled.discount, gae_lambda]), np.float32)
        given = rewards, values, batch.kinds, decays, (out := xp.zeros(values.shape, np.float32))
        device.fill(xp.empty((count, environments), np.float32), kernels.advantages, *given)
        return out

    advantages = gae(batch.rewards, values, scheduled.gae_lambda)
    is_step, returns = batch.kinds != NO_STEP, values + advantages
    scale = state["return_scale"]
    found = np.stack(_mean_and_deviation(returns, is_step), axis=1)
    _rescale_critic(learners, found if is_first else scale + _SCALE_RATE * (found - scale))
    targets = _standardised(returns, state["return_scale"][:, 0], state["return_scale"][:, 1])

    if td_error_clip:
        errors = gae(batch.rewards, values, 0 * scheduled.gae_lambda)
        errors = (errors - errors.mean(axis=(1, 2), keepdims=True)) * is_step
        limit = td_error_clip * abs(errors).mean(axis=(1, 2), keepdims=True)
        # A termination is the result of the learner's actions, so its error is not clipped.
        errors = np.where(batch.kinds == TERMINAL, errors, np.clip(errors, -limit, limit))
        advantages = gae(errors, 0 * values, scheduled.gae_lambda)

    # In a batch with no reward, the advantages are only the critic's errors. The divisor shrinks
    # slowly, so that standardising does not magnify them.
    centre, spread = _mean_and_deviation(advantages, is_step)
    state["advantage_scale"] = np.maximum(spread, _SPREAD_DECAY * state["advantage_scale"])
    return _standardised(advantages, centre, state["advantage_scale"]), targets


def _rescale_critic(learners: Learners, new: Array) -> None:
    """Give the critic a new scale of returns, and adjust its last layer to keep its values."""
    old, divisor = learners.state["return_scale"], new[:, 1] + _TINY
    last = learners.critic_layout.blocks[-1].of(learners.state["critic"])
    was_scaled = old[:, 1] > 0  # false on the first batch, when no scale has been measured
    last *= _each(np.where(was_scaled, old[:, 1] / divisor, 1))
    last[:, :1] += _each(np.where(was_scaled, (old[:, 0] - new[:, 0]) / divisor, 0))
    learners.state["return_scale"] = new


def _mean_and_deviation(values: Array, is_step: Array) -> tuple[Array, Array]:
    steps = np.maximum(is_step.sum(axis=(1, 2)), 1)
    mean = (values * is_step).sum(axis=(1, 2), dtype=np.float64) / steps
    errors = ((values - _each(mean)) * is_step).astype(np.float64)
    return mean, np.sqrt((errors * errors).sum(axis=(1, 2)) / steps)


def _standardised(values: Array, mean: Array, deviation: Array) -> Array:
    standardised: Array = (values - _each(mean)) / _each(np.where(deviation > 1e-37, deviation, 1))
    return standardised


def _each(per_learner: Array) -> Array:
    """Reshape one number for each learner, to broadcast over [learner, time, environment]."""
    return per_learner.astype(np.float32)[:, None, None]
