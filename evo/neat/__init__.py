"""neat-python's interface over evo's search: `from evo import neat` in place of `import neat`.

docs/neat-python.md lists what differs. Modules and arguments have the names that scripts use.
"""

import sys

from . import activations, graphs, math_util, nn, parallel
from .checkpoint import Checkpointer
from .config import Config
from .genome import DefaultGenome
from .parallel import ParallelEvaluator, ThreadedEvaluator
from .population import CompleteExtinctionException, Population
from .reporting import StdOutReporter
from .reproduction import DefaultReproduction
from .species import DefaultSpeciesSet
from .stagnation import DefaultStagnation
from .statistics import StatisticsReporter
from .unsupported import UNSUPPORTED, UnsupportedModules, refusing_getattr

__version__ = "2.0.0"  # of the neat-python that this follows
__getattr__ = refusing_getattr(__name__, UNSUPPORTED)
threaded = sys.modules[f"{__name__}.threaded"] = parallel
sys.meta_path.append(UnsupportedModules())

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
    "activations",
    "checkpoint",
    "config",
    "genome",
    "graphs",
    "math_util",
    "nn",
    "parallel",
    "population",
    "reporting",
    "reproduction",
    "species",
    "stagnation",
    "statistics",
    "threaded",
]
