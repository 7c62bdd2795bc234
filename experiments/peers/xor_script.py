"""A whole XOR script, as a user of neat-python writes it, for timing from launch to exit.

    xor_script.py evo|neat-python SEED

The last line that it prints is a JSON object, with its evaluations and the winner's fitness.
"""

import json
import random
import sys
from importlib import import_module
from pathlib import Path

neat = import_module({"evo": "evo.neat", "neat-python": "neat"}[sys.argv[1]])
CASES = [(0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0)]
evaluations = 0


def eval_genomes(genomes, config):
    global evaluations
    evaluations += len(genomes)
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        genome.fitness = 4 - sum((network.activate(c)[0] - (c[0] != c[1])) ** 2 for c in CASES)


random.seed(int(sys.argv[2]))
kinds = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
population = neat.Population(neat.Config(*kinds, str(Path(__file__).with_name("xor.ini"))))
population.add_reporter(neat.StdOutReporter(True))
population.add_reporter(neat.StatisticsReporter())
winner = population.run(eval_genomes, 300)
print(json.dumps({"evaluations": evaluations, "score": winner.fitness}))
