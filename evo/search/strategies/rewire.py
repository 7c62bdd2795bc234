"""The strategy `rewire`: a search of the wiring alone, for weights that gradients train."""

from dataclasses import dataclass

from ...checks import number, setting
from ...network.population import Population
from ..operators import RATE, SCALE, Initialisation
from .plain import Plain, Selection

_STEP_RANGE = 0.1, 3.0


@dataclass(frozen=True)
class RewireOptions(Initialisation, Selection):
    link_density: float = setting(1.0, RATE)
    initial_weight_scale: float = setting(1.0, SCALE)
    parent_share: float = setting(1 / 4, number(0, 1, above=True))
    elite_share: float = setting(1 / 16, RATE)
    add_rate: float = setting(0.03, RATE)
    add_scale: float = setting(0.1, SCALE)
    cut_scale: float = setting(0.1, SCALE)


class Rewire(Plain):
    """A genetic algorithm whose children lose weak links and gain new ones, by random amounts."""

    Options = RewireOptions

    def vary(self, children: Population, generation: int) -> None:
        options = self.options
        steps = self.operators.draw_steps(2 * self.size, *_STEP_RANGE, generation)
        rates = options.add_rate, options.add_scale, options.cut_scale
        self.operators.rewire(children, steps, *rates, generation)
