"""A few extreme values do not set the range of an archive, or of its picture."""

from pathlib import Path

import numpy as np
import pytest
from archive_envs import write_archive

import evo
from evo.report.archive_plot import archive_picture


def filled(disturb, generations=12):
    """A search that was told uniform fitness and descriptors, as `disturb` changed them."""
    search = evo.Search(2, 1, hidden=1, population=100, strategy="map-elites")
    random = np.random.default_rng(0)
    for generation in range(generations):
        fitness, descriptors = random.random(100), random.random((100, 2))
        population = search.ask()
        # These are no results of a genome's, so each is made new, and none is a second trial.
        is_usual = population.biases[:, -1] < 500
        population.genes[is_usual, 0, 0] = np.random.default_rng(generation).random(is_usual.sum())
        disturb(generation, population, fitness, descriptors)
        search.tell(fitness, descriptors)
    return search


@pytest.mark.parametrize("size", [1e6, -1e6, 30, 3e38])
@pytest.mark.parametrize("when", [[0], [11], range(12)], ids=["first", "last", "always"])
def test_an_outlier_does_not_coarsen_the_archives_grid(size, when):
    def disturb(generation, population, fitness, descriptors):
        if generation in when:
            descriptors[7, generation % 2] = size

    assert len(filled(disturb).survivors.fitness) > 650


def test_the_fittest_network_is_kept_though_it_and_its_children_are_outliers():
    def disturb(generation, population, fitness, descriptors):
        if generation == 5:
            population.genes[7, 0, -1] = 1000
        descriptors[population.biases[:, -1] > 500] *= 1e6
        fitness[population.biases[:, -1] > 500] += 1

    search = filled(disturb, generations=150)
    assert search.survivors.networks.biases[0, -1] > 500 and search.best.biases[-1] > 500
    assert search.best_fitness == pytest.approx(1.5, abs=0.2)  # its mean, not its luckiest score
    assert (search.survivors.descriptors <= 1).all(axis=1).sum() > 1000


def test_the_grid_follows_a_behaviour_that_many_show():
    def disturb(generation, population, fitness, descriptors):
        descriptors[:30] *= 1000 if generation else 1

    assert np.median(filled(disturb).survivors.descriptors) > 300


def test_a_rare_behaviour_gets_a_cell_where_all_others_are_alike():
    def disturb(generation, population, fitness, descriptors):
        descriptors[:] = 0
        descriptors[7, 0], fitness[7] = -1, -1

    assert filled(disturb).survivors.descriptors[:, 0].tolist() == [0, -1]


def test_a_huge_penalty_does_not_set_the_heat_maps_range_of_colours():
    lows = np.arange(20)
    columns = {"fitness": [-1e6, *range(19)], "low_0": lows, "high_0": lows + 1}
    write_archive(columns)
    image = archive_picture(Path("archive.csv"), {}).axes[0].images[0]
    assert (image.get_clim(), image.colorbar.extend) == ((0, 18), "min")
