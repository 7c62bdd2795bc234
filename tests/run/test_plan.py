"""The planner's choices for each kind of task, checked without running anything."""

import json
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest

from evo.errors import UsageError
from evo.network.interface import Interface
from evo.network.spaces import Choices, Numbers
from evo.run.config.description import plan_rows
from evo.run.config.plan import Finalists
from evo.run.config.planner import make_plan
from evo.run.config.request import checked_request, without_defaults
from evo.run.loop.stopping import Progress, spent_budget
from evo.run.records import Record, Score
from evo.search.limits import Hardware
from evo.tasks.traits import Cost, Kind, Traits

LAPTOP = Hardware("cpu", default_population=1024, free_bytes=2**33, host_bytes=2**33)
MOTORS = Interface.of_vectors(11, 3)
BUTTONS = Interface(Numbers.unbounded(4), Choices(np.array(2), np.array(0)))
TASKS = {
    "compiled": Traits(Kind.ENVIRONMENT, Cost.ON_DEVICE, BUTTONS, max_steps=500, threshold=475),
    "maze": Traits(Kind.ENVIRONMENT, Cost.ON_DEVICE, MOTORS, True, 400, gives_descriptors=True),
    "game": Traits(Kind.ENVIRONMENT, Cost.PYTHON, BUTTONS, max_steps=200, threshold=0.7),
    "robot": Traits(Kind.ENVIRONMENT, Cost.PYTHON, MOTORS, max_steps=1000),
    "compiled robot": Traits(
        Kind.ENVIRONMENT, Cost.ON_DEVICE, MOTORS, False, 1000, 3800, False, 3000
    ),
    "envpool": Traits(Kind.ENVIRONMENT, Cost.NATIVE_BATCHES, BUTTONS, max_steps=1000),
    "function": Traits(Kind.FUNCTION, Cost.PYTHON, MOTORS, deterministic=True),
    "table": Traits(Kind.TABLE, Cost.ON_DEVICE, BUTTONS, rows=(1000, 300)),
}


def never_called(*_):
    raise AssertionError("planning must not run or compile anything")


@pytest.fixture(autouse=True)
def _no_kernels(monkeypatch):
    monkeypatch.setattr("evo.kernels.cpu.launching.Kernel.__call__", never_called)


def plan_for(name, hardware=LAPTOP, **settings):
    task = {"task": "rows.csv", "target": "y"} if name == "table" else {"task": never_called}
    return make_plan(checked_request(task | settings), TASKS[name], hardware)


def outline(plan):
    return [(str(p), p.population, p.tune_every) for p in plan.phases]


@pytest.mark.parametrize(
    ("name", "phases", "episodes", "finalists", "patience"),
    [
        ("compiled", [("ga", 1024, 100)], (4, 512, 100), Finalists(64, 32), 250),
        ("maze", [("map-elites", 256, None)], (1, 1, 1), None, 1000),
        ("game", [("ppo", 1, None), ("ga", 128, 8)], (None, None, None), Finalists(16, 20), 60),
        ("robot", [("ppo", 1, None), ("ga", 128, 8)], (None, None, None), (16, 4), 60),
        (
            "compiled robot",
            [("cma on direct links", 32, None), ("ppo", 2, None)],
            (32, 64, 100),
            None,
            60,
        ),
        ("envpool", [("ppo", 1, None), ("ga", 512, 8)], (None, None, None), Finalists(64, 4), 60),
        ("function", [("ga", 256, None)], (1, 1, 1), None, 100),
        ("table", [("rewire", 16, None)], (None, None, 300), None, 10),
    ],
)
def test_each_kind_of_task_gets_its_phases_episodes_and_patience(
    name, phases, episodes, finalists, patience
):
    plan = plan_for(name)
    settings = plan.settings
    assert outline(plan) == phases
    assert (settings.episodes, settings.validation_episodes, settings.test_episodes) == episodes
    assert (plan.phases[-1].finalists, plan.stopping.plateau.generations) == (finalists, patience)
    assert plan.warm_up == (name not in ("function", "table"))
    assert plan == plan_for(name)
    with pytest.raises(FrozenInstanceError):
        plan.warm_up = True


@pytest.mark.parametrize("name", sorted(TASKS.keys() - {"table"}))
def test_the_stored_settings_give_the_same_plan_on_other_hardware(name):
    plan, gpu = plan_for(name), Hardware("cuda", 65536, 2**36, 2**36)
    again = plan_for(name, gpu, **plan.settings.flat() | {"task": never_called})
    assert again.settings.flat() == plan.settings.flat()
    assert again.stopping == plan.stopping
    restored = again.restored(json.loads(json.dumps(plan.stored())))
    assert [replace(p, options={}) for p in restored.phases] == [
        replace(p, options={}) for p in plan.phases
    ]
    assert restored.tuning == plan.tuning


@pytest.mark.parametrize(
    ("name", "settings", "phases"),
    [
        ("robot", {"evolve_after": 0}, [("ppo", 1, None)]),
        ("robot", {"strategy": "ga"}, [("ga", 128, None)]),
        ("robot", {"population": 24}, [("ppo", 24, None), ("ga", 128, 8)]),
        ("robot", {"link_density": 0.5}, [("ppo", 1, None), ("ga", 128, 8)]),
        ("robot", {"descriptors": [0]}, [("map-elites", 32, None)]),
        ("compiled robot", {"opening": 5, "from_run": "earlier"}, [("ppo", 2, None)]),
        ("compiled robot", {"layers": [32]}, [("cma on direct links", 32, None), ("ppo", 2, None)]),
        ("compiled robot", {"population": 8, "opening": 0}, [("ppo", 8, None)]),
        ("maze", {"cells": 64, "population": 10}, [("map-elites", 10, None)]),
    ],
)
def test_auto_follows_the_task_and_the_goal_and_never_a_tuning_setting(name, settings, phases):
    assert outline(plan_for(name, **settings)) == phases


def test_evolution_after_the_learners_plays_the_episodes_that_were_asked_for():
    assert plan_for("game", episodes=8).phases[-1].episodes == 8


def test_a_gpu_gets_a_learner_for_each_multiprocessor():
    assert (
        plan_for("compiled robot", Hardware("cuda", 132 * 512, 2**36, 2**36)).settings.population
        == 132
    )


def test_a_budget_of_links_is_reached_before_patience_can_end_the_run():
    plan = plan_for("compiled robot", links=80)
    learning, fewest_steps = plan.phases[-1].learning, plan.stopping.plateau.fewest_steps
    assert learning.scheduled_links(plan.layout.links, 80, fewest_steps / 2) == 80


def test_patience_is_shorter_at_a_threshold_whose_margin_cannot_be_cleared():
    for score, reason in [(0.69, None), (0.71, "patience")]:
        history = [Record(n, 0, 0, 0, 0, score, 0, 0, 0, 0) for n in range(1, 17)]
        stopping = plan_for("game").stopping
        assert spent_budget(stopping, Progress(history, 0, 0, Score(score, 0.45, 1000))) == reason


def test_learners_with_a_time_limit_go_on_past_the_threshold():
    given = {}, {"time_limit": 60}, {"time_limit": 60, "stop_at": 10}
    assert [plan_for("compiled robot", **each).stopping.target for each in given] == [
        3800,
        None,
        10,
    ]


def test_a_plan_describes_its_budgets():
    assert list(plan_rows(plan_for("compiled", time_limit=60)))[2:] == [
        ("", "PPO fine-tunes the best every 100 generations"),
        (
            "scoring",
            "4 episodes for each network, and 32 more for the top 64; 512 to choose the champion; "
            "100 to test it",
        ),
        ("stops", "at a score of 475, or after 60 s"),
    ]


def test_the_planner_refuses_to_tune_a_function_or_to_exceed_the_memory():
    with pytest.raises(UsageError, match="has no gradient"):
        plan_for("function", tune_every=2)
    with pytest.raises(UsageError, match="would fit"):
        plan_for("compiled", population=2**24)


def test_a_large_population_keeps_its_parents_few_and_scores_its_finalists_longer():
    plan = plan_for("compiled", LAPTOP._replace(default_population=4096))
    stored = plan.settings.flat()
    assert plan.phases[0].finalists == Finalists(128, 64)
    assert (4096 * stored["parent_share"], 4096 * stored["elite_share"]) == (128, 16)
    assert "parent_share" not in without_defaults(stored, "es")


@pytest.mark.parametrize(
    ("inputs", "highest_rate", "ent_coef"),
    [(11, 0.01, 0.02), (32, 0.01, 0.02), (64, 0.005, 0.01), (348, 0.003, 0.006)],
)
def test_a_large_robot_gets_a_lower_learning_rate_and_entropy_bonus(inputs, highest_rate, ent_coef):
    traits = replace(TASKS["compiled robot"], interface=Interface.of_vectors(inputs, 8))

    def learning(**settings):
        request = checked_request({"task": never_called} | settings)
        return make_plan(request, traits, LAPTOP).phases[-1].learning

    assert (learning().highest_rate, learning().ent_coef) == pytest.approx((highest_rate, ent_coef))
    assert learning(ent_coef=0.05).ent_coef == 0.05


def test_a_board_game_is_cut_slowly_unless_it_has_a_budget_of_links_to_reach():
    def cutting_steps(turns, **settings):
        traits = Traits(Kind.ENVIRONMENT, Cost.ON_DEVICE, BUTTONS, max_steps=turns, has_rivals=True)
        request = checked_request({"task": never_called} | settings)
        return make_plan(request, traits, LAPTOP).phases[-1].learning.cutting_steps

    assert cutting_steps(42) > cutting_steps(42, links=100) == cutting_steps(3000)
