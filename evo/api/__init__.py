"""The functions that `import evo` offers. Each module is imported when it is first needed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..errors import EvoError as EvoError
    from ..errors import UsageError as UsageError
    from ..network.model import Model as Model
    from ..network.policy import Policy as Policy
    from ..network.population import Population as Population
    from ..run.records import Result as Result
    from ..search.strategy import Strategy as Strategy
    from ..tasks.compiled.env import CompiledEnv as CompiledEnv
    from .adapting import adapt as adapt
    from .checking import check as check
    from .evolving import evolve as evolve
    from .evolving import resume as resume
    from .exporting import export as export
    from .inspecting import evaluate as evaluate
    from .inspecting import load as load
    from .pictures import play as play
    from .pictures import plot as plot
    from .pictures import show as show
    from .refining import finetune as finetune
    from .refining import prune as prune
    from .searching import Search as Search
    from .sweeping import sweep as sweep
    from .tables import fit as fit
    from .tables import predict as predict

_NAMES_IN = {
    "..errors": ["EvoError", "UsageError"],
    "..network.model": ["Model"],
    "..network.policy": ["Policy"],
    "..network.population": ["Population"],
    "..run.records": ["Result"],
    "..search.strategy": ["Strategy"],
    "..tasks.compiled.env": ["CompiledEnv"],
    ".adapting": ["adapt"],
    ".checking": ["check"],
    ".evolving": ["evolve", "resume"],
    ".exporting": ["export"],
    ".inspecting": ["evaluate", "load"],
    ".pictures": ["play", "plot", "show"],
    ".refining": ["finetune", "prune"],
    ".searching": ["Search"],
    ".sweeping": ["sweep"],
    ".tables": ["fit", "predict"],
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
