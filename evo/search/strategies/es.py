"""`es`: a natural evolution strategy, with mirrored samples and a deviation for each gene."""

import math

import numpy as np

from ...arrays import Array
from ..strategy import State
from .gaussian import Gaussian


class Es(Gaussian):
    """The separable NES of Schaul, Glasmachers and Schmidhuber (2011). Only ranks count."""

    def initial_state(self, genes: int) -> State:
        return {"step": np.full(genes, self.options.initial_step)}

    def offsets(self, state: State, generation: int) -> Array:
        draws = self.operators.normals(self.size - 1, len(state["step"]), generation)
        draws[1::2] = -draws[:-1:2]  # opposite samples cancel much of each other's noise
        draws *= self.operators.device.xp.asarray(state["step"], dtype=np.float32)
        return draws

    def updated(self, state: State, offsets: Array) -> tuple[Array, State]:
        device, (count, genes), std = self.operators.device, offsets.shape, state["step"]
        shaped = np.maximum(0, math.log(count / 2 + 1) - np.log(np.arange(1, count + 1)))
        utilities = device.xp.asarray(shaped / shaped.sum() - 1 / count, dtype=np.float32)
        move = device.to_host(utilities @ offsets)
        offsets *= offsets
        # Samples that training has carried far away must not blow the deviation up.
        growth = np.clip(device.to_host(utilities @ offsets) / std**2, -4, 4)
        rate = (3 + math.log(genes)) / (5 * math.sqrt(genes))
        return move, {"step": std * np.exp(rate / 2 * growth)}

    def largest_deviation(self, state: State) -> float:
        return float(state["step"].max())
