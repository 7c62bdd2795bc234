"""Scripts and configs that were written for neat-python."""

import pickle
import random
import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from helpers import python

import evo
from evo import neat
from evo.neat.activations import ACTIVATIONS

STORED = Path(__file__).parents[1] / "stored"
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


def test_xor_is_solved_and_the_reporters_describe_the_run(capsys):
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


def test_a_script_imports_no_tasks_until_it_draws_its_winner():
    config_with(pop_size=4)
    script = """import sys
from evo import neat
kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
population = neat.Population(neat.Config(neat.DefaultGenome, *kinds, "config"))
winner = population.run(lambda genomes, _: [setattr(g, "fitness", 0) for _, g in genomes], 2)
print(sorted({"evo.run", "evo.tasks", "gymnasium", "matplotlib"} & {*sys.modules}))
print(len(winner.draw().axes) > 0)
"""
    assert python(script).split() == ["[]", "True"]


def test_a_pickled_population_resumes_exactly():
    whole = neat.Population(config_with(pop_size=12, feed_forward=False), seed=0)
    whole.run(xor, 2)
    copy = pickle.loads(pickle.dumps(whole))
    assert copy.run(xor, 2).wiring == whole.run(xor, 2).wiring and wirings(copy) == wirings(whole)


def test_a_checkpoint_resumes_exactly_and_a_pickle_is_refused():
    whole = neat.Population(config_with(fitness_threshold=9, feed_forward=False), seed=0)
    whole.add_reporter(neat.Checkpointer(3))
    best = whole.run(xor, 6)
    part = neat.Checkpointer.restore_checkpoint("neat-checkpoint-3")
    assert (part.generation, part.config.fitness_threshold) == (3, 9)
    assert part.run(xor, 3).wiring == best.wiring
    assert wirings(part) == wirings(whole) and list(part.population) == list(whole.population)
    Path("theirs").write_bytes(pickle.dumps(whole.config))
    with pytest.raises(evo.EvoError, match="not an evo neat checkpoint"):
        neat.Checkpointer.restore_checkpoint("theirs")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_checkpoint_opens(version):
    population = neat.Checkpointer.restore_checkpoint(STORED / f"neat-checkpoint-{version}")
    assert xor_of(population.best_genome, None) == pytest.approx(population.best_genome.fitness)
    assert population.run(xor, 1) and population.generation == 3


def test_a_population_pickled_by_an_earlier_release_resumes():
    population = pickle.loads((STORED / "neat-population.pickle").read_bytes())
    earlier = population.best_genome.fitness
    assert population.run(xor, 2).fitness >= earlier and population.generation == 4


def test_checkpoints_are_named_after_the_generation_that_they_resume_at():
    population = neat.Population(config_with(pop_size=12, fitness_threshold=9), seed=0)
    population.add_reporter(neat.Checkpointer(2, filename_prefix="at-"))
    population.run(xor, 5)
    assert sorted(path.name for path in Path().glob("at-*")) == ["at-2", "at-4"]
    assert neat.Checkpointer.restore_checkpoint("at-4").generation == 4


def test_a_checkpoint_of_a_random_game_resumes_exactly():
    def game(genomes, config):
        for _, genome in genomes:
            genome.fitness = xor_of(genome, config) + random.gauss(0, 0.1)

    whole = neat.Population(config_with(pop_size=30, fitness_threshold=9), seed=0)
    whole.add_reporter(neat.Checkpointer(5))
    best = whole.run(game, 9)
    part = neat.Checkpointer.restore_checkpoint("neat-checkpoint-5")
    assert part.run(game, 4).wiring == best.wiring and wirings(part) == wirings(whole)


@pytest.mark.parametrize("changes", [{"pop_size": 9}, {"num_inputs": 3}, {"feed_forward": False}])
def test_restoring_refuses_a_config_of_another_shape(changes):
    config = config_with(**{"pop_size": 6} | changes)
    with pytest.raises(evo.UsageError, match=f"cannot change a population's {next(iter(changes))}"):
        neat.Checkpointer.restore_checkpoint(STORED / "neat-checkpoint-2", config)


@pytest.mark.parametrize("kind", [neat.ParallelEvaluator, neat.ThreadedEvaluator])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_parallel_evaluators_give_the_same_population_as_a_serial_run(kind):
    populations = []
    with kind(2, xor_of) as evaluator:
        for score in (xor, evaluator.evaluate):
            random.seed(3)
            populations.append(population := neat.Population(config_with(pop_size=12)))
            population.run(score, 3)
    assert wirings(populations[0]) == wirings(populations[1])


@pytest.mark.parametrize("more", ["", RECENT])
def test_criterion_min_still_maximises_until_every_genome_reaches_the_threshold(more):
    config = config_with(more, fitness_criterion="min", fitness_threshold=2.5)
    first = (population := neat.Population(config, seed=0)).population.values()
    assert population.run(xor, 1).fitness == max(genome.fitness for genome in first) > 2.5
    assert population.generation == 1
    config.fitness_threshold = 0
    population.run(xor, 5)
    assert population.generation == 1


def scoring(*fitness):
    """Return a fitness function that gives these to the first genomes, and the last to the rest."""

    def score(genomes, config):
        for place, (_, genome) in enumerate(genomes):
            genome.fitness = fitness[min(place, len(fitness) - 1)]

    return score


def test_an_infinite_fitness_wins_and_every_genome_is_counted():
    population = neat.Population(config_with(pop_size=12), seed=0)
    population.add_reporter(statistics := neat.StatisticsReporter())
    population.add_reporter(neat.StdOutReporter(True))
    assert population.run(scoring(-np.inf), 1).fitness == -np.inf
    winner = population.run(scoring(np.nan, -np.inf, 1e300, np.inf, 0), 5)
    assert winner.fitness == np.inf and population.generation == 1
    assert [sum(sizes) for sizes in statistics.get_species_sizes()] == [12, 12]


def test_a_solved_run_keeps_its_scored_generation_even_through_a_checkpoint():
    population = neat.Population(config := config_with(), seed=0)
    winner, generation = population.run(xor, 100), population.generation
    neat.Checkpointer().save_checkpoint(config, population.population, population.species, 77)
    restored = neat.Checkpointer.restore_checkpoint("neat-checkpoint-77")
    for each in (population, restored):
        assert max(each.population.values(), key=lambda genome: genome.fitness).key == winner.key
        assert each.run(xor, 5).wiring == winner.wiring
    assert (population.generation, restored.generation) == (generation, 77)


def test_elites_keep_their_key_and_fitness_and_species_hold_the_new_generation():
    population = neat.Population(config_with(fitness_threshold=9), seed=0)
    winner = population.run(xor, 4)
    assert population.population[winner.key] is winner and len(population.population) == 150
    assert population.species.genome_to_species.keys() == population.population.keys()
    assert population.species.get_species(winner.key).fitness == winner.fitness
    assert len(population.species.species) > 1


@pytest.fixture(scope="module")
def pickled_winners():
    """Winners by their config's text, so that each config is evolved once."""
    return {}


@pytest.mark.parametrize("shape", [{}, {"feed_forward": False, "activation_mutate_rate": 0.1}])
@pytest.mark.parametrize("how", ["in place of one", "beside the others", "alone", "everywhere"])
def test_a_saved_winner_put_into_a_population_becomes_a_parent(how, shape, pickled_winners):
    config = config_with(pop_size=60, activation_options="sigmoid relu sin", **shape)
    if (text := config._text()) not in pickled_winners:
        pickled_winners[text] = pickle.dumps(neat.Population(config, seed=0).run(xor, 200))
    saved = pickle.loads(pickled_winners[text])
    assert saved.wiring.hidden
    config.fitness_threshold = 9
    first = neat.Population(config, seed=1)
    first.population = {
        "in place of one": first.population | {1: saved},
        "beside the others": first.population | {1000: saved},
        "alone": {saved.key: saved},
        "everywhere": dict.fromkeys(first.population, saved),
    }[how]
    first.species.speciate(config, first.population, 0)
    neat.Checkpointer().save_checkpoint(config, first.population, first.species, 0)
    for population in (first, neat.Checkpointer.restore_checkpoint("neat-checkpoint-0")):
        population.run(xor, 1)
        assert saved.wiring in wirings(population) and len(population.population) == 60
        assert sum(each.hidden >= saved.wiring.hidden for each in wirings(population)) > 3
        assert population.run(xor, 8).fitness > xor_of(saved, config)


@pytest.mark.parametrize(
    "changes", [{"num_outputs": 2}, {"activation_default": "tanh"}, {"num_hidden": 20}]
)
def test_a_genome_of_another_config_is_refused_before_it_is_scored(changes):
    stranger = neat.Population(config_with(pop_size=4, **changes)).population[1]
    (population := neat.Population(config_with(pop_size=4))).population[1] = stranger
    with pytest.raises(evo.UsageError, match=f"does not fit the config's {next(iter(changes))}"):
        population.run(None, 1)


def test_fitness_that_a_reporter_changes_chooses_the_parents():
    class Favouring(neat.reporting.BaseReporter):
        def post_evaluate(self, config, population, species, best_genome):
            population[7].fitness = 3

    population = neat.Population(config_with(pop_size=12), seed=0)
    population.add_reporter(Favouring())
    assert population.run(scoring(1, 0), 1).key == 7 and 7 in population.population


@pytest.mark.parametrize(("connection", "links"), [("unconnected", 0), ("fs_neat", 1), ("full", 8)])
def test_the_first_networks_are_as_connected_as_asked(connection, links):
    population = neat.Population(config_with(initial_connection=connection, num_inputs=8), seed=0)
    sizes = [genome.size()[1] for genome in population.population.values()]
    assert np.mean(sizes) == pytest.approx(links, abs=0.3)


def test_node_evals_and_graphs_describe_the_network():
    config = config_with(num_hidden=3, pop_size=4, initial_connection="partial 0.7")
    for genome in neat.Population(config, seed=0).population.values():
        network, values = neat.nn.FeedForwardNetwork.create(genome, config), {-1: 0.1, -2: -0.3}
        for key, activation, aggregation, bias, response, links in network.node_evals:
            values[key] = activation(bias + response * aggregation(values[k] * w for k, w in links))
        assert network.activate([0.1, -0.3]) == pytest.approx([values[0]])
        assert neat.graphs.required_for_output([-1, -2], [0], genome.connections) == {*genome.nodes}
    links = [(-1, 1), (1, 0), (2, 0), (-1, 3)]
    assert neat.graphs.feed_forward_layers([-1], [0], links) == ([{2}, {1}, {0}], {0, 1, 2})
    assert neat.graphs.creates_cycle(links, (0, 1)) and not neat.graphs.creates_cycle(links, (1, 2))


def test_helper_functions_import_under_neat_pythons_names():
    from evo.neat.math_util import median, median2, softmax, stdev
    from evo.neat.nn.feed_forward import FeedForwardNetwork
    from evo.neat.reproduction import DefaultReproduction

    assert (median([4, 1, 2, 3]), median2([4, 1, 2, 3]), stdev(iter([1, 3]))) == (3, 2.5, 1)
    assert softmax([0, np.log(3)]) == pytest.approx([0.25, 0.75])
    assert (FeedForwardNetwork, DefaultReproduction) == (neat.nn.FeedForwardNetwork, KINDS[1])
    assert 0 < neat.activations.sigmoid_activation(-99) < neat.activations.sigmoid_activation(-9)


def test_a_config_may_have_comments_indents_and_other_encodings():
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
        ({"initial_connection": "dense"}, "initial_connection cannot be 'dense'"),
        ({"aggregation_default": "random", "more": "aggregation_options = max"}, "'max', only sum"),
        ({"more": "num_inputs = 3"}, "num_inputs.* already exists"),
    ],
)
def test_a_wrong_config_value_is_named_in_the_error(changes, message):
    with pytest.raises(evo.UsageError, match=message):
        neat.Population(config_with(**changes))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda _: neat.iznn.IZGenome, "no spiking networks"),
        (lambda _: neat.Config(dict, *KINDS[1:], "config"), "dict in place of DefaultGenome"),
        (lambda population: population.population[1].mutate(None), r"by hand \(mutate\)"),
        (lambda _: import_module("evo.neat.genes"), r"genes of your own \(neat.genes\)"),
        (lambda _: neat.config.ConfigParameter, "neat.config.ConfigParameter"),
        (lambda _: neat.activations.cube_activation, "no activation 'cube'"),
        (lambda _: neat.DefaultGenome.parse_config({}), "parse_config"),
        (lambda _: neat.nn.FeedForwardNetwork([-1], [0], []), "networks that are made by hand"),
        (lambda population: population.reproduction, r"\(reproduction\)"),
        (lambda population: population.species.species[1].last_improved, "last_improved"),
        (lambda population: population.config.genome_config.activation_defs, "activation_defs"),
        (lambda population: population.population[1].connections.clear(), "only be read"),
        (lambda population: setattr(population.population[1], "nodes", {}), "only be read"),
        (lambda population: setattr(population.population[1].nodes[0], "bias", 0), "only be read"),
        (lambda population: population.run(lambda *_: None, 1), "genome 1 has the fitness None"),
    ],
)
def test_unsupported_features_are_refused_by_name(use, message):
    with pytest.raises(evo.UsageError, match=message):
        use(neat.Population(config_with(pop_size=4)))


def test_a_misspelt_key_gets_a_suggestion():
    Path("config").write_text(TEXT.replace("fitness_threshold", "fitness_treshold"))
    with pytest.raises(evo.UsageError, match="did you mean fitness_threshold"):
        neat.Config(*KINDS, "config")
