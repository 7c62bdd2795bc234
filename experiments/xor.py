"""Solve XOR by `neat`, from no hidden nodes and without gradients, through ask and tell.

It is solved when a network has all four outputs on the right side of 0.5.
"""

import numpy as np
from trials import Trial, parser_for, report

import evo

ROWS, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], np.array([0, 1, 1, 0])
SETTINGS = {"strategy": "neat", "population": 64}
BUDGET = 100_000


def trial(**settings) -> Trial:
    search, curve, solved = evo.Search(inputs=2, outputs=1, **settings), [], False
    while not solved and search.generation * search.size < BUDGET:
        outputs = search.ask()(ROWS)[..., 0]
        search.tell(-np.mean((outputs - TARGETS) ** 2, axis=1))
        curve.append((search.generation * search.size, search.best_fitness))
        solved = np.where(TARGETS, outputs > 0.5, outputs < 0.5).all(axis=1).any()
    return Trial(solved, curve)


if __name__ == "__main__":
    report("xor", trial, SETTINGS, parser_for(__doc__, runs=100).parse_args())
