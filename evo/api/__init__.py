"""What `import evo` offers. It attaches reports to runs."""

from ..errors import EvoError, UsageError
from ..network.model import Model
from ..network.policy import Policy
from ..network.population import Population
from ..run.records import Result
from ..search.strategy import Strategy
from ..tasks.compiled.env import CompiledEnv
from .adapting import adapt
from .checking import check
from .evolving import evolve, resume
from .exporting import export
from .inspecting import evaluate, load
from .pictures import play, plot, show
from .refining import finetune, prune
from .searching import Search
from .sweeping import sweep
from .tables import fit, predict

__all__ = [
    "CompiledEnv",
    "EvoError",
    "Model",
    "Policy",
    "Population",
    "Result",
    "Search",
    "Strategy",
    "UsageError",
    "adapt",
    "check",
    "evaluate",
    "evolve",
    "export",
    "finetune",
    "fit",
    "load",
    "play",
    "plot",
    "predict",
    "prune",
    "resume",
    "show",
    "sweep",
]
