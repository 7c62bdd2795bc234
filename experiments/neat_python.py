"""The same scripts and configs under neat-python, which must be installed, and evo.neat."""

import argparse
import importlib
import random
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import evo

LIBRARIES = "neat", "evo.neat"
MOST_GENERATIONS = 300
# The rates are those of neat-python's own example of XOR.
GENES = "".join(
    f"""
{gene}_init_mean = {mean}
{gene}_init_stdev = {spread}
{gene}_init_type = gaussian
{gene}_max_value = 30
{gene}_min_value = -30
{gene}_mutate_power = {0.5 * spread}
{gene}_mutate_rate = {rate}
{gene}_replace_rate = {0.1 * spread}"""
    for gene, mean, spread, rate in [
        ("bias", 0, 1, 0.7),
        ("weight", 0, 1, 0.8),
        ("response", 1, 0, 0),
    ]
)
CONFIG = """
[NEAT]
fitness_criterion = max
fitness_threshold = {threshold}
pop_size = 150
reset_on_extinction = False
no_fitness_termination = False
[DefaultGenome]
num_inputs = {inputs}
num_hidden = {hidden}
num_outputs = 1
feed_forward = True
initial_connection = full_direct
activation_default = {activation}
activation_options = {activation}
activation_mutate_rate = 0
aggregation_default = sum
aggregation_options = sum
aggregation_mutate_rate = 0
compatibility_disjoint_coefficient = 1
compatibility_weight_coefficient = 0.5
conn_add_prob = 0.5
conn_delete_prob = 0.5
node_add_prob = 0.2
node_delete_prob = 0.2
enabled_default = True
enabled_mutate_rate = 0.01
enabled_rate_to_true_add = 0
enabled_rate_to_false_add = 0
single_structural_mutation = false
structural_mutation_surer = default{genes}
[DefaultSpeciesSet]
compatibility_threshold = 3
[DefaultStagnation]
species_fitness_func = max
max_stagnation = 20
species_elitism = 2
[DefaultReproduction]
elitism = 2
survival_threshold = 0.2
min_species_size = 2
"""


def xor(networks: list[Any]) -> list[float]:
    cases = [(a, b) for a in (0.0, 1.0) for b in (0.0, 1.0)]
    return [4 - sum((n.activate(c)[0] - (c[0] != c[1])) ** 2 for c in cases) for n in networks]


def flock(networks: list[Any]) -> list[float]:
    """The game of examples/flock.py in pixels, as scripts usually have it, for 2,000 frames."""
    birds, lasted = dict.fromkeys(range(len(networks)), (200.0, 0.0)), [0.0] * len(networks)
    for frame in range(2000):
        if not frame % 40:
            gap = random.uniform(80, 320)
        distance = 240 - 6 * (frame % 40)
        for bird, (height, speed) in list(birds.items()):
            flaps = networks[bird].activate((height, speed, gap, distance))[0] > 0.5
            speed = 10 if flaps else speed - 1.2
            birds[bird], lasted[bird] = (height := height + speed, speed), frame + 1
            if abs(height - gap) > 32 if distance < 48 else abs(height - 200) > 200:
                del birds[bird]
        if not birds:
            break
    return lasted


TASKS = {
    xor: {"inputs": 2, "threshold": 3.9, "activation": "sigmoid"},
    flock: {"inputs": 4, "threshold": 2000, "activation": "tanh"},
}


def config_of(neat: Any, hidden: int = 0, **values: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config")
        path.write_text(CONFIG.format(genes=GENES, hidden=hidden, **values))
        kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(neat.DefaultGenome, *kinds, str(path))


def solve(neat: Any, task: Any, seed: int) -> tuple[int, float]:
    """The evaluations and the seconds. A run that fails counts with what it has used."""
    config, evaluations = config_of(neat, **TASKS[task]), 0

    def score(genomes: Any, config: Any) -> None:
        nonlocal evaluations
        networks = [neat.nn.FeedForwardNetwork.create(genome, config) for _, genome in genomes]
        evaluations += len(genomes)
        for (_, genome), fitness in zip(genomes, task(networks), strict=True):
            genome.fitness = fitness

    random.seed(seed)
    began = time.perf_counter()
    neat.Population(config).run(score, MOST_GENERATIONS)
    return evaluations, time.perf_counter() - began


def microseconds(call: Any) -> float:
    call()
    return 1e6 * min(timeit.repeat(call, number=100, repeat=30)) / 100


def calls(libraries: list[Any]) -> None:
    """Every network is fully linked: evo's between its hidden nodes too."""
    rows = np.random.default_rng(0).normal(size=(150, 4))
    lists = rows.tolist()
    for neat in libraries:
        config = config_of(neat, hidden=5, **TASKS[flock])
        genomes = neat.Population(config).population.values()
        networks = [neat.nn.FeedForwardNetwork.create(genome, config) for genome in genomes]
        pairs = list(zip(networks, lists, strict=True))
        frame = microseconds(lambda pairs=pairs: [n.activate(row) for n, row in pairs])
        print(f"{neat.__name__}: 150 calls of activate, {frame:.0f} us")
    for hidden in (5, 16):
        act = evo.Search(4, 1, hidden=hidden, population=150, link_density=1).ask().act
        array, listed = (microseconds(lambda a=act, g=given: a(g)) for given in (rows, lists))
        print(f"act, {hidden} hidden: {array:.1f} us on an array, {listed:.1f} us on lists")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, default=10)
    args, libraries = parser.parse_args(), []
    for name in LIBRARIES:
        began = time.perf_counter()
        libraries.append(neat := importlib.import_module(name))
        neat.Population(config_of(neat, **TASKS[xor])).run(
            lambda genomes, _: [setattr(genome, "fitness", key % 7 / 7) for key, genome in genomes],
            3,
        )
        print(f"{name}: {time.perf_counter() - began:.2f} s to import and to warm up")
    calls(libraries)
    for task in TASKS:
        for neat in libraries:
            found = [solve(neat, task, seed) for seed in range(args.seeds)]
            evaluations, seconds = map(median, zip(*found, strict=True))
            print(
                f"{task.__name__}, {neat.__name__}: {evaluations:,.0f} evaluations, {seconds:.2f} s"
            )


if __name__ == "__main__":
    main()
