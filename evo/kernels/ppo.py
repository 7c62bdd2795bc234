"""The arithmetic of PPO, as scalar functions for `Device.fill` on either device.

A policy's outputs are grouped into action heads, `heads[head, (first output, choices)]`, where
`choices` is 0 for a continuous action. A continuous action gets Gaussian noise. A discrete action's
outputs get Gumbel noise, so that their argmax is a sample from the softmax. Each output's noise has
the scale exp(log_std).
"""

import math

from .draws import normal, uniform
from .maths import log
from .operators import BIAS, LINK
from .scalar import Array, Integer, Real, float32, int32, scalar
from .transitions import GOES_ON, NO_STEP

CLIP = 0.2
BETAS, EPSILON = (0.9, 0.99), 1e-6
_RULED_OUT = float32(-3e38)
_LARGEST_LOG_RATIO = float32(3)


@scalar
def draw_noise(
    row: Integer, column: Integer, scales: Array, is_choice: Array, key: Integer, first: Integer
) -> Real:
    """Draw noise[learner * outputs + output, sample], for rows that are numbered from `first`."""
    stream, index = int32(first + row), int32(2 * column)
    if is_choice[row]:
        drawn = uniform(key, stream, index) * float32(1 - 2.0**-23) + float32(2.0**-25)
        return -scales[row] * log(-log(drawn))
    return scales[row] * normal(key, stream, index)


@scalar
def advantages(
    learner: Integer,
    environment: Integer,
    rewards: Array,
    values: Array,
    kinds: Array,
    decays: Array,
    out: Array,
) -> Real:
    """Fill one environment's out[learner, time, environment] by generalised advantage estimation.

    decays[learner] holds the discount and lambda.
    """
    discount, gae_lambda = decays[learner, 0], decays[learner, 1]
    advantage, next_value = float32(0), float32(0)
    for time in range(rewards.shape[1] - 1, -1, -1):
        kind, value = kinds[learner, time, environment], values[learner, time, environment]
        future = (
            discount * (next_value + gae_lambda * advantage)
            if int32(kind) == GOES_ON
            else float32(0)
        )
        advantage = rewards[learner, time, environment] + future - value
        advantage = float32(0) if int32(kind) == NO_STEP else advantage
        out[learner, time, environment], next_value = advantage, value
    return advantage


@scalar
def log_probability(
    learner: Integer,
    row: Integer,
    outputs: Array,
    actions: Array,
    precisions: Array,
    heads: Array,
) -> Real:
    """Return the log-probability of actions[learner, :, row], less the Gaussian's normaliser.

    A precision is exp(-log_std). Outputs that the action mask ruled out are ignored.
    """
    total = float32(0)
    for head in range(heads.shape[0]):
        first, choices = heads[head, 0], heads[head, 1]
        precision = precisions[learner, first]
        if choices:
            chosen, log_sum = _softmax(learner, row, outputs, actions, precision, first, choices)
            if chosen >= 0:
                total += outputs[learner, chosen, row] * precision - log_sum
        elif actions[learner, first, row] > _RULED_OUT:
            z = (actions[learner, first, row] - outputs[learner, first, row]) * precision
            total -= float32(0.5) * z * z
    return total


@scalar
def clipped_loss(
    learner: Integer,
    row: Integer,
    outputs: Array,
    actions: Array,
    precisions: Array,
    heads: Array,
    labels: Array,
    constants: Array,
    slopes: Array,
) -> Real:
    """Return one row's PPO loss: minus the clipped objective, and minus the entropy bonus.

    labels[learner, :, row] are the row's old log-probability, its advantage and its weight.
    constants[learner] are the change in the Gaussian's log-normaliser since the old policy, and the
    entropy coefficient. slopes[learner, :, row] receive the loss's derivatives with respect to each
    output, then each log_std, and last an estimate of the KL divergence from the old policy.
    """
    count, weight = precisions.shape[1], labels[learner, 2, row]
    log_ratio = log_probability(learner, row, outputs, actions, precisions, heads)
    log_ratio += constants[learner, 0] - labels[learner, 0, row]
    is_capped, advantage = log_ratio > _LARGEST_LOG_RATIO, weight * labels[learner, 1, row]
    log_ratio = _LARGEST_LOG_RATIO if is_capped else log_ratio
    gain, most = (
        float32(math.exp(log_ratio)) * advantage,
        advantage + float32(CLIP) * abs(advantage),
    )
    loss, pull = -min(gain, most), gain if gain < most and not is_capped else float32(0)
    slopes[learner, 2 * count, row] = float32(0.5) * weight * log_ratio * log_ratio

    bonus = weight * constants[learner, 1]
    for head in range(heads.shape[0]):
        first, choices = heads[head, 0], heads[head, 1]
        precision = precisions[learner, first]
        if not choices:
            z = (actions[learner, first, row] - outputs[learner, first, row]) * precision
            z = z if actions[learner, first, row] > _RULED_OUT else float32(0)
            slopes[learner, first, row] = -pull * z * precision
            slopes[learner, count + first, row] = -pull * (z * z - float32(1))
            continue
        chosen, log_sum = _softmax(learner, row, outputs, actions, precision, first, choices)
        entropy = float32(0)
        for output in range(first, first + choices):
            log_share, share = outputs[learner, output, row] * precision - log_sum, float32(0)
            if actions[learner, output, row] > _RULED_OUT:
                share = float32(math.exp(log_share))
                entropy -= share * log_share
            slopes[learner, output, row] = share
        for output in range(first, first + choices):
            log_share = outputs[learner, output, row] * precision - log_sum
            slope = slopes[learner, output, row] * (pull + bonus * (log_share + entropy))
            slopes[learner, output, row] = (slope - pull if output == chosen else slope) * precision
            slopes[learner, count + output, row] = float32(0)
        loss -= bonus * entropy
    return loss


@scalar
def adam_step(
    learner: Integer,
    gene: Integer,
    genes: Array,
    gradient: Array,
    roles: Array,
    moments: Array,
    rates: Array,
    correction: Real,
) -> Real:
    """Return a gene after one Adam step, and update its moments[learner, :, gene] in place.

    Only biases and existing links change. No link becomes exactly zero, as that would delete it.
    """
    old, slope = genes[learner, gene], gradient[learner, gene]
    is_free = (roles[gene] == BIAS) | ((roles[gene] == LINK) & (old != float32(0)))
    slope = slope if is_free & (abs(slope) < float32(1e15)) else float32(0)
    mean = float32(BETAS[0]) * moments[learner, 0, gene] + float32(1 - BETAS[0]) * slope
    square = float32(BETAS[1]) * moments[learner, 1, gene] + float32(1 - BETAS[1]) * slope * slope
    # Moments that faded into denormal numbers would slow every step.
    mean = mean if abs(mean) > float32(1e-25) else float32(0)
    square = square if square > float32(1e-30) else float32(0)
    moments[learner, 0, gene], moments[learner, 1, gene] = mean, square
    new = old - rates[learner] * correction * mean / (float32(math.sqrt(square)) + float32(EPSILON))
    return new if is_free & (new != float32(0)) else old


@scalar
def _softmax(
    learner: Integer,
    row: Integer,
    outputs: Array,
    actions: Array,
    precision: Real,
    first: Integer,
    choices: Integer,
) -> tuple[Integer, Real]:
    """Return the output that was chosen, or -1, and the log-sum-exp of the allowed logits."""
    chosen, highest, top = -1, _RULED_OUT, _RULED_OUT
    for output in range(first, first + choices):
        if actions[learner, output, row] > highest:
            chosen, highest = output, actions[learner, output, row]
        if actions[learner, output, row] > _RULED_OUT:
            top = max(top, outputs[learner, output, row] * precision)
    if chosen < 0:
        return chosen, float32(0)
    total = float32(0)
    for output in range(first, first + choices):
        if actions[learner, output, row] > _RULED_OUT:
            total += float32(math.exp(outputs[learner, output, row] * precision - top))
    return chosen, top + log(total)
