"""The interface between the loop and a method, and the default for each step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....arrays import Array
from ....kernels.device import Device
from ....learn.hyperparameters import Hyperparameters
from ....network.population import Population
from ....search.ask_tell import Search, rank
from ....search.strategy import Scores
from ....storage import Arrays, shaped
from ...config.plan import Phase, Plan
from ...records import Record
from ..judge import Judge


@dataclass
class Generation:
    """The working data of one generation. The fields are grouped by the step that fills them in."""

    judge: Any
    history: list[Record]
    # The method's state, which any step may replace. Its "parents" are the survivors, best first.
    state: Arrays
    # vary, and improve
    population: Population = field(init=False)
    training_returns: list[list[float]] = field(init=False)  # [learner][episode]
    # score
    fitness: Array = field(init=False)  # [genome], by which parents are chosen
    descriptors: Array | None = None  # [genome, descriptor], for an archive
    best_index: Array = field(init=False)  # [1], of the genome with the highest mean return
    best_return: float = field(init=False)
    quartiles: list[float] = field(
        init=False
    )  # the best score and three quartiles, for the history
    # any step: single networks to be validated, each of which may become the champion
    candidates: list[Population] = field(default_factory=list)

    @property
    def number(self) -> int:
        """The count of generations before this one."""
        return len(self.history)

    def record_quartiles(self, scores: Array) -> Array:
        """Fill in the `quartiles` of these scores, and return the genomes' indices, best first."""
        device = self.population.device
        ranking = rank(device, scores)
        places = device.xp.asarray(np.arange(4) * (len(ranking) - 1) // 4)
        self.quartiles = device.to_host(scores[ranking[places]]).tolist()
        return ranking


class Method(ABC):
    """The first four steps of a generation. By default, the phase's strategy varies and selects.

    A method keeps nothing between generations, so saving a generation's `state` resumes it.
    """

    own_keys: tuple[str, ...] = ()  # prefixes of the state's keys that are not the strategy's

    def __init__(self, phase: Phase, plan: Plan, device: Device) -> None:
        self.phase, self.plan, self.device = phase, plan, device
        self.layout, settings = plan.layout_of(phase), plan.settings
        self.search = Search(  # it checks the sizes and the options
            **self.layout.sizes,
            population=phase.population,
            strategy=phase.strategy,
            activations=settings.activations,
            biases=settings.biases,
            seed=settings.seed,
            device=device,
            **phase.options,
        )
        self.strategy = self.search._strategy

    @property
    def _hyperparameters(self) -> Hyperparameters:
        """The hyperparameters of the phase's learners, for a method that has some."""
        assert self.phase.learning
        return self.phase.learning

    def vary(self, generation: Generation) -> None:
        """Make the population from the state."""
        generation.population = self.strategy.ask(generation.state, generation.number)

    def improve(self, generation: Generation) -> None:
        """Train any of the population by gradient."""
        return None

    @abstractmethod
    def score(self, generation: Generation) -> None:
        """Find each network's fitness, and record the quartiles."""

    def select(self, generation: Generation) -> None:
        """Make the next state from the fitness. A subclass also nominates candidates."""
        fitness, descriptors = generation.fitness, generation.descriptors
        scores = Scores(
            fitness.astype(np.float64),
            rank(self.device, fitness),
            None if descriptors is None else descriptors.astype(np.float32),
        )
        own = {n: array for n, array in generation.state.items() if n.startswith(self.own_keys)}
        generation.state = self.strategy.tell(generation.state, generation.population, scores) | own

    def state_after(self, earlier: Phase, state: Arrays, judge: Judge[Any]) -> Arrays:
        """Return this phase's first state, given the last `state` of the `earlier` phase."""
        return {}

    def is_unfinished(self, state: Arrays) -> bool:
        """Return whether work is under way that the champion's score does not show yet."""
        return False

    def restored(self, stored: Arrays, judge: Judge[Any]) -> Arrays:
        """Return a state from a file, on the device. Raises ValueError if it does not fit."""
        self.strategy.check(stored)
        on_device = (name for name in stored if name == "parents" or name.startswith("learners/"))
        state = stored | {name: self.device.xp.asarray(stored[name]) for name in on_device}
        for name, array in self._own_template(state, judge).items():
            shaped(stored[name], array.shape, array.dtype.type)
        return state

    def _own_template(self, state: Arrays, judge: Judge[Any]) -> Arrays:
        """Return arrays with the shapes and types that the method's own part of `state` needs."""
        return {}

    def without_scores(self, state: Arrays) -> Arrays:
        """Return the state without its stored fitness, so that the survivors are scored again."""
        has_scores = "parents" in state and "fitness" in state
        return self.strategy.inherit(self.strategy.parents(state)) if has_scores else state
