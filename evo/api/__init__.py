"""What `import evo` offers. It attaches reports to runs."""

from ..errors import EvoError, UsageError
from ..network.policy import Policy
from ..network.population import Population
from ..run.records import Result
from ..search.search import Search
from ..tasks.compiled_env import CompiledEnv
from .evolving import evolve, resume
from .inspecting import evaluate, load, plot

__all__ = [
    "CompiledEnv",
    "EvoError",
    "Policy",
    "Population",
    "Result",
    "Search",
    "UsageError",
    "evaluate",
    "evolve",
    "load",
    "plot",
    "resume",
]
