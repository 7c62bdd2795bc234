"""neat-python's interface over evo's search: `from evo import neat` in place of `import neat`.

docs/neat-python.md lists what differs. Modules and arguments have the names that scripts use.
"""

from typing import Any

from . import checkpoint, config, genome, nn, parallel, population, reporting, statistics
from . import species as species
from .checkpoint import Checkpointer
from .config import Config, DefaultReproduction, DefaultStagnation
from .genome import DefaultGenome
from .lacking import LACKING, lacking
from .parallel import ParallelEvaluator, ThreadedEvaluator
from .population import CompleteExtinctionException, Population
from .reporting import StdOutReporter
from .species import DefaultSpeciesSet
from .statistics import StatisticsReporter

reproduction = stagnation = config  # where their two classes are

__all__ = [
    "Checkpointer",
    "CompleteExtinctionException",
    "Config",
    "DefaultGenome",
    "DefaultReproduction",
    "DefaultSpeciesSet",
    "DefaultStagnation",
    "ParallelEvaluator",
    "Population",
    "StatisticsReporter",
    "StdOutReporter",
    "ThreadedEvaluator",
    "checkpoint",
    "config",
    "genome",
    "nn",
    "parallel",
    "population",
    "reporting",
    "statistics",
]


def __getattr__(name: str) -> Any:
    if name in LACKING:
        raise lacking(f"{LACKING[name]} (neat.{name})")
    raise AttributeError(f"module 'evo.neat' has no attribute {name!r}")
