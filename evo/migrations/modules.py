"""The modules in which classes lived in earlier releases, as users' pickles name them.

A class that was renamed within a module that still exists keeps its old name there, since pickle
looks nowhere else: `Brood` in search/growth.py, and `Classes` in tables/targets.py.
"""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_STRATEGIES = "cma", "es", "ga", "gradient", "map_elites", "neat", "pareto", "plain", "rewire"
_MODULES = {
    "evo.search.search": "evo.api.searching",
    "evo.tasks.compiled_env": "evo.tasks.compiled.env",
    **{f"evo.search.{n}": f"evo.search.strategies.{n}" for n in (*_STRATEGIES, "gaussian")},
}


class MovedModules:
    """An import hook that serves a moved module's contents under its old name."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in _MODULES else None

    def create_module(self, spec: ModuleSpec) -> None:
        pass

    def exec_module(self, module: ModuleType) -> None:
        contents = vars(import_module(_MODULES[module.__name__]))
        vars(module).update({n: value for n, value in contents.items() if not n.startswith("__")})
