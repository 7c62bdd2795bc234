"""The kernels of layers and of large triangles against their references, on each device."""

import numpy as np
import pytest
import references
from helpers import CLASSIC_CONTROL

import evo
from evo import tape
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

NETWORKS = pytest.mark.parametrize(
    "network",
    [
        {"hidden": 35},
        {"hidden": 30, "activations": "all"},
        {"layers": [1]},
        {"layers": [35, 3, 9]},
        {"layers": [6, 33], "activations": "all"},
    ],
    ids=str,
)


def networks(device, inputs, outputs, network):
    """Three of them, and their genes in the triangle, on the host."""
    options = {"link_density": 0.8, "initial_weight_scale": 1, "population": 3}
    on_host = evo.Search(inputs, outputs, **network, **options).ask()
    population = evo.Population(on_host.layout, device.xp.asarray(on_host.genes), device)
    return population, on_host.layout.expanded(on_host.genes)


@NETWORKS
@pytest.mark.parametrize("stop_at_hidden", [False, True])
def test_both_passes_over_rows_match_the_reference(device, network, stop_at_hidden, monkeypatch):
    if device.name == "cuda":  # so that both the genomes and the rows are cut
        monkeypatch.setattr("evo.kernels.cuda.device.VALUES_AT_ONCE", 200)
    (population, genes), random = networks(device, 5, 3, network), np.random.default_rng(0)
    layout, count = population.layout, 600 if device.name == "cpu" else 7
    rows = random.normal(size=(3, count, 5))
    pulls = random.normal(size=(3, count, layout.hidden if stop_at_hidden else 3))

    def loss(own):
        results = population(rows, own, stop_at_hidden=stop_at_hidden)
        return (results * device.xp.asarray(pulls)).sum()

    outputs = [[references.forward(g, row, 3) for row in rows[n, -7:]] for n, g in enumerate(genes)]
    np.testing.assert_allclose(device.to_host(population(rows))[:, -7:], outputs, atol=1e-4)
    slow = [
        references.backward(*own, stop_at_hidden, 3) for own in zip(genes, rows, pulls, strict=True)
    ]
    for precision in (np.float32, np.float64):
        found = device.to_host(tape.grad(loss)(population.genes.astype(precision)))
        np.testing.assert_allclose(layout.expanded(found), slow, rtol=1e-3, atol=1e-3)


@NETWORKS
def test_rollouts_match_the_reference(device, network, monkeypatch):
    if device.name == "cuda":  # so that episodes are paused, and not all the weights are staged
        monkeypatch.setattr("evo.kernels.cuda.device.CYCLES_PER_LAUNCH", 100_000)
        monkeypatch.setattr("evo.kernels.cuda.network.SHARED_FLOATS", 1500)
    env, (population, genes) = CLASSIC_CONTROL["CartPole-v1"], networks(device, 4, 2, network)
    interface, seeds, size = interface_of(env), range(5), 3 if device.name == "cpu" else 2
    noise = np.random.default_rng(0).standard_normal((5, 3, 2), np.float32)
    outcome = CompiledEvaluator(env, 12).play(population.take(slice(size)), interface, seeds, noise)

    expected = np.array(
        [
            [references.rollout(env, g, interface.scaling, s, 12, noise[s], 2) for s in seeds]
            for g in genes
        ]
    )
    np.testing.assert_array_equal(device.to_host(outcome.steps), expected[:size, :, 1])
    np.testing.assert_allclose(device.to_host(outcome.returns), expected[:size, :, 0])
    assert device.to_host(outcome.rewards).all()


@NETWORKS
def test_a_policy_acts_as_its_population_does(network):
    population, _ = networks(evo.Search(1, 1).device, 5, 3, network)
    rows = np.random.default_rng(0).normal(size=(9, 5))
    np.testing.assert_allclose([each(rows) for each in population], population(rows), atol=1e-5)
