"""The strategies by name."""

from collections.abc import Mapping
from typing import Any

from ...checks import checks_of, one_of
from ...errors import UsageError
from ...network.layout import Layout
from ..strategy import Strategy
from .cma import Cma
from .es import Es
from .ga import Ga
from .gradient import Gradient
from .map_elites import MapElites
from .neat import Neat
from .pareto import Pareto
from .plain import Plain
from .ppo import Ppo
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
    "ppo": Ppo,
    "rewire": Rewire,
}


def strategy_kind(given: Any) -> type[Strategy]:
    """Return the class that a strategy's name stands for, or a user's own class."""
    if isinstance(given, type) and issubclass(given, Strategy):
        return given
    name: str = one_of("auto", *STRATEGIES)("strategy", given)
    return STRATEGIES["ga" if name == "auto" else name]


def strategy_name(kind: type[Strategy]) -> str:
    return next((name for name, known in STRATEGIES.items() if known is kind), kind.__name__)


def options_for(kind: type[Strategy], layout: Layout, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that were given, with the defaults that differ for layered networks."""
    if not layout.layers:
        return dict(given)
    if issubclass(kind, Neat):
        raise UsageError("neat grows its own wiring, not layers; give hidden in place of layers")
    if given.get("direct") and min(layout.layers) < layout.outputs:
        raise UsageError(
            f"direct links need a node in each layer for each of the {layout.outputs} outputs; "
            "widen the layers, or give hidden in their place"
        )
    dense = {"link_density": 1.0} if "link_density" in checks_of(kind.Options) else {}
    return dense | dict(given)
