"""What every evaluator guards: masks, time limits, wrappers that learn, offsets and moving resets.

A form of environment joins by being listed in `env_forms.FORMS`. A single one is played both in
Python and as a compiled class. A CompiledEnv and EnvPool cannot hold a Python environment, so each
guard has their own case beside it.
"""

import itertools
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest
from env_forms import FORMS, vector
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, TimeLimit
from helpers import Notes, outcome_of, small_run
from pettingzoo.utils import BaseParallelWrapper
from stateful_envs import Aim, Centred, Loan, Placeholder, Regimes, Shelf, Switches, gap, own_loop

import evo
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task

LEARNING = {"population": 32, "generations": 12, "test_episodes": 100, "tune_every": 0}
ONCE = {"population": 4, "generations": 1, "episodes": 1, "finalist_episodes": 0}
ONCE |= {"validation_episodes": 2, "test_episodes": 4}
TAXI = max(name for name in gymnasium.registry if name.startswith("Taxi-"))

pytestmark = pytest.mark.usefixtures("no_workers", "short_trials")


def compiled_class(make):
    return make


every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
every_evaluator = pytest.mark.parametrize(
    "form", [*FORMS.values(), compiled_class], ids=[*FORMS, "compiled class"]
)


def run_as(form, make, **settings):
    """Run an environment in one form. A compiled class has default settings, and must compile."""
    evaluator = "gymnasium" if form is FORMS["single"] else "auto"
    result = small_run(form(make), evaluator=evaluator, **settings)
    assert (result.evaluator == "compiled") == (form is compiled_class)
    return result


def traits_of(task, **settings):
    with closing(open_task(checked_request({"task": task, **settings}), Notes())) as opened:
        return opened.traits


def compiled(start, step, **given):
    spaces = {"observation_space": Box(-np.inf, np.inf, (1,)), "action_space": Box(-1, 1, (1,))}
    return evo.CompiledEnv(start=start, step=step, **spaces | {"max_steps": 3} | given)


@pytest.mark.parametrize("way", ["info", "list", "tuple", "sometimes", "observation", "method"])
@every_evaluator
def test_masks_are_obeyed_in_training_the_score_and_the_baselines(form, way):
    if way == "method" and form in (FORMS["parallel team"], FORMS["team in turn"]):
        way = "info"  # PettingZoo has no such method
    result = run_as(form, partial(Shelf, way), **LEARNING | {"generations": 3})
    assert gap(result, Shelf(way)) < 4
    assert 0 < result.details["baselines"]["random"] < result.score


@every_form
def test_bits_that_a_mask_holds_on_or_off_are_obeyed(form):
    result = small_run(form(Switches), **LEARNING | {"generations": 3})
    assert gap(result, Switches()) < 4
    assert result.details["baselines"]["random"] is not None  # an illegal action would have raised


def test_masks_that_hold_every_bit_are_refused():
    with pytest.raises(evo.UsageError, match="leave nothing to choose"):
        small_run(partial(Switches, kinds=2))


def test_an_async_vector_env_gets_the_same_checks_of_masks_lengths_and_wrappers():
    result = small_run(vector(partial(Shelf, "method"), kind=AsyncVectorEnv), **ONCE)
    assert result.details["baselines"]["random"] > 0  # an illegal action would have raised
    assert traits_of(vector(Loan, kind=AsyncVectorEnv)).length == 1500
    with pytest.raises(evo.UsageError, match="Centred learns"):
        small_run(vector(lambda: Centred(Aim()), kind=AsyncVectorEnv))


def test_compiled_code_obeys_its_mask():
    def start(random):
        return (float(random.integers(4)),)

    def mask(state):
        return np.arange(5) <= state[0]

    def step(state, action):
        return state, action - 100.0 * (action > state[0]), False

    result = small_run(compiled(start, step, mask=mask, action_space=Discrete(5)), **LEARNING)
    assert result.evaluator == "compiled"
    assert min(record.lower_quartile for record in result.history) >= 0
    assert 0 < result.details["baselines"]["random"] < result.score


def test_envpool_refuses_a_task_with_masks(needs):
    needs("envpool")
    with pytest.raises(evo.UsageError, match="EnvPool gives no action masks"):
        small_run(TAXI, evaluator="envpool")


ENDINGS = {
    "terminated": partial(Loan, 1100),
    "time limit": lambda: TimeLimit(Loan(5000), 1100),
}


@pytest.mark.parametrize("make", ENDINGS.values(), ids=ENDINGS)
@every_evaluator
@pytest.mark.usefixtures("short_warm_up")
def test_an_episode_runs_to_its_own_end(form, make):
    result = run_as(form, make, **ONCE)
    true = own_loop(result.policy, make(), episodes=2)[0]
    assert result.score == pytest.approx(true, rel=0.05)
    assert result.history[-1].validation == pytest.approx(true, rel=0.05)
    assert "cut_at" not in result.details


@every_form
def test_the_length_of_a_short_episode_is_measured(form):
    players = 2 if form in (FORMS["parallel team"], FORMS["team in turn"]) else 1
    assert traits_of(form(partial(Aim, steps=24))).length == 24 * players


@pytest.mark.parametrize("name", ["single", "vector", "parallel team"])
@pytest.mark.usefixtures("short_warm_up")
def test_an_endless_episode_is_cut_at_a_stated_count(name, monkeypatch):
    monkeypatch.setattr("evo.tasks.gym.survey.LONGEST_EPISODE", 3000)
    result = small_run(task := FORMS[name](partial(Loan, -1)), **ONCE)
    assert result.details["cut_at"] == evo.evaluate(result.out, task=task).cut_at == 1000


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_the_limit_given_to_make_vec_is_kept(mode):
    def make(num_envs):
        return gymnasium.make_vec("CartPole-v1", num_envs, mode, max_episode_steps=1700)

    assert traits_of(make).max_steps == 1700


def test_compiled_code_runs_to_its_own_end():
    def start(random):
        return (0.0,)

    def step(state, action):
        return (state[0] + 1,), 1 + 0.001 * action[0], state[0] == 1499

    result = small_run(compiled(start, step, max_steps=5000), **ONCE)
    assert (result.evaluator, result.score) == ("compiled", pytest.approx(1500, abs=2))


def test_envpool_follows_a_limit_that_rises(needs):
    needs("envpool")
    given = {"task": max(n for n in gymnasium.registry if n.startswith("CliffWalking-"))}
    with closing(open_task(checked_request(given | {"evaluator": "envpool"}), Notes())) as task:
        interface = task.traits.interface
        idle = evo.Search(interface.inputs, interface.outputs, population=2).ask()
        idle.genes[:] = 0
        for limit in (20, 1200):
            task.evaluator.cut_at(limit)
            assert (task.evaluator.play(idle, interface, [0]).steps == limit).all()


@pytest.mark.parametrize("wrapper", [NormalizeObservation, NormalizeReward, Centred])
@pytest.mark.parametrize(
    "name", [name for name in FORMS if "vector" in name and "native" not in name]
)
def test_a_wrapper_that_learns_is_refused_within_a_vector(name, wrapper):
    with pytest.raises(evo.UsageError, match=f"{wrapper.__name__} learns"):
        small_run(FORMS[name](lambda: wrapper(Aim())))


class CentredVector(gymnasium.vector.VectorObservationWrapper):
    total = count = 0

    def observations(self, observations):
        self.total, self.count = self.total + observations.mean(), self.count + 1
        return observations - self.total / self.count


class CentredTeam(BaseParallelWrapper):
    total = count = 0

    def step(self, actions):
        observations, *rest = super().step(actions)
        self.total, self.count = self.total + observations["left"], self.count + 1
        return {
            agent: seen - self.total / self.count for agent, seen in observations.items()
        }, *rest


@pytest.mark.parametrize(
    ("task", "wrapper"),
    [
        (Aim, Centred),
        (FORMS["vector"](Aim), CentredVector),
        (FORMS["native vector"](Aim), CentredVector),
        (FORMS["parallel team"](Aim), CentredTeam),
        ("Pendulum-v1", NormalizeObservation),  # which has a compiled version, and one in EnvPool
    ],
)
def test_a_wrapper_that_learns_is_refused_around_any_form(task, wrapper):
    with pytest.raises(evo.UsageError, match=f"{wrapper.__name__} learns"):
        small_run(task, wrappers=[wrapper])


@every_evaluator
def test_a_large_offset_is_learnt_although_the_last_observation_is_zero(form):
    make = partial(Placeholder, offset=1.7e9, scale=30)
    result = run_as(form, make, **LEARNING | {"generations": 25})
    assert own_loop(evo.load(result.out), make())[0] > -0.05  # a constant action gets -0.25
    assert gap(result, make()) < 4


def test_compiled_code_learns_a_large_offset():
    def start(random):
        return (1.7e9 + random.uniform(-30, 30),)

    def step(state, action):
        return state, -((action[0] - (state[0] - 1.7e9) / 60) ** 2), False

    space = Box(-np.inf, np.inf, (1,), np.float64)
    settings = LEARNING | {"episodes": 16, "validation_episodes": 32}  # each episode is one point
    assert small_run(compiled(start, step, observation_space=space), **settings).score > -0.05


@every_form
def test_resets_that_move_on_are_covered_and_resume_exactly(form):
    make, settings = partial(Regimes, 900, steps=1), ONCE | {"test_episodes": 100}
    whole = small_run(form(make), **settings | {"generations": 2})
    assert "over the 900 starts that it was trained on" in whole.details["score_is"]
    assert gap(whole, make(), episodes=900) < 3
    half = small_run(task := form(make), **settings)
    evo.resume(half.out, task=task, generations=2, progress=False)
    assert outcome_of(half.out) == outcome_of(whole.out)


@pytest.mark.parametrize("evaluator", ["auto", "gymnasium"])
def test_a_compiled_start_that_moves_on_is_refused(evaluator):
    days = itertools.cycle(range(900))

    def start(random):
        return (float(next(days)),)

    def step(state, action):
        return state, action[0] * state[0], False

    with pytest.raises(evo.UsageError, match="one seed gives different start states"):
        small_run(compiled(start, step), evaluator=evaluator)
