"""What a report says beside the score: the baselines, and what the score is."""

import json
import random
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary
from helpers import outcome_of, small_flags, small_run
from sample_envs import Endless, Strict
from stateful_envs import Aim, Loan, Regimes, gap, own_loop

import evo
from evo.network.interface import Interface
from evo.network.policy import Policy
from evo.tasks.baselines import RandomOutputs, constant_outputs
from evo.tasks.gym.spaces import interface_of

pytestmark = pytest.mark.usefixtures("no_workers")
QUIET = {"progress": False, "device": "cpu"}


class Fog(gymnasium.Env):
    """A door lies behind one of four walls, and nothing shows which. Chance takes four tries."""

    observation_space, action_space, steps = Box(0, 1, (1,)), Discrete(4), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.door = self.np_random.integers(4)
        return np.ones(1, np.float32), {}

    def step(self, action):
        Fog.steps += 1
        return np.ones(1, np.float32), -1.0, bool(action == self.door), False, {}


class Series(Aim):
    """Replays one series of cues, whatever the seed."""

    def __init__(self, year=0):
        super().__init__()
        self.year = year

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=self.year)


def actions_for(space, outputs):
    interface: Interface = interface_of(Strict(Discrete(2), space))
    genomes = np.zeros((len(outputs), 1 + interface.inputs, interface.outputs), np.float32)
    genomes[:, 0] = outputs
    return np.array([Policy(genome, interface)(0) for genome in genomes])


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (Box(-1, 3, (1,)), [0, 1, -1, 3]),
        (Box(-2, 2, (1,)), [0, -2, 2]),
        (Box(2, 4, (1,)), [2, 3, 4]),
        (Box(-5, np.inf, (1,)), [0, -5]),
        (Box(-np.inf, np.inf, (1,)), [0]),
        (Discrete(3, start=2), [2, 3, 4]),
    ],
)
def test_constant_actions_are_zero_the_middle_and_the_bounds(space, expected):
    outputs = constant_outputs(interface_of(Strict(Discrete(2), space)).heads)
    assert actions_for(space, outputs).ravel() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("space", [Box(-1, 3, (1,)), Discrete(5), MultiBinary(1)])
def test_random_actions_are_distributed_as_the_spaces_own_samples(space):
    draw = RandomOutputs(interface_of(Strict(Discrete(2), space)).heads)
    generator, places = np.random.default_rng(0), [0.1, 0.3, 0.7, 0.9]
    ours = actions_for(space, [draw(generator) for _ in range(2000)])
    space.seed(0)
    theirs = [space.sample() for _ in range(2000)]
    assert np.quantile(ours, places) == pytest.approx(np.quantile(theirs, places), abs=0.15)


def test_the_report_says_when_the_champion_loses_to_random_play(evolve):
    done = evolve("run", f"{__name__}:Fog", "--max-steps=50", *small_flags(test_episodes=100))
    assert "the champion is not clearly better" in done.out
    assert "does not clearly beat random play" in done.err
    assert "--memory" in done.err


def test_baselines_are_true_and_within_a_twentieth_of_the_steps(monkeypatch):
    def counted(*given):
        before, found = Fog.steps, measure(*given)
        spent.append(Fog.steps - before)
        return found

    spent, measure = [], evo.run.loop.episodic.measured_baselines
    monkeypatch.setattr("evo.run.loop.episodic.measured_baselines", counted)
    result = small_run(Fog, max_steps=10, generations=40, test_episodes=400, tune_every=0)
    assert 0.5 * result.env_steps / 20 < spent[0] <= result.env_steps / 20
    expected = {"random": -4 * (1 - 0.75**10), "constant": -7.75}
    assert result.details["baselines"]["random"] == pytest.approx(expected["random"], abs=0.7)
    assert result.details["baselines"]["constant"] == pytest.approx(expected["constant"], abs=3)


def test_under_a_time_limit_the_constants_leave_time_for_random_play(monkeypatch):
    """The clock is made up: it goes on by a thousandth of a second at each step."""
    for clock in ("time", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: Fog.steps / 1000)
    result = small_run(Fog, max_steps=10, generations=10**6, time_limit=60, test_episodes=1000)
    assert result.test_episodes < 1000
    assert min(result.details["baseline_episodes"].values()) > 5


def test_slow_episodes_that_end_early_are_not_expected_to_overrun_the_limit(monkeypatch, capsys):
    for clock in ("time", "perf_counter"):
        monkeypatch.setattr(time, clock, lambda: Fog.steps / 30)
    assert small_run(Fog, time_limit=60, generations=1, population=2, episodes=1).generations == 1
    assert "more than the time limit" not in capsys.readouterr().err


@pytest.mark.pictures
def test_baselines_are_in_the_json_and_on_the_plot(evolve):
    longer = {"test_episodes": 20, "generations": 30}
    done = evolve("run", "CartPole-v1", "--json", "--out=run", *small_flags(**longer))
    figures = json.loads(done.out)
    assert figures["beats_baselines"]
    assert 8 <= figures["baselines"]["constant"] <= 11 < figures["baselines"]["random"]
    evo.plot("run", out="curves.svg")
    assert f"random play {figures['baselines']['random']:.4g}" in Path("curves.svg").read_text()


def test_a_baseline_that_breaks_the_environment_costs_the_run_nothing():
    class Brittle(Aim):
        def step(self, action):
            assert action[0] != -1, "the bound is out of bounds"
            return super().step(np.clip(action, -0.99, 1))

    tame = {"initial_weight_scale": 0.01, "generations": 1}
    assert small_run(Brittle, **tame).details["baselines"]["constant"] > -1


@pytest.mark.parametrize("space", [Box(0, 0, (2,)), Discrete(1)])
def test_a_task_with_only_one_action_is_refused(space):
    with pytest.raises(evo.UsageError, match=r"only one action.*ctrlrange"):
        small_run(partial(Strict, Discrete(2), space), max_steps=5)


def test_a_task_that_ignores_its_actions_is_refused_unless_a_score_is_asked_for(capsys):
    with pytest.raises(evo.UsageError, match="no return can vary"):
        evo.evolve(Endless, max_steps=50, steps=1000, **QUIET)
    evo.evolve(Endless, max_steps=50, steps=1000, stop_at=60, **QUIET)
    assert "every episode returned the same" in capsys.readouterr().err


def test_a_replayed_episode_is_not_called_held_out(evolve):
    done = evolve("run", f"{__name__}:Series", *small_flags())
    assert "held-out" not in done.out
    assert "the training episode" in done.out


def test_a_perfect_score_on_varied_episodes_is_held_out():
    result = small_run("CartPole-v1", max_steps=5)
    assert (result.standard_error, result.details.get("score_is")) == (0, None)


def test_test_keywords_change_the_test_and_nothing_else(evolve):
    same, other = (
        json.loads(evolve("run", f"{__name__}:Series", "--json", *small_flags(), *flags).out)
        for flags in ([], ["--test-env-arg", "year=1"])
    )
    assert outcome_of(same["out"])[1] == outcome_of(other["out"])[1]
    true = own_loop(evo.load(other["out"]), Series(1), episodes=1)[0]
    assert other["score"] == pytest.approx(true) != same["score"]
    assert evo.evaluate(other["out"]).score == other["score"]
    assert evo.evaluate(same["out"], test_env_kwargs={"year": 1}).score == other["score"]


def test_test_keywords_are_checked_before_the_search():
    with pytest.raises(evo.UsageError, match="yaer"):
        small_run(Series, test_env_kwargs={"yaer": 1}, out="run")
    assert not Path("run").exists()
    with pytest.raises(evo.UsageError, match="test_env_kwargs is for environments"):
        small_run(len, inputs=1, outputs=1, test_env_kwargs={"year": 1})


def test_the_score_covers_all_of_thousands_of_days():
    make = partial(Regimes, 5000, steps=1)
    result = evo.evolve(make, steps=1000, **QUIET)
    assert gap(result, make(), episodes=5000) < 3


class Tightrope(Loan):
    """Random play soon falls, so only a steady policy meets the end."""

    def step(self, action):
        observation, reward, is_over, *rest = super().step(action)
        has_fallen = action[0] < 0.51
        return observation, reward - 1e4 * has_fallen, is_over or has_fallen, *rest


def test_an_end_that_only_good_play_reaches_is_found_in_the_test_and_then_in_training(capsys):
    settings = {"population": 4, "episodes": 1, "finalist_episodes": 0, "validation_episodes": 2}
    settings |= {"initial_weight_scale": 0.01, "strategy": "ga"}
    early = small_run(Tightrope, **settings, generations=1, out="resumed")
    assert early.score < 0 < early.history[-1].validation
    assert early.score == pytest.approx(own_loop(early.policy, Tightrope(), 2)[0], rel=0.05)

    whole = small_run(Tightrope, **settings, generations=10)
    assert "ended by itself only after 1,500 steps" in capsys.readouterr().err
    assert whole.history[-1].validation == pytest.approx(whole.score, rel=0.05)
    for generations in (9, 10):
        evo.resume("resumed", generations=generations, progress=False)
    assert outcome_of("resumed") == outcome_of(whole.out)


def two_levels(network):
    """The first level is fixed and hard. Only a network that passes it meets the random second."""
    error = float(np.abs(network([[0], [1]])[:, 0] - [3, -3]).max())
    return -error if error > 1 else 2 + random.gauss(0, 1)


def test_a_function_that_is_random_only_for_good_networks_is_scored_on_many_calls(capsys):
    settings = {"inputs": 1, "outputs": 1, "population": 64, "hidden": 1, **QUIET}
    whole = evo.evolve(two_levels, generations=60, **settings)
    assert capsys.readouterr().err.count("proves to be random") == 1
    assert (whole.test_episodes, whole.score) == (1000, pytest.approx(2, abs=0.1))
    assert "score_is" not in whole.details
    half = evo.evolve(two_levels, generations=55, **settings)
    evo.resume(half.out, generations=60, progress=False)
    assert outcome_of(half.out) == outcome_of(whole.out)


def test_cheap_episodes_are_played_often_enough_to_meet_a_rare_failure():
    class Mishap(Aim):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, 10 + reward / 10 - 60 * (self.np_random.random() < 0.002), *rest

    result = evo.evolve(Mishap, steps=8000, **QUIET)
    assert result.test_episodes >= 1500
    assert gap(result, Mishap(), episodes=5000) < 3
