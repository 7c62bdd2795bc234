"""Time the same scripts and configs under neat-python (see third_party.txt) and evo.neat."""

import argparse
import importlib
import random
import re
import tempfile
import time
import timeit
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from common import print_machine

import evo

LIBRARIES = "neat", "evo.neat"
MOST_GENERATIONS = 300
CONFIG = Path(__file__).with_name("peers") / "xor.ini"


def xor(networks: list[Any]) -> list[float]:
    cases = [(a, b) for a in (0.0, 1.0) for b in (0.0, 1.0)]
    return [4 - sum((n.activate(c)[0] - (c[0] != c[1])) ** 2 for c in cases) for n in networks]


def flock(networks: list[Any]) -> list[float]:
    """Play examples/flock.py's game for 2,000 frames, observed in pixels as is usual."""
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


FLOCK_KEYS = {"num_inputs": 4, "fitness_threshold": 2000}
FLOCK_KEYS |= {"activation_default": "tanh", "activation_options": "tanh"}
TASKS = {xor: {}, flock: FLOCK_KEYS}  # each with its changes to the config


def config_of(neat: Any, **changes: Any) -> Any:
    text = CONFIG.read_text()
    for key, value in changes.items():
        text = re.sub(f"(?m)^{key} = .*", f"{key} = {value}", text)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "config")).write_text(text)
        kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
        return neat.Config(neat.DefaultGenome, *kinds, str(path))


def solve(neat: Any, task: Any, seed: int) -> tuple[int, float]:
    """Return a search's evaluations and seconds. One that fails counts with all that it used."""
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
    """Time 150 fully connected networks. evo's also have links between their hidden nodes."""
    rows = np.random.default_rng(0).normal(size=(150, 4))
    lists = rows.tolist()
    for neat in libraries:
        config = config_of(neat, num_hidden=5, **TASKS[flock])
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
    args, libraries = parser.parse_args(), list(map(importlib.import_module, LIBRARIES))
    print_machine()
    for neat in libraries:
        solve(neat, xor, 0)  # loads whatever the library loads late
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
