"""Proximal policy optimisation (PPO): one iteration's update, of a batch of learners at once.

Nothing here reads an array back from the device.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels import ppo as kernels
from ..kernels.device import Device
from ..kernels.operators import BIAS
from ..kernels.transitions import GOES_ON, NO_STEP, Transitions
from ..network.differentiable import forward
from ..network.layout import Layout
from ..tape.tracing import Step
from .advantages import advantages_and_targets
from .hyperparameters import Hyperparameters, Scheduled
from .learners import Learners
from .unrolling import WINDOW, unrolled

_NOISE_RATE = 1e-3  # the learning rate of log_std
_USUAL_WEIGHT = 0.15  # above this RMS weight, an actor's learning rate rises in proportion
_LAST_MINIBATCHES = 4  # on which the KL divergence is measured
_FISHER_RATE = 0.1


class _Minibatch(NamedTuple):
    """A minibatch of transitions, whose arrays are [learner, feature, row]."""

    inputs: Array
    actions: Array
    labels: Array  # old log-probability, advantage, is a step, critic's target, episode goes on


class Update:
    """The gradient steps on one batch of transitions, whose inputs are standardised."""

    def __init__(
        self,
        learners: Learners,
        batch: Transitions,
        hyperparameters: Hyperparameters,
        scheduled: Scheduled,
        updates: int,
        random: np.random.Generator,
    ) -> None:
        """Prepare the minibatches. The learners have had so many `updates` already."""
        self._learners, self._state, self._xp = learners, learners.state, learners.device.xp
        self._hyperparameters, self._updates = hyperparameters, updates
        self._scheduled = Scheduled(*(self._xp.asarray(each, np.float32) for each in scheduled))

        advantages, targets = advantages_and_targets(
            learners, batch, scheduled, not updates, hyperparameters.largest_surprise
        )
        outputs, actions = (each.reshape(*each.shape[:2], -1) for each in batch[1:3])
        log_p = learners.distribution.log_probability(outputs, actions, self._state["log_std"])
        is_step, goes_on = batch.kinds != NO_STEP, batch.kinds == GOES_ON
        columns = log_p.reshape(targets.shape), advantages, is_step, targets, goes_on
        labels = np.stack([each.astype(np.float32, copy=False) for each in columns], axis=1)
        minibatches = list(self._split((batch.inputs, batch.actions, labels), random))
        epochs = (random.permutation(len(minibatches)) for _ in range(hyperparameters.epochs))
        self._order = [minibatches[number] for epoch in epochs for number in epoch]

    def run(self) -> int:
        """Train the actors and the critics, and return the new count of updates.

        The first batch trains only the critics, since the actors collected it before their inputs
        were standardised.
        """
        jobs = [self._train_critics, self._train_actors] if self._updates else [self._train_critics]
        self._learners.device.side_by_side(jobs)
        return self._updates + len(self._order)

    def _split(
        self, arrays: tuple[Array, ...], random: np.random.Generator
    ) -> Iterator[_Minibatch]:
        """Split arrays[learner, feature, time, environment] into minibatches.

        A minibatch holds single steps or, for networks with memory, windows of consecutive steps.
        """
        _, _, times, environments = arrays[0].shape
        size, count = self._hyperparameters.batch_size, self._hyperparameters.minibatches
        count = max(1, round(times * environments / size)) if size else count
        if self._learners.memory:
            windows = -(-times * environments // (count * WINDOW))
            firsts = random.integers(times * environments, size=(count, 1, windows))
            rows = (firsts + environments * np.arange(WINDOW)[:, None]) % (times * environments)
            pieces, run = list(rows.reshape(count, -1)), 1
        else:
            # Whole runs of neighbouring environments are quicker to gather than single rows.
            run = math.gcd(environments, 32 if count > times else environments)
            runs = random.permutation(times * environments // run)
            pieces = np.array_split(runs, min(count, len(runs)))
        for piece in map(self._xp.asarray, pieces):
            taken = (np.take(a.reshape(*a.shape[:2], -1, run), piece, axis=2) for a in arrays)
            yield _Minibatch(*(each.reshape(*each.shape[:2], -1) for each in taken))

    def _train_critics(self, device: Device) -> None:
        layout, hyperparameters = self._learners.critic_layout, self._hyperparameters
        rates = self._xp.ones(len(self._scheduled.discount), np.float32)
        rates *= hyperparameters.learning_rate or hyperparameters.critic_rate
        step = self._adam("critic", layout, rates, device)

        def loss(genes: Array, inputs: Array, labels: Array) -> Array:
            values = forward(genes, inputs.swapaxes(1, 2), layout, device)
            return _value_loss(values, labels)

        for number, (inputs, _, labels) in enumerate(self._order):
            if hyperparameters.critic_share < 1:
                some = slice(math.ceil(inputs.shape[2] * hyperparameters.critic_share))
                inputs, labels = self._xp.ascontiguousarray(inputs[..., some]), labels[..., some]
            step(tape.grad(loss)(self._state["critic"], inputs, labels), number)

    def _train_actors(self, device: Device) -> None:
        state, scheduled, learners = self._state, self._scheduled, self._learners
        is_number, fixed_rate = learners.distribution.is_number, self._hyperparameters.learning_rate
        rates = np.full_like(state["rate"], fixed_rate) if fixed_rate else self._steered_rates()
        step_actor = self._adam("actor", learners.layout, rates, device)
        step_noise = self._adam("log_std", None, np.full_like(rates, _NOISE_RATE), device)
        entropy_slope = scheduled.ent_coef[:, None] * is_number
        objective = _Objective(learners, scheduled, device)

        def loss(trained: Any, minibatch: _Minibatch) -> Array:
            outputs = self._outputs(trained[0], minibatch, device)
            return objective.loss(outputs, trained[1], minibatch)

        for number, minibatch in enumerate(self._order):
            genes, log_std = tape.grad(loss)((state["actor"], state["log_std"]), minibatch)
            step_actor(genes, number)
            step_noise(log_std - entropy_slope, number)

        # Steer the learning rate towards the target KL divergence, and cap the action noise.
        last = objective.divergences[-_LAST_MINIBATCHES:]
        change = np.sqrt(scheduled.target_kl * len(last) / (sum(last) + 1e-12))
        state["rate"] = np.minimum(state["rate"] * np.clip(change, 0.7, 1.3), 1)
        ceiling = np.log(scheduled.max_std * state["noise_scale"])[:, None]
        capped = np.minimum(state["log_std"], ceiling)
        state["log_std"] = np.where(is_number, capped, state["log_std"])
        state["fisher"] += _FISHER_RATE * (state["actor_moments"][:, 1] - state["fisher"])

    def _outputs(self, genes: Array, minibatch: _Minibatch, device: Device) -> Array:
        """Return the actors' outputs on the tape, as [learner, row, output]."""
        layout, memory = self._learners.layout, self._learners.memory
        inputs = self._xp.ascontiguousarray(minibatch.inputs[:, : layout.inputs]).swapaxes(1, 2)
        if not memory:
            return forward(genes, inputs, layout, device)
        by_step = len(inputs), WINDOW, inputs.shape[1] // WINDOW, -1
        goes_on = minibatch.labels[:, 4].reshape(by_step) != 0
        return unrolled(genes, layout, memory, inputs.reshape(by_step), goes_on)

    def _steered_rates(self) -> Array:
        """Return each actor's learning rate, which is higher if its weights are large."""
        genes = self._state["actor"].reshape(len(self._state["rate"]), -1)
        present = np.maximum((genes != 0).sum(axis=1), 1).astype(np.float32)
        size = np.sqrt((genes * genes).sum(axis=1) / present)
        rates = self._state["rate"] * self._hyperparameters.highest_rate
        return cast(Array, rates * np.maximum(size / _USUAL_WEIGHT, 1))

    def _adam(
        self, name: str, layout: Layout | None, rates: Array, device: Device
    ) -> Callable[[Array, int], None]:
        """Return a function that takes a step in place, given a gradient and the step's number."""
        genes = self._state[name].reshape(len(rates), -1)
        roles = layout.roles.ravel() if layout else np.full(genes.shape[1], BIAS, np.int32)
        fixed = self._xp.asarray(roles), self._state[f"{name}_moments"], rates
        mirror = self._learners.mirror_of(name)
        shared = mirror and mirror.sharing((genes != 0) | (fixed[0] == BIAS))

        def step(gradient: Array, number: int) -> None:
            first, second = (1 - beta ** (self._updates + number + 1) for beta in kernels.BETAS)
            flat = self._xp.ascontiguousarray(gradient).reshape(genes.shape)
            flat = shared(flat) if shared else flat
            correction = np.float32(math.sqrt(second) / first)
            device.fill(genes, kernels.adam_step, genes, flat, *fixed, correction)

        return step


class _Objective:
    """PPO's clipped objective as one operation of the tape, which records each KL divergence."""

    def __init__(self, learners: Learners, scheduled: Scheduled, device: Device) -> None:
        self.divergences: list[Array] = []
        self._heads, self._device = learners.distribution.heads, device
        self._old_log_std = learners.state["log_std"].copy()
        self._constants = np.stack([scheduled.choice_ent_coef] * 2, axis=1)
        self.loss = tape.operation(self._loss)

    def _loss(self, outputs: Array, log_std: Array, minibatch: _Minibatch) -> Step:
        xp, (count, rows, width) = self._device.xp, outputs.shape
        losses = xp.empty((count, rows), np.float32)
        slopes = xp.empty((count, 2 * width + 1, rows), np.float32)
        self._constants[:, 0] = (self._old_log_std - log_std).sum(axis=1)
        policy = xp.ascontiguousarray(outputs.swapaxes(1, 2)), minibatch.actions, np.exp(-log_std)
        given = *policy, self._heads, minibatch.labels, self._constants, slopes
        self._device.fill(losses, kernels.clipped_loss, *given)
        means = slopes[:, width:].sum(axis=2) / rows
        self.divergences.append(means[:, -1])
        return losses.sum() / rows, {
            "outputs": lambda g: (slopes[:, :width] * (g / rows)).swapaxes(1, 2),
            "log_std": lambda g: means[:, :-1] * g,
        }


@tape.operation
def _value_loss(values: Array, labels: Array) -> Step:
    """Sum each critic's mean squared error over the rows that are steps."""
    errors, rows = (values[..., 0] - labels[:, 3]) * labels[:, 2], values.shape[1]
    return (errors * errors).sum() / rows, {
        "values": lambda g: (errors * (2 * g / rows))[..., None]
    }
