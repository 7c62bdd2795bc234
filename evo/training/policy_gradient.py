"""Fine-tuning from rewards alone: rounds of noisy play, each followed by clipped gradient steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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
_MINIBATCHES, _PASSES = 8, 2
_WANDER = 0.3
_CLIP = 0.2
_DIVERGENCE = 0.02  # the rate is steered so that a round changes the policy by this much
_FIRST_RATE, _TOP_RATE = 0.02, 0.1


class Manner(NamedTuple):
    """Noise is in units of the outputs' own size, and falls from its first value to its last."""

    first_noise: float
    last_noise: float


# Bouts take turns: strong noise can leave a local optimum, and weak noise polishes.
MANNERS = Manner(1.5, 0.15), Manner(0.5, 0.1)
APPRENTICESHIP = Manner(1.0, 0.5)  # for a new network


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
        self.divergence = _DIVERGENCE * float(np.clip(500 / self.horizon, 0.5, 1))

    def tuned(self, original: Population, manner: Manner, rounds: int, steps: int) -> Population:
        """A copy after one bout, in which each genome plays about `steps` steps a round."""
        population = original.copy()
        adam, critics = tape.Adam(_FIRST_RATE), self._critics(population)
        lengths, output_scale = self._look(population)
        for noise in np.geomspace(manner.first_noise, manner.last_noise, rounds).tolist():
            scale = noise * output_scale
            lengths, experience = self._explore(population, lengths, steps, scale, critics)
            divergence = self._learn(population, experience, scale, adam)
            change = np.clip(np.sqrt(self.divergence / (divergence + 1e-12)), 0.5, 1.5)
            adam.rate = min(_TOP_RATE, adam.rate * float(change))
        return population

    def wander(self, network: Population, steps: int) -> Array:
        """Inputs [step, input] from on and near the paths that one network takes."""
        lengths, output_scale = self._look(network)
        return self._explore(network, lengths, steps, _WANDER * output_scale)[1].inputs[0]

    def _critics(self, population: Population) -> list[Critic]:
        return [Critic(self.horizon, self.random) for _ in range(len(population))]

    def _look(self, population: Population) -> tuple[Array, float]:
        """The lengths of a few episodes without noise, and the size of the outputs in them."""
        lengths, calm = self._explore(population, np.full(1, self.horizon), 4 * self.horizon, 0)
        return lengths, self.exploration.output_scale(population(calm.inputs))

    def _explore(
        self,
        population: Population,
        lengths: Array,
        steps: int,
        scale: float,
        critics: Sequence[Critic] = (),
    ) -> tuple[Array, Experience]:
        """Play about `steps` steps, going by earlier episodes' `lengths`. Gives theirs too."""
        horizon, device = min(self.horizon, 2 * int(lengths.max()) + 16), population.device
        width = len(population) * horizon * (population.layout.inputs + self.exploration.outputs)
        most = min(_MAX_EPISODES, _MAX_RECORDED_VALUES // width)
        episodes = max(2, min(round(steps / float(lengths.mean())), most))
        noise = self.exploration.noise(episodes, horizon, scale, self.random)
        outcome = Outcome(*map(device.to_host, self.play(population, noise)))

        drawn = []
        critics = critics or self._critics(population)
        for critic, _, played, _, inputs, rewards, masked in zip(critics, *outcome, strict=True):
            lived = np.arange(horizon) < played[:, None]
            with one_blas_thread():
                gains = critic.advantages(inputs, rewards, lived)
            picks = np.resize(self.random.permutation(len(gains)), min(steps, lived.size))
            places = tuple(axis[picks] for axis in np.nonzero(lived))
            offsets = np.where(masked[places], -np.inf, noise[places])
            drawn.append((inputs[places], offsets, gains[picks]))
        stacked = (device.xp.asarray(np.stack(arrays)) for arrays in zip(*drawn, strict=True))
        return np.minimum(outcome.steps, horizon), Experience(*stacked)

    def _learn(
        self, population: Population, experience: Experience, scale: float, adam: tape.Adam
    ) -> float:
        """Proximal policy optimisation. Gives the divergence of the new policies from the old."""
        inputs, noise, gains = experience
        outputs = population(inputs)
        noisy = outputs + noise
        before = self.exploration.log_probability(outputs, noisy, scale)

        def log_ratios(genes: Array, rows: slice) -> Array:
            outputs = population(inputs[:, rows], genes)
            return (
                self.exploration.log_probability(outputs, noisy[:, rows], scale) - before[:, rows]
            )

        def loss(genes: Array, rows: slice) -> Array:
            ratios, gain = np.exp(np.minimum(log_ratios(genes, rows), 10)), gains[:, rows]
            # A step whose probability has moved far enough its own way stops pulling.
            limits = np.where(gain > 0, gain * (1 + _CLIP), gain * (1 - _CLIP))
            return -np.minimum(ratios * gain, limits).mean(axis=1).sum()

        size = -(-inputs.shape[1] // _MINIBATCHES)
        for first in [*range(0, inputs.shape[1], size)] * _PASSES:
            rows = slice(first, first + size)
            adam.step(population.genes, tape.grad(loss)(population.genes, rows))
        moved = np.clip(log_ratios(population.genes, slice(None)), -10, 3)
        return max(0, float(np.where(np.isfinite(moved), np.expm1(moved) - moved, 0).mean()))
