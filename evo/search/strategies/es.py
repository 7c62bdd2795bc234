"""The strategy `es`: a natural evolution strategy, with a deviation for each gene."""

import math

import numpy as np

from ...arrays import Array
from ...network.population import Population
from ..samples import Samples
from ..strategy import State
from .gaussian import Gaussian


class Es(Gaussian):
    """The separable NES of Schaul, Glasmachers and Schmidhuber (2011). Only ranks count."""

    _draws_again = True

    def initial_state(self, genes: int) -> State:
        return {"step": np.full(genes, self.options.initial_step)}

    def sampled(self, state: State, generation: int) -> Population:
        """Return mirrored samples, which cancel much of each other's noise."""
        gaussian = state["centre"], state["free"], state["step"]
        return Samples(self.operators, self.size, *gaussian, generation)

    def updated(self, state: State, population: Population, ranking: Array) -> tuple[Array, State]:
        device, count, std = self.operators.device, len(ranking), state["step"]
        xp, genes = device.xp, len(std)
        shaped = np.maximum(0, math.log(count / 2 + 1) - np.log(np.arange(1, count + 1)))
        utilities = xp.zeros(self.size, np.float32)
        utilities[ranking] = xp.asarray(shaped / shaped.sum() - 1 / count, dtype=np.float32)
        is_ranked = xp.zeros(self.size, np.bool_)
        is_ranked[ranking] = True
        mean, first = xp.asarray(state["centre"], dtype=np.float32), 0
        moments = xp.zeros((2, len(mean)), np.float32)
        for piece in population._pieces():
            own, first = slice(first, first + len(piece)), first + len(piece)
            offsets = piece.genes.reshape(len(piece), -1) - mean
            offsets[~is_ranked[own]] = 0  # a genome that failed may hold NaN
            moments[0] += utilities[own] @ offsets
            offsets *= offsets
            moments[1] += utilities[own] @ offsets
        move, squares = device.to_host(moments)[:, state["free"]]
        # Samples that training has carried far away must not blow the deviation up.
        growth = np.clip(squares / std**2, -4, 4)
        rate = (3 + math.log(genes)) / (5 * math.sqrt(genes))
        return move, {"step": std * np.exp(rate / 2 * growth)}

    def largest_deviation(self, state: State) -> float:
        return float(state["step"].max())
