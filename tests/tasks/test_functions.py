"""A fitness function as the task."""

import random
from pathlib import Path

import numpy as np
import pytest
from helpers import outcome_of
from sample_envs import batched_xor_fitness, xor_fitness

import evo


def evolve(fitness, **settings):
    return evo.evolve(fitness, inputs=2, outputs=1, device="cpu", progress=False, **settings)


@pytest.mark.parametrize(
    ("fitness", "batched"), [(xor_fitness, False), (batched_xor_fitness, True)]
)
@pytest.mark.pictures
def test_xor_is_solved_and_its_champion_loads(fitness, batched, no_workers):
    result = evolve(fitness, batched=batched, stop_at=-0.05)
    assert result.solved
    network = evo.load(result.out)
    assert xor_fitness(network) == pytest.approx(result.score, abs=1e-4)
    assert [round(network(row)[0]) for row in [(0, 0), (0, 1), (1, 0), (1, 1)]] == [0, 1, 1, 0]
    assert (result.out / "fitness.png").exists()
    bests = [record.best for record in result.history]
    assert bests == sorted(bests)


def test_a_noisy_function_is_validated_on_many_calls_and_is_still_repeatable():
    def noisy(network):
        return xor_fitness(network) + np.random.normal()  # noqa: NPY002

    runs = [evolve(noisy, generations=3, population=16, workers=workers) for workers in (1, 2)]
    assert runs[0].test_episodes == 1000
    assert outcome_of(runs[0].out) == outcome_of(runs[1].out)


def test_a_noisy_batched_function_is_repeatable_and_leaves_the_global_generator_alone():
    def noisy(population):
        return batched_xor_fitness(population) + random.random()

    before = random.getstate()
    runs = [evolve(noisy, batched=True, generations=3, population=16) for _ in range(2)]
    assert outcome_of(runs[0].out) == outcome_of(runs[1].out)
    assert random.getstate() == before


def test_data_drawn_as_a_file_loads_is_the_same_in_every_worker():
    Path("drawn.py").write_text(
        "import random\nROW = random.random(), 1\ndef fitness(network): return network(ROW)[0]"
    )
    runs = [evolve("drawn.py:fitness", generations=2, workers=workers) for workers in (1, 2)]
    assert outcome_of(runs[0].out) == outcome_of(runs[1].out)


def test_a_constant_fitness_stops_the_run_by_patience():
    result = evolve(lambda population: np.ones(len(population)), batched=True, population=8)
    assert (result.stopped_by, result.score, result.test_episodes) == ("patience", 1, 100)


@pytest.mark.parametrize(
    ("fitness", "batched", "message"),
    [
        (lambda network: None, False, "it returned None; return one number"),
        (lambda network: 1 / 0, False, "ZeroDivisionError"),
        (lambda population: [1, 2], True, "one number for each of the 4 networks"),
        (
            lambda population: np.full(len(population), np.nan),
            True,
            "every genome's fitness is NaN",
        ),
    ],
)
def test_a_broken_function_is_explained(fitness, batched, message, no_workers):
    with pytest.raises(evo.EvoError, match=message):
        evolve(fitness, batched=batched, workers=1)


def test_one_network_of_a_population_can_be_called_and_saved():
    population = evo.Search(2, 3, population=5).ask()
    population[-1].save("last.safetensors")
    rows = np.eye(2)
    np.testing.assert_allclose(evo.load("last.safetensors")(rows), population(rows)[4], atol=1e-5)
    with pytest.raises(IndexError):
        population[5]
