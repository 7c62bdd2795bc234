"""The default search for a compiled class: frugal at first, then faster, and at last shrinking."""

import json
from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import outcome_of

import evo
from evo.kernels.cpu.device import Cpu
from evo.learn import thinning
from evo.learn.hyperparameters import Hyperparameters
from evo.learn.learners import Learners
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.run.config.planner import make_plan
from evo.run.config.request import checked_request
from evo.run.loop.methods import shrinking
from evo.run.loop.stopping import Progress, has_plateaued
from evo.run.records import Record, Score
from evo.run.store.checkpoint import Checkpoint
from evo.search.limits import Hardware
from evo.search.operators import Operators
from evo.tasks.traits import Cost, Kind, Traits

pytestmark = pytest.mark.usefixtures("no_workers", "search_only")

LAPTOP = Hardware("cpu", default_population=1024, free_bytes=2**33, host_bytes=2**33)
IN_PYTHON = Traits(Kind.ENVIRONMENT, Cost.PYTHON, Interface.of_vectors(6, 2), max_steps=200)
COMPILED = replace(IN_PYTHON, cost=Cost.ON_DEVICE, is_compiled_class=True)
HURRIED = {"frugal_steps": 4000, "evolve_after": 2, "tune_rounds": 4, "tune_steps": 512}
run = partial(evo.evolve, progress=False, device="cpu", test_episodes=20, layers=[16, 8], **HURRIED)


class Sign(gymnasium.Env):
    """Pay for naming the sign of the first of four numbers, which one path of links can do."""

    observation_space, action_space = Box(-1, 1, (4,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn, self.numbers = 0, self.np_random.uniform(-1, 1, 4)
        return self.numbers.astype(np.float32), {}

    def step(self, action):
        reward = float((self.numbers[0] > 0) == (action == 1))
        self.turn, self.numbers = self.turn + 1, self.np_random.uniform(-1, 1, 4)
        return self.numbers.astype(np.float32), reward, self.turn == 20, False, {}


@pytest.fixture(autouse=True)
def _brief_cuts(monkeypatch):
    monkeypatch.setattr(shrinking, "_RECOVERY", 3)
    monkeypatch.setattr("evo.run.config.budgets._VALIDATION_STEPS", 2**10)
    monkeypatch.setattr(thinning, "_STEPS", 20)


def plan_for(traits=COMPILED, **settings):
    return make_plan(checked_request({"task": Sign} | settings), traits, LAPTOP)


def test_a_compiled_class_begins_with_the_plan_that_python_would_get():
    compiled, python = plan_for(), plan_for(IN_PYTHON)
    assert list(map(str, compiled.phases)) == ["ppo", "faster ppo", "ga"]
    first = compiled.phases[0]
    assert replace(first, until=first.until._replace(most_steps=None)) == python.phases[0]
    assert replace(compiled.settings, frugal_steps=0) == python.settings
    assert compiled.starts_small and compiled.stopping == python.stopping


@pytest.mark.parametrize("budget", [{"steps": 20_000}, {"time_limit": 60}, {"workers": 7}])
def test_no_budget_changes_the_phases(budget):
    assert plan_for(**budget).phases == plan_for().phases


@pytest.mark.parametrize("strategy", ["ga", "ppo", "cma"])
def test_a_named_strategy_is_planned_as_for_any_compiled_task(strategy):
    by_hand = replace(COMPILED, is_compiled_class=False)
    assert plan_for(strategy=strategy).phases == plan_for(by_hand, strategy=strategy).phases


def test_the_stored_settings_and_plan_give_the_same_phases():
    plan = plan_for()
    again = plan_for(**plan.settings.flat() | {"task": Sign})
    assert again.phases[-1] == plan.phases[-1]
    restored = again.restored(json.loads(json.dumps(plan.stored())))
    assert [replace(p, options={}) for p in restored.phases] == [
        replace(p, options={}) for p in plan.phases
    ]


def test_settings_hold_in_every_phase_or_are_refused():
    given = {"epochs": 3, "ent_coef": 0.5, "tune_steps": 2048, "population": 2, "episodes": 5}
    plan = plan_for(links=40, **given)
    for phase in plan.phases[:2]:
        own = phase.learning
        assert (own.epochs, own.choice_ent_coef, own.most_steps) == (3, 0.5, 2048)
        assert phase.population == 2
    assert [phase.episodes for phase in plan.phases[1:]] == [5, 5]
    assert not plan.phases[-1].shrinking_stall
    assert list(map(str, plan_for(evolve_after=0).phases)) == ["ppo", "faster ppo"]
    assert not plan_for(frugal_steps=0).starts_small
    with pytest.raises(evo.UsageError, match="frugal_steps is for ppo"):
        plan_for(strategy="ga", frugal_steps=5)


def test_the_faster_learners_must_stall_for_longer_in_a_longer_run():
    def has_stalled(rising, flat):
        scores = [*range(rising), *[rising] * flat]
        history = [Record(0, 0, 0, 0, 0, score, 0, 0, 10**7, 0) for score in scores]
        return has_plateaued(plan_for().phases[1].until, Progress(history, 0, 0, Score(1, 0, 1)))

    assert [has_stalled(20, 40), has_stalled(100, 40), has_stalled(100, 110)] == [True, False, True]


def test_rescaling_binary_inputs_leaves_the_networks_as_they_were():
    layout, interface = Layout(3, 4, 2, layers=(4,)), Interface.of_vectors(3, 2)
    actors = Operators(layout, Cpu(1), 0).initialise(1)
    learners = Learners.new(actors, np.ones(1, bool), interface, Hyperparameters(), 0)
    learners.state["input_moments"][0] = [0.02, 0.5, 0.1], [0.02, 0.5, 0.05]
    before = learners.networks().genes
    learners.change_flag_deviation(0.5)
    np.testing.assert_allclose(learners.scaling()[1], [[2, 2, 5]], rtol=1e-6)
    np.testing.assert_allclose(learners.networks().genes, before, rtol=1e-5, atol=1e-6)


def test_a_class_stops_by_itself_with_few_links_whatever_the_resumes_and_workers():
    whole = run(Sign, workers=2, patience=4)
    assert (whole.evaluator, whole.stopped_by) == ("compiled", "patience")
    assert whole.score > 19 and whole.policy.links <= 12

    _, faster, bred = Checkpoint.load(whole.out / "checkpoint.safetensors").header["phase_starts"]
    broken = run(Sign, workers=1, patience=4, generations=faster).out
    for generations in sorted({faster + 1, bred + 5, whole.generations}):
        evo.resume(broken, generations=generations, progress=False)
    assert outcome_of(broken) == outcome_of(whole.out)


@pytest.mark.parametrize(
    "settings", [{"links": 50}, {"hidden": 4, "layers": None}, {"population": 2}]
)
def test_all_three_phases_run_with_other_links_nodes_or_populations(settings):
    result = run(Sign, workers=1, patience=2, **settings)
    assert len(Checkpoint.load(result.out / "checkpoint.safetensors").header["phase_starts"]) == 3
    assert result.score > 18 and result.policy.links <= settings.get("links", np.inf)


def test_a_run_from_an_earlier_champion_keeps_its_score_with_fewer_links():
    earlier = run(Sign, workers=1, steps=20_000)
    later = run(Sign, workers=1, patience=2, from_run=earlier.out)
    assert later.score >= earlier.score - 0.5 and later.policy.links < earlier.policy.links
