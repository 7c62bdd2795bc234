"""The strategies by name."""

from typing import Any

from ...checks import one_of
from ..strategy import Strategy
from .cma import Cma
from .es import Es
from .ga import Ga
from .gradient import Gradient
from .map_elites import MapElites
from .neat import Neat
from .pareto import Pareto
from .plain import Plain
from .rewire import Rewire

STRATEGIES: dict[str, type[Strategy]] = {
    "cma": Cma,
    "es": Es,
    "ga": Ga,
    "gradient": Gradient,
    "map-elites": MapElites,
    "neat": Neat,
    "pareto": Pareto,
    "plain": Plain,
    "rewire": Rewire,
}


def strategy_kind(given: Any) -> type[Strategy]:
    """The strategy that a name stands for, or a user's own class."""
    if isinstance(given, type) and issubclass(given, Strategy):
        return given
    name: str = one_of("auto", *STRATEGIES)("strategy", given)
    return STRATEGIES["ga" if name == "auto" else name]


def strategy_name(kind: type[Strategy]) -> str:
    return next((name for name, known in STRATEGIES.items() if known is kind), kind.__name__)
