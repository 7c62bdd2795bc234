"""The seeds of training, validation and test episodes, which never overlap, and the final test."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ...arrays import Array
from ...kernels.cpu.device import Cpu
from ...kernels.device import Device, Outcome
from ...kernels.draws import stream
from ...network.interface import Interface
from ...network.policy import Policy
from ...network.population import Population
from ...tasks.task import OutOfTime, Task, played, zero_noise
from ...tasks.traits import Kind
from ..records import MatchScore, Score
from .failures import first_failed_seed, too_many_failures
from .lengths import tested_to_the_end

Purpose = Literal["warm-up", "training", "validation", "test"]
_PURPOSES: tuple[Purpose, ...] = ("warm-up", "training", "validation", "test")
_COMPARED_SEEDS, _COMPARED_VALUES, _ROUNDING = 7, 2**18, 1e-12
_OTHER_TERMS = "(other)"
_TERM_ROUNDING = 1e-3  # of the terms' total size, which allows for float32 sums over long episodes
_OTHER_DATA = "--test-env-arg scores it on other data"


def episode_seeds(seed: int, purpose: Purpose, count: int, generation: int = 0) -> range:
    """Return seeds below 2**31, whose remainder modulo four tells their purpose."""
    first = 4 * (int(stream(seed, purpose, generation)) % 2**28) + _PURPOSES.index(purpose)
    return range(first, first + 4 * count, 4)


def mean_of(of_episodes: Array) -> Array:
    """Average values[network, episode, ...] over the episodes."""
    with np.errstate(invalid="ignore"):  # opposite infinities make a NaN, which is dropped
        means: Array = of_episodes.mean(axis=1, dtype=np.float64)
    return means


def paired_difference(returns: Array, others: Array) -> Score:
    """Return the mean difference between two networks' returns on the same episodes."""
    with np.errstate(invalid="ignore"):
        return Score.of(returns - others)


def mean_terms(names: Sequence[str], terms: Array, returns: Array) -> dict[str, float]:
    """Return the mean of each term in terms[episode, term], over the episodes that did not fail.

    Any part of the score that the terms do not add up to, as when a wrapper changes the reward, is
    reported as one more term.
    """
    if not (names and (counts := np.isfinite(returns)).any()):
        return {}
    means = mean_of(terms[counts].T).tolist()
    named = {name: mean for name, mean in zip(names, means, strict=True) if np.isfinite(mean)}
    left = float(returns[counts].mean(dtype=np.float64)) - sum(named.values())
    if abs(left) > _TERM_ROUNDING * sum(map(abs, named.values())):
        named[_OTHER_TERMS] = named.get(_OTHER_TERMS, 0) + left
    return named


class Test(NamedTuple):
    """The results of a network's test episodes."""

    score: Score
    seeds: range  # of the episodes that were played
    returns: Array
    steps: int  # in all
    longest: int
    reward_terms: dict[str, float]


def held_out_score(
    task: Task,
    policy: Policy,
    seed: int,
    episodes: int,
    device: Device,
    note: Callable[[str], None],
) -> Test:
    """Play the test episodes, each to its own end. Those that fail are left out, with a note."""
    alone = Population._of(policy.genome, policy.layout, device)
    seeds, tested = episode_seeds(seed, "test", episodes), task.tested
    evaluator, max_steps, cut_at = tested.test_evaluator, tested.traits.max_steps, None
    if max_steps:
        evaluator.cut_at(max_steps)
    if policy.body:
        evaluator.embody([policy.body])
    if tested.traits.has_time_limit or not max_steps:
        outcome = played(evaluator.test, alone, policy.interface, seeds)
        outcome = Outcome(*map(device.to_host, outcome))
    else:
        outcome, limit = tested_to_the_end(evaluator, alone, policy.interface, seeds, max_steps)
        cut_at = limit // tested.traits.steps_per_round if outcome.steps.max() >= limit else None
    returns, steps = outcome.returns, outcome.steps
    if returns.size < episodes:
        note(f"the time limit left room for {returns.size:,} of the {episodes:,} test episodes")
    if (failed := ~np.isfinite(returns)).any():
        if failed.mean() > 1 / 2 and task.traits.kind is Kind.ENVIRONMENT:
            raise too_many_failures(task, failed, seeds)
        note(
            f"warning: {failed.sum():,} of the {failed.size:,} test episodes gave NaN or infinity, "
            f"the first with seed {first_failed_seed(failed, seeds)}; the score leaves them out"
        )
    score = match_score(outcome, Cpu()) if task.traits.has_rivals else Score.of(returns)
    meaning = _meaning(task, alone, policy.interface, score, seeds)
    if failed.any():
        meaning = (
            f"the mean of the episodes that did not fail; {failed.sum():,} gave NaN or infinity"
        )
    score = replace(score, cut_at=cut_at, score_is=meaning)
    terms = mean_terms(evaluator.reward_terms, outcome.terms[0], returns[0])
    return Test(score, seeds[: returns.size], returns[0], int(steps.sum()), int(steps.max()), terms)


def _meaning(
    task: Task, network: Population, interface: Interface, score: Score, seeds: range
) -> str | None:
    """Describe what a test score means, or return None if its episodes were truly held out."""
    tested = task.tested
    traits, is_steady = tested.traits, score.deviation <= _ROUNDING * abs(score.score)
    if traits.kind is not Kind.ENVIRONMENT or traits.has_rivals:
        return None
    # A "place" is a starting point in the environment's data, such as a day, that resets step
    # through in order.
    if traits.has_endless_places:
        return "the mean over the first starting points in the sequence that its resets go through"
    if traits.places > 1 and not task.held_out:
        return f"the mean over the {traits.places:,} starts that it was trained on; {_OTHER_DATA}"
    is_one = is_steady and (traits.deterministic or _is_repeated(tested, network, interface, seeds))
    if not is_one:
        return None
    if task.held_out:
        return "a single episode under the test's keywords, since every reset starts the same one"
    return f"the training episode, since every reset starts the same one; {_OTHER_DATA}"


def _is_repeated(task: Task, network: Population, interface: Interface, seeds: range) -> bool:
    """Return whether a network sees and earns the same in training episodes as in a test one."""
    compared = [seeds[0], *episode_seeds(seeds[0], "training", _COMPARED_SEEDS)]
    steps = min(task.traits.length or 0, max(_COMPARED_VALUES // interface.inputs, 1))
    first = None
    with suppress(OutOfTime):
        for seed in compared:  # one by one, since most environments differ at once
            noise = zero_noise(interface, 1, steps)
            outcome = played(task.test_evaluator.play, network, interface, [seed], noise)
            seen = b"".join(network.device.to_host(array).tobytes() for array in outcome)
            if seen != (first := first or seen):
                return False
    return first is not None


def match_score(outcome: Outcome, device: Device) -> MatchScore:
    """Return the wins, draws and losses. The opponent's return is a float32 descriptor."""
    returns, others = device.to_host(outcome.returns), device.to_host(outcome.descriptors)[..., -1]
    return MatchScore.against(returns.astype(np.float32), others)


def is_validation(seed: int) -> bool:
    return _PURPOSES[seed % 4] == "validation"
