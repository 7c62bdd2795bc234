"""How fast dense networks could run if every operation went at the pace of a large matrix product.

A link is one operation, and a tanh twelve. Physics and losses are not counted.
"""

import timeit

import numpy as np
from common import print_machine

SIDE, TANH = 2048, 12
NETWORKS = {  # inputs, hidden, outputs, and how often each link is used
    "Pendulum-v1": (3, 16, 1, 1),
    "CartPole-v1": (4, 16, 2, 1),
    "Acrobot-v1": (6, 16, 3, 1),
    "Pendulum-v1, 64 hidden": (3, 64, 1, 1),
    "Pendulum-v1, 128 hidden": (3, 128, 1, 1),
    "Pendulum-v1, 256 hidden": (3, 256, 1, 1),
    "a gradient of 11-16-6": (11, 16, 6, 3),
}


def main() -> None:
    print_machine()
    matrix = np.random.default_rng(0).random((2, SIDE, SIDE), np.float32)
    rate = SIDE**3 / min(timeit.repeat(lambda: matrix[0] @ matrix[1], number=1, repeat=50))
    print(f"{rate / 1e9:.0f}G multiply-adds a second")
    for name, (inputs, hidden, outputs, uses) in NETWORKS.items():
        links = inputs * (hidden + outputs) + hidden * (hidden - 1) // 2 + hidden * outputs
        operations = uses * links + TANH * hidden
        print(f"{name:24} {operations:7,} operations, {rate / operations / 1e6:7,.1f}M a second")


if __name__ == "__main__":
    main()
