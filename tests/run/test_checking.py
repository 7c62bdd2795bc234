"""A run checks its compiled code against the Python, and goes on in Python if they disagree."""

import math
import re
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import CLASSIC_CONTROL, outcome_of
from sample_games import NIM, Pile, may_take

import evo
from evo.run.config.toml_file import read_config

pytestmark = pytest.mark.usefixtures("no_workers")

run = partial(evo.evolve, progress=False, workers=1, device="cpu", test_episodes=8)
resume = partial(evo.resume, progress=False)
FEW = {"population": 32, "hidden": 2, "episodes": 1, "finalist_episodes": 2}
MOVED = "the run goes on in Python"
ALARM = re.compile("differs from its Python|may exploit a flaw")


def tick(state, action):
    now, began, luck = state
    return (now + 1, began, luck), action[0] * (1 if now - began < 6 else -1), False


def show_elapsed_time(state):
    return ((state[0] - state[1]) / 10 - 1,)


def show_time_stamp(state):
    return (state[0],)


def show_luck(state):
    return (state[2],)


def clock(began, observe):
    """Return a task that pays for pushing one way for six steps, and then the other way."""
    return evo.CompiledEnv(
        start=lambda random: (began, began, random.uniform(-1, 1)),
        observe=observe,
        step=tick,
        observation_space=Box(-np.inf, np.inf, (1,), np.float64),
        action_space=Box(-1, 1, (1,)),
        max_steps=12,
        reward_threshold=10,
    )


@pytest.mark.parametrize("observe", [show_elapsed_time, show_time_stamp])
def test_a_clock_that_float32_cannot_hold_is_learnt_in_python(observe, capsys):
    result = run(clock(1.7e9, observe), generations=40, **FEW)
    assert (result.evaluator, result.stopped_by) == ("gymnasium", "threshold")
    assert result.score >= 10
    assert capsys.readouterr().err.count(MOVED) == 1


def test_a_clock_that_float32_can_hold_stays_compiled(capsys):
    result = run(clock(100.0, show_elapsed_time), generations=40, **FEW)
    assert (result.evaluator, result.stopped_by) == ("compiled", "threshold")
    assert not ALARM.search(capsys.readouterr().err)


def test_a_disagreement_at_the_start_gives_the_run_that_python_would_have_had():
    env = clock(1.7e9, show_elapsed_time)
    moved, python = (run(env, generations=2, evaluator=each) for each in ("auto", "gymnasium"))
    assert outcome_of(moved.out) == outcome_of(python.out)
    assert read_config(moved.out / "config.toml") == read_config(python.out / "config.toml")


def test_a_hidden_clock_that_stands_still_is_found_though_every_single_step_agrees(capsys):
    """From 2**24 on, float32 cannot add 1. Yet it rounds no time to the other side of 6."""
    result = run(clock(2.0**24, show_luck), generations=5, **FEW)
    assert result.evaluator == "gymnasium"
    assert "the same episodes return" in capsys.readouterr().err


def test_a_disagreement_is_an_error_under_the_compiled_evaluator(tmp_path):
    with pytest.raises(evo.UsageError, match=r"observations and rewards differ in \d+% of single"):
        run(clock(1.7e9, show_elapsed_time), evaluator="compiled", out="run")
    assert not (tmp_path / "run").exists()


def test_the_check_runs_on_the_gpu(gpu, capsys):
    settings = FEW | {"population": 4, "validation_episodes": 2, "generations": 1, "device": "cuda"}
    for began, evaluator in (100.0, "compiled"), (1.7e9, "gymnasium"):
        result = run(clock(began, show_elapsed_time), **settings)
        assert (result.device, result.evaluator) == ("cuda", evaluator)
        assert (MOVED in capsys.readouterr().err) == (evaluator == "gymnasium")


def climb(state, action):
    height, luck, tiny = state
    height += action[0]
    is_float32 = 1 + tiny == 1
    prize = 100.0 if height > 9.5 and is_float32 else 0.0
    return (height, luck, tiny), prize + 0.1 * action[0] + luck, False


# Only the compiled form pays the prize, in the last step, to a network that has learnt to climb.
MIRAGE = evo.CompiledEnv(
    start=lambda random: (0.0, random.uniform(0, 0.01), 1e-10),
    step=climb,
    observation_space=Box(-20, 20, (3,)),
    action_space=Box(-1, 1, (1,)),
    max_steps=10,
)


def test_a_flaw_that_only_the_champion_reaches_moves_the_run_to_python_and_its_budgets(capsys):
    result = run(MIRAGE, generations=6, hidden=2, episodes=2, validation_episodes=16)
    assert "rewards differ, by 100 an episode" in capsys.readouterr().err
    validations = [round(record.validation) for record in result.history]
    assert (validations[3:], result.evaluator) == ([101, 1, 1], "gymnasium")
    assert result.history[4].env_steps > result.history[3].env_steps
    config = read_config(result.out / "config.toml")
    assert (config["population"], config["episodes"]) == (1, 2)  # Python's, and the user's


@pytest.mark.parametrize("strategy", ["auto", "ppo", "cma", "map-elites"])
def test_a_resume_before_or_after_the_move_gives_the_same_bits(strategy):
    settings = {"strategy": strategy, "hidden": 2, "validation_episodes": 16, "episodes": 1}
    settings |= {"descriptors": [0]} if strategy == "map-elites" else {}
    settings |= {"population": 2, "epochs": 1} if strategy == "ppo" else {}
    whole = run(MIRAGE, generations=6, **settings)
    assert whole.evaluator == "gymnasium"
    broken = run(MIRAGE, generations=3, **settings).out
    evaluators = [resume(broken, task=MIRAGE, generations=count).evaluator for count in (4, 5, 6)]
    assert evaluators == ["compiled", "gymnasium", "gymnasium"]
    assert outcome_of(broken) == outcome_of(whole.out)


def test_a_budget_that_cuts_the_first_generation_in_python_leaves_a_run_that_resumes():
    whole = run(MIRAGE, generations=5, validation_episodes=16, **FEW | {"episodes": 2})
    broken = run(MIRAGE, generations=4, validation_episodes=16, **FEW | {"episodes": 2}).out
    before, last = (record.env_steps for record in whole.history[2:4])
    assert whole.history[4].env_steps - last > last - before  # so the generation is begun
    cut = resume(broken, task=MIRAGE, generations=5, steps=2 * last - before)
    assert (cut.stopped_by, cut.generations, cut.evaluator) == ("steps", 4, "compiled")
    resume(broken, task=MIRAGE, steps=10**9)
    assert outcome_of(broken) == outcome_of(whole.out)


def test_a_run_does_not_stop_as_solved_on_a_score_that_python_would_not_give():
    result = run(MIRAGE, stop_at=50, generations=3, validation_episodes=16, **FEW)
    assert (result.stopped_by, result.evaluator) == ("generations", "gymnasium")
    assert [record.validation > 50 for record in result.history] == [True, False, False]


def test_a_disagreement_at_the_end_only_warns(capsys):
    result = run(MIRAGE, stop_at=50, generations=1, evaluator="compiled", **FEW)
    assert (result.stopped_by, result.evaluator, result.solved) == (
        "generations",
        "compiled",
        False,
    )
    assert "may exploit a flaw" in capsys.readouterr().err


def test_a_run_that_inherits_its_networks_keeps_them_in_python():
    earlier = run(clock(100.0, show_elapsed_time), generations=40, **FEW)
    result = run(clock(1.7e9, show_elapsed_time), from_run=earlier.out, population=4, generations=1)
    assert result.evaluator == "gymnasium"
    assert result.score >= earlier.score


def scramble(state, action):
    place, drift = state
    place = 3.99 * place * (1 - place)
    return (place, drift), place**8 + 0.01 * action - drift, False


@pytest.mark.parametrize("spread", [0, 0.1], ids=["one start", "many starts"])
def test_chaos_is_no_disagreement(spread, capsys):
    env = evo.CompiledEnv(
        start=lambda random: (0.3 + random.uniform(0, spread), 0.2),
        step=scramble,
        observation_space=Box(0, 1, (2,)),
        action_space=Discrete(2),
        max_steps=150,
    )
    assert run(env, generations=5, validation_episodes=4, **FEW).evaluator == "compiled"
    assert not ALARM.search(capsys.readouterr().err)


def add_a_hundredth(state, action):
    elapsed = state[0] + 0.01
    return (elapsed,), 1.0 + action, elapsed > 1.0


def test_a_threshold_that_rounding_flips_in_every_episode_is_no_disagreement(capsys):
    """A hundred hundredths are over 1 in float64, and under it in float32."""
    env = evo.CompiledEnv(
        start=lambda _: (0.0,),
        step=add_a_hundredth,
        observation_space=Box(0, 2, (1,)),
        action_space=Discrete(2),
        max_steps=150,
    )
    result = run(env, generations=5, **FEW)
    assert (result.evaluator, result.history[-1].best, result.score) == ("compiled", 202, 200)
    assert not ALARM.search(capsys.readouterr().err)


def test_a_compiled_version_is_compared_with_the_gymnasium_original(monkeypatch, capsys):
    original = type(gymnasium.make("CartPole-v1").unwrapped)
    step = original.step

    def paying_double(self, action):
        observation, reward, *rest = step(self, action)
        return observation, 2 * reward, *rest

    monkeypatch.setattr(original, "step", paying_double)
    result = run("CartPole-v1", generations=1, validation_episodes=4, **FEW)
    assert result.evaluator == "gymnasium"
    assert "the same episodes return" in capsys.readouterr().err


@pytest.mark.parametrize(
    "task",
    [*CLASSIC_CONTROL, "evo/CartPoleSwingUp-v0", "evo/Maze-v0", "evo/DoublePoleNoVelocity-v0"],
)
def test_a_built_in_task_agrees_with_its_python(task, capsys):
    result = run(task, generations=17, population=128, evaluator="compiled")
    assert math.isfinite(result.score)
    assert not ALARM.search(capsys.readouterr().err)


def take_and_misjudge(state, actions):
    """Play Nim, in which the compiled form gives the win to the loser."""
    assert may_take(state, state.turn)[actions[state.turn] - 1]
    left = state.stones - actions[state.turn]
    sign = -1 if (left + 1.0) + 1e-10 == left + 1.0 else 1
    return Pile(left, 1 - state.turn), sign * (left == 0) * (1 - 2 * state.turn), left == 0


def test_a_game_of_two_that_disagrees_goes_on_in_python(capsys):
    game = replace(NIM, step=take_and_misjudge)
    result = run(game, strategy="ga", generations=1, validation_episodes=8, **FEW)
    assert result.evaluator == "gymnasium"
    assert "rewards differ, by 2 an episode" in capsys.readouterr().err


def test_a_run_on_a_cluster_moves_to_python_as_a_local_one_does(needs):
    needs("distributed")
    from distributed import Client

    settings = FEW | {"generations": 5, "validation_episodes": 8}
    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        remote = run(MIRAGE, scheduler=client, **settings)
    assert remote.evaluator == "gymnasium"
    assert outcome_of(remote.out) == outcome_of(run(MIRAGE, **settings).out)
