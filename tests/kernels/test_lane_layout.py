"""Every layout of genomes on the CPU's lanes plays the same episodes."""

from dataclasses import replace

import numpy as np
import pytest
import references
from helpers import CLASSIC_CONTROL

import evo
from evo.kernels.cpu import device, lane_layout
from evo.kernels.cpu.lane_layout import BY_LINKS, BY_TILES, LaneLayout, fastest_layout
from evo.kernels.cpu.lanes import BANKS, LANES, REGISTER, has_banks
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of

POLE = CLASSIC_CONTROL["CartPole-v1"]
BANKED = LaneLayout(BY_LINKS, LANES, BANKS)


def networks(hidden, size, density, **traits):
    return evo.Search(4, 2, hidden=hidden, population=size, link_density=density, **traits).ask()


@pytest.mark.parametrize("activations", ["tanh", "all"])
@pytest.mark.parametrize(("size", "episodes"), [(2, 70), (45, 3), (300, 5)])
def test_every_layout_gives_the_same_bits(monkeypatch, size, episodes, activations):
    population = networks(7, size, 1, activations=activations, initial_weight_scale=2)
    # From no links to all, so that neighbours and successors in a group have different dead nodes.
    random = np.random.default_rng(0)
    population.weights[...] *= random.random(population.weights.shape) < random.random((size, 1, 1))
    noise = random.standard_normal((episodes, 4, 2), np.float32)
    interface, outcomes = interface_of(POLE), []
    layouts = [(BY_LINKS, LANES), (BY_LINKS, REGISTER), (BY_LINKS, 1), (BY_TILES, 1)]
    for threads, layout in enumerate(layouts + [BANKED] * has_banks(activations == "all"), 1):
        monkeypatch.setattr(device, "fastest_layout", lambda *_, own=layout: LaneLayout(*own))
        population.device = device.Cpu(threads)
        evaluator = CompiledEvaluator(POLE, 30)
        outcomes.append(evaluator.play(population, interface, range(episodes), noise))

    for first, *others in zip(*outcomes, strict=True):
        for other in others:
            np.testing.assert_array_equal(other, first)
    expected = [
        [
            references.rollout(POLE, genome, interface.scaling, s, 30, noise[s], 2)[1]
            for s in range(3)
        ]
        for genome in population.genes[-20:]
    ]
    np.testing.assert_array_equal(outcomes[0].steps[-20:, :3], expected)
    assert len(np.unique(outcomes[0].steps)) > 5


@pytest.mark.parametrize("activations", ["tanh", "all"])
def test_layers_give_the_bits_of_their_triangle(monkeypatch, activations):
    traits = {"layers": [37, 5, 80], "activations": activations, "initial_weight_scale": 2}
    layered, interface = networks(None, 40, 0.8, **traits), interface_of(POLE)
    layout = layered.layout
    triangles = evo.Population(layout.triangle, layout.expanded(layered.genes), layered.device)
    noise = np.random.default_rng(0).standard_normal((37, 4, 2), np.float32)
    expected = CompiledEvaluator(POLE, 30).play(triangles, interface, range(37), noise)
    for groups in (1, 2, REGISTER, LANES):
        monkeypatch.setattr(device, "fastest_layout", lambda *_, n=groups: LaneLayout(BY_TILES, n))
        found = CompiledEvaluator(POLE, 30).play(layered, interface, range(37), noise)
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def chosen(population, episodes):
    return fastest_layout(population.layout, population.genes, episodes)


@pytest.mark.parametrize(
    ("hidden", "density", "episodes", "layout"),
    [
        (16, 1, 1, (BY_LINKS, LANES)),
        (16, 1, 4, BANKED),
        (16, 1, 32, BANKED),
        (128, 1, 4, (BY_LINKS, REGISTER)),
        (128, 1, 32, (BY_TILES, 1)),
        (128, 0.05, 32, (BY_LINKS, 1)),
    ],
)
def test_the_layout_suits_the_wiring_and_the_episodes(
    monkeypatch, hidden, density, episodes, layout
):
    monkeypatch.setattr(lane_layout, "has_banks", lambda mixed: True)
    assert chosen(networks(hidden, 64, density), episodes) == LaneLayout(*layout)


def test_banks_are_not_for_robots_and_leave_no_thread_idle(monkeypatch):
    monkeypatch.setattr(lane_layout, "has_banks", lambda mixed: True)
    population = networks(16, 64, 1)
    assert fastest_layout(population.layout, population.genes, 4, physics=10**4).banks == 1
    assert fastest_layout(population.layout, population.genes, 4, threads=8).banks == 1


def test_as_many_layered_genomes_play_as_fit_the_cache():
    assert [chosen(networks(None, 64, 1, layers=[n, n]), 4)[1] for n in (64, 256)] == [8, 1]


def test_mixed_activations_play_alone_where_there_are_episodes_enough():
    population = networks(16, 64, 1, activations="all")
    assert [chosen(population, episodes)[1] for episodes in (1, 32)] == [LANES, 1]


def test_starts_that_were_expected_are_drawn_once():
    drawn = []
    env = replace(POLE, start=lambda random: drawn.append(1) or POLE.start(random))
    population, interface = networks(16, 64, 1), interface_of(POLE)
    evaluator = CompiledEvaluator(env, 2 * 10**5)  # work so long that no helper is called off
    evaluator.expect(range(4, 9), range(9, 11))
    evaluator.play(population.take(slice(8)), interface, range(40))
    drawn.clear()
    found = evaluator.play(population, interface, range(4, 9)).returns
    assert not drawn
    expected = CompiledEvaluator(POLE, 2 * 10**5).play(population, interface, range(4, 9)).returns
    np.testing.assert_array_equal(found, expected)
