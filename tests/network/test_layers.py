"""Layers are a mask in the triangle, and work wherever a triangle does."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import BREEDERS, outcome_of, small_flags, small_run, with_descriptors
from sample_envs import Corridor, batched_xor_fitness, xor_fitness

import evo
from evo.kernels.cpu.device import Cpu

LAYERED = {"hidden": None, "layers": [4, 3]}


def assert_layered(weights, inputs, layers):
    """weights[..., source, target] link only one layer to the next."""
    depth = np.repeat(np.arange(len(layers) + 1), [inputs, *layers])
    ahead = np.pad(
        depth[inputs:], (0, weights.shape[-1] - sum(layers)), constant_values=depth[-1] + 1
    )
    assert not (weights * (ahead != depth[:, None] + 1)).any()


def test_only_the_blocks_are_stored_and_all_their_links_start_present():
    population = evo.Search(3, 2, layers="64,64", population=5).ask()
    links = 3 * 64 + 64 * 64 + 64 * 2
    assert population.genes.shape == (5, links + 130)
    assert population.links.tolist() == [links] * 5 == [each.links for each in population]
    assert population.biases.shape == (5, 130)
    np.testing.assert_array_equal(np.triu(population.adjacency(), 1), population.adjacency())
    assert_layered(population.weights, 3, [64, 64])


def test_links_are_lost_and_gained_within_the_mask():
    search = evo.Search(3, 2, layers=[5, 4], population=40, delete_rate=0.3, activations="all")
    for _ in range(20):
        population = search.ask()
        search.tell(np.arange(40))
    assert population.links.min() < 20 < population.links.max() <= 15 + 20 + 8
    assert len(set(population[0].activations)) > 1
    search.save("search")
    np.testing.assert_array_equal(evo.Search.load("search").ask().genes, search.ask().genes)


@pytest.mark.parametrize("strategy", sorted({*BREEDERS, "gradient"} - {"neat"}))
def test_a_layered_run_resumes_exactly_under_every_strategy(strategy):
    tuning = {"tune_every": 2} if strategy == "ga" else {}
    settings = LAYERED | with_descriptors(strategy) | tuning | {"memory": 1}
    whole, cut = small_run(**settings), small_run(**settings, generations=2)
    evo.resume(cut.out, generations=4, progress=False)
    assert outcome_of(cut.out) == outcome_of(whole.out)
    assert_layered(evo.load(whole.out).weights, 4, [4, 3])
    assert evo.evaluate(whole.out).score == whole.score


def test_workers_and_functions_take_layers():
    in_workers = {"evaluator": "gymnasium", "workers": 1}
    assert small_run(Corridor, **LAYERED, **in_workers, generations=10, episodes=8).score > 2
    xor = {"inputs": 2, "outputs": 1, "layers": [6], "population": 200, "stop_at": -0.1}
    assert evo.evolve(xor_fitness, **xor, workers=1, progress=False).solved
    assert evo.evolve(batched_xor_fitness, **xor, batched=True, progress=False).solved


def test_a_layered_champion_is_widened_pruned_shown_and_exported(evolve):
    first = small_run(**LAYERED)
    rows = np.random.default_rng(0).normal(size=(5, 3))
    for wider in ({"layers": [6, 3]}, {"hidden": 9}):
        quiet = {
            "generations": 1,
            "perturb_rate": 0,
            "add_rate": 0,
            "delete_rate": 0,
            "bias_rate": 0,
        }
        onward = small_run(
            from_run=first.out / "champion.safetensors", **{"hidden": None} | wider | quiet
        )
        np.testing.assert_allclose(onward.policy(rows), first.policy(rows), atol=1e-6)
    with pytest.raises(evo.UsageError, match="as many layers"):
        small_run(from_run=first.out, hidden=None, layers=[9])
    brief = {"tune_rounds": 2, "tune_steps": 32, "generations": 1, "progress": False}
    lean = evo.prune(first.out, links=6, **brief).policy
    assert 0 < lean.links <= 6
    assert len(lean.layout.layers) == 2 < lean.layout.hidden + 1 < 8
    assert evolve("show", first.out).status == 0
    exported = {}
    exec(evo.export(first.out, out="champion.py").read_text(), exported)
    np.testing.assert_allclose(
        [exported["act"](row) for row in rows], first.policy(rows), atol=1e-5
    )


def test_the_layers_flag_replaces_a_configs_hidden_nodes(evolve):
    first = small_run(generations=1)
    done = evolve("run", "--config", first.out / "config.toml", "--layers", "5,2", "--out", "run")
    assert "3 inputs, hidden layers of up to 5 and 2 nodes, 1 output" in done.err
    assert evolve("run", "Pendulum-v1", "--layers", "5", *small_flags()).status == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": "64;64"}, "such as 64,64"),
        ({"layers": [4, 0]}, "such as 64,64"),
        ({"layers": [2000, 2000]}, "at most 2,048"),
        ({"layers": []}, "such as 64,64"),
        ({"layers": [4], "hidden": 4}, "leave out one"),
        ({"layers": [4], "strategy": "neat"}, "grows its own wiring"),
        ({"layers": [1], "strategy": "cma", "direct": True}, "direct links"),
    ],
)
def test_invalid_layers_and_conflicting_settings_are_refused(settings, message):
    with pytest.raises(evo.UsageError, match=message):
        evo.Search(2, 2, **settings)


@pytest.mark.parametrize("sampled_classes", [0, 2])
def test_a_layered_network_fits_a_table(sampled_classes):
    rows = np.random.default_rng(0).uniform(0, 6, 600)
    Path("t.csv").write_text("x,y\n" + "".join(f"{x},c{int(x)}\n" for x in rows))
    settings = {"layers": [8, 8], "sampled_classes": sampled_classes, "population": 4}
    result = evo.fit("t.csv", "y", **settings, generations=10, progress=False, device="cpu")
    assert result.score > 0.85
    assert evo.load(result.out).layout.layers == (8, 8)
    assert evo.Regressor(layers=[5], generations=2).fit(rows[:, None], rows).model_.layout.layers


def test_es_draws_a_large_population_again_and_keeps_no_copy(monkeypatch):
    def run():
        search, rows = evo.Search(3, 1, layers=[40, 40], population=401, strategy="es"), np.eye(3)
        for _ in range(3):
            search.tell(-(search.ask()(rows) ** 2).sum(axis=(1, 2)))
        return search.ask()

    whole = run()
    monkeypatch.setattr(Cpu, "genes_at_once", 20_000)
    tracemalloc.start()
    pieces = run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.genes.nbytes / 3
    np.testing.assert_allclose(pieces[-1].genome, whole[-1].genome, atol=1e-5)
    np.testing.assert_allclose(pieces.genes, whole.genes, atol=1e-5)
    np.testing.assert_allclose(
        whole.genes[0] + whole.genes[1], whole.genes[2] + whole.genes[3], atol=1e-5
    )
