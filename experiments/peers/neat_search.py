"""neat-python on Gymnasium, with a worker process for each core. It prints one JSON object.

Its networks start with no hidden nodes and grow, as its users run it, so they are smaller than
ours.

    neat_search.py speed TASK POPULATION HIDDEN EPISODES SECONDS   times whole generations
    neat_search.py solve TASK GOAL SEED                            ends once Gymnasium agrees
"""

import itertools
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import gymnasium
import neat
import numpy as np
from confirming import SCALES, confirmed, play

# For solving, the quickest that we found: population, episodes.
SETTINGS = {
    "CartPole-v1": (100, 1),
    "Acrobot-v1": (30, 1),
    "MountainCar-v0": (50, 3),
    "Pendulum-v1": (100, 4),
}


make_env = cache(gymnasium.make)


def episode(task: str, config: neat.Config, genome: object, seed: int) -> tuple[float, int]:
    env, network = make_env(task), neat.nn.FeedForwardNetwork.create(genome, config)
    discrete, scale = isinstance(env.action_space, gymnasium.spaces.Discrete), SCALES.get(task)

    def act(seen):
        outputs = network.activate((seen * scale if scale else seen).tolist())
        return outputs.index(max(outputs)) if discrete else env.action_space.high * outputs

    return play(env, act, seed)


def configure(task: str, population: int, seed: int) -> neat.Config:
    env = make_env(task)
    text = Path(__file__).with_name("neat.ini").read_text()
    sizes = {"inputs": env.observation_space.shape[0], "outputs": getattr(env.action_space, "n", 1)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "neat.ini")
        path.write_text(text.format(population=population, seed=seed, **sizes))
        kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        return neat.Config(*kinds, neat.DefaultStagnation, str(path))


def generations(task: str, population: int, episodes: int, seed: int = 0) -> Iterator[tuple]:
    """Yield each generation's steps, best fitness, and a function that replays its best genome."""
    config = configure(task, population, seed)
    search, seeds, last = neat.Population(config), itertools.count(seed << 20), {}
    processes = int(os.environ.get("NEAT_PROCESSES", len(os.sched_getaffinity(0))))
    with multiprocessing.Pool(processes) as pool:

        def score(numbered: list, config: neat.Config) -> None:
            genomes = [genome for _, genome in numbered]
            jobs = itertools.product(genomes, itertools.islice(seeds, episodes))
            played = np.array(pool.starmap(partial(episode, task, config), jobs))
            for genome, returns in zip(genomes, played[:, 0].reshape(-1, episodes), strict=True):
                genome.fitness = returns.mean()
            last.update(steps=played[:, 1].sum(), best=max(genomes, key=lambda g: g.fitness))

        while True:
            search.run(score, 1)
            replay = partial(pool.map, partial(episode, task, config, last["best"]))
            yield last["steps"], last["best"].fitness, replay


def speed(task: str, population: str, hidden: str, episodes: str, seconds: str) -> dict:
    search, steps, began = generations(task, int(population), int(episodes)), 0, time.perf_counter()
    while time.perf_counter() < began + float(seconds):
        steps += next(search)[0]
    return {"steps_per_second": steps / (time.perf_counter() - began)}


def solve(task: str, goal: str, seed: str) -> dict:
    search = generations(task, *SETTINGS[task], int(seed))
    for number in itertools.count():
        _, fitness, replay = next(search)
        if fitness >= float(goal) and (score := confirmed(replay, float(goal), number)) is not None:
            return {"score": score}


if __name__ == "__main__":
    figures = {"speed": speed, "solve": solve}[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(figures | {"versions": {"neat-python": version("neat-python")}}))
