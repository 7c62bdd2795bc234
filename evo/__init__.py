"""Neuroevolution of small networks, weights and wiring together.

>>> result = evo.evolve("CartPole-v1", seed=0)
>>> action = result.policy(observation)
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import needing_extra
from .migrations.modules import MovedModules

if TYPE_CHECKING:
    from . import tape
    from .api import *  # noqa: F403
    from .api.estimators import Classifier as Classifier
    from .api.estimators import Regressor as Regressor
    from .physics.robot import Robot as Robot

__all__ = [  # noqa: F405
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
    "tape",
]
# These names each need an optional extra, so `import *` leaves them out.
_FROM_EXTRAS = {
    "Classifier": ("tables", ".api.estimators"),
    "Regressor": ("tables", ".api.estimators"),
    "Robot": ("mujoco", ".physics.robot"),
}

sys.meta_path.append(MovedModules())


def __getattr__(name: str) -> Any:
    """Import a name on first use, so that `import evo` and `evolve --help` start quickly."""
    if name in _FROM_EXTRAS:
        extra, module = _FROM_EXTRAS[name]
        with needing_extra(extra, f"evo.{name}"):
            return getattr(import_module(module, __name__), name)
    if name in ("neat", "tape"):
        return import_module(f".{name}", __name__)
    if name not in __all__:
        raise AttributeError(f"module 'evo' has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)


def __dir__() -> list[str]:
    return __all__
