"""One network that learns by proximal policy optimisation (PPO), for as long as it is kept.

Unlike a fine-tuning phase it has a network for its critic, learns its own noise, and follows the
scale of its inputs. Its state is arrays on the host, so a checkpoint can hold it.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.device import Device, Outcome
from ..kernels.host import one_blas_thread
from ..network.layout import Layout
from ..network.population import Population
from ..network.spaces import Head
from ..storage import Arrays
from .exploration import Exploration
from .policy_gradient import MAX_RECORDED_STEPS, Play
from .regimen import Regimen
from .update import Steps, Update

CRITIC_LAYERS = 64, 64
_HEAD_START = 2 * 10**7  # steps, for which an actor that is already trained counts
_MAX_RECORDED_VALUES = 2**27
_MIN_STD = 0.1


class Batch(NamedTuple):
    """The steps of some episodes, end to end."""

    inputs: Array
    noise: Array  # -inf for a masked choice
    rewards: Array
    ends: Array  # the place of each episode's last step
    was_cut: Array  # by a time limit, and so would have gone on


class Learner:
    def __init__(
        self,
        layout: Layout,
        device: Device,
        heads: Sequence[Head],
        max_steps: int,
        regimen: Regimen,
        state: Arrays,
    ) -> None:
        """Any outputs beyond the `heads` are memory, which learns through time."""
        self._layout, self._device, self.regimen = layout, device, regimen
        self._exploration, self._max_steps = Exploration(heads), max_steps
        self._is_number = self._exploration.is_number
        self.state, self._cells = state, layout.outputs - len(self._is_number)
        self.returns: list[float] = []  # of the episodes that this object has played

    @staticmethod
    def critic_layout(actor: Layout) -> Layout:
        return Layout(actor.inputs, sum(CRITIC_LAYERS), 1, layers=CRITIC_LAYERS)

    def begin(self, actor: Array, critic: Array, is_trained: bool) -> None:
        """An actor that `is_trained` explores less. Any other starts with outputs near zero."""
        inputs, outputs = self._layout.inputs, self._layout.outputs
        last = self._layout.blocks[-1].of(actor[None])[..., -outputs:]
        last[..., : outputs - self._cells] *= 1 if is_trained else 0.01
        if self.regimen.rewards_may_be_sparse:
            self.critic_layout(self._layout).blocks[-1].of(critic[None])[...] *= 0.01
        noise = self.regimen.most_noise_after(_HEAD_START * is_trained)
        mean_length = self._max_steps / self.regimen.first_length
        self.state = {
            "actor": actor[None],
            "critic": critic[None],
            "log_std": self._is_number[None] * np.float32(math.log(noise)),
            "inputs": np.array([np.zeros(inputs), np.ones(inputs)]),  # their mean and mean square
            "returns": np.array([0.0, 1.0]),  # their mean and deviation
            "lengths": np.array([mean_length, self._max_steps]),  # mean, longest
            "rate": np.array([1e-3]),
            "head_start": np.array([_HEAD_START * is_trained]),
            "spread": np.array([0.0]),  # of the advantages, lately
            "steps": np.array([0]),
            "fitness": np.array([np.nan]),
        }

    @property
    def steps(self) -> int:
        return int(self.state["steps"][0])

    @property
    def episode_length(self) -> float:
        return float(self.state["lengths"][0])

    @property
    def age(self) -> int:
        return self.steps + int(self.state["head_start"][0])

    @property
    def fitness(self) -> float:
        """A moving average of what it has been told."""
        return float(np.nan_to_num(self.state["fitness"][0], nan=-np.inf))

    def note_fitness(self, fitness: float) -> None:
        known = [each for each in (self.fitness, fitness) if math.isfinite(each)]
        self.state = self.state | {"fitness": np.array([np.mean(known) if known else np.nan])}

    def network(self) -> Population:
        """The actor, with the standardising of its inputs folded into its weights."""
        genes = self.state["actor"].copy()
        self._layout.fold_scaling(genes, *self._scaling())
        return Population._of(genes[0], self._layout, self._device)

    def learn(self, play: Play, random: np.random.Generator) -> None:
        """One round: play with noise, and then descend on those steps. No array is changed."""
        self.state = dict(self.state)
        batch = self._explore(play, random)
        sample = batch.inputs[:: 1 + len(batch.inputs) // 2048].astype(np.float64)
        moments = np.array([sample.mean(axis=0), np.square(sample).mean(axis=0)])
        if not self.steps:
            self._adopt_scaling(moments)
        (centres, gains), inputs = self._scaling(), batch.inputs
        inputs -= centres
        inputs *= gains
        # Until two episodes differ there is nothing to learn, and play should stay random.
        is_flat = "actor/steps" not in self.state and not np.ptp(self.returns)
        if not (is_flat and self.regimen.rewards_may_be_sparse):
            self._update(batch, random)
        self.state["steps"] = self.state["steps"] + len(inputs)
        share = len(inputs) / self.steps
        self.state["inputs"] = (1 - share) * self.state["inputs"] + share * moments

    def _update(self, batch: Batch, random: np.random.Generator) -> None:
        goes_on = np.ones((len(batch.inputs), 1), np.float32)
        goes_on[batch.ends] = 0
        steps = Steps(batch.inputs, batch.noise, *self._advantages(batch), goes_on)
        layouts = {"actor": self._layout, "critic": self.critic_layout(self._layout)}
        update = Update(self.state, layouts, self._device, self._exploration, self.regimen, steps)
        with one_blas_thread() if self._cells else nullcontext():
            self.state |= update.run(random)
        ceiling = np.float32(math.log(self.regimen.most_noise_after(self.age)))
        self.state["log_std"] = np.minimum(self.state["log_std"], ceiling) * self._is_number

    def _adopt_scaling(self, moments: Array) -> None:
        """A trained actor must do what it did, so for that this undoes the folding in `network`."""
        self.state |= {"inputs": moments, "actor": self.state["actor"].copy()}
        if not self.age:
            return
        first, (centres, gains) = self._layout.blocks[0].of(self.state["actor"])[0], self._scaling()
        first[0] += np.einsum("i,it->t", centres, first[1 : 1 + len(gains)])
        first[1 : 1 + len(gains)] /= gains[:, None]

    def _scaling(self) -> tuple[Array, Array]:
        mean, square = self.state["inputs"]
        mean = mean * self._layout.biased
        gains = 1 / np.sqrt(np.maximum(square - mean**2, _MIN_STD**2))
        mean[len(mean) - self._cells :], gains[len(mean) - self._cells :] = 0, 1
        return mean.astype(np.float32), gains.astype(np.float32)

    def _explore(self, play: Play, random: np.random.Generator) -> Batch:
        (mean_length, longest), regimen, layout = self.state["lengths"], self.regimen, self._layout
        horizon = int(min(self._max_steps, MAX_RECORDED_STEPS, 2 * longest + 16))
        most = _MAX_RECORDED_VALUES // (horizon * (layout.inputs + layout.outputs))
        wanted = round(regimen.round_after(self.steps) / mean_length)
        episodes = max(2, min(max(regimen.fewest_episodes, wanted), most))
        # Most episodes end early, so each takes a stretch of one long draw.
        drawn = self._exploration.noise(1, int(episodes * mean_length) + horizon, 1, random)[0]
        drawn = np.pad(drawn * np.exp(self.state["log_std"]), [(0, 0), (0, self._cells)])
        stretches = np.lib.stride_tricks.sliding_window_view(drawn, (horizon, layout.outputs))[:, 0]
        noise = stretches[np.linspace(0, len(stretches) - 1, episodes).astype(int)]

        outcome = Outcome(
            *(self._device.to_host(array)[0] for array in play(self.network(), noise))
        )
        lengths = np.minimum(outcome.steps, horizon)
        self.returns += outcome.returns.tolist()
        self.state["lengths"] = np.array([lengths.mean(), lengths.max()])
        places = np.flatnonzero(np.arange(horizon) < lengths[:, None])
        inputs, noise, rewards, masked = (
            array.reshape(episodes * horizon, -1).take(places, axis=0)
            for array in (outcome.inputs, noise, outcome.rewards, outcome.masked)
        )
        noise = self._exploration.with_masks(noise, masked)[:, : len(self._is_number)]
        return Batch(inputs, noise, rewards[:, 0], np.cumsum(lengths) - 1, lengths == horizon)

    def _advantages(self, batch: Batch) -> tuple[Array, Array]:
        """By generalised advantage estimation; and the critic's targets. Both are standardised."""
        discount = self.regimen.discount_after(self.age)
        mean, std = self.state["returns"].tolist()
        values = self._device.to_host(self._critic()(batch.inputs))[0, :, 0] * std + mean
        following = np.roll(values, -1)
        following[batch.ends] = values[batch.ends] * batch.was_cut
        advantages = batch.rewards + discount * following - values
        decays = np.full(len(values), discount * self.regimen.trace_decay, np.float32)
        decays[batch.ends], reach = 0, 1
        while decays.max() > 1e-4:  # each pass doubles how far a sum sees
            advantages[:-reach] += decays[:-reach] * advantages[reach:]
            decays[:-reach] = decays[:-reach] * decays[reach:]
            reach *= 2

        returns = values + advantages
        new_mean, new_std = float(returns.mean()), float(returns.std()) + 1e-6
        new_mean, new_std = mean + 0.3 * (new_mean - mean), std + 0.3 * (new_std - std)
        # The critic's last layer takes up the change of scale, so that its values stay as they are.
        critic = self.state["critic"].copy()
        last = self.critic_layout(self._layout).blocks[-1].of(critic)
        last *= std / new_std
        last[:, 0] += (mean - new_mean) / new_std
        self.state |= {"critic": critic, "returns": np.array([new_mean, new_std])}
        spread = advantages.std()
        if self.regimen.rewards_may_be_sparse:
            # A round with none must not magnify the critic's errors.
            spread = max(spread, 0.9 * spread.dtype.type(self.state["spread"][0]))
            self.state["spread"] = np.array([spread])
        return (advantages - advantages.mean()) / (spread + 1e-30), (returns - new_mean) / new_std

    def _critic(self) -> Population:
        return Population._of(
            self.state["critic"][0], self.critic_layout(self._layout), self._device
        )
