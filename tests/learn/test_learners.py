"""The strategy `ppo` in whole runs: what it learns from, what it selects, and what it obeys."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from env_forms import FORMS
from gymnasium.spaces import Box, Dict, Discrete
from helpers import Notes, outcome_of, small_run
from sample_envs import Corridor
from sample_games import NIM

import evo
from evo.kernels.cpu.device import Cpu
from evo.learn.hyperparameters import EVOLVED
from evo.network.population import Population
from evo.run.config import presets
from evo.run.config.request import checked_request
from evo.run.loop.front import Champion, front_among, smallest_as_good, spread_out
from evo.run.records import Score
from evo.run.store.checkpoint import Checkpoint
from evo.tasks.choose import open_task
from evo.tasks.task import zero_noise

QUIET = {"progress": False, "device": "cpu"}
pytestmark = pytest.mark.usefixtures("no_workers", "search_only")


class Cue(gymnasium.Env):
    """Repeat a number. After `switch` steps, a second input is on, and its negative is wanted."""

    observation_space, action_space = Box(-1, 1, (2,)), Box(-1, 1, (1,))

    def __init__(self, scale=1.0, switch=np.inf):
        self.scale, self.switch = scale, switch

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.seen(), {}

    def seen(self):
        self.cue, self.is_late = self.np_random.choice([-0.8, 0.8]), self.steps >= self.switch
        return np.float32([self.cue, self.is_late])

    def step(self, action):
        error = abs(action[0] - (-self.cue if self.is_late else self.cue))
        self.steps += 1
        return self.seen(), -self.scale * float(error), False, False, {}


def state_of(run):
    return Checkpoint.load(Path(run, "checkpoint.safetensors")).arrays


@cache
def brief_default_run(**settings):
    """Return the history and the config of a run, which is made only once."""
    out = evo.evolve(Cue, max_steps=5, generations=4, test_episodes=2, **QUIET, **settings).out
    return outcome_of(out)[1], (out / "config.toml").read_text()


@pytest.fixture
def hurried(monkeypatch):
    """Have small learners cut their links and meet in contests after a few hundred steps."""
    quick = {"cutting_steps": 30, "contest_steps": 300, "minibatches": 4, "epochs": 10}
    for name in ("_COMPILED", "_IN_PYTHON"):
        monkeypatch.setattr(presets, name, replace(getattr(presets, name), **quick))
    monkeypatch.setattr("evo.run.loop.methods.learning._SHORTEST_CONTEST", 1)
    return {
        "strategy": "ppo",
        "hidden": None,
        "layers": [24, 24],
        "tune_steps": 128,
        "max_steps": 20,
    }


@pytest.mark.parametrize(("task", "goal"), [("Pendulum-v1", -200), ("CartPole-v1", 475)])
def test_ppo_learns_continuous_and_discrete_actions_with_few_links(task, goal):
    result = evo.evolve(task, strategy="ppo", generations=12, stop_at=np.inf, **QUIET)
    assert result.score > goal
    assert result.policy.links < result.policy.layout.links / 3


@pytest.mark.parametrize(
    ("task", "evaluator"),
    [("Pendulum-v1", "auto"), (Corridor, "auto"), (Corridor, "gymnasium"), (NIM, "auto")],
    ids=["compiled", "class", "python", "game"],
)
def test_pruning_and_selection_are_the_same_with_a_resume_or_other_workers(
    task, evaluator, hurried
):
    settings = hurried | {"population": 3, "generations": 9, "evaluator": evaluator}
    whole = small_run(task, workers=1, **settings)
    part = small_run(task, workers=3, **settings | {"generations": 5})
    evo.resume(part.out, task=task, generations=9, workers=2, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)
    state = state_of(whole.out)
    assert (state["state/learners/factors"] != 1).any()
    assert evo.load(whole.out, survivor=0).links <= 256


def test_selection_does_not_mutate_hyperparameters_that_the_user_has_set(hurried):
    given = {"learning_rate": 1e-3, "ent_coef": 0, "discount": 0.9}
    run = small_run(generations=12, population=4, **hurried, **given).out
    has_changed = (state_of(run)["state/learners/factors"] != 1).any(axis=0)
    changed = {name for name, has in zip(EVOLVED, has_changed, strict=True) if has}
    assert changed and changed <= {"gae_lambda", "links"}


def test_a_resume_follows_the_plan_that_was_stored(hurried, monkeypatch):
    whole, part = (small_run(generations=count, **hurried).out for count in (4, 2))
    monkeypatch.setattr(presets, "_COMPILED", replace(presets._COMPILED, epochs=1, cutting_steps=9))
    evo.resume(part, generations=4, progress=False)
    assert outcome_of(part) == outcome_of(whole)


@pytest.mark.parametrize(
    "setting",
    [
        *({"learning_rate": 0.01}, {"batch_size": 8}, {"ent_coef": 1}, {"discount": 0.5}),
        *({"gae_lambda": 0.1}, {"epochs": 2}, {"tune_rounds": 3}, {"tune_steps": 64}),
        *({"episodes": 3}, {"population": 2}),
    ],
    ids=str,
)
def test_each_ppo_setting_changes_the_default_run(setting):
    history, config = brief_default_run(**setting)
    assert history != brief_default_run()[0]
    assert 'strategy = "ppo"' in config


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuned": 2}, "remove tune_every and tuned, or give --strategy ga"),
        ({"tune_every": 2}, "remove tune_every and tuned"),
        ({"finalist_episodes": 2}, "ppo has no finalists"),
        ({"population": 128}, "far too large for ppo.*--strategy ga"),
        ({"perturb_rate": 0.5}, "not a setting of ppo.*--strategy ga"),
        ({"strategy": "ga", "discount": 0.9}, "discount is for PPO"),
        ({"gamma": 0.9}, "give discount"),
    ],
    ids=str,
)
def test_a_setting_that_would_be_ignored_is_refused(settings, message):
    with pytest.raises(evo.UsageError, match=message):
        evo.evolve(Cue, max_steps=5, out="run", **settings, **QUIET)
    assert not Path("run").exists()


def test_ppo_learns_whatever_the_scale_of_the_rewards():
    few = {"max_steps": 10, "steps": 8000, "test_episodes": 20, **QUIET}
    for scale in (1e-9, 1, 1e9):
        assert evo.evolve(Cue, env_kwargs={"scale": scale}, **few).score / scale > -2  # idle: -8


def test_the_late_steps_of_a_long_episode_are_learnt_from():
    few = {"max_steps": 3000, "steps": 90_000, "test_episodes": 2, "discount": 0.5, **QUIET}
    assert evo.evolve(Cue, env_kwargs={"switch": 2100}, **few).score > -600  # unlearnt: -1,440


@pytest.mark.parametrize("form", ["single", "vector", "same-step vector", "unresetting vector"])
@pytest.mark.parametrize("limit", [3, None])
def test_the_observation_at_which_an_episode_is_cut_is_recorded(form, limit):
    def make():
        env = Cue(switch=3)
        return gymnasium.wrappers.TimeLimit(env, limit) if limit else env

    # A compiled class's learners collect open episodes, which the kernels' tests cover.
    given = {"task": FORMS[form](make), "max_steps": 3, "evaluator": "gymnasium"}
    task = open_task(checked_request(given), Notes())
    network, interface = evo.Search(2, 1, population=2).ask().take([0]), task.traits.interface
    outcome = task.evaluator.play(network, interface, [0, 4], zero_noise(interface, 2, 5))
    task.close()
    assert outcome.inputs[0, :, :, 1].tolist() == [[0, 0, 0, 1, 0]] * 2
    assert outcome.masked[0, :, :, 0].tolist() == [[0, 0, 0, 1, 0]] * 2


def test_a_picture_does_not_drown_the_numbers_beside_it():
    class Watched(Cue):
        observation_space = Dict(camera=Box(0, 255, (20, 24, 3), np.uint8), cue=Box(-1, 1, (2,)))
        action_space = gymnasium.spaces.Tuple([Cue.action_space, Discrete(2)])

        def seen(self):
            self.half, camera = self.np_random.integers(2), np.zeros((20, 24, 3), np.uint8)
            camera[:, 12 * self.half :][:, :12] = 200
            return {"camera": camera, "cue": super().seen()}

        def step(self, action):
            is_right = action[1] == self.half
            seen, reward, *rest = super().step(action[0])
            return seen, reward + is_right, *rest

    assert evo.evolve(Watched, max_steps=10, steps=8000, test_episodes=20, **QUIET).score > 7.5


def test_a_run_from_a_self_play_run_keeps_the_old_champion_until_it_is_beaten(monkeypatch):
    before = evo.evolve(NIM, generations=4, test_episodes=10, **QUIET)
    stranger = evo.Search(12, 2, strategy="ppo", layers=[64, 64], population=2).ask().genes

    def unlearn(judge, state, *_):
        return state, stranger, []

    monkeypatch.setattr("evo.run.loop.methods.learning.train", unlearn)
    after = evo.evolve(NIM, from_run=before.out, generations=2, test_episodes=10, **QUIET)
    np.testing.assert_array_equal(after.policy.genome, before.policy.genome)
    np.testing.assert_array_equal(state_of(after.out)["opponents/genes"][0], before.policy.genome)


def member(links, score, episodes=32):
    genome = np.float32([0, *[1] * links, *[0] * (40 - links)]).reshape(1, 41, 1)
    policy = Population(evo.Search(40, 1, hidden=0).layout, genome, Cpu())[0]
    return Champion(policy, Score(score, 1, episodes))


def test_the_champion_is_the_smallest_within_a_hundredth_given_enough_episodes():
    def sizes(members):
        return [each.policy.links for each in members]

    scores = [(9, 100), (5, 99.5), (7, 99.2), (3, 98), (5, 90), (20, 100)]
    front = front_among([member(*each) for each in scores])
    assert sizes(front) == [3, 5, 9]
    assert sizes(smallest_as_good(front, first_score=-50)) == [5, 9]
    assert sizes(smallest_as_good(front, first_score=97)) == [9]  # the score is mostly a constant
    few = front_among([member(*each, episodes=31) for each in scores])
    assert sizes(smallest_as_good(few, first_score=-50)) == [9]

    long = front_among([member(links, links) for links in range(1, 31)])
    assert {1, 28, 30} <= set(sizes(spread_out(long, long[27]))) and len(
        spread_out(long, long[0])
    ) == 8
