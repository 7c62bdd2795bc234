"""Compare a compiled class with the user's own, step by step, given the same random draws.

A network plays in Python. The kernel then takes each stretch of steps again, from the same state
and with the same actions. A stretch is short enough that chaos raises no alarm, and long enough to
show a fault in the state that no observation has yet. No step may differ.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from ...arrays import Array
from ...compiler.frontend.constants import RANDOM_MODULES
from ...compiler.frontend.packing import Misfit
from ...compiler.lanes import cost
from ...network.interface import Interface
from ...network.population import Population
from ..compiled.recording import Recorder, Recording
from ..compiled.single_steps import is_off
from ..gym.spec import Env
from .evaluator import ClassEvaluator, Compiled, NeedsPython, Revision
from .generators import CountedDraws, first_draws, namespaces_in
from .original import apart

_STRETCH = 12  # steps
_STEPS, _FEWEST_STEPS, _WORK = 1000, 24, 4e6  # the last is in operations, which Python is slow at
_LONGEST_EPISODE = 5000
_SHORT = 10  # steps, which take as long as a reset does
_SLIGHT_NOISE = 1e-3


@dataclass(frozen=True)
class ClassComparison:
    evaluator: ClassEvaluator
    steps: int | None = None  # to compare, in place of those that take a moment

    def info(self) -> dict[str, Any]:
        """Return what a resume needs to compile the same program."""
        revision = self.evaluator.compiled.revision
        return {} if revision == Revision() else {"revision": revision._asdict()}

    def disagreement(
        self, network: Population, interface: Interface, seeds: Sequence[int], is_exploring: bool
    ) -> str | None:
        """Say how the two differ, if they do even in float64. That is used from then on."""

        def compared(compiled: Compiled) -> str | None:
            usual = _WORK / cost(compiled.dynamics.functions[1].body, 1)
            steps = self.steps or int(min(max(usual, _FEWEST_STEPS), _STEPS))
            trial = _Trial(compiled, network, interface, is_exploring)
            return trial.difference(
                seeds[0],
                steps,
                steps // (_SHORT if is_exploring else 8 * _SHORT) if not self.steps else steps,
            )

        try:
            while found := self.evaluator.attempt(compared):
                if not self.evaluator.revise(Revision(is_precise=True), found):
                    return found
        except NeedsPython as error:
            return str(error)
        return None


class _Counted:
    """The user's environment, whose steps make a kernel's draws."""

    def __init__(self, compiled: Compiled, env: Env) -> None:
        self._compiled, self._env = compiled, env
        self.misfit: Misfit | None = None
        self._words = first_draws(0)
        modules = *compiled.dynamics.namespaces, *map(vars, RANDOM_MODULES)
        self._global_draws = CountedDraws(modules, self._words)

    def reset(self, seed: int) -> tuple[Any, Any]:
        self._words[:], self._latest = (
            first_draws(seed),
            self._compiled.original.begin(seed, self._env),
        )
        self._own_draws = CountedDraws(namespaces_in(self._env), self._words)
        return self._latest

    def step(self, action: Any) -> Any:
        with self._global_draws, self._own_draws:
            result = self._env.step(action)
        self._latest = result[0], result[4]
        return result

    def state(self, step: int) -> Array | None:
        if step % (_STRETCH - 1):
            return None
        try:
            standing = self._compiled.original.standing(self._env, *self._latest)
            return self._compiled.words_at(standing, self._words)
        except Misfit as misfit:
            self.misfit = misfit
            raise


class _Trial:
    def __init__(
        self, compiled: Compiled, network: Population, interface: Interface, is_exploring: bool
    ) -> None:
        layout, device = network.layout, network.device
        genes = interface.folded(layout, device.to_host(network.genes))
        self._network = Population(layout, device.xp.asarray(genes), device)
        self._compiled, self._interface, self._is_exploring = compiled, interface, is_exploring
        self._recorder = Recorder(layout, genes, interface)
        self._noise_size: Any = 1 if is_exploring else _SLIGHT_NOISE
        if interface.output_scaling is not None:
            self._noise_size *= interface.output_scaling[1]

    def difference(self, first_seed: int, steps: int, most_episodes: int) -> str | None:
        compiled, episodes = self._compiled, list[Recording]()
        longest = min(compiled.max_steps, steps // 2 if self._is_exploring else _LONGEST_EPISODE)
        with apart(), closing(compiled.original.made(0)) as env:
            python = _Counted(compiled, env)
            for seed, noise in islice(self._tried(first_seed, longest), most_episodes):
                episodes.append(self._recorder.play(python, seed, noise, longest, python.state))  # type: ignore[arg-type]
                if python.misfit:
                    return f"after a step in Python, {python.misfit.args[0]}"
                if (steps := steps - len(episodes[-1].rewards)) <= 0:
                    break
        return self._in_stretches([each for each in episodes if each.rewards], longest)

    def _tried(self, first_seed: int, longest: int) -> Iterator[tuple[int, Array]]:
        """Yield episodes that the kernel has played, since Python would hang in a loop."""
        brief, first = self._compiled.cut_short(longest), 0
        for size in (2**power for power in count(1)):
            seeds = range(first_seed + 4 * first, first_seed + 4 * (first := first + size), 4)
            shape = size, min(longest, _STEPS), self._interface.outputs
            noise = np.random.default_rng([seeds[0], 1]).standard_normal(shape) * self._noise_size
            brief.play(self._network, self._interface, seeds, noise := noise.astype(np.float32))
            yield from zip(seeds, noise, strict=True)

    def _in_stretches(self, episodes: list[Recording], longest: int) -> str | None:
        stretches = [
            (episode, first)
            for episode in episodes
            for first in range(0, len(episode.rewards), _STRETCH - 1)
        ]
        if not stretches:
            return None  # no episode can even begin, which the run will meet and report

        def gathered(name: str) -> Array:
            """Return [stretch, step, ...]. Beyond an episode's end, its last step is repeated."""
            places = (
                np.minimum(first + np.arange(_STRETCH), len(x.rewards) - 1)
                for x, first in stretches
            )
            rows = [
                [getattr(x, name)[n] for n in own]
                for (x, _), own in zip(stretches, places, strict=True)
            ]
            return np.array(rows)

        idle = self._network.copy()
        idle.genes[...] = 0
        states = np.array([episode.states[first] for episode, first in stretches])
        found = self._compiled.step_from(states, idle, gathered("outputs"))
        left = np.array([len(episode.rewards) - first for episode, first in stretches])
        is_open = np.array(
            [len(x.rewards) == longest and not x.is_terminated for x, _ in stretches]
        )
        lived = np.arange(_STRETCH) < np.minimum(left, found.steps[0])[:, None]
        is_strict = self._is_exploring and not self._compiled.revision.is_precise
        seen, rewards = gathered("observations")[lived], gathered("rewards")[lived]
        if (offsets := self._compiled.dynamics.rules.offsets) is not None:
            seen = seen - offsets
        paid = found.rewards[0][lived]
        is_paid = np.isfinite(rewards)
        expected = np.minimum(left, _STRETCH)
        differing = {
            "an observation": is_off(
                seen, found.inputs[0][lived][:, : seen.shape[1]], is_exploring=is_strict
            ),
            "a reward": np.append(
                is_paid != np.isfinite(paid),
                is_off(rewards[is_paid, None], paid[is_paid, None], is_exploring=is_strict),
            ),
            "a mask": (gathered("masks")[lived] != found.masked[0][lived]).any(axis=1),
            "an ending": np.where(is_open, found.steps[0] < expected, found.steps[0] != expected),
        }
        for name, steps in differing.items():
            if steps.any():
                return f"{name} differs in {steps.sum():,} of {lived.sum():,} steps"
        return None
