"""The reference operators have the statistics that the docs state."""

import numpy as np
import pytest
import references

import evo
from evo.kernels.cpu.device import Cpu
from evo.network.layout import Layout
from evo.search.operators import Initialisation, Mutation, Operators

LAYOUT, SIZE = Layout(3, 6, 2), 20_000
ALLOWED = references.allowed(LAYOUT)


@pytest.fixture
def operators():
    return Operators(LAYOUT, Cpu(), seed=0)


def assert_sparse_normal(values, chance, scale):
    assert np.mean(values != 0) == pytest.approx(chance, rel=0.03)
    assert values[values != 0].std() == pytest.approx(scale, rel=0.03)
    assert abs(values[values != 0].mean()) < 0.03 * scale


def test_initial_links_and_biases_have_the_stated_density_and_scale(operators):
    population = operators.initialise(SIZE, Initialisation())
    assert not population.weights[:, ~ALLOWED].any()
    assert_sparse_normal(population.biases, 1, 0.5)
    for target in range(8):
        links = population.weights[:, ALLOWED[:, target], target]
        assert_sparse_normal(links, 0.5, np.sqrt(4 / min(3 + target, 9)))


def test_mutations_have_the_stated_rates_and_scales(operators):
    population = operators.initialise(SIZE, Initialisation())
    weights, biases = population.weights.copy(), population.biases.copy()
    operators.mutate(population, np.ones(SIZE, np.float32), Mutation(), 1)
    change = population.weights - weights
    assert_sparse_normal(change[weights != 0], 0.2, 0.05)
    assert_sparse_normal(change[ALLOWED & (weights == 0)], 0.05, 0.05)
    assert_sparse_normal(population.biases - biases, 0.2, 0.05)
    assert population.weights[weights != 0].all()


def test_deletion_removes_the_stated_share_of_links_and_no_bias(operators):
    population = operators.initialise(SIZE, Initialisation())
    present = population.weights != 0
    operators.mutate(population, np.ones(SIZE, np.float32), Mutation(delete_rate=0.3), 1)
    assert np.mean(population.weights[present] == 0) == pytest.approx(0.3, abs=0.005)
    assert population.biases.all()


def test_better_ranks_are_drawn_more_often(operators):
    couples = operators.select(100_000, 5, 0.25, 1)
    shares = np.bincount(couples[:, 0]) / len(couples)
    np.testing.assert_allclose(shares, np.array([9, 7, 5, 3, 1]) / 25, atol=0.005)
    unlike = 0.25 * (1 - np.sum(shares**2))
    assert np.mean(couples[:, 0] != couples[:, 1]) == pytest.approx(unlike, abs=0.005)


def test_after_a_thousand_mutations_no_node_is_skipped_and_the_mask_holds(operators):
    population = operators.initialise(33, Initialisation())
    for generation in range(1000):
        population = operators.cross(
            population, operators.select(33, 33, 0.5, generation), generation
        )
        operators.mutate(
            population, np.ones(33, np.float32), Mutation(delete_rate=0.02), generation
        )
    assert not np.tril(population.adjacency()).any()
    assert not population.adjacency()[:, :, :3].any()
    assert not population.adjacency()[:, -2:].any()
    rows = np.random.default_rng(0).normal(size=(5, 3))
    expected = [[references.forward(genome, row) for row in rows] for genome in population.genes]
    np.testing.assert_allclose(population(rows), expected, atol=1e-5)
    np.testing.assert_allclose([network(rows) for network in population], expected, atol=1e-5)


def test_a_network_without_links_gives_its_biases():
    population = evo.Search(3, 2, population=5, link_density=0).ask()
    np.testing.assert_array_equal(population(np.ones((1, 3)))[:, 0], population.biases[:, -2:])


@pytest.mark.parametrize("wild", [np.inf, -np.inf, np.nan, 3e38])
def test_an_input_or_a_node_without_outgoing_links_cannot_disturb_the_outputs(wild):
    population = evo.Search(3, 2, hidden=4, population=40).ask()
    population.weights[:, [0, 3]] = 0  # the first input and first hidden node feed nothing
    calm = population([[0, 1, 2]])
    calm_alone = population[0]([0, 1, 2])
    population.weights[:, :3, 0] = [3e38, -3e38, 3e38]  # and that node overflows
    np.testing.assert_array_equal(population([[wild, 1, 2]]), calm)
    np.testing.assert_array_equal(population[0]([wild, 1, 2]), calm_alone)
