"""Steps per second of neat-python on Gymnasium, with a worker process for each core.

Its networks start with no hidden nodes and grow, as its users run it, so they are smaller than
ours. Usage: neat_speed.py TASK POPULATION HIDDEN EPISODES SECONDS. It prints one JSON object.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import gymnasium
import neat
import numpy as np

make_env = cache(gymnasium.make)


def play(task: str, seeds: range, config: neat.Config, genome: object) -> tuple[float, int]:
    env, network = make_env(task), neat.nn.FeedForwardNetwork.create(genome, config)
    discrete = isinstance(env.action_space, gymnasium.spaces.Discrete)
    total, steps = 0.0, 0
    for seed in seeds:
        seen, over = env.reset(seed=seed)[0], False
        while not over:
            outputs = network.activate(seen.tolist())
            action = outputs.index(max(outputs)) if discrete else env.action_space.high * outputs
            seen, reward, terminated, truncated, _ = env.step(action)
            total, steps, over = total + float(reward), steps + 1, terminated or truncated
    return total / len(seeds), steps


def configure(task: str, population: int) -> neat.Config:
    env = make_env(task)
    text = Path(__file__).with_name("neat.ini").read_text()
    sizes = {"inputs": env.observation_space.shape[0], "outputs": getattr(env.action_space, "n", 1)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(text.format(population=population, **sizes))
        kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        return neat.Config(*kinds, neat.DefaultStagnation, str(path))


def measure(task: str, population: int, episodes: int, seconds: float) -> float:
    search = neat.Population(configure(task, population))
    counts = []
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:

        def score(numbered: list, config: neat.Config) -> None:
            genomes = [genome for _, genome in numbered]
            seeds = range(len(counts) * episodes, (len(counts) + 1) * episodes)
            played = pool.map(partial(play, task, seeds, config), genomes)
            for genome, (fitness, _) in zip(genomes, played, strict=True):
                genome.fitness = fitness
            counts.append(sum(steps for _, steps in played))

        rates, deadline = [], time.perf_counter() + seconds
        while (began := time.perf_counter()) < deadline:
            search.run(score, 1)
            rates.append(counts[-1] / (time.perf_counter() - began))
    return float(np.median(rates))


if __name__ == "__main__":
    rate = measure(sys.argv[1], int(sys.argv[2]), int(sys.argv[4]), float(sys.argv[5]))
    versions = {"neat-python": version("neat-python")}
    print(json.dumps({"steps_per_second": rate, "versions": versions}))
