"""What `evo.Search` and `together` offer to a game loop of the user's own."""

import runpy
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import outcome_of, small_run

import evo

FLOCK = Path(__file__).parents[2] / "examples" / "flock.py"
NAMES = {"inputs": ["height */", 'it\'s "x"'], "outputs": ["flap"]}


@pytest.mark.parametrize(
    "network",
    [{"hidden": 0}, {"activations": "all"}, {"layers": [5, 3], "memory": 2}, {"memory": 1}],
)
def test_act_gives_each_network_its_own_row(network, device):
    population = evo.Search(3, 2, population=5, device=device, **network).ask()
    frames = np.random.default_rng(0).normal(size=(3, 5, 3))
    frames[0, 0, 0], policies = np.nan, list(population)
    expected = [
        [policy(row) for policy, row in zip(policies, rows, strict=True)] for rows in frames
    ]
    for _ in range(2):
        population.reset()
        acted = [device.to_host(population.act(rows)) for rows in frames]
        np.testing.assert_allclose(acted, expected, rtol=1e-4, atol=1e-4)


def test_rows_of_the_wrong_shape_are_pointed_out():
    population = evo.Search(3, 1, population=20).ask()
    with pytest.raises(evo.UsageError, match=r"3 numbers for each of the 20 networks, not \(19, 3"):
        population.act(np.ones((19, 3)))
    with pytest.warns(UserWarning, match="call population.act"):
        assert population(np.ones((20, 3))).shape == (20, 20, 1)


@pytest.mark.parametrize("strategy", ["ga", "neat"])
def test_the_best_is_not_the_luckiest(strategy):
    def truth(outputs):
        return -abs(outputs[..., 0] - 1)

    search, random = evo.Search(1, 1, population=60, strategy=strategy), np.random.default_rng(0)
    for generation in range(40):
        fitness = truth(search.ask().act(np.ones((60, 1))))
        fitness[fitness.argmin()] += 100 * (generation == 3)
        search.tell(fitness + random.normal(0, 0.05, 60))
    assert truth(search.best([1])) > -0.15
    assert abs(search.best_fitness) < 0.15


def test_without_noise_the_best_is_the_fittest_ever():
    search, told = evo.Search(1, 1, population=20, strategy="plain"), []
    for _ in range(10):
        told.append(np.sin(9 * search.ask().act(np.ones((20, 1)))[:, 0]))
        search.tell(told[-1])
    assert search.best_fitness == np.max(told)


def test_memory_names_and_evidence_are_saved():
    search = evo.Search(**NAMES, memory=2, population=20)
    noise = np.random.default_rng(0).normal(size=(4, 20))
    for fitness in noise[:3]:
        search.ask(), search.tell(fitness)
    search.save("search")
    for each in (search, loaded := evo.Search.load("search")):
        assert each.ask().act(np.ones((20, 2))).shape == (20, 1)
        each.tell(noise[3])
    assert loaded.best_fitness == search.best_fitness
    assert loaded.best.interface.spaces_json() == search.best.interface.spaces_json()
    assert loaded.best.interface.observations.names == NAMES["inputs"]


def test_a_search_starts_from_a_run_and_takes_raw_observations():
    result = small_run(memory=1)
    search, seen = evo.Search(3, 1, from_run=result.out, population=30), [0.6, -0.8, 2]
    assert 2 * np.tanh(search.best(seen)) == pytest.approx(result.policy(seen), abs=1e-4)
    assert search.ask().layout == result.policy.layout
    with pytest.raises(evo.UsageError, match="has 3 inputs, 1 outputs and a memory of 1"):
        evo.Search(4, 1, from_run=result.out)


@pytest.mark.parametrize("names", [[], ["a", "a"], ["a", 1]])
def test_names_must_differ(names):
    with pytest.raises(evo.UsageError, match="give a count, or names that all differ"):
        evo.Search(names, 1)


def contest(population):
    """Each is paid for coming nearer to a mark than the others do."""
    assert len(population) == 30 and threading.current_thread() is threading.main_thread()
    mark = np.random.uniform(-1, 1)  # noqa: NPY002
    misses = abs(population.act(np.tile([mark, 1], (30, 1)))[:, 0] - mark)
    return np.median(misses) - misses


def together(play=contest, **settings):
    return evo.evolve(play, **NAMES, together=True, population=30, progress=False, **settings)


def test_the_champion_keeps_up_with_rivals_who_improve():
    first, last = (together(generations=count).policy for count in (1, 40))
    misses = [np.mean([abs(p([mark, 1]) - mark) for mark in (-0.8, 0, 0.8)]) for p in (first, last)]
    assert misses[1] < misses[0] / 2


@pytest.mark.parametrize("settings", [{"memory": 1}, {"strategy": "neat"}, {"strategy": "es"}])
def test_one_world_resumes_exactly(settings):
    whole, part = together(generations=11, **settings), together(generations=4, **settings)
    evo.resume(part.out, generations=11, progress=False)
    assert outcome_of(part.out) == outcome_of(whole.out)


@pytest.mark.pictures
def test_the_flock_learns_and_its_score_can_be_checked(evolve):
    result = runpy.run_path(str(FLOCK), run_name="__main__")["result"]
    assert result.stopped_by == "threshold" and result.score > 800
    assert "150 copies of it, in 10 new worlds" in result.details["score_is"]
    assert evo.evaluate(result.out, task=f"{FLOCK}:play").score == result.score
    assert "gap above" in evolve("show", result.out).out


def test_the_exports_have_the_names():
    policy = together(generations=1).policy
    assert runpy.run_path(str(evo.export(policy, "python")))["INPUTS"] == NAMES["inputs"]
    assert 'action[0]: "flap"' in (text := evo.export(policy, "c").read_text())
    assert "height */" not in text
    assert b"flap" in evo.export(policy, "onnx").read_bytes()


@pytest.mark.parametrize("other", [{"batched": True}, {"scheduler": "tcp://127.0.0.1:1"}])
def test_what_would_split_the_generation_is_refused(other):
    with pytest.raises(evo.UsageError, match="leave out one or the other"):
        together(**other)
