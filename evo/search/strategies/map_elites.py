"""The strategy `map-elites`: keep the best network for each behaviour, and breed from them all."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...arrays import Array
from ...checks import number, or_auto, setting, whole
from ...errors import EvoError, UsageError
from ...network.population import Population
from ...storage import under, within
from ..grid import Grid, widened
from ..operators import RATE
from ..strategy import Scores, State, Strategy
from ..trials import Results, Tried, gathered, pooled
from .ga import Variation

MAX_DESCRIPTORS = 16
_ENOUGH_TRIALS = 3  # after which a network may replace any elite
_ROUTINE_SHARE = 1 / 16  # of a population under noise, spent on replaying randomly chosen elites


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
    """MAP-Elites, whose parents are the elites of an archive.

    Without given bounds, the archive's grid spans all descriptors but outliers.
    A network's fitness and descriptors are the means of all its trials, and up to half of each
    population is replays. Under noise, a network that beats an elite on fewer trials waits in that
    cell as a contender, until it has as many trials as the elite, or `_ENOUGH_TRIALS`. A network
    is ranked lower if a replay is likely to land in another cell.
    """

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
        couples = operators.device.xp.asarray(couples, dtype=np.int32)
        children = operators.cross(parents, couples, generation)
        self.options.vary(operators, children, generation)
        if len(untried := self._untried(state)):
            repeated = operators.device.xp.asarray(untried[: self.size // 2][::-1].copy())
        else:
            held = self._held(state)
            repeated = gathered(held, self._to_repeat(state, held, random)[::-1], operators.device)
        children.genes[-len(repeated) :] = repeated
        return children

    def tell(self, state: State, population: Population, scores: Scores) -> State:
        if scores.descriptors is None:
            raise UsageError("map-elites needs descriptors; call tell(fitness, descriptors=...)")
        device, held = self.operators.device, self._held(state)
        fitness, descriptors = map(device.to_host, (scores.fitness, scores.descriptors))
        finite = np.flatnonzero(np.isfinite(fitness) & np.isfinite(descriptors).all(axis=1))
        if not len(finite):
            raise EvoError(
                "every genome's descriptors are NaN or infinite; check how they are computed"
            )
        bounds, is_outlier = self._grid_bounds(state, descriptors[finite])
        grid = Grid.within(bounds, self.options.cells)
        new = Results.of_one_trial(fitness, descriptors).take(finite)
        parts = [*held, Tried(population.genes[device.xp.asarray(finite)], new)]
        origins, known, has_noise = pooled(parts, device)
        is_noisy, count = has_noise or _is_noisy(state), sum(len(part.genes) for part in held)

        # If outliers could breed, their children would soon stretch the grid. So an outlier may
        # take a cell only if it is the fittest genome of all.
        may_enter = ~np.pad(is_outlier, (count, 0))[origins]
        may_enter[known.fitness.argmax()] = True
        order = np.argsort(-(_merit(known, grid) if is_noisy else known.fitness), kind="stable")
        cells = grid.cells(known.descriptors)
        standing = np.minimum(known.trials, _ENOUGH_TRIALS if is_noisy else 1)
        elites, contenders = _holders(order[may_enter[order]], cells, standing)
        elites = elites[np.argsort(-known.fitness[elites], kind="stable")]

        visits = (origins >= count).astype(float)  # a contender's visit was counted on arrival
        if held:
            is_old_elite = origins < len(state["visits"])
            visits[is_old_elite] = state["visits"][origins[is_old_elite]]
        untried = self._untried(state)[self.size // 2 :]
        state = known.take(elites)._asdict() | {
            "parents": gathered(parts, origins[elites], device),
            "visits": np.maximum(np.bincount(cells, visits)[cells[elites]], 1),
            "edges": grid.edges,
            "is_noisy": np.array([is_noisy]),
        }
        if len(contenders):
            genes = device.to_host(gathered(parts, origins[contenders], device))
            state |= under("contenders", known.take(contenders)._asdict() | {"genes": genes})
        return state | ({"untried": untried} if len(untried) else {})

    def archive(self, state: State, fitness: Array, descriptors: Array) -> dict[str, Array]:
        """Return the table of the parents, best first, given the results of new trials.

        The column "parent" is each row's index among the parents. If two now share a cell, their
        earlier trials decide which is kept, so that selection does not bias the new results.
        """
        grid, descriptors = Grid(state["edges"]), descriptors.astype(np.float32)
        finite = np.flatnonzero(np.isfinite(fitness) & np.isfinite(descriptors).all(axis=1))
        rows = _first_in_each_cell(finite, grid.cells(np.nan_to_num(descriptors)))
        rows = rows[np.argsort(-fitness[rows], kind="stable")]
        links = self.operators.device.to_host(self.parents(state).links)
        columns = {"parent": rows, "fitness": fitness[rows], "links": links[rows]}
        by_axis = (own.T for own in (descriptors[rows], *grid.ends(descriptors[rows])))
        for axis, (own, low, high) in enumerate(zip(*by_axis, strict=True)):
            columns |= {f"descriptor_{axis}": own, f"low_{axis}": low, f"high_{axis}": high}
        return columns

    def _held(self, state: State) -> list[Tried]:
        """Return the elites and then any contenders, unless the parents have not been tried."""
        if "fitness" not in state:
            return []
        held = [Tried(state["parents"], Results(*(state[name] for name in Results._fields)))]
        if waiting := within("contenders", state):
            genes = self.operators.device.xp.asarray(waiting.pop("genes"))
            held.append(Tried(genes, Results(**waiting)))
        return held

    def _untried(self, state: State) -> Array:
        """Return the inherited genomes, on the host, that have yet to be given a trial."""
        if "parents" in state and "fitness" not in state:
            return self.operators.device.to_host(state["parents"])
        return state.get("untried", np.empty(0))

    def _to_repeat(self, state: State, held: list[Tried], random: np.random.Generator) -> Array:
        """Choose what to replay: the best elite, a few others, and promising unproven networks."""
        known, count = Results.joined(part.results for part in held), len(state["fitness"])
        # The best elite may be deterministic while others are noisy, so always replay one more.
        others = math.ceil(_ROUTINE_SHARE * self.size) if _is_noisy(state) else 1
        doubts = 1 / state["trials"]
        wanted = [0, *random.choice(count, others, p=doubts / doubts.sum())]
        if _is_noisy(state):
            grid = Grid(state["edges"])
            cells, merit = grid.cells(known.descriptors), _merit(known, grid)
            of_elites = dict(zip(cells[:count], merit[:count], strict=True))
            bars = [merit.min()] * count + [of_elites[cell] for cell in cells[count:]]
            order = np.argsort(bars - merit, kind="stable")
            wanted += list(order[known.trials[order] < _ENOUGH_TRIALS])
        return np.array(list(dict.fromkeys(wanted))[: self.size // 2])

    def _grid_bounds(self, state: State, descriptors: Array) -> tuple[Array, Array]:
        """Return the grid's bounds[descriptor, 2], and mark the outliers that they leave out."""
        known, count = self.options.bounds or state.get("edges"), descriptors.shape[1]
        if not 0 < count <= MAX_DESCRIPTORS or (known is not None and len(known) != count):
            wanted = f"1 to {MAX_DESCRIPTORS}" if known is None else len(known)
            raise UsageError(f"the archive takes {wanted} descriptors, not {count}; give that many")
        if self.options.bounds:
            return np.array(self.options.bounds), np.zeros(len(descriptors), bool)
        return widened(np.empty((count, 0)) if known is None else known, descriptors)


def _is_noisy(state: State) -> bool:
    return "is_noisy" in state and bool(state["is_noisy"][0])


def _merit(known: Results, grid: Grid) -> Array:
    """Return each genome's fitness, lowered by the chance that a replay leaves its cell."""
    lead = np.maximum(known.fitness - np.quantile(known.fitness, 0.1), 0)
    merit: Array = known.fitness - lead * (1 - grid.chance_to_stay(known))
    return merit


def _first_in_each_cell(order: Array, cells: Array) -> Array:
    return order[np.sort(np.unique(cells[order], return_index=True)[1])]


def _holders(order: Array, cells: Array, standing: Array) -> tuple[Array, Array]:
    """Return the elites and the contenders, both best first, from the genomes in that `order`.

    `standing` is a genome's number of trials, capped. For each standing, a cell keeps its best
    genome with at least that standing. The kept genome of the highest standing is the elite.
    """
    levels = range(int(standing.max()), 0, -1)
    bests = [_first_in_each_cell(order[standing[order] >= level], cells) for level in levels]
    kept = np.concatenate(bests)
    is_elite = np.isin(order, _first_in_each_cell(kept, cells))
    return order[is_elite], order[np.isin(order, kept) & ~is_elite]
