"""What a run will do, asked for without running anything."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from evo.errors import UsageError
from evo.network.interface import Interface
from evo.network.spaces import Choices, Numbers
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
    "twin": Traits(Kind.ENVIRONMENT, Cost.ON_DEVICE, MOTORS, False, 1000, 3800, False, 3000),
    "envpool": Traits(Kind.ENVIRONMENT, Cost.NATIVE_BATCHES, BUTTONS, max_steps=1000),
    "function": Traits(Kind.FUNCTION, Cost.PYTHON, MOTORS, deterministic=True),
    "table": Traits(Kind.TABLE, Cost.ON_DEVICE, BUTTONS, rows=(1000, 300)),
}


def never_called(*_):
    raise AssertionError("planning must not run or compile anything")


@pytest.fixture(autouse=True)
def _no_kernels(monkeypatch):
    monkeypatch.setattr(Dispatcher, "compile", never_called)
    monkeypatch.setattr(Dispatcher, "__call__", never_called)


def plan_for(name, hardware=LAPTOP, **settings):
    task = {"task": "rows.csv", "target": "y"} if name == "table" else {"task": never_called}
    return make_plan(checked_request(task | settings), TASKS[name], hardware)


def outline(plan):
    return [(str(p), p.population, p.fine_tuning and p.fine_tuning.every) for p in plan.phases]


@pytest.mark.parametrize(
    ("name", "phases", "episodes", "finalists", "patience"),
    [
        ("compiled", [("ga", 1024, 100)], (4, 512, 100), Finalists(64, 32), 250),
        ("maze", [("map-elites", 256, None)], (1, 1, 1), None, 1000),
        ("game", [("ppo", 2, None), ("ga", 128, 8)], (5, None, None), Finalists(16, 20), 60),
        ("robot", [("ppo", 2, None), ("ga", 128, 8)], (1, None, None), (16, 4), 60),
        ("twin", [("cma on direct links", 32, None), ("ppo", 4, None)], (32, 128, 100), None, 40),
        ("envpool", [("ga", 512, 8)], (1, 100, 100), Finalists(64, 4), 60),
        ("function", [("ga", 256, None)], (1, 1, 1), None, 100),
        ("table", [("rewire", 16, None)], (None, None, 300), None, 10),
    ],
)
def test_the_plan_for_each_kind_of_task(name, phases, episodes, finalists, patience):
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
    assert [replace(p, options={}) for p in again.phases] == [
        replace(p, options={}) for p in plan.phases
    ]


@pytest.mark.parametrize(
    ("name", "settings", "phases"),
    [
        ("robot", {"fresh_every": 4}, [("cma on direct links", 32, None), ("ga", 128, 8)]),
        ("robot", {"evolve_after": 0}, [("ppo", 2, None)]),
        ("robot", {"strategy": "ga"}, [("ga", 128, None)]),
        ("robot", {"population": 24}, [("ga", 24, 8)]),
        ("robot", {"perturb_rate": 0.5}, [("ga", 128, 8)]),
        ("robot", {"opening": 5, "from_run": "earlier"}, [("ga", 128, 8)]),
        ("robot", {"opening": 0, "tune_every": 0}, [("ga", 128, None)]),
        ("twin", {"layers": [32]}, [("ppo", 4, None)]),
        ("twin", {"population": 64}, [("ga", 64, 100)]),
        ("maze", {"tune_every": 3}, [("ga", 1024, 3)]),
    ],
)
def test_auto_gives_way_to_what_the_user_asks_for(name, settings, phases):
    assert outline(plan_for(name, **settings)) == phases


def test_fine_tuning_alternates_its_noise_and_restarts_every_fourth_time():
    tuning = plan_for("game", population=128).phases[-1].fine_tuning
    due = {n + 1: phase for n in range(40) if (phase := tuning.phase_in(n))}
    assert {n: (p.from_scratch, p.schedule.first_noise) for n, p in due.items()} == {
        8: (1, 1.0),
        16: (None, 0.5),
        24: (None, 1.5),
        32: (None, 0.5),
        40: (5, 1.0),
    }


def test_patience_is_shorter_at_a_threshold_whose_margin_cannot_be_cleared():
    for score, reason in [(0.69, None), (0.71, "patience")]:
        history = [Record(n, 0, 0, 0, 0, score, 0, 0, 0, 0) for n in range(1, 17)]
        stopping = plan_for("game").stopping
        assert spent_budget(stopping, Progress(history, 0, 0, Score(score, 0.45, 1000))) == reason


def test_learners_with_a_time_limit_go_on_past_the_threshold():
    given = {}, {"time_limit": 60}, {"time_limit": 60, "stop_at": 10}
    assert [plan_for("twin", **each).stopping.target for each in given] == [3800, None, 10]


def test_a_plan_says_its_budgets_in_a_line():
    assert plan_for("compiled", time_limit=60).budgets() == (
        "4 training, 512 validation and 100 test episodes; 64 finalists play 32 more; "
        "PPO fine-tuning every 100 generations; until a score of 475 or 60 s"
    )


def test_what_cannot_be_done_is_refused_by_the_planner():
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
