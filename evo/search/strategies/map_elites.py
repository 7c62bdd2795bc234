"""`map-elites`: keep the best network for each way of behaving, and breed from them all."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ...checks import number, or_auto, setting, whole
from ...errors import EvoError, UsageError
from ...network.population import Population
from ..operators import RATE
from ..strategy import Scores, State, Strategy
from .ga import Variation

MAX_DESCRIPTORS = 16
_OUTLIER_WIDTHS = 3  # how far beyond the usual range an outlier lies, in widths of that range


def _bounds(name: str, value: Any) -> list[list[float]]:
    try:
        pairs = [[number(-1e30, 1e30)(name, bound) for bound in (low, high)] for low, high in value]
    except (TypeError, ValueError):
        pairs = []
    if not (pairs and all(low < high for low, high in pairs)):
        raise UsageError(
            f"{name} cannot be {value!r}; give [[low, high], ...], one for each descriptor"
        )
    return pairs


@dataclass(frozen=True)
class MapElitesOptions(Variation):
    crossover_rate: float = setting(0.25, RATE)
    cells: int = setting(1024, whole(2, 2**20))
    bounds: list[list[float]] | None = setting(None, or_auto(_bounds))


class MapElites(Strategy):
    """The parents are the archive. Without given bounds, its grid spans all but outliers."""

    Options = MapElitesOptions
    run_defaults: ClassVar[dict[str, Any]] = {"descriptors": "task", "finalist_episodes": 0}
    population_share = 1 / 4
    _takes_immigrants = True

    def ask(self, state: State, generation: int) -> Population:
        operators = self.operators
        if not state:
            return operators.initialise(self.size, self.options)
        parents, random = self.parents(state), operators.generator("archive", generation)
        # A cell that few have reached is at the edge of what is known, so it breeds more.
        novelty = 1 / state.get("visits", np.ones(len(parents)))
        couples = random.choice(len(parents), (self.size, 2), p=novelty / novelty.sum())
        alone = random.random(self.size) >= self.options.crossover_rate
        couples[alone, 1] = couples[alone, 0]
        children = operators.cross(
            parents, operators.device.xp.asarray(couples, dtype=np.int32), generation
        )
        self.options.vary(operators, children, generation)
        children.genes[-1] = parents.genes[0]
        return children

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        if scores.descriptors is None:
            raise UsageError("map-elites needs descriptors; call tell(fitness, descriptors=...)")
        device = self.operators.device
        fitness, descriptors = map(device.to_host, (scores.fitness, scores.descriptors))
        finite = np.flatnonzero(np.isfinite(fitness) & np.isfinite(descriptors).all(axis=1))
        if not len(finite):
            raise EvoError(
                "every genome's descriptors are NaN or infinite; check how they are computed"
            )
        bounds, is_outlier = self._grid_bounds(state, descriptors[finite])
        held = len(state["fitness"]) if "fitness" in state else 0
        candidates = {
            "fitness": fitness[finite],
            "descriptors": descriptors[finite],
            "visits": np.ones(len(finite)),
        }
        if held:
            candidates = {
                name: np.concatenate([state[name], new]) for name, new in candidates.items()
            }

        side = max(2, math.floor(self.options.cells ** (1 / len(bounds)) + 1e-9))
        places = (candidates["descriptors"] - bounds[:, 0]) / np.maximum(
            np.ptp(bounds, axis=1), 1e-30
        )
        places = np.clip(places * side, 0, side - 1).astype(np.int64)
        cells = np.ravel_multi_index(tuple(places.T), [side] * len(bounds))
        order = np.argsort(-candidates["fitness"], kind="stable")
        # Outliers that bred would soon be usual, so only the fittest of all may take a cell.
        order = order[~np.pad(is_outlier, (held, 0))[order] | (order == order[0])]
        kept = order[np.sort(np.unique(cells[order], return_index=True)[1])]

        xp, is_new = device.xp, kept >= held
        genes = population.genes[xp.asarray(finite[np.maximum(kept - held, 0)])]
        if held:
            genes[xp.asarray(np.flatnonzero(~is_new))] = state["parents"][xp.asarray(kept[~is_new])]
        return {
            "parents": genes,
            "fitness": candidates["fitness"][kept],
            "descriptors": candidates["descriptors"][kept],
            "visits": np.bincount(cells, candidates["visits"])[cells[kept]],
            "edges": np.linspace(bounds[:, 0], bounds[:, 1], side + 1, axis=1),
            "places": places[kept],
        }

    def archive(self, state: State) -> dict[str, Array]:
        if "fitness" not in state:
            return {}
        links = self.operators.device.to_host(self.parents(state).links)
        columns = {"survivor": np.arange(len(links)), "fitness": state["fitness"], "links": links}
        for axis, (edges, places) in enumerate(zip(state["edges"], state["places"].T, strict=True)):
            columns[f"descriptor_{axis}"] = state["descriptors"][:, axis]
            columns[f"low_{axis}"], columns[f"high_{axis}"] = edges[places], edges[places + 1]
        return columns

    def _grid_bounds(self, state: State, descriptors: Array) -> tuple[Array, Array]:
        """[descriptor, 2], and whether each genome is an outlier that they leave out."""
        known, count = self.options.bounds or state.get("edges"), descriptors.shape[1]
        if not 0 < count <= MAX_DESCRIPTORS or (known is not None and len(known) != count):
            wanted = f"1 to {MAX_DESCRIPTORS}" if known is None else len(known)
            raise UsageError(f"the archive takes {wanted} descriptors, not {count}; give that many")
        if self.options.bounds:
            return np.array(self.options.bounds), np.zeros(len(descriptors), bool)
        known = np.empty((count, 0)) if known is None else known
        tenth = min(math.ceil(len(descriptors) / 10), (len(descriptors) - 1) // 2)
        middle = np.sort(descriptors, axis=0)[tenth : len(descriptors) - tenth]
        low, high = _span(known, middle).T
        # Where all have been alike so far, there is no resolution to lose.
        reach = np.where(high > low, _OUTLIER_WIDTHS * (high - low), np.inf)
        is_far = (descriptors < low - reach) | (descriptors > high + reach)
        return _span(known, np.where(is_far, low, descriptors)), is_far.any(axis=1)


def _span(edges: Array, descriptors: Array) -> Array:
    seen = np.hstack([edges, descriptors.T])
    return np.column_stack([seen.min(axis=1), seen.max(axis=1)])
