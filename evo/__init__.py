"""Neuroevolution of small networks, weights and wiring together.

>>> result = evo.evolve("CartPole-v1", seed=0)
>>> action = result.policy(observation)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403

__all__ = [  # noqa: F405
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


def __getattr__(name: str) -> Any:
    """Load on first use, so that `import evo` and `evolve --help` do not wait for the compiler."""
    if name not in __all__:
        raise AttributeError(f"module 'evo' has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)


def __dir__() -> list[str]:
    return __all__
