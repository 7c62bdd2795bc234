"""Compare a compiled class with the user's own, step by step, given the same random draws.

A network plays in Python. The kernel then replays each segment of steps, from the same state and
with the same actions. A segment is short enough that chaotic dynamics cannot magnify rounding
errors into a false alarm, and long enough for an error in hidden state to reach an observation. No
step may differ.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from ...arrays import Array
from ...compiler.frontend.constants import RANDOM_MODULES
from ...compiler.frontend.packing import TypeMismatch
from ...compiler.lanes import cost
from ...network.interface import Interface
from ...network.population import Population
from ..compiled.recording import Recorder, Recording
from ..compiled.single_steps import rows_differ
from ..gym.spec import Env
from .evaluator import ClassEvaluator, NeedsPython, ProgramEvaluator, Revision
from .generators import KernelDraws, first_draws, namespaces_in
from .original import apart

_SEGMENT = 12  # steps
# One comparison takes as many steps as fit in `_OPERATIONS` of the program's operations, but
# between `_FEWEST_STEPS` and `_STEPS`.
_STEPS, _FEWEST_STEPS, _OPERATIONS = 1000, 24, 4e6
_LONGEST_EPISODE = 5000
_RESET_COST = 10  # the steps that take as long as one reset


@dataclass(frozen=True)
class ClassComparison:
    """Checks a compiled class against the user's Python."""

    evaluator: ClassEvaluator
    steps: int | None = None  # how many to compare; by default, set by the cost of a step

    def info(self) -> dict[str, Any]:
        """Return what a resume needs to compile the same program."""
        revision = self.evaluator.compiled.revision
        return {} if revision == Revision() else {"revision": revision._asdict()}

    def disagreement(
        self, network: Population, interface: Interface, seeds: Sequence[int], is_exploring: bool
    ) -> str | None:
        """Return how the compiled class and the Python differ, or None if they agree.

        After a difference in float32, the class is compiled in float64 and compared again.
        """

        def compared(compiled: ProgramEvaluator) -> str | None:
            usual = _OPERATIONS / cost(compiled.dynamics.functions[1].body, 1)
            steps = self.steps or int(min(max(usual, _FEWEST_STEPS), _STEPS))
            episodes = self.steps or steps // (_RESET_COST if is_exploring else 8 * _RESET_COST)
            trial = _Trial(compiled, network, interface, is_exploring)
            return trial.difference(seeds[0], steps, episodes)

        try:
            while found := self.evaluator.attempt(compared):
                if not self.evaluator.revise(Revision(is_precise=True), found):
                    return found
        except NeedsPython as error:
            return str(error)
        return None


class _EnvWithKernelDraws:
    """The user's environment, made to draw the same random numbers as a kernel does."""

    def __init__(self, compiled: ProgramEvaluator, env: Env) -> None:
        self._compiled, self._env = compiled, env
        self.misfit: TypeMismatch | None = None
        self._words = first_draws(0)
        modules = *compiled.dynamics.namespaces, *map(vars, RANDOM_MODULES)
        self._global_draws = KernelDraws(modules, self._words)

    def reset(self, seed: int) -> tuple[Any, Any]:
        self._words[:] = first_draws(seed)
        self._latest = self._compiled.original.begin(seed, self._env)
        self._own_draws = KernelDraws(namespaces_in(self._env), self._words)
        return self._latest

    def step(self, action: Any) -> Any:
        with self._global_draws, self._own_draws:
            result = self._env.step(action)
        self._latest = result[0], result[4]
        return result

    def state(self, step: int) -> Array | None:
        if step % (_SEGMENT - 1):
            return None
        try:
            env_state = self._compiled.original.env_state(self._env, *self._latest)
            return self._compiled.words_at(env_state, self._words)
        except TypeMismatch as misfit:
            self.misfit = misfit
            raise


class _Trial:
    """One network's episodes, played in Python and replayed in the kernel."""

    def __init__(
        self, program: ProgramEvaluator, network: Population, interface: Interface, explores: bool
    ) -> None:
        self._compiled, self._interface, self._is_exploring = program, interface, explores
        self._recorder = Recorder(network, interface, explores)

    def difference(self, first_seed: int, steps: int, most_episodes: int) -> str | None:
        compiled, episodes = self._compiled, list[Recording]()
        longest = min(compiled.max_steps, steps // 2 if self._is_exploring else _LONGEST_EPISODE)
        with apart(), closing(compiled.original.made(0)) as env:
            python = _EnvWithKernelDraws(compiled, env)
            for seed, noise in islice(self._safe_episodes(first_seed, longest), most_episodes):
                episodes.append(self._recorder.play(python, seed, noise, longest, python.state))  # type: ignore[arg-type]
                if python.misfit:
                    return f"after a step in Python, {python.misfit.args[0]}"
                if (steps := steps - len(episodes[-1].rewards)) <= 0:
                    break
        return self._difference_in_segments([each for each in episodes if each.rewards], longest)

    def _safe_episodes(self, first_seed: int, longest: int) -> Iterator[tuple[int, Array]]:
        """Yield seeds and noise that the kernel has played first, to catch any endless loop."""
        brief, first = self._compiled.cut_short(longest), 0
        for size in (2**power for power in count(1)):
            seeds = range(first_seed + 4 * first, first_seed + 4 * (first := first + size), 4)
            noise = self._recorder.noise(seeds[0], size, min(longest, _STEPS))
            brief.play(self._recorder.network, self._interface, seeds, noise)
            yield from zip(seeds, noise, strict=True)

    def _difference_in_segments(self, episodes: list[Recording], longest: int) -> str | None:
        segments = [
            (episode, first)
            for episode in episodes
            for first in range(0, len(episode.rewards), _SEGMENT - 1)
        ]
        if not segments:
            return None  # no episode can begin; the run will hit that error and report it

        def gathered(name: str) -> Array:
            """Return [segment, step, ...]. Beyond an episode's end, its last step is repeated."""
            rows = []
            for episode, first in segments:
                steps = np.minimum(first + np.arange(_SEGMENT), len(episode.rewards) - 1)
                rows.append([getattr(episode, name)[step] for step in steps])
            return np.array(rows)

        states = np.array([episode.states[first] for episode, first in segments])
        found = self._compiled.step_from(states, self._recorder.idle, gathered("outputs"))
        left = np.array([len(episode.rewards) - first for episode, first in segments])
        is_open = np.array([len(x.rewards) == longest and not x.is_terminated for x, _ in segments])
        lived = np.arange(_SEGMENT) < np.minimum(left, found.steps[0])[:, None]
        is_strict = self._is_exploring and not self._compiled.revision.is_precise
        seen, rewards = gathered("observations")[lived], gathered("rewards")[lived]
        if (offsets := self._compiled.dynamics.rules.offsets) is not None:
            seen = seen - offsets
        inputs, paid = found.inputs[0][lived][:, : seen.shape[1]], found.rewards[0][lived]
        is_finite, expected = np.isfinite(rewards), np.minimum(left, _SEGMENT)
        is_wrong = rows_differ(
            rewards[is_finite, None], paid[is_finite, None], is_exploring=is_strict
        )
        differing = {
            "an observation": rows_differ(seen, inputs, is_exploring=is_strict),
            "a reward": np.append(is_finite != np.isfinite(paid), is_wrong),
            "a mask": (gathered("masks")[lived] != found.masked[0][lived]).any(axis=1),
            "an ending": np.where(is_open, found.steps[0] < expected, found.steps[0] != expected),
        }
        for name, steps in differing.items():
            if steps.any():
                return f"{name} differs in {steps.sum():,} of {lived.sum():,} steps"
        return None
