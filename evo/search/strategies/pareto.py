"""The strategy `pareto`: a high score and few links at once, by NSGA-II (Deb and others, 2002)."""

import bisect
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ...checks import setting
from ...network.population import Population
from ..operators import RATE
from ..strategy import Scores, State
from .ga import Ga, Variation


@dataclass(frozen=True)
class ParetoOptions(Variation):
    crossover_rate: float = setting(0.5, RATE)
    add_rate: float = setting(0.03, RATE)
    delete_rate: float = setting(0.05, RATE)


class Pareto(Ga):
    """NSGA-II, whose survivors are scored again beside their children, so luck does not last."""

    Options = ParetoOptions
    run_defaults: ClassVar[dict[str, Any]] = {"finalist_episodes": 0}
    leaves_front = True

    def elites(self, parents: int) -> int:
        return min(parents, self.size // 2)

    def inherit(self, ancestors: Population) -> State:
        return {"parents": ancestors.genes}

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        device = self.operators.device
        fitness, links = (
            device.to_host(a[scores.ranking]) for a in (scores.fitness, population.links)
        )
        fronts = fronts_of(fitness, links)
        kept = np.lexsort([-crowding(fitness, links, fronts), fronts])[: self.size // 2]
        return {
            "parents": population.genes[scores.ranking[device.xp.asarray(kept)]],
            "fitness": fitness[kept],
        }


def fronts_of(fitness: Array, links: Array) -> Array:
    """Return each genome's non-dominated front, from 0. Of two equals, the later is one behind."""
    fronts, bars = np.empty(len(fitness), np.int64), [np.inf]
    order = np.lexsort([-fitness, links])
    # Going from few links to many, each joins the first front whose best so far it beats.
    for genome, loss in zip(order.tolist(), (-fitness[order]).tolist(), strict=True):
        fronts[genome] = front = bisect.bisect_right(bars, loss)
        bars[front : front + 1] = [loss]
    return fronts


def crowding(fitness: Array, links: Array, fronts: Array) -> Array:
    """Return each genome's crowding distance on its front, which is infinite at the ends."""
    order = np.lexsort([links, fronts])
    gaps = sum(
        (values[order[2:]] - values[order[:-2]]) / (np.ptp(values) or 1)
        for values in (fitness, links)
    )
    room = np.full(len(order), np.inf)
    room[order[1:-1]] = np.where(fronts[order[2:]] == fronts[order[:-2]], gaps, np.inf)
    return room
