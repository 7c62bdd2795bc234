"""The reported score is what a user gets from the champion in a loop of their own."""

import importlib
import sys
from functools import partial, reduce
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from env_forms import FORMS
from gymnasium import wrappers
from helpers import small_run
from sample_envs import Doubled
from stateful_envs import Aim, BuiltAtRandom, Centred, Days, Loan, Placeholder, Worn, gap, own_loop

import evo

LEARNING = {
    "population": 64,
    "generations": 15,
    "episodes": 4,
    "test_episodes": 100,
    "tune_every": 0,
}
TARGETED = """
import stateful_envs, {name}_settings as settings

class Env(stateful_envs.Aim):
    extra = 0.0

    def wanted(self):
        return {sign} * (0.5 + settings.TARGET + self.extra)
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    """An imported file of the user's, which reads a value from another."""
    name = tmp_path.name
    Path(f"{name}_settings.py").write_text("TARGET = 0.0")
    Path(f"{name}.py").write_text(TARGETED.format(name=name, sign=1))
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module(name)
    del sys.modules[name], sys.modules[f"{name}_settings"]


def test_workers_get_the_module_values_that_the_caller_has_set(module, capsys):
    module.settings.TARGET, module.Env.extra = -0.4, -0.6
    result = small_run(module.Env, workers=2, **LEARNING)
    assert result.score == pytest.approx(own_loop(result.policy, module.Env())[0], abs=1e-3)
    assert result.policy([0.0]) == pytest.approx(-0.5, abs=0.1)
    assert "warning" not in capsys.readouterr().err


def test_a_file_edited_after_its_import_is_played_as_it_was_imported(module, capsys):
    Path(module.__file__).write_text(TARGETED.format(name=module.__name__, sign=-1))
    result = small_run(module.Env, workers=1, **LEARNING)
    assert own_loop(result.policy, module.Env())[0] > -0.05
    assert "a worker gets other results" in capsys.readouterr().err


@pytest.mark.parametrize("strategy", ["ga", "pareto"])
def test_a_resume_after_an_edit_forgets_the_old_scores(no_workers, monkeypatch, capsys, strategy):
    monkeypatch.setattr(Aim, "step", lambda _, action: (np.zeros(1), 40 * action[0], 1, 0, {}))
    first = small_run(Aim, strategy=strategy)
    assert first.score > 39
    monkeypatch.setattr(Aim, "step", lambda _, action: (np.zeros(1), -20 * action[0], 1, 0, {}))
    second = evo.resume(first.out, generations=20, progress=False)
    assert "the task has changed" in capsys.readouterr().err
    assert second.score == pytest.approx(second.history[-1].validation, abs=0.1)
    assert second.score > 19


def test_training_and_the_score_cover_every_day(no_workers, capsys):
    result = small_run(Days, **LEARNING)
    assert "through 10 starts" in capsys.readouterr().err
    assert own_loop(result.policy, Days())[0] > -0.05
    assert gap(result, Days()) < 3


def test_days_without_end_are_scored_in_turn(no_workers, capsys):
    class Endless(Days):
        def shown(self):
            return super().shown() + 1e-4 * self.day

    result = small_run(partial(Endless, 10**9), generations=2, test_episodes=100)
    assert "never repeats" in capsys.readouterr().err
    assert gap(result, Endless(10**9)) < 3


def test_a_constructors_random_draws_are_made_again_for_each_episode(no_workers):
    assert small_run(BuiltAtRandom, **LEARNING).score < -0.5  # no policy can expect above -1


@pytest.mark.parametrize(
    "wrapper", [wrappers.NormalizeObservation, wrappers.NormalizeReward, Centred]
)
def test_a_wrapper_that_learns_is_refused(no_workers, wrapper):
    with pytest.raises(evo.UsageError, match=f"{wrapper.__name__} learns.*evo scales"):
        small_run(Aim, wrappers=[wrapper])
    with pytest.raises(evo.UsageError, match=f"{wrapper.__name__} learns"):
        small_run(lambda: wrapper(Aim()))


def test_an_observation_with_a_huge_offset_is_learnt_as_well_as_one_without(no_workers):
    plain, stamped = (small_run(partial(Aim, at, 30), **LEARNING) for at in (0, 1.7e9))
    assert stamped.score == pytest.approx(plain.score, abs=1e-3)
    assert own_loop(evo.load(stamped.out), Aim(1.7e9, 30))[0] > -0.02
    assert plain.policy.interface.offsets is None


@pytest.mark.parametrize("bounds", [(-1000, 1000), (-2, 1e5)])
@pytest.mark.usefixtures("search_only")
def test_wide_action_bounds_are_learnt_as_well_as_tight_ones(no_workers, bounds):
    ratios = []
    for seed in range(3):
        settings = LEARNING | {"max_steps": 30, "seed": seed}
        tight = small_run(partial(Balance, -1, 1), **settings)
        wide = small_run(partial(Balance, *bounds), **settings | {"generations": 45})
        ratios.append(wide.score / tight.score)
    print("wide costs, over tight:", ratios)
    assert np.median(ratios) < 1.1
    assert gap(wide, wrappers.TimeLimit(Balance(*bounds), 30)) < 3


class Balance(Aim):
    """A point to be brought to rest at the origin, for which a force of about 1 is enough."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, low, high):
        super().__init__(low=low, high=high)

    def reset(self, **options):
        super().reset(**options)
        self.state = np.float32([self.cue, 0])
        return self.state.copy(), {}

    def step(self, action):
        self.state[1] += 0.2 * action[0]
        self.state[0] += 0.2 * self.state[1]
        return self.state.copy(), -float(self.state @ self.state + action[0] ** 2), False, False, {}


def generated(random):
    """Return an environment's factory, with its wrappers inside."""
    days, steps = partial(Days, int(random.integers(2, 30))), int(random.integers(1, 6))
    kind = [Aim, Placeholder, Worn, days][random.integers(4)]
    low, high = -(10 ** random.uniform(0, 4)), 10 ** random.uniform(0, 4)
    offset = random.choice([0, 1, 1]) * 10 ** random.uniform(0, 10)
    scale = 10 ** random.uniform(-3, 4)
    base = partial(kind, offset=offset, scale=scale, low=low, high=high, steps=steps)
    choices = [
        Doubled,
        wrappers.ClipAction,
        partial(wrappers.FrameStackObservation, stack_size=2),
        partial(wrappers.DelayObservation, delay=1),
        partial(wrappers.ClipReward, min_reward=-1),
    ]
    chosen = [wrapper for wrapper in choices if random.random() < 0.25]
    return lambda: reduce(lambda env, wrapper: wrapper(env), chosen, base())


@pytest.mark.usefixtures("search_only")
def test_generated_environments_are_scored_truly_in_every_form(request):
    random, gaps = np.random.default_rng(0), []
    forms = ["single"] * 3 + list(FORMS)
    for number in range(60):
        if number == 3:  # the first few have real workers, one to three of them
            request.getfixturevalue("no_workers")
        make, episodes = generated(random), 300
        settings = {"workers": 1 + number % 3, "test_episodes": 100, "memory": number % 2}
        settings |= {"evaluator": "gymnasium"}  # compiling costs more, and has the next test
        settings |= {"population": 8, "generations": 2, "finalist_episodes": 0}
        if number % 11 == 10:  # it ends itself, and late
            make, episodes = partial(Loan, int(random.integers(1001, 1500)), number % 2), 8
            settings |= {"population": 4, "generations": 1, "validation_episodes": 2}
            settings |= {"test_episodes": 8, "episodes": 1}
        form = forms[number % len(forms)]
        if "team" in form:  # to find that out would take 20,000 random moves
            settings["team"] = True
        result = small_run(FORMS[form](make), seed=number, **settings)
        gaps.append(gap(result, make(), episodes))
    print("within 3 standard errors:", sum(each < 3 for each in gaps))
    assert sum(each < 3 for each in gaps) >= 57, gaps


def test_generated_classes_are_scored_truly_whether_or_not_they_compile(no_workers):
    random, evaluators = np.random.default_rng(1), set()
    for number in range(8):
        make = generated(random)
        result = small_run(make, seed=number, test_episodes=100, memory=number % 2)
        evaluators.add(result.evaluator)
        assert gap(result, make()) < 4
    assert evaluators == {"compiled", "gymnasium"}
