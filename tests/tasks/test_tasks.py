"""The ways to name a task, and the real environments."""

import json
import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import sample_envs
from helpers import SAMPLES, Notes, outcome_of, small_flags, small_run

import evo
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task

BRIEF = {"population": 4, "episodes": 1, "finalist_episodes": 1, "generations": 2}


def opened(task, **settings):
    notes = Notes()
    return open_task(checked_request({"task": task, **settings}), notes), notes


def what_plays(task, **settings):
    """Return what plays a task: its compiled version, its own class compiled, or Python."""
    with closing(opened(task, **settings)[0]) as own:
        if own.evaluator.name == "compiled":
            return "class" if own.traits.is_compiled_class else "built in"
        return own.evaluator.name


@pytest.mark.parametrize(
    ("task", "settings", "player"),
    [
        ("Pendulum-v1", {}, "built in"),
        ("Pendulum", {"max_steps": 50}, "built in"),
        ("Pendulum-v1", {"env_kwargs": {"g": 1.6}}, "class"),
        ("Pendulum-v1", {"wrappers": [sample_envs.Doubled]}, "class"),
        ("Pendulum-v1", {"evaluator": "gymnasium"}, "gymnasium"),
        (lambda: gymnasium.make("Pendulum-v1"), {}, "class"),
    ],
)
def test_only_an_unchanged_id_uses_its_compiled_version(no_workers, task, settings, player):
    assert what_plays(task, **settings) == player


@pytest.mark.parametrize("change", [{"entry_point": sample_envs.Corridor}, {"kwargs": {"g": 1}}])
def test_an_id_registered_anew_loses_its_compiled_version(monkeypatch, change):
    for name, value in change.items():
        monkeypatch.setattr(gymnasium.spec("Pendulum-v1"), name, value)
    assert what_plays("Pendulum-v1", evaluator="compiled") == "class"


def test_a_module_may_register_the_id(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("registers.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('Hall-v0', 'sample_envs:Endless', max_episode_steps=6, "
        "reward_threshold=5)"
    )
    result = small_run("registers:Hall-v0", workers=1, stop_at="auto")
    del gymnasium.registry["Hall-v0"]
    assert (result.score, result.stopped_by) == (6, "threshold")


def test_keywords_wrappers_and_the_time_limit_reach_the_environment_and_eval(evolve):
    flags = ["--env-arg", "offset=2.5", "--wrapper", f"{SAMPLES}:Doubled", "--max-steps", 9]
    done = evolve("run", f"{SAMPLES}:Endless", "--out=run", *flags, *small_flags(workers=1))
    assert done.status == 0
    assert evo.load("run").interface.scaling[0, 0] == pytest.approx(2.5, abs=0.3)
    replayed = evolve("eval", "run", "--json", "--workers=1")
    assert json.loads(replayed.out)["score"] == 2 * 9
    assert f"importing {SAMPLES}" in replayed.err


def test_an_environment_without_a_time_limit_gets_one_with_a_note(no_workers):
    assert "does not end is cut at 1,000 steps" in opened(sample_envs.Endless)[1][0]


def test_observations_near_a_thousand_are_learnt_and_the_scaling_is_saved(no_workers):
    result = small_run(sample_envs.Corridor, env_kwargs={"offset": 1000}, population=64, episodes=9)
    policy = evo.load(result.out)
    assert [policy([999.5]), policy([1000.5])] == [0, 1]
    assert evo.evaluate(result.out, workers=1).score == result.score


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("absent.py:Env", {}, "there is no file"),
        (str(SAMPLES), {}, "write .*:NAME"),
        (f"{SAMPLES}:Coridor", {}, "did you mean 'Corridor'"),
        ("no_such_module:Env", {}, "there is no module"),
        ("Pendulum-v1", {"env_kwargs": {"gravity": 1}}, "unexpected keyword argument 'gravity'"),
        (sample_envs.Corridor(), {}, "many are needed"),
        (sample_envs.xor_fitness, {}, "set inputs and outputs"),
        (sample_envs.xor_fitness, {"inputs": 2}, "both inputs and outputs"),
        (sample_envs.xor_fitness, {"inputs": 2, "outputs": 1, "max_steps": 5}, "for environments"),
        (dict, {}, "made a dict"),
        (sample_envs.Corridor, {"evaluator": "envpool"}, "EnvPool takes an id"),
    ],
)
def test_a_task_that_cannot_be_used_is_explained(task, settings, message, no_workers):
    with pytest.raises(evo.UsageError, match=message):
        evo.evolve(task, **settings)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("task", "settings", "module", "extra"),
    [
        ("LunarLander-v3", "", "Box2D", "box2d"),
        ("Hopper-v5", "", "mujoco", "mujoco"),
        ("CartPole-v1", "--evaluator=envpool", "envpool", "envpool"),
    ],
)
def test_a_missing_extra_prints_its_install_command(
    evolve, monkeypatch, no_workers, task, settings, module, extra
):
    for name in list(sys.modules):
        if name.startswith(f"gymnasium.envs.{extra}"):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, module, None)
    done = evolve("run", task, *settings.split())
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert f'pip install ".[{extra}]"' in done.err


def test_box2d_gives_one_result_for_any_number_of_workers(needs, capsys):
    needs("Box2D")
    few = BRIEF | {"max_steps": 100, "validation_episodes": 2}
    runs = [small_run("BipedalWalker-v3", workers=workers, **few) for workers in (1, 2)]
    assert outcome_of(runs[0].out) == outcome_of(runs[1].out)
    assert capsys.readouterr().err.count("a new one is built for each episode") == 2


def test_a_mujoco_task_improves_in_the_gymnasium_evaluator(needs, no_workers):
    needs("mujoco")
    history = small_run(
        "InvertedPendulum-v5", max_steps=100, population=64, evaluator="gymnasium"
    ).history
    assert history[-1].median > history[0].median


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", "Pendulum-v1"])
def test_envpool_plays_the_same_game_as_gymnasium(needs, name, no_workers):
    needs("envpool")
    tasks = [opened(name, evaluator=e, max_steps=20, workers=1)[0] for e in ("envpool", "auto")]
    interface = tasks[0].traits.interface
    population = evo.Search(interface.inputs, interface.outputs, hidden=2, population=3).ask()
    noise = np.random.default_rng(0).normal(0, 3, (300, 20, interface.outputs)).astype(np.float32)
    ours, theirs = (task.evaluator.play(population, interface, range(300), noise) for task in tasks)
    np.testing.assert_allclose(ours.rewards.sum(axis=2), ours.returns, rtol=1e-4)
    for task in tasks:
        task.close()
    for mine, other in [(ours.returns, theirs.returns), (ours.steps, theirs.steps)]:
        noise = np.sqrt((mine.var(axis=1) + other.var(axis=1)) / 300)
        assert (np.abs(mine.mean(axis=1) - other.mean(axis=1)) <= 4 * noise + 1e-9).all()


def test_an_envpool_run_is_scored_in_gymnasium(needs, capsys, no_workers):
    needs("envpool")
    result = small_run("CartPole-v1", evaluator="envpool", workers=1)
    assert result.evaluator == "envpool"
    assert result.score == evo.evaluate(result.out).score
    assert "a resume is not exact" in capsys.readouterr().err
