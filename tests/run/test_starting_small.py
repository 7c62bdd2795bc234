"""The default search where steps are expensive, and the budgets of steps and of time."""

import time
from typing import ClassVar

import gymnasium
import pytest
from helpers import outcome_of, small_run

import evo
from evo.report.progress import Progress
from evo.run.loop.episodic import EpisodeJudge

QUIET = {"progress": False, "device": "cpu", "evaluator": "gymnasium"}  # or they would be compiled


class Recall(gymnasium.Env):
    """Show a card, and pay for naming the one that was shown `delay` steps before."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)
    steps: ClassVar[list] = []

    def __init__(self, delay=0, length=8, pay=1.0):
        self.delay, self.length, self.pay = delay, length, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cards = [int(self.np_random.integers(2))]
        return self.cards[-1], {}

    def step(self, action):
        self.steps.append(1)
        is_right = len(self.cards) > self.delay and action == self.cards[-1 - self.delay]
        self.cards.append(int(self.np_random.integers(2)))
        return self.cards[-1], self.pay * is_right, len(self.cards) > self.length, False, {}


def test_the_default_in_python_learns_in_few_steps_and_keeps_its_budget(no_workers):
    Recall.steps.clear()
    spent = []
    few = {"steps": 3000, "max_steps": 8, "test_episodes": 50}
    result = evo.evolve(Recall, callback=lambda _: spent.append(len(Recall.steps)), **few, **QUIET)
    assert (result.score, result.stopped_by) == (8, "steps")
    assert result.history[0].env_steps < 200 < 2000 < result.env_steps <= 3000
    assert spent[-1] - spent[0] == result.env_steps - result.history[0].env_steps


def test_any_strategy_keeps_a_budget_of_steps():
    result = small_run(generations=None, steps=100_000)
    assert (result.stopped_by, 80_000 < result.env_steps <= 100_000) == ("steps", True)
    with pytest.raises(evo.UsageError, match="steps applies only to environments"):
        small_run(lambda network: 0, inputs=1, outputs=1, steps=5, batched=False, workers=1)


def test_memory_learns_through_time(no_workers):
    settings = {"memory": 4, "steps": 12_000, "max_steps": 8, "test_episodes": 100}
    assert evo.evolve(Recall, env_kwargs={"delay": 2}, **settings, **QUIET).score > 5.5  # of 6


def test_short_episodes_are_tested_by_the_thousand(no_workers):
    result = evo.evolve("Blackjack-v1", steps=3000, **QUIET)
    assert result.standard_error < 0.01
    assert result.policy.info["test_episodes"] == result.test_episodes > 10_000


def test_ga_takes_over_from_stalled_learners_the_same_with_a_resume_or_workers():
    def is_evolving(record):
        return record.best != record.lower_quartile

    settings = {
        "env_kwargs": {"length": 3},
        "max_steps": 500,
        "evolve_after": 1,
        "test_episodes": 9,
    }
    whole = evo.evolve(Recall, workers=3, callback=is_evolving, **settings, **QUIET)
    assert whole.history[-2].env_steps > 2**14
    assert whole.evaluations - whole.history[-2].evaluations >= 128
    broken = evo.evolve(Recall, generations=2, workers=1, **settings, **QUIET).out
    evo.resume(broken, generations=whole.generations, progress=False)
    assert outcome_of(broken) == outcome_of(whole.out)


def test_a_generation_that_the_time_limit_cuts_is_dropped_and_the_test_plays_what_fits(
    no_workers, monkeypatch, capsys
):
    """The clock is made up: it goes on by a hundredth of a second at each step."""
    Recall.steps.clear()
    for clock in ("time", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: len(Recall.steps) / 100)
    monkeypatch.setattr(EpisodeJudge, "test_episodes", 1000)
    result = evo.evolve(Recall, max_steps=8, time_limit=60, **QUIET)
    assert (result.stopped_by, 55 < len(Recall.steps) / 100 < 61) == ("time_limit", True)
    assert 2 <= result.test_episodes < 100
    assert f"room for {result.test_episodes} of the 1,000 test episodes" in capsys.readouterr().err
    assert evo.evaluate(result.out).episodes == result.test_episodes
    longer = evo.evolve(Recall, max_steps=8, generations=result.generations, **QUIET)
    assert outcome_of(longer.out)[1] == outcome_of(result.out)[1]


def test_the_pace_shows_before_the_first_generation(monkeypatch, capsys):
    for seconds in (0, 1, 6):
        monkeypatch.setattr(time, "monotonic", lambda seconds=seconds: seconds)
        if not seconds:
            progress = Progress(True)
        progress.working(0, 2, calls=20 * seconds)
    assert capsys.readouterr().err == "starting  20 steps/s  |  episode 0 of 2\n"
