"""Decide whether a compiled task does what its Python does, along one network's own episodes.

Single steps are compared first. If most of them differ, the two disagree. A few may differ because
rounding has flipped a contact or a threshold, which is harmless, or because of a bug at a rare but
decisive step. To tell which, whole returns are then compared: rounding only adds noise to them,
whereas a bug shifts their mean.
"""

from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array
from ...network.interface import Interface
from ...network.population import Population
from ..gym.conventions import Env
from .evaluator import CompiledEvaluator
from .recording import Recorder, Recording
from .single_steps import Steps, differences, may_drift, rewards_differ, steps_in_both

# The stages of a sequential test, as (episodes, standard errors). The test goes on to the next
# stage only if the returns differ by that many standard errors. Most comparisons end at the first
# stage, and only the last can report a disagreement.
_STAGES = (2, 0.5), (8, 1.5), (32, 4)
EPISODES = _STAGES[-1][0]
_FEWEST_STEPS, _LONGEST_EPISODE = 100, 5000
_NOISY_STEPS = 200  # the steps that get noise; an exploring episode is truncated there
# The share of steps that may differ. Rounding alone changes a few percent of them if contact forces
# are observed.
_TOLERATED_SHARE = 0.5
_RETURN_GAP = 0.03  # mean returns that differ by less than this share count as equal


@dataclass(frozen=True)
class Comparison:
    """Checks a compiled task against its Python, and any Gymnasium environment that it copies."""

    evaluator: CompiledEvaluator
    make_original: Callable[[], Env] | None = None

    def info(self) -> dict[str, Any]:
        return {}

    def disagreement(
        self, network: Population, interface: Interface, seeds: Sequence[int], is_exploring: bool
    ) -> str | None:
        """Return how the compiled task and its Python disagree, or None if they agree.

        `seeds` must hold `EPISODES` seeds. A network that `is_exploring` plays short episodes, with
        as much noise as random play has.
        """
        if (watch := self.evaluator.watch) and (edit := watch.look()):
            return f"the compiled physics lacks {edit}"
        trial = Trial(self.evaluator, network, interface, seeds, is_exploring)
        for count, _ in _STAGES:
            episodes = trial.recorded(count)
            if count < EPISODES and sum(len(each.rewards) for each in episodes) < _FEWEST_STEPS:
                continue
            if not episodes:
                return None  # no episode can begin; the run will hit that error and report it
            steps = trial.steps(episodes)
            kinds = differences(*steps, is_exploring)
            share = np.any(list(kinds.values()), axis=0).mean()
            if share <= _TOLERATED_SHARE:
                break
        else:
            named = " and ".join(kind for kind, found in kinds.items() if found.mean() > share / 4)
            return f"{named} differ in {share:.0%} of single steps"
        # If the task reimplements a Gymnasium environment, compare returns with that original too.
        # A robot's original is slow, and uses the same MuJoCo as the task's Python, so it is
        # compared only on the short exploring episodes.
        make_original = self.make_original if is_exploring or not watch else None
        if share or make_original or any(map(may_drift, episodes)):
            with closing(make_original()) if make_original else nullcontext() as original:
                return _gap_in_returns(trial, original, rewards_differ(*steps))
        return None


def _gap_in_returns(trial: "Trial", original: Env | None, has_wrong_rewards: bool) -> str | None:
    """Return how the returns differ, or None if they agree.

    Positive and negative gaps cancel, unless the rewards of single steps are wrong too.
    """
    for count, standard_errors in _STAGES:
        both = np.array(trial.returns(count, original))
        python, compiled = both[:, np.isfinite(both).all(axis=0)]
        if len(gaps := compiled - python) < 2:
            return None
        if has_wrong_rewards:
            has_wrong_rewards = rewards_differ(*trial.steps(trial.recorded(count)))
        gaps = np.abs(gaps) if has_wrong_rewards else gaps
        noise = standard_errors * gaps.std(ddof=1) / np.sqrt(len(gaps))
        if abs(gaps.mean()) <= max(noise, _RETURN_GAP * np.abs(python).mean()):
            return None
    if has_wrong_rewards:
        return f"rewards differ, by {gaps.mean():.5g} an episode"
    return (
        f"the same episodes return {compiled.mean():.5g} when compiled and "
        f"{python.mean():.5g} in Python"
    )


class Trial:
    """One network's episodes, in Python and in the kernel. Each is played when first needed."""

    def __init__(
        self,
        evaluator: CompiledEvaluator,
        network: Population,
        interface: Interface,
        seeds: Sequence[int],
        is_exploring: bool,
    ) -> None:
        self._interface, self._seeds = interface, seeds
        self._recorder = Recorder(network, interface, is_exploring)
        longest = _NOISY_STEPS if is_exploring else _LONGEST_EPISODE
        self._evaluator = evaluator = evaluator.cut_short(longest)
        self._env = evaluator.env.make(evaluator.max_steps).unwrapped
        # In a game, play against a random opponent. If both players exploited the same bug, their
        # gains would cancel and hide it.
        evaluator.face(None)
        self._recordings: list[Recording] = []
        self._compiled_returns: list[float] = []
        self._original_returns: list[float] = []

    def recorded(self, count: int) -> list[Recording]:
        """Return the first episodes in the task's own Python, except any that could not begin."""
        # The kernel goes first, since it reports a loop that never ends, where Python would hang.
        self._play_compiled(count)
        for seed in self._seeds[len(self._recordings) : count]:
            read_state = partial(self._evaluator.state_of, self._env, seed)
            self._recordings.append(self._play(self._env, seed, read_state))
        return [episode for episode in self._recordings[:count] if episode.rewards]

    def steps(self, episodes: Sequence[Recording]) -> tuple[Steps, Steps]:
        """Return the steps of recorded episodes, in Python and in the kernel."""
        return steps_in_both(self._evaluator, self._recorder.idle, episodes)

    def returns(self, count: int, original: Env | None) -> tuple[list[float], list[float]]:
        """Return the first episodes' returns in Python (or in `original`), and in the kernel."""
        if original is None:
            self.recorded(count)
            python = [sum(episode.rewards) for episode in self._recordings]
        else:
            self._play_compiled(count)
            python = self._original_returns
            for seed in self._seeds[len(python) : count]:
                python.append(sum(self._play(original, seed).rewards))
        return python[:count], self._compiled_returns[:count]

    def _play(
        self, env: Env, seed: int, read_state: Callable[[int], Any] | None = None
    ) -> Recording:
        max_steps = self._evaluator.max_steps
        return self._recorder.play(env, seed, self._noise(seed), max_steps, read_state)

    def _play_compiled(self, count: int) -> None:
        if seeds := self._seeds[len(self._compiled_returns) : count]:
            noise = np.array(list(map(self._noise, seeds)))
            network = self._recorder.network
            outcome = self._evaluator.play(network, self._interface, seeds, noise)
            self._compiled_returns += network.device.to_host(outcome.returns)[0].tolist()

    def _noise(self, seed: int) -> Array:
        return self._recorder.noise(seed, min(_NOISY_STEPS, self._evaluator.max_steps))
