"""Stopping, by any means, loses nothing."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import sample_envs
from helpers import EVOLVE, SAMPLES, outcome_of, small_flags, small_run, wait_until

import evo
from evo.report.progress import Progress
from evo.run.config.request import checked_request
from evo.run.store.directory import RunDirectory
from evo.search.strategies.catalogue import STRATEGIES
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.toml_text import as_toml


@pytest.mark.parametrize(
    ("task", "evaluator"),
    [
        ("Pendulum-v1", "auto"),
        (f"{SAMPLES}:Corridor", "auto"),
        (f"{SAMPLES}:Corridor", "gymnasium"),
    ],
)
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(task, evaluator, no_workers):
    settings = {"workers": 1, "generations": 100, "checkpoint_seconds": 0.001, "tune_every": 30}
    settings |= {"evaluator": evaluator}
    whole = small_run(task, **settings)
    command = [*EVOLVE, "run", task, "--out=killed", *small_flags(**settings)]
    history = Path("killed/history.csv")
    for rows, delay in zip((0, 20, 60), np.random.default_rng(0).uniform(0, 0.01, 3), strict=True):
        with subprocess.Popen(command) as process:
            wait_until(Path("killed/checkpoint.safetensors").exists)
            wait_until(lambda rows=rows: history.read_text().count("\n") >= rows)
            time.sleep(delay)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        command = [*EVOLVE, "resume", "killed"]
    evo.resume("killed", progress=False)
    assert outcome_of("killed") == outcome_of(whole.out)


@pytest.mark.parametrize(
    "settings",
    [{"tune_every": 1, "tune_steps": 512}, {"strategy": "cma", "hidden": 16, "population": 256}],
)
def test_the_threads_that_blas_is_given_do_not_change_a_run(settings):
    """BLAS rounds by how it splits its work, and a run may resume where it has other threads."""
    for threads in "12":
        command = [*EVOLVE, "run", "Pendulum-v1", f"--out={threads}", *small_flags(**settings)]
        subprocess.run(command, env=os.environ | {"OPENBLAS_NUM_THREADS": threads}, check=True)
    assert outcome_of("1") == outcome_of("2")


@pytest.mark.parametrize("calls", [1, 2, 3, 4, 5, 7])
@pytest.mark.usefixtures("search_only")
def test_an_interrupt_anywhere_in_a_generation_saves_the_one_before(monkeypatch, evolve, calls):
    whole, play, countdown = small_run(), CompiledEvaluator.play, iter(range(calls, -99, -1))

    def interrupted(*args):
        if next(countdown) == 1:
            os.kill(os.getpid(), signal.SIGTERM)
        return play(*args)

    monkeypatch.setattr(CompiledEvaluator, "play", interrupted)
    stopped = evolve("run", "Pendulum-v1", "--out=run", *small_flags())
    assert stopped.status == 130
    assert "continue with: evolve resume run" in stopped.err
    assert json.loads(evolve("resume", "run", "--json").out)["score"] == whole.score
    assert outcome_of("run") == outcome_of(whole.out)


def test_a_full_disk_is_named_and_the_last_checkpoint_resumes(monkeypatch, evolve):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(
            Progress,
            "generation",
            lambda _, r, *__: r.generation < 3 or patch.setattr(os, "fsync", full),
        )
        done = evolve("run", "Pendulum-v1", "--out=run", *small_flags(checkpoint_seconds=1e-9))
    assert done.status == 1
    assert "cannot write run/checkpoint.safetensors: No space left on device" in done.err
    assert not list(Path("run").glob(".*"))
    evo.resume("run", progress=False)
    assert outcome_of("run") == outcome_of(small_run().out)


def test_a_folder_that_cannot_be_made_is_named(evolve):
    Path("file").touch()
    done = evolve("run", "CartPole-v1", "--out=file/run")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "cannot write file/run" in done.err


def test_two_processes_cannot_write_one_run():
    out = small_run().out
    before = outcome_of(out)
    with RunDirectory(out).locked():
        second = subprocess.run([*EVOLVE, "resume", out, "--generations=9"], capture_output=True)
    assert second.returncode == 2
    assert b"in use by a running process" in second.stderr
    assert outcome_of(out) == before


@pytest.mark.parametrize(
    "change", [{"population": 25}, {"seed": 1}, {"task": "CartPole-v1"}, {"add_rate": 0.5}]
)
@pytest.mark.usefixtures("search_only")
def test_a_setting_that_cannot_change_is_refused_by_name(change):
    out = small_run().out
    with pytest.raises(evo.UsageError, match=f"{next(iter(change))} cannot change on resume"):
        evo.resume(out, **change)


def test_edits_to_the_config_count_as_changes():
    config = small_run().out / "config.toml"
    config.write_text(config.read_text().replace("generations = 4", "generations = 6"))
    assert evo.resume(config.parent, progress=False).generations == 6
    config.write_text(config.read_text().replace("seed = 0", "seed = 1"))
    with pytest.raises(evo.UsageError, match="seed cannot change"):
        evo.resume(config.parent)


def test_a_finished_run_is_left_as_it_is_and_a_lost_history_comes_back(capsys):
    out = small_run().out
    before = outcome_of(out)
    (out / "history.csv").unlink()
    evo.resume(out, progress=False)
    assert outcome_of(out) == before
    assert "already ended, by generations" in capsys.readouterr().err
    with pytest.raises(evo.UsageError, match="as 4 are done"):
        evo.resume(out, generations=2)


def test_an_interrupted_resume_keeps_the_champions_score(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    done = small_run()
    monkeypatch.setattr(CompiledEvaluator, "play", interrupt)
    with pytest.raises(KeyboardInterrupt):
        evo.resume(done.out, generations=5, progress=False)
    assert evo.load(done.out).info["score"] == done.score


def test_a_resume_asks_again_for_a_task_that_no_file_can_hold():
    def fitness(population):
        return sample_envs.batched_xor_fitness(population)

    out = small_run(fitness, inputs=2, outputs=1, batched=True).out
    with pytest.raises(evo.UsageError, match="pass task= again"):
        evo.resume(out)
    result = evo.resume(out, task=fitness, generations=6, progress=False)
    assert result.generations == 6
    assert evo.evaluate(out, task=fitness).score == result.score


def test_a_task_file_may_move_but_not_change_its_spaces(no_workers):
    shutil.copy(SAMPLES, "mine.py")
    out = small_run("mine.py:Corridor", workers=1).out
    Path("elsewhere").mkdir()
    moved = Path("mine.py").rename("elsewhere/mine.py")
    assert evo.resume(out, task=f"{moved}:Corridor", generations=5, progress=False).generations == 5
    moved.write_text(moved.read_text().replace("spaces.Discrete(2)", "spaces.Discrete(3)"))
    with pytest.raises(evo.UsageError, match="spaces have changed"):
        evo.resume(out, generations=6)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_saved_search_goes_on_exactly(strategy):
    search = evo.Search(2, 1, population=33, strategy=strategy, seed=4, link_density=0.3)
    for _ in range(3):
        search.save("search.safetensors")
        loaded = evo.Search.load("search.safetensors")
        assert (loaded.generation, loaded.best_fitness) == (search.generation, search.best_fitness)
        population = search.ask()
        np.testing.assert_array_equal(loaded.ask().genes, population.genes)
        search.tell(*sample_envs.described_xor_fitness(population))
    assert sample_envs.described_xor_fitness(loaded.best)[0] == pytest.approx(loaded.best_fitness)


def test_a_run_moves_between_the_gpu_and_the_cpu(gpu, capsys):
    tiny = {"hidden": 1, "population": 4, "max_steps": 5, "validation_episodes": 2}
    out = small_run(generations=1, **tiny).out
    assert evo.resume(out, generations=2, device="cuda", progress=False).device == "cuda"
    assert "not exact" in capsys.readouterr().err
    onward = small_run(from_run=out, generations=1, device="cuda", **tiny)
    assert evo.resume(onward.out, generations=2, device="cpu", progress=False).generations == 2


@pytest.mark.parametrize("source", ["", "champion.safetensors"])
def test_a_new_run_starts_where_an_old_one_ended_with_more_room(source):
    old = small_run(population=128, generations=20)
    frozen = {"perturb_rate": 0, "add_rate": 0, "delete_rate": 0, "bias_rate": 0}
    grown = small_run(from_run=old.out / source, hidden=9, generations=1, **frozen)
    assert grown.policy.layout.hidden == 9
    assert grown.history[0].validation >= old.history[-1].validation
    assert grown.history[0].median > old.history[0].best
    if source:
        assert grown.score == old.score


def test_a_new_run_takes_a_related_task_and_refuses_an_unrelated_one(no_workers):
    old = small_run(hidden=5).out
    moon = small_run(from_run=old, hidden="auto", env_kwargs={"g": 1.6}, max_steps=9, workers=1)
    assert moon.policy.layout.hidden == 5
    np.testing.assert_array_equal(moon.policy.interface.scaling, evo.load(old).interface.scaling)
    with pytest.raises(evo.UsageError, match="has other spaces"):
        small_run("CartPole-v1", from_run=old)
    with pytest.raises(evo.UsageError, match="hidden cannot be 3"):
        small_run(from_run=old, hidden=3)


def test_keywords_keep_their_python_types_in_a_file():
    keywords = {"goal": (3, [4, (5,)]), "maze": Path("maze.txt"), "map": None, "sizes": {"a": 1.0}}
    stored = as_toml(checked_request({"task": "Maze-v0", "env_kwargs": keywords}).flat())
    assert checked_request(tomllib.loads(stored)).env_kwargs == keywords
