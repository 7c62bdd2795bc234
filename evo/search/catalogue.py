"""The strategies by name."""

from ..checks import one_of
from .ga import Ga
from .gradient import Gradient
from .plain import Plain
from .rewire import Rewire
from .strategy import Strategy

STRATEGIES: dict[str, type[Strategy]] = {
    "ga": Ga,
    "gradient": Gradient,
    "plain": Plain,
    "rewire": Rewire,
}


def strategy_name(given: str) -> str:
    """The strategy that a user's choice stands for."""
    name: str = one_of("auto", *STRATEGIES)("strategy", given)
    return "ga" if name == "auto" else name
