"""`ppo`: a few networks that learn by policy gradient, of which the worse are dropped."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ...checks import number, or_auto, setting, whole
from ..operators import RATE, SCALE, Initialisation
from .gradient import Gradient


@dataclass(frozen=True)
class PpoOptions(Initialisation):
    link_density: float = setting(1.0, RATE)
    initial_weight_scale: float = setting(1.0, SCALE)
    initial_bias_scale: float = setting(0.0, SCALE)
    discount: float | None = setting(None, or_auto(number(0, 1)))
    epochs: int | None = setting(None, or_auto(whole(1, 100)))
    halving_steps: int | None = setting(None, or_auto(whole(1)))


class Ppo(Gradient):
    """It breeds nothing. A run trains the learners, and puts them into each population."""

    Options = PpoOptions
    run_defaults: ClassVar[dict[str, Any]] = {"population": None, "finalist_episodes": 0}
