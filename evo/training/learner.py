"""One network that learns by proximal policy optimisation (PPO), for as long as it is kept.

Unlike a fine-tuning phase it has a network for its critic, learns its own noise, and follows the
scale of its inputs. Its state is arrays on the host, so a checkpoint can hold it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.device import Device, Outcome
from ..network.layout import Layout
from ..network.population import Population
from ..network.spaces import Head
from ..storage import Arrays, under, within
from ..tape.tracing import plain
from .exploration import Exploration
from .policy_gradient import MAX_RECORDED_STEPS, Play

CRITIC_LAYERS = 64, 64
_HEAD_START = 2 * 10**7  # steps, for which an actor that is already trained counts
_MAX_RECORDED_VALUES = 2**27
_CLIP, _MIN_STD, _FASTEST_RATE = 0.2, 0.1, 3e-3


@dataclass(frozen=True)
class Regimen:
    """How a learner is trained. Small rounds learn soonest, and large ones go furthest."""

    discount: float | None = None  # None: it rises with the steps
    trace_decay: float = 0.95
    first_noise: float = 0.6
    fewest_steps: int = 16384  # in a round
    most_steps: int = 2**16
    fewest_episodes: int = 16
    epochs: int = 1
    minibatches: int = 23  # a prime, so that it is out of step with episodes of one length
    target_kl: float = 0.03  # over a round; the actor's learning rate follows it
    entropy: float = 0.01
    critic_rate: float = 3e-3
    critic_stride: int = 2  # the critic skips steps, since neighbours have much the same return

    def round_after(self, steps: int) -> float:
        return min(max(self.fewest_steps, steps / 50), self.most_steps)

    def discount_after(self, steps: int) -> float:
        """A body that looks far ahead from the start learns to stand still."""
        horizon = 100 + 100 * steps / (steps + 1e7)
        return 1 - 1 / horizon if self.discount is None else self.discount

    def most_noise_after(self, steps: int) -> float:
        """The entropy bonus keeps a learner exploring, and this makes it settle."""
        return float(self.first_noise / (1 + steps / 3e6) ** 0.25)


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
        self._layout, self._device, self.regimen = layout, device, regimen
        self._exploration, self._max_steps = Exploration(heads), max_steps
        self._is_number = np.repeat([not c for c, _, _ in heads], [max(c, 1) for c, _, _ in heads])
        self.state = state

    @staticmethod
    def critic_layout(actor: Layout) -> Layout:
        return Layout(actor.inputs, sum(CRITIC_LAYERS), 1, layers=CRITIC_LAYERS)

    def begin(self, actor: Array, critic: Array, is_trained: bool) -> None:
        """An actor that `is_trained` explores less. Any other starts with outputs near zero."""
        inputs, outputs = self._layout.inputs, self._layout.outputs
        self._layout.blocks[-1].of(actor[None])[..., -outputs:] *= 1 if is_trained else 0.01
        noise = self.regimen.most_noise_after(_HEAD_START * is_trained)
        self.state = {
            "actor": actor[None],
            "critic": critic[None],
            "log_std": self._is_number[None] * np.float32(math.log(noise)),
            "inputs": np.array([np.zeros(inputs), np.ones(inputs)]),  # their mean and mean square
            "returns": np.array([0.0, 1.0]),  # their mean and deviation
            "lengths": np.array([self._max_steps / 8, self._max_steps]),  # the mean and the longest
            "rate": np.array([1e-3]),
            "head_start": np.array([_HEAD_START * is_trained]),
            "steps": np.array([0]),
            "fitness": np.array([np.nan]),
        }

    @property
    def steps(self) -> int:
        return int(self.state["steps"][0])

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
        genes, (centres, gains) = self.state["actor"].copy(), self._scaling()
        first = self._layout.blocks[0].of(genes)[0]
        first[1 : 1 + len(gains)] *= gains[:, None]
        first[0] -= np.einsum("i,it->t", centres, first[1 : 1 + len(gains)])
        return Population._of(genes[0], self._layout, self._device)

    def learn(self, play: Play, random: np.random.Generator) -> None:
        """One round: play with noise, and then descend on those steps. No array is changed."""
        self.state = dict(self.state)
        batch = self._explore(play, random)
        sample = batch.inputs[:: 1 + len(batch.inputs) // 2048].astype(np.float64)
        moments = np.array([sample.mean(axis=0), np.square(sample).mean(axis=0)])
        if not self.steps:
            self._adopt_scaling(moments)
        xp, (centres, gains), inputs = self._device.xp, self._scaling(), batch.inputs
        inputs -= centres
        inputs *= gains
        advantages, returns = self._advantages(batch, xp.asarray(inputs))
        self._descend([xp.asarray(a) for a in (inputs, batch.noise, advantages, returns)], random)
        self.state["steps"] = self.state["steps"] + len(inputs)
        share = len(inputs) / self.steps
        self.state["inputs"] = (1 - share) * self.state["inputs"] + share * moments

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
        return mean.astype(np.float32), gains.astype(np.float32)

    def _explore(self, play: Play, random: np.random.Generator) -> Batch:
        (mean_length, longest), regimen, layout = self.state["lengths"], self.regimen, self._layout
        horizon = int(min(self._max_steps, MAX_RECORDED_STEPS, 2 * longest + 16))
        most = _MAX_RECORDED_VALUES // (horizon * (layout.inputs + layout.outputs))
        wanted = round(regimen.round_after(self.steps) / mean_length)
        episodes = max(2, min(max(regimen.fewest_episodes, wanted), most))
        # Most episodes end early, so each takes a stretch of one long draw.
        drawn = self._exploration.noise(1, int(episodes * mean_length) + horizon, 1, random)[0]
        drawn *= np.exp(self.state["log_std"])
        stretches = np.lib.stride_tricks.sliding_window_view(drawn, (horizon, layout.outputs))[:, 0]
        noise = stretches[np.linspace(0, len(stretches) - 1, episodes).astype(int)]

        outcome = Outcome(
            *(self._device.to_host(array)[0] for array in play(self.network(), noise))
        )
        lengths = np.minimum(outcome.steps, horizon)
        self.state["lengths"] = np.array([lengths.mean(), lengths.max()])
        places = np.flatnonzero(np.arange(horizon) < lengths[:, None])
        inputs, noise, rewards, masked = (
            array.reshape(episodes * horizon, -1).take(places, axis=0)
            for array in (outcome.inputs, noise, outcome.rewards, outcome.masked)
        )
        noise[masked] = -np.inf
        return Batch(inputs, noise, rewards[:, 0], np.cumsum(lengths) - 1, lengths == horizon)

    def _advantages(self, batch: Batch, inputs: Array) -> tuple[Array, Array]:
        """By generalised advantage estimation; and the critic's targets. Both are standardised."""
        discount = self.regimen.discount_after(self.age)
        mean, std = self.state["returns"].tolist()
        values = self._device.to_host(self._population("critic")(inputs))[0, :, 0] * std + mean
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
        return (advantages - advantages.mean()) / (advantages.std() + 1e-30), (
            returns - new_mean
        ) / new_std

    def _descend(self, data: list[Array], random: np.random.Generator) -> None:
        xp, regimen, (inputs, noise, advantages, returns) = self._device.xp, self.regimen, data
        actor, critic = self._population("actor"), self._population("critic")
        log_std, is_number = xp.asarray(self.state["log_std"].copy()), xp.asarray(self._is_number)
        trained = {"actor": actor.genes, "log_std": log_std, "critic": critic.genes}
        rate = float(self.state["rate"][0])
        rates = {"actor": rate, "log_std": 1e-3, "critic": regimen.critic_rate}
        optimisers = {name: tape.Adam(rates[name], (0.9, 0.99), 1e-6) for name in trained}
        for name, adam in optimisers.items():
            adam._restore(
                {key: xp.asarray(a.copy()) for key, a in within(name, self.state).items()}
            )

        def log_probability(outputs: Array, noisy: Array, log_std: Array) -> Array:
            return cast(Array, self._exploration.log_probability(outputs, noisy, 1, log_std[0])[0])

        # Steps lie side by side in memory, as in the networks' outputs, so that NumPy is quick.
        outputs = actor(inputs)
        noisy = xp.ascontiguousarray((outputs[0] + noise).T)
        old_log_p, divergences = log_probability(outputs, noisy.T[None], log_std), list[Array]()

        def loss(own: Any, first: int) -> Array:
            """A minibatch is every nth step, so it samples all the episodes evenly."""
            rows = slice(first, None, minibatches)
            seen, advantage = xp.ascontiguousarray(inputs[rows]), advantages[rows].copy()
            taken = noisy[:, rows].copy().T[None]
            log_p = log_probability(actor(seen, own["actor"]), taken, own["log_std"])
            log_ratios = np.minimum(log_p - old_log_p[rows], 3)
            divergences.append(np.square(plain(log_ratios)).mean() / 2)
            clipped = advantage + _CLIP * np.abs(advantage)
            gain = np.minimum(np.exp(log_ratios) * advantage, clipped).mean()
            few = slice(None, None, regimen.critic_stride)
            values = critic(seen[few], own["critic"])[0, :, 0]
            error = tape.squared_error(values, returns[rows][few]).mean()
            return cast(Array, error - gain - regimen.entropy * (own["log_std"] * is_number).sum())

        minibatches = min(regimen.minibatches, len(inputs))
        for _ in range(regimen.epochs):
            for first in random.permutation(minibatches).tolist():
                for name, gradient in tape.grad(loss)(trained, first).items():
                    optimisers[name].step(trained[name], gradient)

        ceiling = np.float32(math.log(regimen.most_noise_after(self.age)))
        log_std[...] = np.minimum(log_std, ceiling) * is_number
        change = np.clip(
            math.sqrt(regimen.target_kl / (float(sum(divergences[-4:])) / 4 + 1e-12)), 0.7, 1.3
        )
        self.state["rate"] = np.array([min(_FASTEST_RATE, rate * change)])
        for name, array in trained.items():
            arrays = {name: array} | under(name, optimisers[name]._stored())
            self.state |= {key: self._device.to_host(each) for key, each in arrays.items()}

    def _population(self, name: str) -> Population:
        layout = self._layout if name == "actor" else self.critic_layout(self._layout)
        return Population._of(self.state[name][0], layout, self._device)
