"""The best network of a search under noisy fitness."""

import numpy as np
import pytest

import evo
from evo.search.race import Race
from evo.search.trials import fingerprints

ROWS = np.linspace(-1, 1, 16)[:, None]
NOISES = {
    "poor networks vary more": lambda true, random: (
        true + random.normal(size=len(true)) * (0.05 + np.minimum(-true, 1))
    ),
    "rare windfalls": lambda true, random: true + 5 * (random.random(len(true)) < 0.02),
}


def truth(networks):
    return -np.mean((networks(ROWS)[..., 0] - np.sin(2 * ROWS[:, 0])) ** 2, axis=-1)


def generation(search, noise, random):
    """Run one, and return the true fitness of its networks."""
    true = truth(population := search.ask())
    search.tell(noise(true, random), np.tanh(population(ROWS)[:, [0, -1], 0]))
    return true


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("strategy", ["ga", "plain", "neat", "es", "cma", "pareto", "map-elites"])
def test_the_best_is_no_worse_than_the_median(strategy, noise):
    leads = []
    for seed in range(5):
        search = evo.Search(1, 1, hidden=4, population=64, strategy=strategy, seed=seed)
        random = np.random.default_rng(seed)
        for number in range(1, 101):
            true = generation(search, NOISES[noise], random)
            if number % 20 == 0:
                leads.append(truth(search.best) - np.median(true))
    assert np.median(leads) >= 0


@pytest.mark.parametrize(
    ("strategy", "size"),
    [("ga", 8), *((name, 60) for name in ("ga", "neat", "es", "cma", "pareto", "map-elites"))],
)
def test_one_lucky_score_does_not_stay_the_best(strategy, size):
    search = evo.Search(1, 1, population=size, strategy=strategy)
    random = np.random.default_rng(0)
    for number in range(40):
        outputs = search.ask().act(np.ones((size, 1)))
        fitness = -abs(outputs[:, 0] - 1)
        fitness[fitness.argmin()] += 100 * (number == 3)
        search.tell(fitness + random.normal(0, 0.05, size), np.tanh(outputs))
    assert abs(search.best([1])[0] - 1) < 0.15
    assert -0.5 < search.best_fitness < 0.15


@pytest.mark.parametrize("strategy", ["plain", "neat", "es", "pareto", "map-elites"])
def test_without_noise_the_best_is_the_fittest_ever(strategy):
    search = evo.Search(1, 1, population=20, strategy=strategy)
    told = [generation(search, lambda true, _: true, None) for _ in range(10)]
    assert search.best_fitness == np.max(told) == pytest.approx(truth(search.best))


@pytest.mark.parametrize("strategy", ["ga", "es"])
def test_a_lead_far_beyond_the_noise_is_believed_at_once(strategy):
    search, random = evo.Search(1, 1, population=20, strategy=strategy), np.random.default_rng(0)
    for _ in range(5):
        search.ask(), search.tell(random.normal(0, 0.01, 20))
    population = search.ask()
    search.tell(np.arange(20) == 3)
    np.testing.assert_array_equal(search.best.genome, population.genome(3))


def test_a_restart_does_not_lose_the_best():
    search = evo.Search(1, 1, hidden=4, population=32, strategy="cma", restart_after=8)
    random, found = np.random.default_rng(0), []
    for _ in range(120):
        generation(search, lambda true, random: true + random.normal(0, 0.05, 32), random)
        found.append(truth(search.best))
    assert search._state["attempt"][0] > 1 and min(found[30:]) > -0.1


@pytest.mark.parametrize("strategy", ["ga", "neat", "es"])
def test_a_noisy_search_is_saved_exactly(strategy, device):
    search = evo.Search(1, 1, hidden=1, population=20, strategy=strategy, device=device)
    noise = np.random.default_rng(0).normal(size=(12, 20))
    for fitness in noise[:6]:
        search.ask(), search.tell(fitness)
    search.save("search")
    loaded = evo.Search.load("search")
    for fitness in noise[6:]:
        expected = device.to_host(search.ask().genes)
        np.testing.assert_allclose(loaded.ask().genes, expected, atol=1e-4)
        search.tell(fitness), loaded.tell(fitness)
        assert loaded.best_fitness == search.best_fitness


@pytest.mark.parametrize(("scores", "winner"), [([np.nan, 0], 2), ([0, np.inf], 1), ([1, 0], 1)])
def test_a_network_that_fails_or_falls_behind_leaves_the_race(scores, winner):
    race = Race(np.array([1, 2])).after(np.array([*scores, 0]), np.array(3), clear_lead=9)
    assert race.genomes.tolist() == [winner, 3] and np.isfinite(race.record).all()


def test_genomes_that_differ_in_one_last_bit_have_different_fingerprints():
    population = evo.Search(2, 1, hidden=2, population=3).ask()
    population.genes[:] = 1
    population.genes[0, 0, 0] = population.genes[1, 0, 1] = np.nextafter(np.float32(1), 2)
    assert len(set(fingerprints(population.genes, population.device))) == 3
