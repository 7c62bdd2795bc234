"""Take each step of a Python episode again in the kernel, from the same state with the same action.

Errors cannot grow from one step to the next, so a chaotic task agrees as well as any other.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...compiler.abi import LARGEST
from ...compiler.environment import FIRST_WORD, WORDS
from ...network.population import Population
from .evaluator import CompiledEvaluator
from .recording import Recording

TOLERANCE = 1e-3  # the largest error allowed, as a share of an entry's range
# A lower limit on that range, since a nearly constant entry still picks up rounding errors from the
# other entries.
_SMALLEST_RANGE = 0.1
# The share of an entry's magnitude that may be added to its range. Multiplied by `TOLERANCE`, it
# allows about 100 float32 rounding errors.
_ROUNDING = 1e-2
_CONSTANT = 1e-13  # a range below this share of the size is float64's own rounding
_BLOWN_UP = 1e10  # a state has diverged once it is this many times as large as the first state


class Steps(NamedTuple):
    """The results of some steps, in Python or in a kernel. The first axis is the step."""

    before: Array  # [step, observed]: the observation
    masks: Array  # [step, output]
    rewards: Array
    goes_on: Array  # whether the episode has a further step
    after: Array  # [step, observed]: the next observation, if it goes on


def steps_in_both(
    evaluator: CompiledEvaluator, idle: Population, episodes: Sequence[Recording]
) -> tuple[Steps, Steps]:
    """Return the recorded steps and their compiled versions. `idle` is a network with no links."""
    parts = [_steps_of(episode) for episode in episodes]
    states, outputs, is_cut, *fields = map(np.concatenate, zip(*parts, strict=True))
    python = Steps(*fields)
    compiled = Steps(*map(np.zeros_like, python))
    width = python.before.shape[1]
    # A kernel records an observation as it takes the next step, so that step is taken too,
    # unless it would lie beyond the time limit.
    for steps, chosen in (2, ~is_cut), (1, is_cut):
        if not chosen.any():
            continue
        noise = np.stack([outputs, np.roll(outputs, -1, axis=0)][:steps], axis=1)[chosen]
        outcome = evaluator.step_from(states[chosen], idle, noise)
        compiled.before[chosen] = outcome.inputs[0, :, 0, :width]
        compiled.masks[chosen] = outcome.masked[0, :, 0]
        compiled.rewards[chosen] = outcome.rewards[0, :, 0]
        compiled.goes_on[chosen] = outcome.steps[0] > 1
        compiled.after[chosen] = outcome.inputs[0, :, -1, :width]
    return python, compiled


def differences(python: Steps, compiled: Steps, is_exploring: bool) -> dict[str, Array]:
    """Return a flag for each step that differs, by observations, rewards, endings and masks.

    An error is measured against the range of its entry, so that a large offset cannot hide it.
    Unless the play `is_exploring`, the entry's magnitude widens the tolerance too, since a champion
    may hold an entry almost constant.
    """
    is_sound = np.isfinite(python.rewards) & np.isfinite(compiled.rewards)
    goes_on = is_sound & python.goes_on & compiled.goes_on
    seen = (np.concatenate([steps.before, steps.after[goes_on]]) for steps in (python, compiled))
    observations, later = np.split(rows_differ(*seen, is_exploring=is_exploring), [len(goes_on)])
    observations[goes_on] |= later
    rewards = np.isfinite(python.rewards) != np.isfinite(compiled.rewards)
    paid = (steps.rewards[is_sound, None] for steps in (python, compiled))
    rewards[is_sound] = rows_differ(*paid, is_exploring=is_exploring)
    return {
        "observations": observations,
        "rewards": rewards,
        "endings": is_sound & (python.goes_on != compiled.goes_on),
        "masks": (python.masks != compiled.masks).any(axis=1),
    }


def rewards_differ(python: Steps, compiled: Steps) -> bool:
    """Return whether the rewards' total absolute error is over half their total magnitude."""
    rewards = np.array([python.rewards, compiled.rewards])
    expected, found = rewards[:, np.isfinite(rewards).all(axis=0)]
    return bool(np.abs(found - expected).sum() > np.abs(expected).sum() / 2)


def may_drift(episode: Recording) -> bool:
    """Return whether a number in the state moves by only a few float32 ulps at each step.

    Each step then looks right, and yet a compiled episode falls behind, or stands still.
    """
    with np.errstate(all="ignore"):
        states = np.array(episode.states, np.float32)[:, FIRST_WORD + WORDS :]
        moved, gap = np.ptp(states, axis=0), np.spacing(np.abs(states).max(axis=0))
        return bool(((moved > 0) & (moved < 16 * gap * len(states))).any())


def _steps_of(episode: Recording) -> list[Array]:
    """Return the states, the outputs, whether the time limit follows, and the fields of `Steps`."""
    states = np.array(episode.states)
    seen, goes_on = np.array(episode.observations), np.arange(len(states)) < len(states) - 1
    is_cut = ~goes_on & (not episode.is_terminated)
    arrays = states, episode.outputs, is_cut, seen[:-1], episode.masks, episode.rewards, goes_on
    # Drop the steps after the state diverges. A bad network may drive an unstable system until
    # float32 overflows, which is no fault of the compiled code.
    own = states[:, FIRST_WORD + WORDS :]
    sizes = np.where(np.isfinite(own[0]), np.abs(own), 0).max(axis=1, initial=1)
    is_stable = np.logical_and.accumulate(sizes / _BLOWN_UP < sizes[0])
    return [np.asarray(array)[is_stable] for array in (*arrays, seen[1:])]


def rows_differ(expected: Array, found: Array, *, is_exploring: bool) -> Array:
    """Return which rows of found[step, entry] have an entry that is beyond the tolerance."""
    is_finite = np.isfinite(expected)
    highest = expected.max(axis=0, where=is_finite, initial=-np.inf)
    ranges = np.maximum(highest - expected.min(axis=0, where=is_finite, initial=np.inf), 0)
    expected = np.nan_to_num(expected, posinf=LARGEST, neginf=-LARGEST)  # as a kernel clips them
    sizes = np.abs(expected)
    may_round = (ranges <= _CONSTANT * sizes) | (not is_exploring)
    scales = np.maximum(ranges, _SMALLEST_RANGE) + _ROUNDING * sizes * may_round
    differ: Array = (np.abs(found - expected) > TOLERANCE * scales).any(axis=1)
    return differ
