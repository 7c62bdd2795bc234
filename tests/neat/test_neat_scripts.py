"""Scripts and configs that were written for neat-python."""

import pickle
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import python

import evo
from evo import neat
from evo.neat.activations import ACTIVATIONS

CASES = [(0, 0), (0, 1), (1, 0), (1, 1)]
KINDS = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
TEXT = """[NEAT]
fitness_criterion = max
fitness_threshold = 3.9
pop_size = 150
[DefaultGenome]
num_inputs = 2
num_outputs = 1
num_hidden = 0
feed_forward = True
initial_connection = full
activation_default = sigmoid
activation_options = sigmoid
activation_mutate_rate = 0
aggregation_default = sum
"""
RECENT = (
    "structural_mutation_surer = default\nbias_init_type = gaussian\nenabled_rate_to_true_add = 0"
)
# What its documentation says they are.
THEIRS = {
    "sigmoid": lambda x: 1 / (1 + np.exp(-5 * x)),
    "tanh": lambda x: np.tanh(2.5 * x),
    "relu": lambda x: max(x, 0),
    "identity": lambda x: x,
    "abs": abs,
    "sin": lambda x: np.sin(5 * x),
    "gauss": lambda x: np.exp(-5 * x**2),
    "lelu": lambda x: max(x, 0.005 * x),
    "clamped": lambda x: np.clip(x, -1, 1),
    "hat": lambda x: max(1 - abs(x), 0),
}


def config_with(more="", **changes):
    lines = (line.partition(" = ") for line in TEXT.splitlines())
    text = "\n".join(f"{key}{sign}{changes.get(key, value)}" for key, sign, value in lines)
    Path("config").write_text(f"{text}\n{more}")
    return neat.config.Config(*KINDS, "config")


def xor_of(genome, config):
    network = neat.nn.FeedForwardNetwork.create(genome, config)
    return 4 - sum((network.activate(case)[0] - (case[0] != case[1])) ** 2 for case in CASES)


def xor(genomes, config):
    for _, genome in genomes:
        genome.fitness = xor_of(genome, config)


def wirings(population):
    return [genome.wiring for genome in population.population.values()]


def test_xor_is_solved_with_all_that_a_script_reads(capsys):
    population, statistics = (
        neat.Population(config := config_with(), seed=0),
        neat.StatisticsReporter(),
    )
    population.add_reporter(statistics), population.add_reporter(neat.StdOutReporter(True))
    winner = population.run(xor, 100)
    said = capsys.readouterr()
    assert xor_of(winner, config) == winner.fitness >= 3.9
    assert statistics.best_genome().key == winner.key
    assert said.out.count("Generation") == len(statistics.get_fitness_mean())
    assert said.err.count("\n") == 1 and "ignores" in said.err
    assert {sum(sizes) for sizes in statistics.get_species_sizes()} == {150}
    assert len(statistics.get_species_sizes()[-1]) > 1
    statistics.save()
    assert np.loadtxt("fitness_history.csv")[-1, 0] == winner.fitness
    ends = {key for gene in winner.get_pruned_copy(None).connections.values() for key in gene.key}
    assert ends == {*config.genome_config.input_keys, *winner.nodes}


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("is_recurrent", [False, True])
def test_a_network_its_genes_and_its_policy_agree(name, is_recurrent):
    activations = {"activation_options": "clamped sin relu", "activation_mutate_rate": 0.1}
    sizes = {"num_hidden": 3, "num_outputs": 2, "pop_size": 6, "feed_forward": not is_recurrent}
    config = config_with(activation_default=name, **activations, **sizes)
    for genome in neat.Population(config, seed=1).population.values():
        network, before = neat.nn.RecurrentNetwork.create(genome, config), {}
        for row in np.random.default_rng(0).normal(0, 0.2, (2, 2)):
            values = before | {-1: row[0], -2: row[1]}
            remembered = {key: values.get(key, 0) for key in genome.nodes if key > 4}
            for key in sorted(genome.nodes, key=lambda key: key < 2):
                node, known = genome.nodes[key], values | remembered
                own = (gene for gene in genome.connections.values() if gene.key[1] == key)
                total = node.bias + sum(gene.weight * known[gene.key[0]] for gene in own)
                values[key] = THEIRS[node.activation](total)
            before, outputs = values, network.activate(row)
            assert outputs == pytest.approx([values[0], values[1]], abs=1e-6)
            assert network.values == pytest.approx(values, abs=1e-6)
            assert genome(row) == pytest.approx(outputs, abs=5e-3, rel=1e-3)  # float32, in sines
        assert genome.nodes[0].activation == name
        assert len(genome.nodes) == 5 + 4 * is_recurrent


@pytest.mark.pictures
def test_a_winner_is_pickled_drawn_and_exported():
    winner = neat.Population(config := config_with(), seed=0).run(xor, 100)
    network = neat.nn.feed_forward.FeedForwardNetwork.create(winner, config)
    Path("winner").write_bytes(pickle.dumps((winner, network, config)))
    loading = "import pickle; w, n, c = pickle.load(open('winner', 'rb')); "
    said = python(loading + "print(n.activate((0, 1))[0], w([0, 1])[0])")
    by_export = runpy.run_path(str(evo.export(winner, out="winner.py")))["act"]([0, 1])
    expected = network.activate((0, 1))
    assert [*map(float, said.split()), *by_export] == pytest.approx(expected * 3, abs=1e-5)
    assert evo.show(winner, out="winner.png").stat().st_size > 1000


def test_a_checkpoint_goes_on_exactly_and_holds_no_pickle():
    whole = neat.Population(config_with(fitness_threshold=9, feed_forward=False), seed=0)
    whole.add_reporter(neat.Checkpointer(3))
    best = whole.run(xor, 6)
    part = neat.Checkpointer.restore_checkpoint("neat-checkpoint-2")
    assert (part.generation, part.config.fitness_threshold) == (3, 9)
    assert part.run(xor, 3).wiring == best.wiring
    assert wirings(part) == wirings(whole)
    Path("theirs").write_bytes(pickle.dumps(whole.config))
    with pytest.raises(evo.EvoError, match="not an evo neat checkpoint"):
        neat.Checkpointer.restore_checkpoint("theirs")


def test_a_stored_checkpoint_opens():
    stored = Path(__file__).parents[1] / "stored" / "neat-checkpoint-1"
    population = neat.Checkpointer.restore_checkpoint(stored)
    assert xor_of(population.best_genome, None) == pytest.approx(population.best_genome.fitness)
    assert population.run(xor, 1) and population.generation == 3


@pytest.mark.parametrize("kind", [neat.ParallelEvaluator, neat.ThreadedEvaluator])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_change_nothing(kind):
    populations = []
    with kind(2, xor_of) as evaluator:
        for score in (xor, evaluator.evaluate):
            random.seed(3)
            populations.append(population := neat.Population(config_with(pop_size=12)))
            population.run(score, 3)
    assert wirings(populations[0]) == wirings(populations[1])


@pytest.mark.parametrize(("more", "pick"), [("", max), (RECENT, min)])
def test_min_means_what_it_did_in_the_configs_version(more, pick, capsys):
    config = config_with(more, fitness_criterion="min", fitness_threshold=9 if pick is max else 0)
    first = (population := neat.Population(config, seed=0)).population.values()
    assert population.run(xor, 1).fitness == pick(genome.fitness for genome in first)
    assert population.generation == 1
    assert ("lower fitness is better" in capsys.readouterr().err) == (pick is min)


def test_a_config_is_read_as_people_save_it():
    clean = config_with()._text()
    typed = (
        TEXT.replace("= 150", "=150  # caf\xe9")
        .replace("num_out", "  Num_out")
        .replace("True", "yes")
    )
    for saved in (typed.encode("utf-8-sig"), typed.replace("\n", "\r\n").encode("cp1252")):
        Path("typed").write_bytes(saved)
        assert neat.Config(*KINDS, "typed")._text() == clean


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pop_size": "many"}, "pop_size cannot be 'many'; give a whole number"),
        ({"pop_size": 1}, "pop_size cannot be 1"),
        ({"num_inputs": ""}, r"no num_inputs under \[DefaultGenome\]"),
        ({"activation_default": "cube"}, "no activation 'cube'"),
        ({"aggregation_default": "product"}, "no aggregation 'product'"),
        ({"initial_connection": "partial"}, "needs a share"),
        ({"more": "num_inputs = 3"}, "num_inputs.* already exists"),
    ],
)
def test_a_wrong_config_is_named(changes, message):
    with pytest.raises(evo.UsageError, match=message):
        neat.Population(config_with(**changes))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda _: neat.iznn.IZGenome, "no spiking networks"),
        (lambda _: neat.Config(dict, *KINDS[1:], "config"), "dict in place of DefaultGenome"),
        (lambda population: population.population[1].mutate(None), r"by hand \(mutate\)"),
        (lambda population: population.run(lambda *_: None, 1), "genome 1 has the fitness None"),
    ],
)
def test_what_cannot_work_is_refused_by_name(use, message):
    with pytest.raises(evo.UsageError, match=message):
        use(neat.Population(config_with(pop_size=4)))
