"""Time a population's gradient beside JAX's, and measure the cost of a very long tape."""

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

PEERS = Path(__file__).with_name("peers")
POPULATION, INPUTS, HIDDEN, OUTPUTS, ROWS = 256, 11, 16, 6, 64


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds))


def population_gradient(density: float = 1) -> Callable[[], object]:
    """Return a call that takes the gradient. JAX pays for absent links too, and evo does not."""
    sizes = {"hidden": HIDDEN, "population": POPULATION}
    population = evo.Search(INPUTS, OUTPUTS, **sizes, strategy="plain", link_density=density).ask()
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(ROWS, INPUTS)), random.integers(OUTPUTS, size=ROWS)

    def loss(genes: np.ndarray) -> np.ndarray:
        return tape.softmax_cross_entropy(population(rows, genes), labels).mean(axis=1).sum()

    return lambda: tape.value_and_grad(loss)(population.genes)


def compare_layers(python: str) -> None:
    population = evo.Search(27, 8, layers=[64, 64], population=4, strategy="plain").ask()
    random, script = np.random.default_rng(0), PEERS / "layer_gradients.py"
    rows, labels = np.float32(random.normal(size=(2048, 27))), random.integers(8, size=2048)

    def loss(genes: np.ndarray) -> np.ndarray:
        return tape.softmax_cross_entropy(population(rows, genes), labels).mean(axis=1).sum()

    def seconds(who: str) -> float:
        if who == "evo":
            return median_seconds(lambda: tape.value_and_grad(loss)(population.genes), 100)
        command = [python, script, who, *map(str, (4, 2048, 50, 27, 64, 64, 8))]
        return json.loads(subprocess.check_output(command))["seconds"]

    ours, *theirs = np.transpose([list(map(seconds, ("evo", "jax", "torch"))) for _ in range(5)])
    print(f"4 networks of 27-64-64-8 on 2,048 rows: {np.median(ours) * 1e3:.2f} ms")
    for name, ratios in zip(("JAX", "PyTorch"), theirs / ours, strict=True):
        print(f"  {np.median(ratios):.2f} times as fast as {name}; by round {ratios.round(2)}")


def chain(x: np.ndarray, nodes: int) -> np.ndarray:
    for _ in range(nodes):
        x = np.sin(x)
    return x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="a Python that has peers/requirements.txt installed")
    args = parser.parse_args()
    print_machine()

    script = PEERS / "jax_gradients.py"
    command = list(map(str, [args.peers, script, POPULATION, INPUTS, HIDDEN, OUTPUTS, ROWS, 200]))
    works = {"every link": population_gradient(1), "half the links": population_gradient(0.5)}
    # Rounds take turns, so that a change in the machine's pace touches all alike.
    rounds = [
        [median_seconds(work, 500) for work in works.values()]
        + [json.loads(subprocess.check_output(command))["seconds"] if args.peers else np.nan]
        for _ in range(7)
    ]
    *ours, theirs = np.transpose(rounds)
    print(f"JAX: {POPULATION * ROWS / np.median(theirs):,.0f} genome-rows/s")
    for name, seconds in zip(works, ours, strict=True):
        rate, ratios = POPULATION * ROWS / np.median(seconds), theirs / seconds
        print(
            f"evo, {name}: {rate:,.0f}, {np.median(ratios):.1f} times; by round {ratios.round(1)}"
        )

    if args.peers:
        compare_layers(args.peers)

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
