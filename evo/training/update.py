"""A learner's descent on one round of steps: PPO's clipped objective, and the critic's error."""

import math
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from .. import tape
from ..arrays import Array
from ..kernels.device import Device
from ..network.layout import Layout
from ..network.population import Population
from ..storage import Arrays, under, within
from ..tape.tracing import plain
from .exploration import Exploration
from .regimen import Regimen
from .unrolling import WINDOW, unrolled

_CLIP, _NOISE_RATE = 0.2, 1e-3
_FEW_INPUTS = 1 / 4


class Steps(NamedTuple):
    """Of some episodes, end to end."""

    inputs: Array
    noise: Array  # -inf for a masked choice
    advantages: Array
    returns: Array
    goes_on: Array  # [step, 1]: 0 at the last step of an episode


class Update:
    """Most one-hot inputs never occur in a round. Their links have no gradient, so are left out."""

    def __init__(
        self,
        state: Arrays,
        layouts: dict[str, Layout],
        device: Device,
        exploration: Exploration,
        regimen: Regimen,
        steps: Steps,
    ) -> None:
        self._state, self._exploration, self._regimen = state, exploration, regimen
        self._device, self._cells = device, layouts["actor"].outputs - exploration.outputs
        self._genes: dict[str, Any] = dict.fromkeys([*layouts, "log_std"], slice(None))
        used = np.asarray(steps.inputs.any(axis=0))
        used[len(used) - self._cells :] = True
        if layouts["actor"].layers and 0 < used.mean() < _FEW_INPUTS:
            steps = steps._replace(inputs=steps.inputs.compress(used, axis=1))
            self._genes |= {name: _genes_for(used, each) for name, each in layouts.items()}
            layouts = {n: replace(each, inputs=int(used.sum())) for n, each in layouts.items()}
        self._trained = {name: self._part(name, state[name]) for name in self._genes}
        self._actor, self._critic = (
            Population(layouts[name], self._trained[name], device) for name in ("actor", "critic")
        )
        self._is_number = device.xp.asarray(exploration.is_number)
        self._divergences: list[Array] = []
        self._take(Steps(*map(device.xp.asarray, steps)))

    def run(self, random: np.random.Generator) -> Arrays:
        """Gives what has changed of the state."""
        regimen, rate = self._regimen, float(self._state["rate"][0])
        rates = {"actor": rate, "log_std": _NOISE_RATE, "critic": regimen.critic_rate}
        optimisers = {name: tape.Adam(rates[name], (0.9, 0.99), 1e-6) for name in rates}
        for name, adam in optimisers.items():
            adam._restore({k: self._part(name, a) for k, a in within(name, self._state).items()})
        for _ in range(regimen.epochs):
            for rows in self._minibatches(random):
                for name, gradient in tape.grad(self._loss)(self._trained, rows).items():
                    optimisers[name].step(self._trained[name], gradient)

        divergence = float(sum(self._divergences[-4:])) / 4 + 1e-12
        rate *= np.clip(math.sqrt(regimen.target_kl / divergence), 0.7, 1.3)
        changed = {"rate": np.array([min(regimen.fastest_rate, rate)])}
        for name, adam in optimisers.items():
            arrays = {name: self._trained[name]} | under(name, adam._stored())
            changed |= {key: self._whole(name, key, part) for key, part in arrays.items()}
        return changed

    def _take(self, steps: Steps) -> None:
        """Steps lie side by side in memory, as in the networks' outputs, so that NumPy is quick."""
        outputs = self._actor(steps.inputs)[..., : self._exploration.outputs]
        self._noisy = self._device.xp.ascontiguousarray((outputs[0] + steps.noise).T)
        noisy, advantages = self._noisy.T[None], steps.advantages
        self._old_log_p = self._log_probability(outputs, noisy, self._trained["log_std"])
        if not self._exploration.is_number.all():  # the entropy of choices acts as a reward does
            surprise = -self._exploration.log_probability_of_choices(outputs, noisy)[0]
            advantages = advantages + self._regimen.choice_entropy * (surprise - surprise.mean())
        self._steps = steps._replace(advantages=advantages)

    def _minibatches(self, random: np.random.Generator) -> list[Any]:
        """Every nth step, which samples all episodes evenly; with memory, rows[step, window]."""
        steps = len(self._old_log_p)
        count = min(self._regimen.minibatches, steps)
        if not self._cells:
            return [slice(first, None, count) for first in random.permutation(count).tolist()]
        firsts = random.integers(steps, size=(count, 1, -(-steps // (count * WINDOW))))
        return list(map(self._device.xp.asarray, (firsts + np.arange(WINDOW)[:, None]) % steps))

    def _loss(self, own: Any, rows: Any) -> Array:
        steps, regimen = self._steps, self._regimen
        seen = self._device.xp.ascontiguousarray(steps.inputs[rows])
        if self._cells:
            layout, goes_on = self._actor.layout, steps.goes_on[rows]
            outputs = unrolled(own["actor"], layout, self._cells, seen, goes_on)
            rows, seen = rows.ravel(), seen.reshape(rows.size, -1)
            outputs = outputs.reshape(1, rows.size, -1)
        else:
            outputs = self._actor(seen, own["actor"])
        log_p = self._log_probability(outputs, self._noisy[:, rows].copy().T[None], own["log_std"])
        log_ratios = np.minimum(log_p - self._old_log_p[rows], 3)
        self._divergences.append(np.square(plain(log_ratios)).mean() / 2)
        advantages = steps.advantages[rows].copy()
        clipped = advantages + _CLIP * np.abs(advantages)
        gain = np.minimum(np.exp(log_ratios) * advantages, clipped).mean()

        few = slice(None, None, regimen.critic_stride)
        values = self._critic(seen[few], own["critic"])[0, :, 0]
        error = tape.squared_error(values, steps.returns[rows][few]).mean()
        entropy = (own["log_std"] * self._is_number).sum()
        return cast(Array, error - gain - regimen.entropy * entropy)

    def _log_probability(self, outputs: Array, noisy: Array, log_std: Array) -> Array:
        return cast(Array, self._exploration.log_probability(outputs, noisy, 1, log_std[0])[0])

    def _part(self, name: str, whole: Array) -> Array:
        """A copy on the device, of an array that is shaped as the genes, or of Adam's count."""
        part = whole[:, self._genes[name]] if whole.size > 1 else whole
        return self._device.xp.asarray(part.copy())

    def _whole(self, name: str, key: str, part: Array) -> Array:
        if part.size == 1:
            return self._device.to_host(part)
        whole = self._state[key].copy() if key in self._state else np.zeros_like(self._state[name])
        whole[:, self._genes[name]] = self._device.to_host(part)
        return whole


def _genes_for(used: Array, layout: Layout) -> Array:
    """The places of all the genes of layers but for the links from inputs that are not `used`."""
    is_kept = np.ones((1, layout.genes), bool)
    layout.blocks[0].of(is_kept)[0, 1:] = used[:, None]
    return np.flatnonzero(is_kept)
