"""The tape's speed: a population's gradient beside JAX's, and the cost of a very long tape."""

import argparse
import json
import subprocess
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import print_machine

import evo
from evo import tape

POPULATION, INPUTS, HIDDEN, OUTPUTS, ROWS = 256, 11, 16, 6, 64


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds))


def population_gradient() -> Callable[[], object]:
    """Every link exists, as in JAX's network."""
    sizes = {"hidden": HIDDEN, "population": POPULATION}
    population = evo.Search(INPUTS, OUTPUTS, **sizes, strategy="plain", link_density=1).ask()
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(ROWS, INPUTS)), random.integers(OUTPUTS, size=ROWS)

    def loss(genes: np.ndarray) -> np.ndarray:
        return tape.softmax_cross_entropy(population(rows, genes), labels).mean(axis=1).sum()

    return lambda: tape.value_and_grad(loss)(population.genes)


def chain(x: np.ndarray, nodes: int) -> np.ndarray:
    for _ in range(nodes):
        x = np.sin(x)
    return x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    args = parser.parse_args()
    print_machine()

    work = population_gradient()
    for _ in range(3):
        ours = median_seconds(work, 1000)
        line = f"evo {POPULATION * ROWS / ours:,.0f} genome-rows/s"
        if args.peers:
            script = Path(__file__).with_name("peers") / "jax_gradients.py"
            command = [args.peers, script, POPULATION, INPUTS, HIDDEN, OUTPUTS, ROWS, 200]
            theirs = json.loads(subprocess.check_output(list(map(str, command))))
            line += f", JAX {theirs['version']} {POPULATION * ROWS / theirs['seconds']:,.0f}"
            line += f": {theirs['seconds'] / ours:.1f} times"
        print(line, flush=True)

    for nodes in (10_000, 100_000):
        seconds = median_seconds(lambda n=nodes: tape.grad(chain)(1.0, n), 3)
        print(f"a tape of {nodes:,} nodes: {seconds / nodes * 1e6:.1f} microseconds a node")
    tracemalloc.start()
    tape.grad(chain)(1.0, nodes)
    print(
        "{:,} bytes are held afterwards, and {:,} at the peak".format(
            *tracemalloc.get_traced_memory()
        )
    )


if __name__ == "__main__":
    main()
