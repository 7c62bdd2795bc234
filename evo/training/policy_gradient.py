"""Proximal policy optimisation (PPO), of every network in a population at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.device import Outcome
from ..kernels.host import one_blas_thread
from ..network.population import Population
from ..network.spaces import Head
from .advantages import Critic
from .exploration import Exploration

Play = Callable[[Population, Array], Outcome]  # new episodes, under noise[episode, step, output]

MAX_RECORDED_STEPS = 2000
_MAX_EPISODES, _MAX_RECORDED_VALUES = 256, 2**25
_MINIBATCHES, _EPOCHS = 8, 2
_SAMPLING_NOISE = 0.3
_CLIP = 0.2
_TARGET_KL = 0.02  # the rate is steered so that a round changes the policy by this much
_FIRST_RATE, _MAX_RATE = 0.02, 0.1


class Schedule(NamedTuple):
    """One phase of PPO. The noise is in units of the outputs' own size, and falls geometrically."""

    rounds: int  # of playing and then learning
    steps: int  # that each network plays in a round, roughly
    first_noise: float
    last_noise: float


class Experience(NamedTuple):
    """Steps drawn from each genome's own episodes, as [population, step, ...]."""

    inputs: Array
    noise: Array  # -inf for a masked choice
    advantages: Array


class PolicyGradient:
    def __init__(
        self, play: Play, heads: Sequence[Head], max_steps: int, random: np.random.Generator
    ) -> None:
        self.play, self.exploration, self.random = play, Exploration(heads), random
        self.horizon = min(max_steps, MAX_RECORDED_STEPS)
        # Long episodes make a round of few, whose gradient deserves less trust.
        self.target_kl = _TARGET_KL * float(np.clip(500 / self.horizon, 0.5, 1))

    def tuned(self, original: Population, schedule: Schedule) -> Population:
        """A trained copy."""
        population, (rounds, steps, first_noise, last_noise) = original.copy(), schedule
        adam, critics = tape.Adam(_FIRST_RATE), self._critics(population)
        lengths, output_scale = self._calibrate(population)
        for noise in np.geomspace(first_noise, last_noise, rounds).tolist():
            scale = noise * output_scale
            lengths, experience = self._explore(population, lengths, steps, scale, critics)
            kl = self._learn(population, experience, scale, adam)
            change = np.clip(np.sqrt(self.target_kl / (kl + 1e-12)), 0.5, 1.5)
            adam.rate = min(_MAX_RATE, adam.rate * float(change))
        return population

    def sample_inputs(self, network: Population, steps: int) -> Array:
        """Inputs [step, input] from on and near the paths that one network takes."""
        lengths, output_scale = self._calibrate(network)
        _, experience = self._explore(network, lengths, steps, _SAMPLING_NOISE * output_scale)
        return experience.inputs[0, :]

    def _critics(self, population: Population) -> list[Critic]:
        return [Critic(self.horizon, self.random) for _ in range(len(population))]

    def _calibrate(self, population: Population) -> tuple[Array, float]:
        """The lengths of a few episodes without noise, and the size of the outputs in them."""
        lengths, noiseless = self._explore(
            population, np.full(1, self.horizon), 4 * self.horizon, 0
        )
        return lengths, self.exploration.output_scale(population(noiseless.inputs))

    def _explore(
        self,
        population: Population,
        lengths: Array,
        steps: int,
        scale: float,
        critics: Sequence[Critic] = (),
    ) -> tuple[Array, Experience]:
        """Play about `steps` steps, in episodes of about `lengths`. Also gives the new lengths."""
        horizon, device = min(self.horizon, 2 * int(lengths.max()) + 16), population.device
        width = len(population) * horizon * (population.layout.inputs + self.exploration.outputs)
        most = min(_MAX_EPISODES, _MAX_RECORDED_VALUES // width)
        episodes = max(2, min(round(steps / float(lengths.mean())), most))
        noise = self.exploration.noise(episodes, horizon, scale, self.random)
        outcome = Outcome(*map(device.to_host, self.play(population, noise)))

        drawn = []
        critics = critics or self._critics(population)
        for critic, _, played, _, inputs, rewards, masked in zip(critics, *outcome, strict=True):
            is_step = np.arange(horizon) < played[:, None]
            with one_blas_thread():
                advantages = critic.advantages(inputs, rewards, is_step)
            picks = np.resize(self.random.permutation(len(advantages)), min(steps, is_step.size))
            places = tuple(axis[picks] for axis in np.nonzero(is_step))
            offsets = self.exploration.with_masks(noise[places], masked[places])
            drawn.append((inputs[places], offsets, advantages[picks]))
        stacked = (device.xp.asarray(np.stack(arrays)) for arrays in zip(*drawn, strict=True))
        return np.minimum(outcome.steps, horizon), Experience(*stacked)

    def _learn(
        self, population: Population, experience: Experience, scale: float, adam: tape.Adam
    ) -> float:
        """Ascend the clipped surrogate objective. Gives the KL divergence from the old policies."""
        inputs, noise, advantages = experience
        outputs = population(inputs)
        noisy = outputs + noise
        old_log_p = self.exploration.log_probability(outputs, noisy, scale)

        def log_ratios(genes: Array, rows: slice) -> Array:
            outputs = population(inputs[:, rows], genes)
            log_p = self.exploration.log_probability(outputs, noisy[:, rows], scale)
            return log_p - old_log_p[:, rows]

        def loss(genes: Array, rows: slice) -> Array:
            ratios, advantage = np.exp(np.minimum(log_ratios(genes, rows), 10)), advantages[:, rows]
            clipped = np.where(advantage > 0, advantage * (1 + _CLIP), advantage * (1 - _CLIP))
            return cast(Array, -np.minimum(ratios * advantage, clipped).mean(axis=1).sum())

        size = -(-inputs.shape[1] // _MINIBATCHES)
        for first in [*range(0, inputs.shape[1], size)] * _EPOCHS:
            rows = slice(first, first + size)
            adam.step(population.genes, tape.grad(loss)(population.genes, rows))
        logs = np.clip(log_ratios(population.genes, slice(None)), -10, 3)
        return max(0, float(np.where(np.isfinite(logs), np.expm1(logs) - logs, 0).mean()))
