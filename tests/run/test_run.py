import time
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from helpers import BREEDERS, outcome_of, python, small_run, with_descriptors
from matplotlib.image import imread

import evo
from evo.run.loop.scoring import episode_seeds
from evo.search.strategies.catalogue import STRATEGIES
from evo.tasks.compiled.evaluator import CompiledEvaluator


@pytest.mark.parametrize("task", ["CartPole-v1", "MountainCar-v0"])
@pytest.mark.pictures
def test_a_run_with_no_flags_solves_its_task_and_stops(task):
    result = evo.evolve(task, device="cpu", progress=False)
    assert result.solved
    assert result.stopped_by == "threshold"
    assert result.score >= gymnasium.spec(task).reward_threshold
    files = {path.name for path in result.out.iterdir() if not path.name.startswith(".")}
    stored = {"champion.safetensors", "checkpoint.safetensors"}
    assert files == {
        "config.toml",
        "history.csv",
        "fitness.png",
        "front",
        "front.csv",
        "front.png",
        *stored,
    }
    assert imread(result.out / "fitness.png").std() > 0


def test_the_saved_champion_replays_to_the_reported_score():
    result = small_run(seed=5)
    policy, env, returns = evo.load(result.out), gymnasium.make("Pendulum-v1"), []
    for seed in episode_seeds(policy.info["seed"], "test", policy.info["test_episodes"]):
        observation, _ = env.reset(seed=seed)
        returns.append(0)
        for _ in range(200):
            action = policy(observation)
            assert action in env.action_space
            observation, reward, *_ = env.step(action)
            returns[-1] += reward
    assert np.mean(returns) == pytest.approx(result.score, rel=1e-6)
    assert evo.evaluate(result.out).score == result.score == policy.info["score"]
    assert evo.evaluate(result.out, seed=6).score != result.score


def test_training_validation_and_test_episodes_never_overlap():
    training = {seed for g in range(300) for seed in episode_seeds(0, "training", 40, g)}
    assert len(training) == 300 * 40
    kinds = [training, episode_seeds(0, "validation", 999), episode_seeds(0, "test", 999)]
    assert sorted(remainder for kind in kinds for remainder in {s % 4 for s in kind}) == [1, 2, 3]


@pytest.mark.parametrize("strategy", sorted(STRATEGIES.keys() - {"pareto"}))  # its front plays too
def test_the_history_logs_raw_fitness_and_counts_live_steps(strategy, monkeypatch):
    played, play = [], CompiledEvaluator.play
    monkeypatch.setattr(CompiledEvaluator, "play", lambda *a: played.append(play(*a)) or played[-1])
    monkeypatch.setattr("evo.run.checking._compared", lambda *_: None)  # its steps do not count
    monkeypatch.setattr("evo.run.run.measured_archive", lambda *_: {})  # and nor do these
    collected, collect = [], CompiledEvaluator.collect

    def counted(*given):
        batch, still_open = collect(*given)
        collected.append(batch.rewards[:, 1:].size)
        return batch, still_open

    monkeypatch.setattr(CompiledEvaluator, "collect", counted)
    result = small_run("CartPole-v1", population=25, **with_descriptors(strategy))
    fitness = [outcome.returns.mean(axis=1) for outcome in played if len(outcome.returns) == 25]
    assert [record.best for record in result.history] == [each.max() for each in fitness]
    assert [record.median for record in result.history] == [np.median(each) for each in fitness]
    assert result.env_steps - sum(collected) == sum(outcome.steps.sum() for outcome in played)
    # CartPole pays 1 for each step.
    assert result.env_steps - sum(collected) == sum(outcome.returns.sum() for outcome in played)


@pytest.mark.parametrize("strategy", BREEDERS)
@pytest.mark.usefixtures("search_only", "no_workers")
def test_every_breeding_strategy_raises_the_reward(strategy):
    settings, gains = {"population": 256, "generations": 60, "test_episodes": 1}, []
    settings |= with_descriptors(strategy)
    for seed in range(7):  # a lucky first generation leaves little to gain
        first, *_, last = small_run(seed=seed, **settings).history
        gains.append((last.validation - first.validation, last.median - first.median))
    assert (np.median(gains, axis=0) > [100, 0]).all()


@pytest.mark.parametrize("task", ["Pendulum-v1", "CartPole-v1"])
@pytest.mark.usefixtures("no_compiled_checks")
def test_threads_do_not_change_the_result(task):
    runs = [small_run(task, workers=workers, population=251, hidden=16) for workers in (1, 2, 3)]
    assert outcome_of(runs[0].out) == outcome_of(runs[1].out) == outcome_of(runs[2].out)
    assert outcome_of(small_run(task, seed=1, population=251, hidden=16).out) != outcome_of(
        runs[0].out
    )


def test_the_saved_config_repeats_the_run():
    first = small_run(seed=3, strategy="plain", perturb_rate=0.7)
    again = evo.evolve(config=first.out / "config.toml", progress=False)
    assert outcome_of(again.out) == outcome_of(first.out)
    shorter = evo.evolve(config=first.out / "config.toml", generations=2, progress=False)
    saved = tomllib.loads(Path(shorter.out, "config.toml").read_text())
    assert (saved["generations"], saved["perturb_rate"], saved["add_rate"]) == (2, 0.7, 0.05)


@pytest.mark.parametrize(("saved", "wanted"), [("ga", "plain"), ("plain", "ga")])
@pytest.mark.usefixtures("search_only")
def test_another_strategy_does_not_inherit_a_configs_defaults(saved, wanted):
    config = small_run(strategy=saved, bias_rate=0.9).out / "config.toml"
    switched = evo.evolve(config=config, strategy=wanted, progress=False)
    assert outcome_of(switched.out) == outcome_of(small_run(strategy=wanted, bias_rate=0.9).out)


def test_constant_fitness_ends_with_a_saved_champion():
    frozen = {"link_density": 0, "add_rate": 0, "generations": "auto", "stop_at": "auto"}
    result = small_run("MountainCar-v0", **frozen)  # a constant push never leaves the valley
    assert (result.stopped_by, result.solved, result.score) == ("patience", False, -200)
    assert evo.load(result.out).links == 0


def test_generations_or_a_time_limit_end_a_run():
    assert small_run("CartPole-v1", population=512, generations=7).generations == 7
    timed = small_run(generations="auto", time_limit=0.2, strategy="ga")
    assert timed.stopped_by == "time_limit"
    assert timed.history[-1].seconds >= 0.2


def test_a_time_limit_that_passes_between_generations_also_ends_a_resume(monkeypatch):
    clock, skipped = time.perf_counter, []
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + sum(skipped))
    timed = small_run(
        generations="auto", time_limit=1000, strategy="ga", callback=lambda _: skipped.append(1000)
    )
    assert timed.stopped_by == "time_limit"
    resumed = evo.resume(timed.out, progress=False, callback=lambda _: True)
    assert resumed.generations == timed.generations


def test_a_better_network_wins_though_the_first_validation_episodes_are_hard():
    validation = episode_seeds(0, "validation", 96)

    def fitness(population):
        seed = int(np.random.get_state()[1][0])  # noqa: NPY002
        return population.biases[:, -1] - 1000 * (seed in validation[:12])

    settings = {"inputs": 1, "outputs": 1, "batched": True, "validation_episodes": 96}
    history = small_run(fitness, **settings).history
    assert history[-1].validation > history[0].validation


def test_a_callback_sees_each_generation_and_can_end_the_run():
    seen = []
    result = small_run(callback=lambda record: seen.append(record) or len(seen) == 2)
    assert (result.stopped_by, result.history) == ("callback", seen)
    assert evo.resume(result.out, callback=seen.append, progress=False).history == seen


def test_a_folder_in_use_is_refused_and_left_untouched():
    out = small_run().out
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    with pytest.raises(evo.UsageError, match=f"{out} is already in use"):
        small_run(out=out, seed=1)
    assert {path: path.read_bytes() for path in out.rglob("*.*")} == before


def test_importing_the_package_and_its_command_loads_no_compiler():
    assert (
        python("import sys, evo.cli.main; print({'numba', 'numpy'} & set(sys.modules))")
        == "set()\n"
    )
