"""Play a network in the Python form of a compiled task, and record every step."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

import gymnasium
import numpy as np

from ...arrays import Array
from ...network.interface import MASK_KEY, NO_NOISE, NOTHING_MASKED, Interface
from ...network.layout import Layout
from ...network.population import Population
from ...network.spaces import Numbers

_SLIGHT_NOISE = 1e-3  # makes chaotic episodes differ, even if they all have the same start


@dataclass
class Recording:
    """One recorded episode, with an entry for each step and one more observation at the end."""

    states: list[Any] = field(default_factory=list)  # before each step, in the kernel's format
    outputs: list[Array] = field(default_factory=list)  # of the network, with the noise added
    masks: list[Array] = field(default_factory=list)  # true for the outputs that are ruled out
    rewards: list[float] = field(default_factory=list)  # NaN where the episode fails
    observations: list[Array] = field(default_factory=list)  # encoded, in float64 and unscaled
    is_terminated: bool = False  # or else the time limit ended it


class Recorder:
    """Plays one network in Python. With `is_exploring`, its outputs get standard normal noise."""

    def __init__(self, network: Population, interface: Interface, is_exploring: bool) -> None:
        self._interface, layout, device = interface, network.layout, network.device
        genes = interface.folded(layout, device.to_host(network.genes))
        self.network = Population(layout, device.xp.asarray(genes), device)  # for a kernel
        self.idle = Population(layout, device.xp.zeros(genes.shape, np.float32), device)  # no links
        self._noise_size: Any = 1 if is_exploring else _SLIGHT_NOISE
        if interface.output_scaling is not None:
            self._noise_size *= interface.output_scaling[1]
        self._inputs = np.zeros((1, interface.inputs), np.float32)
        self._outputs = np.zeros((1, interface.outputs), np.float32)
        self._noise = np.zeros_like(self._outputs)
        self._masked = np.zeros((1, interface.outputs), np.int8)
        self._actions, first = interface.new_actions(1), np.zeros(1, np.int64)
        # Compute the outputs and decode them in two separate calls, so that they can be recorded. A
        # kernel then takes exactly the same action, if a network with no links gets them as noise.
        undecoded = Interface(
            interface.observations, Numbers.unbounded(interface.outputs), interface.scaling
        )
        self._compute = undecoded.actor(
            layout, genes, first, self._inputs, NOTHING_MASKED, NO_NOISE, self._outputs
        )
        idle = Layout(interface.inputs, 0, interface.outputs)
        no_links = np.zeros((1, *idle.shape), np.float32)
        self._decode = interface.actor(
            idle, no_links, first, self._inputs, self._masked, self._noise, self._actions
        )

    def noise(self, seed: int, *shape: int) -> Array:
        """Return noise[*shape, output] to add to the network's outputs."""
        drawn = np.random.default_rng([seed, 1]).standard_normal((*shape, self._interface.outputs))
        return cast(Array, (drawn * self._noise_size).astype(np.float32))

    def play(
        self,
        env: gymnasium.Env[Any, Any],
        seed: int,
        noise: Array,
        max_steps: int,
        read_state: Callable[[int], Any] | None = None,
    ) -> Recording:
        """Play the episode of a seed, adding noise[step, output] to the first outputs.

        `read_state` is given the count of steps so far, and its results are recorded.
        An exception in the environment counts as a failed step, as a NaN does, since compiled
        arithmetic gives NaN where Python's raises.
        """
        interface, episode = self._interface, Recording()
        action = self._actions[0, : len(interface.actions.heads)]
        self._inputs[:] = 0
        with suppress(Exception), np.errstate(all="ignore"):
            observation, info = env.reset(seed=seed)
            episode.observations.append(self._observed(observation))
            for step in range(max_steps):
                if read_state:
                    episode.states.append(read_state(step))
                self._act(info.get(MASK_KEY), noise[step] if step < len(noise) else 0)
                episode.outputs.append(self._noise[0].copy())
                episode.masks.append(self._masked[0] != 0)
                stepped = env.step(interface.actions.decode(action))
                observation, reward, is_terminated, is_cut, info = stepped
                seen = self._observed(observation)
                sees_nan = not is_terminated and math.isnan(seen @ seen)
                has_failed = sees_nan or not math.isfinite(reward)
                episode.observations.append(seen)
                episode.rewards.append(math.nan if has_failed else float(reward))
                episode.is_terminated = bool(is_terminated)
                if is_terminated or is_cut or has_failed:
                    break
        if len(episode.rewards) < len(episode.outputs):  # that step raised
            episode.observations.append(episode.observations[-1])
            episode.rewards.append(math.nan)
        del episode.states[len(episode.rewards) :]
        return episode

    def _observed(self, observation: Any) -> Array:
        """Give the network an observation, and return it encoded in full precision."""
        space, offsets = self._interface.observations, self._interface.offsets
        exact: Any = np.empty(space.width)
        space.encode(observation, exact)
        self._inputs[0, : space.width] = exact if offsets is None else exact - offsets
        return cast(Array, exact)

    def _act(self, mask: Any, noise: Array | int) -> None:
        actions = self._interface.actions
        self._masked[0, : actions.width] = actions.forbidden(mask)
        self._compute()
        np.add(self._outputs, noise, out=self._noise)
        self._decode()
