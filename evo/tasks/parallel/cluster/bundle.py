"""Pack a scorer with the user's own source files, for a worker that shares no file system."""

import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.metadata import packages_distributions
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from ....errors import UsageError
from ... import naming
from ..jobs import Scorer
from ..module_state import is_own_file, with_module_state

_distributions = cache(packages_distributions)


def packed(scorer: Scorer, sources: Iterable[str] = ()) -> bytes:
    """Pickle a scorer with the user's modules, and with the text of the files in `sources`."""
    pickled = io.BytesIO()
    try:
        _Pickler(pickled).dump(scorer)
    except Exception as error:  # pickling runs the user's code, which may raise anything
        raise UsageError(
            f"the task cannot be sent to a cluster ({error}); create that object inside the "
            "environment or function"
        ) from None
    modules = _own_modules()
    files = [*sources, *(module.file for module in modules.values() if module.file)]
    lines = {file: _lines(file) for file in files}
    folders = [str(Path(folder).resolve()) for folder in sys.path]
    with_state = with_module_state(pickled.getvalue())
    bundle = _CodeBundle(with_state, modules, lines, dict(naming.modules_of_files), folders)
    return pickle.dumps(bundle)


def imported_distributions() -> set[str]:
    """Return the installed packages in use here. They are not sent, so a worker needs its own."""
    return {name for module in list(sys.modules) for name in _distributions().get(module, ())}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """Pickle code with its file name, which cloudpickle drops and the compiler needs."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


class _Module(NamedTuple):
    file: str | None  # a folder without __init__.py has none
    folders: list[str] | None  # a package's `__path__`


@dataclass(frozen=True)
class _CodeBundle(Loader):
    """The user's source files. Unpickling installs an importer that prefers them to local copies.

    The files keep their original paths. So tracebacks read as they do locally, and on a shared file
    system the code still finds the data files next to it.
    """

    scorer: bytes
    modules: dict[str, _Module]
    lines: dict[str, list[str]]  # by file
    modules_of_files: dict[str, str]
    folders: list[str]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, tuple(vars(self).values())

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        spec = ModuleSpec(name, self, origin=self.modules[name].file)
        spec.submodule_search_locations = self.modules[name].folders
        spec.has_location = bool(spec.origin)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        if file := self.modules[module.__name__].file:
            exec(compile("".join(self.lines[file]), file, "exec", dont_inherit=True), vars(module))


def _unpacked(*contents: Any) -> Any:
    bundle = _CodeBundle(*contents)
    sys.meta_path.insert(0, bundle)
    sys.path += [folder for folder in bundle.folders if is_own_file(f"{folder}/")]
    naming.sent_files.update(bundle.modules_of_files)
    for file, lines in bundle.lines.items():
        linecache.cache[file] = 0, None, lines, file  # with no mtime, linecache keeps the entry
    return pickle.loads(bundle.scorer)


def _own_modules() -> dict[str, _Module]:
    """Return the imported source modules that belong neither to Python nor to a package."""
    found = {}
    for name, module in list(sys.modules.items()):
        root = name.partition(".")[0]
        if root in ("__main__", "__mp_main__", "evo") or root in _distributions():
            continue
        attributes = getattr(module, "__dict__", {})
        file, folders = attributes.get("__file__"), list(attributes.get("__path__", ())) or None
        is_source = file.endswith(".py") and Path(file).is_file() if file else folders
        if is_source and all(map(is_own_file, [file] if file else folders or ())):
            found[name] = _Module(file, folders)
    return found


def _lines(file: str) -> list[str]:
    """Return a file's current lines. A notebook's cells exist only in the line cache."""
    if Path(file).is_file():
        linecache.updatecache(file)
    return linecache.getlines(file)
