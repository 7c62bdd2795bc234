"""Split the training of learners into jobs, have the evaluator run them, and count the cost."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...arrays import Array
from ...kernels.draws import stream
from ...kernels.host import one_blas_thread
from ...learn.hyperparameters import Hyperparameters
from ...learn.learners import Learners
from ...learn.training import Training
from ...storage import Arrays
from ...tasks.compiled.goals import Goal, goal_interface
from ...tasks.task import OutOfTime
from .failures import too_many_failures
from .scoring import episode_seeds

if TYPE_CHECKING:
    from .arena import Arena

_ALL_STARTS = 2**26
# Making a compiled episode's initial state costs more than playing it, so a pool of them is reused.
KEPT_STARTS = 1024
_NEW_STARTS = 64  # initial states that replace the pool's oldest in each generation


def train(
    judge: "Arena",
    state: Arrays,
    hyperparameters: Hyperparameters,
    steps: float = math.inf,
    aims: Sequence[Goal] = (),
) -> tuple[Arrays, Array, list[list[float]]]:
    """Train for a generation's iterations, or else for so many `steps` of each learner.

    With `aims`, each learner observes a target behaviour, one for each of the `KEPT_STARTS` seeds.
    Returns the new state, the actors' genes, and the returns of each learner's whole episodes.
    """
    layout, device, seed = judge.plan.layout, judge.device, judge.settings.seed
    interface, count = judge.interface, len(state["actor"])
    if aims:
        interface = goal_interface(interface, aims[0].target.shape[1])
    layout = replace(layout, inputs=interface.inputs)
    seeds, at_once = episode_seeds(seed, "training", _ALL_STARTS, -1), 1
    if hyperparameters.environments:
        seeds = seeds[judge.generation * _NEW_STARTS % (_ALL_STARTS // 2) :][:KEPT_STARTS]
        width = layout.inputs + hyperparameters.privileged + 2 * layout.outputs
        at_once = device.learners_at_once(hyperparameters.most_steps * width)
    assert judge.max_steps
    shared = layout, interface, hyperparameters, seeds, judge.max_steps
    key = int(stream(seed, "learning", judge.evaluations))
    # A training that passes the run's budget is dropped, so it need not go on.
    steps = min(steps, judge.step_limit - judge.env_steps + 1)
    deadline = time.time() + judge.deadline - time.perf_counter()
    limits = hyperparameters.iterations, steps, deadline
    jobs = []
    for batch in _batches(count, at_once, aims):
        own = {name: array[batch] for name, array in state.items()}
        aim = aims[batch.start] if aims else None
        jobs.append(Training(own, *shared, key, batch.start, *limits, aim))
    latest = None  # in self-play, the first learner is also an opponent
    if judge.task.traits.has_rivals:
        is_new = not device.to_host(state["counts"]).any()
        learners = Learners(state, layout, judge.interface, device, hyperparameters)
        latest = learners.networks(is_new).genome(0)
    judge.prepare(judge.task.evaluator, latest)
    judge.spread_over_bodies()
    # Only networks with memory are trained through BLAS. Its rounding depends on the number of
    # threads, so one thread keeps runs reproducible.
    with one_blas_thread() if judge.interface.memory else nullcontext():
        answers = judge.task.evaluator.run(jobs, device)
    if len(done := [answer for answer in answers if answer]) < len(jobs):
        raise OutOfTime

    for _, played in done:
        failed = ~np.isfinite(np.array([played.returns]))
        judge.count(1, played.steps, failed, played.seeds)
        if played.seeds:
            judge.episode_length = max(played.steps / len(played.seeds), 1)
            judge.failures = judge.failures.after_scoring(int(failed.sum()), 1, len(played.seeds))
            if failed.any() and judge.failures.are_common:
                raise too_many_failures(judge.task, failed, played.seeds)

    def joined(arrays: list[Array]) -> Array:
        return np.concatenate(list(map(device.xp.asarray, arrays)))

    state = {name: joined([each.state[name] for each in done]) for name in done[0].state}
    return state, state["average"], [each.played.returns for each in done]


def _batches(count: int, most: int, aims: Sequence[Goal]) -> Iterator[slice]:
    """Split the learners into batches of at most so many neighbours, which share any aims."""
    first = 0
    for end in range(1, count + 1):
        if end == count or end - first == most or (aims and aims[end] is not aims[first]):
            yield slice(first, end)
            first = end
