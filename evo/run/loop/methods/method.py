"""What every method offers the loop."""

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
from ....storage import Arrays
from ...config.plan import Phase, Plan
from ...records import Record
from ..judge import Judge


@dataclass
class Generation:
    """A generation in the making. Each step of the loop fills in more of it."""

    judge: Any
    history: list[Record]
    state: Arrays  # the method's. Its "parents" are the genomes that survive, best first
    population: Population = field(init=False)
    returns: list[list[float]] = field(init=False)  # of each learner's whole episodes
    fitness: Array = field(init=False)  # by which parents are chosen
    best: tuple[Array, float] = field(init=False)  # the place of the highest return, and that
    polishing: Arrays = field(init=False)  # its part of the state, which the strategy never sees
    descriptors: Array | None = None
    quartiles: list[float] = field(init=False)  # for the history
    candidates: list[Population] = field(default_factory=list)  # that challenge the champion

    @property
    def number(self) -> int:
        return len(self.history)

    def report(self, scores: Array) -> Array:
        """Keep the best score and the three quartiles, and return the ranking that gave them."""
        device = self.population.device
        ranking = rank(device, scores)
        places = device.xp.asarray(np.arange(4) * (len(ranking) - 1) // 4)
        self.quartiles = device.to_host(scores[ranking[places]]).tolist()
        return ranking


class Method(ABC):
    """The steps of a generation. By default, the phase's strategy varies and selects.

    A method keeps nothing between generations, so saving a generation's `state` resumes it.
    """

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
        """Those of the phase's learners, for a method that has some."""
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
        """Find each network's fitness, and report the quartiles."""

    def select(self, generation: Generation) -> None:
        """Make the next state, and name any candidates."""
        fitness, descriptors = generation.fitness, generation.descriptors
        scores = Scores(
            fitness.astype(np.float64),
            rank(self.device, fitness),
            None if descriptors is None else descriptors.astype(np.float32),
        )
        generation.state = self.strategy.tell(generation.state, generation.population, scores)

    def taken_over(self, state: Arrays, earlier: Phase, judge: Judge[Any]) -> Arrays:
        """Return the state to begin with, given that of the phase before."""
        return {}

    def is_unfinished(self, state: Arrays) -> bool:
        """Whether work is under way that the champion's score does not show yet."""
        return False

    def restored(self, stored: Arrays, judge: Judge[Any]) -> Arrays:
        """Return a state from a file, on the device. Raises ValueError if it does not fit."""
        self.strategy.check(stored)
        return {n: self.device.xp.asarray(a) if n == "parents" else a for n, a in stored.items()}

    def without_scores(self, state: Arrays) -> Arrays:
        """Return a state whose survivors must earn their fitness again."""
        has_scores = "parents" in state and "fitness" in state
        return self.strategy.inherit(self.strategy.parents(state)) if has_scores else state
