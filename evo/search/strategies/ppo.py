"""The strategy `ppo`: learners, which PPO trains while their wiring and hyperparameters evolve."""

from dataclasses import dataclass

from ...checks import setting
from ..operators import RATE, SCALE, Initialisation
from .gradient import Gradient


@dataclass(frozen=True)
class PpoOptions(Initialisation):
    link_density: float = setting(1.0, RATE)
    initial_weight_scale: float = setting(1.0, SCALE)
    initial_bias_scale: float = setting(0.0, SCALE)


class Ppo(Gradient):
    """A strategy that only makes the first networks. `run/loop/methods/learning.py` trains them."""

    Options = PpoOptions
