"""Carry the values in the user's own modules to a worker, which imports those modules anew.

A script may have set `settings.TARGET = 5` or `Env.gravity = 2` at run time, which a fresh import
would lose.
"""

import io
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

_MOST_BYTES = 2**24  # the largest pickled value that is sent
_PYTHON = str(Path(sysconfig.get_path("stdlib"), "_"))[:-1]
_NOT_THEIRS = "__main__", "__mp_main__", "evo", "evo_envs"

Values = dict[tuple[str | None, str], bytes]  # (class name or None, attribute name) -> pickle


@cache
def is_own_file(path: str) -> bool:
    """Return whether a file belongs neither to Python nor to an installed package."""
    return not (
        path.startswith(_PYTHON) or {"site-packages", "dist-packages"} & {*Path(path).parts}
    )


def with_module_state(pickled: bytes) -> bytes:
    """Wrap a pickle so that loading it also restores the values in the user's modules."""
    modules = {name: _values_of(module) for name, module in _own_modules()}
    return pickle.dumps(_Restorer(modules, pickled))


def _own_modules() -> Iterator[tuple[str, ModuleType]]:
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        is_theirs = name.partition(".")[0] not in _NOT_THEIRS and not name.startswith("_evo_")
        if is_theirs and isinstance(file, str) and file.endswith(".py") and is_own_file(file):
            yield name, module


def _values_of(module: ModuleType) -> Values:
    owners: dict[str | None, Any] = {None: module}
    for name, value in list(vars(module).items()):
        if issubclass(type(value), type) and value.__module__ == module.__name__:
            owners[name] = value
    return {
        (owner_name, name): pickled
        for owner_name, owner in owners.items()
        for name, value in list(vars(owner).items())
        if not name.startswith("__") and (pickled := _pickled(value))
    }


def _pickled(value: Any) -> bytes | None:
    """Pickle a value, or return None if it is large or cannot be pickled."""
    with suppress(Exception):  # pickling runs the user's code, which may raise anything
        if getattr(value, "__module__", None) != "__main__":
            pickle.dump(value, file := _SmallFile(), pickle.HIGHEST_PROTOCOL)
            if b"__main__" not in file.getvalue():
                return file.getvalue()
        cloudpickle.dump(value, file := _SmallFile())  # a worker has another __main__
        return file.getvalue()
    return None


class _SmallFile(io.BytesIO):
    def write(self, content: Any) -> int:
        if self.tell() + memoryview(content).nbytes > _MOST_BYTES:
            raise OverflowError
        return super().write(content)


@dataclass(frozen=True)
class _Restorer:
    """The saved values. Once unpickled, it sets them in each module as that is imported."""

    modules: dict[str, Values]
    pickled: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.modules, self.pickled)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self.modules[name])
        return spec


def _unpickled(modules: dict[str, Values], pickled: bytes) -> Any:
    if awaited := {name: values for name, values in modules.items() if name not in sys.modules}:
        sys.meta_path.insert(0, _Restorer(awaited, b""))
    return pickle.loads(pickled)


@dataclass(frozen=True)
class _Loader(Loader):
    """Loads a module with its usual loader, and then sets its saved values."""

    usual: Any
    values: Values

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.usual
        self.usual.exec_module(module)
        for (owner_name, name), pickled in self.values.items():
            # If setting a value fails and that matters, `CheckedPool` sees the episodes differ.
            with suppress(Exception):
                owner = getattr(module, owner_name) if owner_name else module
                # Do not replace a value with an equal one, as other code may rely on its identity.
                if name not in vars(owner) or _pickled(vars(owner)[name]) != pickled:
                    setattr(owner, name, pickle.loads(pickled))
