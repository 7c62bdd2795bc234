"""Time networks with 128 hidden nodes and 5% of their links, beside dense ones."""

import argparse
import tempfile
from functools import cache

import numpy as np
from common import evolve_briefly, pace_between, print_machine, steps_per_second

import evo

TASK, SHARE = "Pendulum-v1", 0.05
SIZES = {"population": 1024, "hidden": 128, "episodes": 32, "device": "cpu"}
NEAT = {"strategy": "neat", "node_rate": 1, "stop_at": np.inf, "test_episodes": 1, **SIZES}
ALLOWED_LINKS = 3 * 129 + 128 * 127 // 2 + 128


class Unrelated(evo.Strategy):
    """A strategy that draws every generation afresh."""

    Options = type(evo.Search(1, 1, strategy="plain").options)

    def ask(self, state, generation):
        return self.operators.initialise(self.size, self.options, generation)

    def tell(self, state, population, scores):
        return {"parents": population.genes[scores.ranking]}


@cache
def sparse_generations(activations: str) -> list[int]:
    """Return the generations in which the parents of `neat` have 4% to 6% of the links."""
    with tempfile.TemporaryDirectory() as out:
        evo.evolve(TASK, out=out, generations=1, activations=activations, progress=False, **NEAT)
        found, shares, generation = [], [0.0], 1
        while len(found) < 4 or (shares[-1] < 1.2 * SHARE and len(found) < 50):
            generation += 1
            evo.resume(out, generations=generation, progress=False)
            parents = [evo.load(out, survivor=number) for number in range(0, 200, 25)]
            shares.append(np.mean([parent.links for parent in parents]) / ALLOWED_LINKS)
            found += [generation] * bool(found or shares[-1] > 0.8 * SHARE)
    print(f"  neat had {np.mean(shares[-len(found) :]):.1%} of the links", flush=True)
    return found


def neat_steps_per_second(activations: str) -> float:
    first, *_, last = sparse_generations(activations)
    history = evolve_briefly(TASK, generations=last, activations=activations, **NEAT).history
    return pace_between(history[first - 1], history[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    print_machine()
    field = {
        "dense, by ga": lambda: steps_per_second(TASK, 4, strategy="ga", link_density=1, **SIZES),
        "unrelated": lambda: steps_per_second(
            TASK, 4, strategy=Unrelated, link_density=SHARE, **SIZES
        ),
        "neat, with tanh": lambda: neat_steps_per_second("tanh"),
        "neat, with all activations": lambda: neat_steps_per_second("all"),
    }
    # They take turns, so that a change in the machine's pace touches all alike.
    rounds = np.array([[rate() for rate in field.values()] for _ in range(args.rounds)])
    for name, rates in zip(field, rounds.T, strict=True):
        ratios = rates / rounds[:, 0]
        compared = f"{np.median(ratios):.1f} times dense, of {ratios.round(1)}"
        print(f"{name:27} {np.median(rates):13,.0f} steps/s  {compared}")


if __name__ == "__main__":
    main()
