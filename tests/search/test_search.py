"""The contract that every strategy keeps, through ask and tell."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import BREEDERS

import evo
from evo.search.strategies.catalogue import STRATEGIES

ROWS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([0, 1, 1, 0])


@pytest.fixture(params=STRATEGIES)
def new_search(request):
    return lambda **settings: evo.Search(2, 1, strategy=request.param, **{"hidden": 4} | settings)


def loss(population):
    return np.mean((population(ROWS)[..., 0] - XOR) ** 2, axis=1)


@pytest.mark.parametrize("strategy", BREEDERS)
def test_loss_falls_and_the_best_is_never_lost(strategy):
    search, bests = evo.Search(2, 1, hidden=4, population=200, strategy=strategy), []
    for _ in range(400):
        population = search.ask()
        losses = loss(population)
        search.tell(-losses, np.tanh(population(ROWS)[:, :2, 0]))
        bests.append(losses.min())
    assert bests == sorted(bests, reverse=True)
    assert bests[-1] < 0.01 < bests[0]
    assert search.best_fitness == -bests[-1]
    np.testing.assert_array_equal(search.best(ROWS)[:, 0] > 0.5, XOR)


@pytest.mark.parametrize("size", [2, 3, 33, 251])
def test_a_search_keeps_its_population_size(new_search, size):
    try:
        search = new_search(population=size)
    except evo.UsageError as error:
        assert size < 4 and "give 4 or more" in str(error)
        return
    for _ in range(3):
        population = search.ask()
        assert len(population) == size
        search.tell(-loss(population), np.arange(size))


def test_a_population_of_one_is_refused():
    with pytest.raises(evo.UsageError, match="population cannot be 1 for ga; give 2 or more"):
        evo.Search(2, 1, population=1)


def test_no_genome_of_nan_or_infinite_fitness_is_a_parent_or_the_best(new_search):
    search = new_search(population=64)
    population = search.ask()
    population.biases[:61] = 1e6
    search.tell([np.nan, np.inf, -np.inf] * 20 + [np.inf, -5, -3, -4], np.arange(64))
    assert search.best_fitness == -3
    assert search.ask().biases.max() < 1e3


def test_fitness_that_is_all_nan_is_an_error_that_loses_nothing(new_search):
    search = new_search(population=4)
    search.ask()
    with pytest.raises(evo.EvoError, match="every genome's fitness is NaN"):
        search.tell([np.nan] * 4)
    search.tell([1, 2, 3, 4], np.arange(4))
    assert search.generation == 1


def test_calls_out_of_order_and_wrong_shapes_are_named():
    search = evo.Search(2, 1, population=4)
    with pytest.raises(evo.UsageError, match=r"call ask\(\) first"):
        search.tell([0] * 4)
    population = search.ask()
    with pytest.raises(evo.UsageError, match="called twice"):
        search.ask()
    with pytest.raises(evo.UsageError, match=r"\(4,\), one per genome, not \(3,\)"):
        search.tell([0] * 3)
    with pytest.raises(evo.UsageError, match=r"\[rows, 2 inputs\].*, not \(4, 3\)"):
        population(np.zeros((4, 3)))


def test_peak_memory_is_as_stated(new_search):
    def generations(search):
        for _ in range(3):
            population = search.ask()
            search.tell(population.biases[:, -1], population.biases[:, -1])
        return population.genes.nbytes

    generations(new_search(population=4))  # compiles
    tracemalloc.start()
    size = generations(new_search(population=20_000, hidden=16))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size < peak < (new_search()._strategy.copies + 0.1) * size


def test_a_population_that_cannot_fit_is_refused_with_one_that_can(new_search):
    if new_search().strategy == "es":  # it holds no copy of its networks
        assert len(new_search(population=10_000_000, hidden=2000).ask()) == 10_000_000
        return
    with pytest.raises(evo.UsageError, match=r"GiB; a population of [\d,]+ would fit"):
        new_search(population=10_000_000, hidden=2000)


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_control_groups_memory_limit_bounds_the_population(monkeypatch, membership, file):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f"{2**30}\n")
    Path("membership").write_text(f"3:cpu:/job\n{membership}\n")
    monkeypatch.setattr("evo.kernels.host.MEMBERSHIP", Path("membership"))
    monkeypatch.setattr("evo.kernels.host.CONTROL_GROUPS", Path())
    with pytest.raises(evo.UsageError, match=r"the cpu has 1\.0 GiB"):
        evo.Search(3, 1, population=1_000_000)
