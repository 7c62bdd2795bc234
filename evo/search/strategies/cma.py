"""The strategy `cma`: CMA-ES with negative weights, after Hansen (arXiv 1604.00772)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...checks import setting, whole
from ...network.population import Population
from ..strategy import State
from .gaussian import Gaussian, GaussianOptions


@dataclass(frozen=True)
class CmaOptions(GaussianOptions):
    max_correlated: int = setting(256, whole(0, 4096))


class Cma(Gaussian):
    """CMA-ES, which learns only the covariance's diagonal beyond `max_correlated` genes.

    Then `covariance` is a vector and there are no `axes`. Either way, `scales` are the deviations
    along the axes.
    """

    Options = CmaOptions

    def initial_state(self, genes: int) -> State:
        state = {"step": np.array([self.options.initial_step]), "age": np.array([0])}
        state |= {"step_path": np.zeros(genes), "path": np.zeros(genes)}
        is_full = genes <= self.options.max_correlated
        return state | _decomposed(np.eye(genes) if is_full else np.ones(genes))

    def sampled(self, state: State, generation: int) -> Population:
        draws = self.operators.normals(self.size - 1, len(state["scales"]), generation)
        draws *= self._on_device(state["step"] * state["scales"])
        offsets = draws @ self._on_device(state["axes"].T) if "axes" in state else draws
        population = self._copies_of_mean(state, self.size)
        free = self.operators.device.xp.asarray(state["free"])
        population.genes.reshape(self.size, -1)[:-1, free] += offsets
        return population

    def updated(self, state: State, population: Population, ranking: Array) -> tuple[Array, State]:
        free = self.operators.device.xp.asarray(state["free"])
        offsets = population.genes.reshape(self.size, -1)[ranking[:, None], free]
        offsets -= self._on_device(state["centre"][state["free"]])
        to_host, (count, genes) = self.operators.device.to_host, offsets.shape
        sigma, scales, is_full = float(state["step"][0]), state["scales"], "axes" in state
        rates = _rates(count, genes, is_full)
        offsets /= sigma
        rotated = offsets @ self._on_device(state["axes"]) if is_full else offsets
        squares = np.einsum("sg,sg,g->s", rotated, rotated, self._on_device(scales**-2))
        lengths = np.sqrt(to_host(squares))
        # Clip overlong offsets. Sampling does not produce them, but fine-tuning a sample can.
        clipping = np.minimum(1, (2 * math.sqrt(genes) + 4) / (lengths + 1e-30))
        rescaling = np.where(rates.weights < 0, genes / (lengths**2 + 1e-8), clipping**2)
        weights = self._on_device(rates.weights * rescaling)
        recombination = self._on_device(np.maximum(rates.weights, 0) * clipping)
        move = to_host(recombination @ offsets).astype(float)  # of the mean, in units of sigma
        scatter = to_host(
            (offsets.T * weights) @ offsets
            if is_full
            else np.einsum("s,sg,sg->g", weights, offsets, offsets)
        )

        whitened = state["axes"] @ (move @ state["axes"] / scales) if is_full else move / scales
        step_path = _blended(state["step_path"], whitened, rates.step_path, rates.mu_eff)
        expected = math.sqrt(genes) * (1 - 1 / (4 * genes) + 1 / (21 * genes**2))
        length, age = float(np.linalg.norm(step_path)) / expected, state["age"] + 1
        correction = math.sqrt(1 - (1 - rates.step_path) ** (2 * int(age[0])))
        h_sigma = length / correction < 1.4 + 2 / (genes + 1)  # or else sigma is about to grow
        path = _blended(state["path"], move * h_sigma, rates.path, rates.mu_eff)

        decay = rates.rank_one * (1 - (not h_sigma) * rates.path * (2 - rates.path))
        decay += rates.rank_mu * rates.weights.sum()
        covariance = (1 - decay) * state["covariance"] + rates.rank_mu * scatter
        covariance += rates.rank_one * (np.outer(path, path) if is_full else path**2)
        new_sigma = state["step"] * math.exp(min(1, rates.step_path / rates.damping * (length - 1)))
        changes = {"step": new_sigma, "age": age, "step_path": step_path, "path": path}
        return sigma * move, changes | _decomposed(covariance)

    def largest_deviation(self, state: State) -> float:
        return float(state["step"][0] * state["scales"].max())

    def _on_device(self, array: Array) -> Array:
        return self.operators.device.xp.asarray(array, dtype=np.float32)


class _Rates(NamedTuple):
    weights: Array  # of the samples, best first
    mu_eff: float  # how many parents the positive weights amount to
    rank_one: float
    rank_mu: float
    path: float
    step_path: float
    damping: float


def _rates(count: int, genes: int, is_full: bool) -> _Rates:
    raw = math.log((count + 1) / 2) - np.log(np.arange(1, count + 1))
    good, bad = raw[: count // 2], raw[count // 2 :]
    mu_eff, bad_mu_eff = (float(part.sum() ** 2 / (part**2).sum()) for part in (good, bad))
    # A diagonal has less to learn (Ros and Hansen 2008).
    gain = 1 if is_full else (genes + 2) / 3
    rank_one = gain * 2 / ((genes + 1.3) ** 2 + mu_eff)
    rank_mu = min(1 - rank_one, gain * 2 * (mu_eff - 2 + 1 / mu_eff) / ((genes + 2) ** 2 + mu_eff))
    limit = min(rank_one + rank_mu, (1 - rank_one - rank_mu) / genes) / (rank_mu + 1e-30)
    negative = min(limit, 1 + 2 * bad_mu_eff / (mu_eff + 2))
    step_path = (mu_eff + 2) / (genes + mu_eff + 5)
    return _Rates(
        weights=np.append(good / good.sum(), -negative * bad / bad.sum()),
        mu_eff=mu_eff,
        rank_one=rank_one,
        rank_mu=rank_mu,
        path=(4 + mu_eff / genes) / (genes + 4 + 2 * mu_eff / genes),
        step_path=step_path,
        damping=1 + 2 * max(0, math.sqrt((mu_eff - 1) / (genes + 1)) - 1) + step_path,
    )


def _blended(path: Array, move: Array, rate: float, mu_eff: float) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mu_eff) * move


def _decomposed(covariance: Array) -> State:
    if covariance.ndim == 1:
        covariance = np.maximum(covariance, 1e-12 * covariance.max())
        return {"covariance": covariance, "scales": np.sqrt(covariance)}
    variances, axes = np.linalg.eigh(covariance)
    scales = np.sqrt(np.maximum(variances, 1e-12 * variances.max()))
    return {"covariance": covariance, "scales": scales, "axes": np.ascontiguousarray(axes)}
