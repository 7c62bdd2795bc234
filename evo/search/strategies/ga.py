"""The strategy `ga`: a genetic algorithm in which each child draws its own mutation step size."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ...checks import number, setting
from ...errors import UsageError
from ...network.population import Population
from ..operators import RATE, SCALE, Initialisation, Mutation, Operators
from .plain import Plain, Selection


@dataclass(frozen=True)
class Variation(Initialisation, Mutation):
    """The options of every strategy whose children draw their own step size."""

    # Large, since networks that start nearly linear all find the same easy local optimum.
    initial_weight_scale: float = setting(6.0, SCALE)
    # With smaller steps and noisy fitness, near-copies of the parents would crowd out the children
    # that could leave a local optimum.
    min_step: float = setting(0.15, number(1e-9, 1e6))
    max_step: float = setting(4.0, number(1e-9, 1e6))
    perturb_scale: float = setting(1.0, SCALE)
    add_rate: float = setting(0.02, RATE)
    add_scale: float = setting(1.0, SCALE)
    delete_rate: float = setting(0.005, RATE)
    bias_scale: float = setting(1.0, SCALE)

    def __post_init__(self) -> None:
        if self.min_step > self.max_step:
            raise UsageError(
                f"min_step {self.min_step:g} is above max_step {self.max_step:g}; lower it"
            )

    def vary(self, operators: Operators, children: Population, generation: int) -> None:
        steps = operators.draw_steps(len(children), self.min_step, self.max_step, generation)
        operators.mutate(children, steps, self, generation)


@dataclass(frozen=True)
class GaOptions(Selection, Variation):
    parent_share: float = setting(1 / 8, number(0, 1, above=True))
    crossover_rate: float = setting(1.0, RATE)


class Ga(Plain):
    """A genetic algorithm with truncation selection, and a random step size for each child.

    A step size that is inherited collapses under noisy fitness, where standing still looks safe.
    One drawn afresh keeps both small and large mutations in every generation.
    """

    Options: ClassVar[type[Any]] = GaOptions

    def vary(self, children: Population, generation: int) -> None:
        self.options.vary(self.operators, children, generation)
