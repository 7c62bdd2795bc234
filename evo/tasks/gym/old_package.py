"""Supply Gymnasium under the name `gym`, where the old package is imported but not installed."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

import gymnasium
import numpy as np

from ...errors import EvoError

Result = TypeVar("Result")


class _Generator(np.random.Generator):
    """A Generator with RandomState's common methods, as versions of `gym` returned either."""

    def rand(self, *shape: int) -> Any:
        return self.random(shape or None)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self.integers(low, high, size, dtype)


def _np_random(seed: int | None = None) -> tuple[_Generator, Any]:
    sequence = np.random.SeedSequence(seed)
    return _Generator(np.random.PCG64(sequence)), sequence.entropy


class OldEnv(gymnasium.Env[Any, Any]):
    """The stand-in for `gym.Env`."""

    reward_range = (-np.inf, np.inf)

    def seed(self, seed: int | None = None) -> list[Any]:
        return [seed]


class OldWrapper(gymnasium.Wrapper[Any, Any, Any, Any], OldEnv):
    """The stand-in for `gym.Wrapper`, which forwards public attributes to its environment."""

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def seed(self, seed: int | None = None) -> list[Any]:
        return getattr(self.env, "seed", super().seed)(seed)

    def reset(self, **keywords: Any) -> Any:
        return self.env.reset(**keywords)

    def render(self, *arguments: Any, **keywords: Any) -> Any:
        return self.env.render(*arguments, **keywords)


_BASES = {"Env": OldEnv, "GoalEnv": OldEnv, "Wrapper": OldWrapper}
_DIFFERENCES: dict[str, dict[str, Any]] = {
    "gym": _BASES,
    "gym.core": _BASES,
    "gym.utils.seeding": {"np_random": _np_random},
}


class _Importer(Loader):
    """Imports `gym.x` as a copy of `gymnasium.x`, so that Gymnasium itself stays as it is."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "gym" or not importlib.util.find_spec(_new_name(name)):
            return None
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        members = vars(importlib.import_module(_new_name(module.__name__)))
        vars(module).update(members | vars(module) | _DIFFERENCES.get(module.__name__, {}))


def _new_name(name: str) -> str:
    return name.replace("gym", "gymnasium", 1)


def with_gym_if_missing(load: Callable[[], Result]) -> Result:
    """Call `load`. If it fails for lack of `gym`, call it again while Gymnasium stands in.

    The first call is made without the stand-in, so code for which `gym` is optional never sees it.
    """
    before = set(sys.modules)
    try:
        return load()
    except (ModuleNotFoundError, EvoError) as error:
        cause = error.__context__ if isinstance(error, EvoError) else error
        is_missing = isinstance(cause, ModuleNotFoundError) and cause.name == "gym"
        if not is_missing or "gym" in sys.modules:
            raise
    # A package whose import failed will be imported again. Forget its submodules that did load, or
    # the new package would lack them as attributes.
    for name in sorted(set(sys.modules) - before):
        if (package := name.rpartition(".")[0]) and package not in sys.modules:
            del sys.modules[name]
    sys.meta_path.insert(0, importer := _Importer())
    try:
        for name in _DIFFERENCES:
            importlib.import_module(name)
        return load()
    finally:
        sys.meta_path.remove(importer)
        for name in [name for name in sys.modules if name.partition(".")[0] == "gym"]:
            del sys.modules[name]
