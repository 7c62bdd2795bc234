"""Every kernel against its slow twin, on each device there is."""

from dataclasses import replace

import numpy as np
import pytest
import references
from helpers import CLASSIC_CONTROL

from evo import tape
from evo.kernels.draws import stream
from evo.network.interface import Interface
from evo.network.layout import Layout
from evo.network.population import Population
from evo.search.operators import Initialisation, Mutation, Operators
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

LAYOUT = Layout(2, 2, 2)
SEED, GENERATION = 7, 3

pytestmark = pytest.mark.parametrize("size", [1, 33, 251])


def random_population(device, size, layout=LAYOUT):
    genes = references.initialise(stream(SEED, "test"), size, replace(layout, mixed=False))
    kinds = np.random.default_rng(0).integers(7, size=(size, int(layout.mixed), genes.shape[2]))
    genes = np.concatenate([genes, kinds], axis=1).astype(np.float32)
    return genes, Population(layout, device.xp.asarray(genes.copy()), device)


def test_initialisation_matches_the_reference(device, size):
    population = Operators(LAYOUT, device, SEED).initialise(size, Initialisation())
    expected = references.initialise(stream(SEED, "initialise"), size, LAYOUT)
    np.testing.assert_allclose(device.to_host(population.genes), expected, atol=1e-5)


def test_selection_matches_the_reference(device, size):
    couples = Operators(LAYOUT, device, SEED).select(size, 1_000_003, 0.5, GENERATION)
    expected = references.select(stream(SEED, "select", GENERATION), size, 1_000_003, 0.5)
    np.testing.assert_array_equal(device.to_host(couples), expected)


def test_crossover_matches_the_reference(device, size):
    genes, parents = random_population(device, 5)
    couples = np.random.default_rng(0).integers(5, size=(size, 2), dtype=np.int32)
    children = Operators(LAYOUT, device, SEED).cross(
        parents, device.xp.asarray(couples), GENERATION
    )
    expected = references.cross(stream(SEED, "cross", GENERATION), genes, couples)
    np.testing.assert_array_equal(device.to_host(children.genes), expected)


def test_step_sizes_match_the_reference(device, size):
    steps = Operators(LAYOUT, device, SEED).draw_steps(size, 0.01, 10, GENERATION)
    expected = 0.01 * 1000 ** references.uniform(
        stream(SEED, "step", GENERATION), np.arange(size), 0
    )
    np.testing.assert_allclose(device.to_host(steps), expected, rtol=1e-5)


def test_mutation_matches_the_reference(device, size):
    genes, population = random_population(device, size)
    options = Mutation(0.3, 0.5, 0.4, 0.7, 0.2, 0.6, 0.9)
    steps = np.linspace(0.5, 2, size, dtype=np.float32)
    Operators(LAYOUT, device, SEED).mutate(
        population, device.xp.asarray(steps), options, GENERATION
    )
    expected = references.mutate(stream(SEED, "mutate", GENERATION), genes, LAYOUT, steps, options)
    np.testing.assert_allclose(device.to_host(population.genes), expected, atol=2e-5)


def test_normal_draws_match_the_reference(device, size):
    draws = Operators(LAYOUT, device, SEED).normals(size, 3, GENERATION)
    expected = references.normal(
        stream(SEED, "normal", GENERATION), np.arange(size)[:, None], np.array([0, 2, 4])
    )
    np.testing.assert_allclose(device.to_host(draws), expected, atol=1e-5)


def test_rewiring_matches_the_reference(device, size):
    genes, population = random_population(device, size)
    steps = np.linspace(0.5, 2, 2 * size, dtype=np.float32)
    operators = Operators(LAYOUT, device, SEED)
    operators.rewire(population, device.xp.asarray(steps), 0.3, 0.7, 0.9, GENERATION)
    expected = references.rewire(
        stream(SEED, "rewire", GENERATION), genes, LAYOUT, steps, 0.3, 0.7, 0.9
    )
    np.testing.assert_allclose(device.to_host(population.genes), expected, atol=2e-5)


@pytest.mark.parametrize(
    "layout",
    [
        Layout(1, 0, 1),
        Layout(3, 5, 2),
        Layout(4, 24, 3),
        Layout(3, 4, 2, True),
        Layout(200, 2, 1, True),
    ],
    ids=str,
)
def test_the_forward_pass_matches_the_reference(device, size, layout):
    genes, population = random_population(device, size, layout)
    rows = np.random.default_rng(0).normal(size=(1 + 70 // size, layout.inputs))
    expected = [
        [references.forward(genome, row, layout.outputs) for row in rows] for genome in genes
    ]
    np.testing.assert_allclose(device.to_host(population(rows)), expected, atol=1e-4)


@pytest.mark.parametrize("stop_at_hidden", [False, True])
@pytest.mark.parametrize(("shared", "mixed"), [(False, False), (True, False), (True, True)])
def test_the_backward_pass_matches_the_reference(device, size, shared, mixed, stop_at_hidden):
    layout, random = Layout(3, 4, 2, mixed), np.random.default_rng(0)
    genes, population = random_population(device, size, layout)
    rows = random.normal(size=(size, 1 + 530 // size**2, layout.inputs))  # several parts, or one
    rows[1:] = rows[0] if shared else rows[1:]
    pulls = random.normal(size=(*rows.shape[:2], 4 if stop_at_hidden else 2))

    def loss(genes):
        results = population(rows[0] if shared else rows, genes, stop_at_hidden=stop_at_hidden)
        return (results * device.xp.asarray(pulls)).sum()

    expected = [
        references.backward(*own, stop_at_hidden, 2) for own in zip(genes, rows, pulls, strict=True)
    ]
    for precision in (np.float32, np.float64):
        found = device.to_host(tape.grad(loss)(population.genes.astype(precision)))
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
        assert not found[:, 1:][genes[:, 1:] == 0].any()


@pytest.mark.parametrize("name", CLASSIC_CONTROL)
def test_rollouts_match_the_reference(device, size, name):
    env, spaces = CLASSIC_CONTROL[name], interface_of(CLASSIC_CONTROL[name])
    scaling = np.array([[0.01] * spaces.inputs, [3] * spaces.inputs], np.float32)
    genes, population = random_population(device, size, Layout(spaces.inputs, 2, spaces.outputs))
    seeds, max_steps = range(1 + 40 // size), 12  # some poles fall sooner, and some do not
    interface = Interface(spaces.observations, spaces.actions, scaling)
    noise = np.random.default_rng(0).standard_normal((len(seeds), 5, spaces.outputs), np.float32)
    outcome = CompiledEvaluator(env, max_steps).play(population, interface, seeds, noise)

    expected = np.array(
        [
            [references.rollout(env, g, scaling, s, max_steps, noise[s]) for s in seeds]
            for g in genes
        ]
    )
    np.testing.assert_array_equal(device.to_host(outcome.steps), expected[..., 1])
    np.testing.assert_allclose(device.to_host(outcome.returns), expected[..., 0], 1e-3, 1e-4)
    early = [references.rollout(env, genes[-1], scaling, s, 5, noise[s])[0] for s in seeds]
    np.testing.assert_allclose(device.to_host(outcome.rewards)[-1].sum(axis=1), early, 1e-3, 1e-4)
    first = [(env.observe or tuple)(env.start(np.random.default_rng(seed))) for seed in seeds]
    recorded = device.to_host(outcome.inputs)[-1, :, 0]
    np.testing.assert_allclose(recorded, (first - scaling[0]) * scaling[1], atol=1e-5)
