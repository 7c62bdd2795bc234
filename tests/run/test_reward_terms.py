"""Named reward terms, from a step to the history, the plot and the report."""

import csv
import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
import term_envs
from helpers import outcome_of, small_flags, small_run
from term_envs import HOMING, NAMES, Homing, homing, summed_step

import evo
from evo.report.curves import Curves
from evo.report.fitness_plot import fitness_picture
from evo.run.loop.scoring import episode_seeds
from evo.run.records import Record
from evo.run.store.directory import RunDirectory

FORMS = {
    "compiled": {"task": HOMING},
    "compiled, in Python": {"task": HOMING, "evaluator": "gymnasium"},
    "compiled class": {"task": Homing},
    "gymnasium": {"task": Homing, "evaluator": "gymnasium"},
}
BRIEF = {"population": 8, "generations": 3, "validation_episodes": 6, "test_episodes": 5}
NASTY = '=1+$\\x{$,"a"\n\r'

pytestmark = pytest.mark.usefixtures("no_workers")


def own_terms(policy, env, seeds):
    totals = dict.fromkeys(NAMES, 0)
    for seed in seeds:
        (observation, _), is_over = env.reset(seed=seed), False
        while not is_over:
            observation, reward, *endings, info = env.step(policy(observation))
            assert reward == pytest.approx(sum(info["reward_terms"].values()))
            for name, term in info["reward_terms"].items():
                totals[name] += term / len(seeds)
            is_over = any(endings)
    return pytest.approx(totals, abs=1e-4)


def assert_terms_add_up(history):
    for record in history:
        assert sum(record.reward_terms.values()) == pytest.approx(record.validation, abs=1e-4)


def assert_terms_are_true(result):
    validation, test = episode_seeds(0, "validation", 6), episode_seeds(0, "test", 5)
    assert result.history[-1].reward_terms == own_terms(result.policy, HOMING.make(), validation)
    assert result.details["reward_terms"] == own_terms(result.policy, HOMING.make(), test)
    assert_terms_add_up(result.history)


@pytest.mark.parametrize("form", FORMS)
def test_the_terms_are_those_of_the_champions_own_episodes(form):
    result = small_run(**FORMS[form], **BRIEF)
    assert (result.evaluator == "compiled") == ("evaluator" not in FORMS[form])
    assert_terms_are_true(result)
    for history in (
        RunDirectory(result.out).read_history(),
        pickle.loads(pickle.dumps(result)).history,
    ):
        assert [r.reward_terms for r in history] == [r.reward_terms for r in result.history]


def test_a_gpu_adds_up_the_reward_terms(gpu):
    result = small_run(HOMING, device="cuda", **BRIEF)
    assert result.device == "cuda"
    assert_terms_are_true(result)


@pytest.mark.parametrize("strategy", ["ga", "map-elites", "ppo"])
@pytest.mark.usefixtures("search_only")
def test_naming_the_terms_changes_neither_the_search_nor_its_cost(strategy):
    given = {"describe": lambda state: (state[0], 1.0)} if strategy == "map-elites" else {}
    named, plain = (
        small_run(homing(step, **given), strategy=strategy, generations=3)
        for step in (term_envs.step, summed_step)
    )
    np.testing.assert_array_equal(named.policy.genome, plain.policy.genome)
    assert [row[:-1] for row in named.history] == [row[:-1] for row in plain.history]
    assert_terms_add_up(named.history)
    assert "reward_terms" not in plain.details
    assert Path(plain.out, "history.csv").read_text().partition("\n")[0].endswith(",seconds")
    if given:
        assert (named.out / "archive.csv").read_text() == (plain.out / "archive.csv").read_text()


@pytest.mark.usefixtures("search_only")
def test_the_terms_follow_a_resized_validation_through_a_resume(monkeypatch):
    counts = []

    def growing(steps, *_):
        counts.append((3, 9, 2)[min(steps // 450, 2)])
        return counts[-1]

    monkeypatch.setattr("evo.run.loop.episodic.growing_validation_episodes", growing)
    settings = {"task": Homing, "evaluator": "gymnasium", "strategy": "ppo"}
    settings |= {"validation_episodes": "auto", "episodes": "auto"}
    whole = small_run(generations=8, **settings)
    early = small_run(generations=2, **settings)
    assert {9, 2} <= set(counts)
    evo.resume(early.out, generations=8, progress=False)
    assert outcome_of(early.out) == outcome_of(whole.out)
    assert_terms_add_up(whole.history)


def test_a_run_from_before_its_task_named_terms_gains_their_columns():
    early = small_run(homing(summed_step), **BRIEF)
    shutil.copytree(early.out, "plain")
    named = evo.resume(early.out, task=HOMING, generations=5, progress=False)
    plain = evo.resume("plain", task=homing(summed_step), generations=5, progress=False)
    assert [row[:-1] for row in named.history] == [row[:-1] for row in plain.history]
    history = RunDirectory(named.out).read_history()
    assert [list(record.reward_terms) for record in history] == [[]] * 3 + [NAMES] * 2
    assert_terms_add_up(history[3:])
    assert len(named.plot().axes) == 4


def test_the_terms_go_on_when_a_run_moves_to_python(monkeypatch):
    def compared(comparison, evolution):
        return "it is on trial" if evolution.judge.generation == 4 else None

    monkeypatch.setattr("evo.run.checking._compared", compared)
    result = small_run(HOMING, **BRIEF | {"generations": 6})
    assert result.evaluator == "gymnasium"
    assert_terms_are_true(result)


class Taxed(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward - 1


def test_what_the_terms_leave_of_the_score_is_one_more_term():
    result = small_run(Homing, wrappers=[Taxed], **BRIEF)
    terms = result.history[-1].reward_terms
    assert terms["(other)"] == pytest.approx(-terms["alive"])
    assert_terms_add_up(result.history)


def test_a_step_may_give_terms_on_one_path_and_a_number_on_another():
    def step(state, action):
        if state[0] > 0:
            return state, -3.0, True
        return state, {"alive": 1.0}, False

    result = small_run(homing(step), stop_at=9, **BRIEF)
    assert result.evaluator == "compiled"
    assert list(result.history[-1].reward_terms) == ["alive", "(other)"]
    assert_terms_add_up(result.history)


@pytest.mark.parametrize("evaluator", ["auto", "gymnasium"])
@pytest.mark.parametrize("terms", ["text", {"nested": {"a": 1}}])
def test_reward_terms_that_are_not_numbers_are_ignored(terms, evaluator):
    result = small_run(term_envs.Unnamed, env_kwargs={"given": terms}, evaluator=evaluator, **BRIEF)
    assert (result.evaluator == "compiled") == (evaluator == "auto")
    assert not result.history[-1].reward_terms


def test_terms_without_names_or_in_a_game_of_two_are_refused():
    unnamed = homing(lambda state, action: (state, {0: action[0]}, False))
    assert "constant strings as their names" in evo.check(unnamed).obstacles[0].remedy
    game = replace(
        homing(lambda state, actions: (state, {"a": actions[0][0]}, False)),
        players=2,
        observe=lambda state, player: state,
    )
    with pytest.raises(evo.EvoError, match="reward terms are for one player"):
        small_run(game)


def test_the_report_gives_the_terms(evolve):
    flags = "term_envs:HOMING", *small_flags(**BRIEF)
    figures = json.loads(evolve("run", *flags, "--json").out)
    assert sum(figures["reward_terms"].values()) == pytest.approx(figures["score"], abs=1e-4)
    assert "reward terms    alive 8, bonus " in evolve("run", *flags).out


def test_odd_names_of_terms_stay_plain_text_in_the_history_and_the_plot():
    result = small_run(homing(lambda x, a: (x, {NASTY: a[0], "_links": -1.0}, False)), **BRIEF)
    with Path(result.out, "history.csv").open(newline="") as file:
        assert next(csv.reader(file))[-2:] == [f"reward/{NASTY}", "reward/_links"]
    assert list(RunDirectory(result.out).read_history()[0].reward_terms) == [NASTY, "_links"]
    legends = (axes.get_legend() for axes in result.plot().axes[1:-1])
    labels = {text.get_text().split()[0] for legend in legends for text in legend.get_texts()}
    assert labels == {'=1+$\\x{$,"a"\\n\\r', "_links"}
    ElementTree.parse(evo.plot(result.out, out="curves.svg"))


def test_the_smallest_of_many_terms_share_a_line():
    record = Record.of([1] * 10, {f"term {number}": number for number in range(40)})
    lines = fitness_picture([Curves.of("run", [record], {}, {})], "generations").axes[1].lines
    assert (len(lines), lines[0].get_label()) == (14, " term 39  39")
    assert sum(line.get_ydata()[0] for line in lines) == sum(range(40))
