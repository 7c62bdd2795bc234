"""Whole generations of networks with 128 hidden nodes and 5% of their links, beside dense ones.

It reaches into evo's strategies, to keep genomes unrelated and to count a population's links.
"""

import argparse

import numpy as np
from common import evolve_briefly, pace_between, print_machine, steps_per_second

from evo.search.strategies.neat import Neat
from evo.search.strategies.plain import Plain

TASK, SHARE = "Pendulum-v1", 0.05
SIZES = {"population": 1024, "hidden": 128, "episodes": 32, "device": "cpu"}


class Unrelated(Plain):
    def ask(self, state, generation):
        return self.operators.initialise(self.size, self.options, generation)


def neat_steps_per_second(activations: str) -> float:
    """It grows from nothing, and is timed while it has 4% to 6% of the links."""
    shares, timed = [], []

    class Counted(Neat):
        def tell(self, state, population, scores):
            shares.append(population.links[::32].mean() / population.layout.mask.sum())
            return super().tell(state, population, scores)

    def outgrown(record) -> bool:
        timed.extend([record] * bool(timed or shares[-1] > 0.8 * SHARE))
        return len(timed) > 3 and (shares[-1] > 1.2 * SHARE or len(timed) > 50)

    search = {"strategy": Counted, "node_rate": 1, "activations": activations}
    evolve_briefly(TASK, stop_at=np.inf, test_episodes=1, callback=outgrown, **search, **SIZES)
    print(f"  neat had {np.mean(shares[1 - len(timed) :]):.1%} of the links", flush=True)
    return pace_between(timed[0], timed[-1])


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
