"""Resolve a task's name: a registered id, module:NAME or path/to/file.py:NAME."""

import dataclasses
import hashlib
import importlib
import pickle
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from ..checks import nearest
from ..errors import UsageError
from .compiled.env import CompiledEnv, Factory, Maker
from .failures import users_code

# Both dictionaries map a file's path, as the user wrote it, to the name of its module.
modules_of_files: dict[str, str] = {}  # the files that this process has run
sent_files: dict[str, str] = {}  # on a cluster's worker, the files sent with the task


def split(name: str) -> tuple[str, str]:
    """Split a name into the file or module to import, if any, and the member to find."""
    if called := re.fullmatch(r"(.*?):(\w+\(.*\))\s*", name):  # its arguments may hold colons
        return called[1], called[2]
    home, _, member = name.rpartition(":")
    return home, member


def is_file(home: str) -> bool:
    return home.lower().endswith(".py")


def note_imports(named: Iterable[Any], note: Callable[[str], None]) -> None:
    """Tell the user which files and modules will be imported, as a stored run may name any."""
    for name in named:
        if isinstance(name, str) and (home := split(name)[0]):
            note(f"importing {home}")


def resolve(name: str) -> Any:
    """Return the module member or the registered environment's spec that a name stands for."""
    home, member = split(name)
    if is_file(name):
        raise UsageError(f"{name} does not say what to take from the file; write {name}:NAME")
    module = _import(home) if home else None
    importlib.import_module("evo_envs")  # registers our own environments
    if module and hasattr(module, member):
        return getattr(module, member)
    old = _old_gyms_registry()
    # If Gymnasium and the old `gym` both have the id, Gymnasium's entry wins. But with MODULE:ID
    # the old one wins, since the named module must have registered it.
    registry = gymnasium.registry | old if home else old | gymnasium.registry
    if member in registry:
        return _picklable(registry[member])
    if versions := [s for s in registry.values() if s.id.startswith(f"{member}-v")]:
        return _picklable(max(versions, key=lambda spec: spec.version or 0))
    games = _pettingzoos_games()
    if game := games.get(re.sub(r"_(v\d+)$", r"-\1", member)):
        return game
    members = [key for key in dir(module) if not key.startswith("_")] if module else []
    match = nearest(member, members) or nearest(member, [*registry, *games])
    remedy = f"did you mean {match!r}?" if match else "give a Gymnasium id, or file.py:NAME"
    if not home and Path(name).is_file():
        remedy = "for a table, use evolve fit"
    elif not home:
        remedy += f" (if a package registers it, name that too: MODULE:{name})"
    raise UsageError(
        f"{home} has no {member!r}; {remedy}" if home else f"unknown task {name!r}; {remedy}"
    )


def _old_gyms_registry() -> dict[str, EnvSpec]:
    """Return the third-party environments registered with the old `gym`, if it is imported."""
    registry = getattr(sys.modules.get("gym.envs.registration"), "registry", {})
    return {
        name: EnvSpec(
            name,
            spec.entry_point,
            reward_threshold=spec.reward_threshold,
            max_episode_steps=spec.max_episode_steps,
            kwargs=getattr(spec, "kwargs", None) or getattr(spec, "_kwargs", {}),  # before 0.22
        )
        for name, spec in getattr(registry, "env_specs", registry).items()  # a dict since 0.24
        if not str(spec.entry_point).startswith("gym.")
    }


def _pettingzoos_games() -> dict[str, Any]:
    """Return a factory for each of PettingZoo's registered ids, if it has been imported."""
    package: Any = sys.modules.get("pettingzoo")
    return {
        name: partial(package.make, kind, spec)
        for kind in ("aec", "parallel")
        for name, spec in getattr(package, f"{kind}_registry", {}).items()
    }


def packed_registry() -> list[bytes]:
    """Pickle Gymnasium's registry for a worker, leaving out entries that cannot be pickled."""
    packed = []
    for spec in gymnasium.registry.values():
        with suppress(Exception):
            packed.append(cloudpickle.dumps(_picklable(spec)))
    return packed


def unpack_registry(packed: list[bytes]) -> None:
    for entry in packed:
        with suppress(Exception):
            spec = pickle.loads(entry)
            gymnasium.registry[spec.id] = spec


@cache  # finding them reads the metadata of every installed package
def _compiled_versions() -> EntryPoints:
    return entry_points(group="evo.envs")


def compiled_version_ids() -> list[str]:
    """Return the Gymnasium ids that have a compiled version."""
    return sorted(_compiled_versions().names)


def compiled_names() -> list[str]:
    """Return the ids of the environments that come compiled, apart from Gymnasium's robots."""
    importlib.import_module("evo_envs")
    registered = [
        s.id for s in gymnasium.registry.values() if isinstance(s.entry_point, Maker | Factory)
    ]
    return compiled_version_ids() + sorted(registered)


def load_compiled_version(name: str) -> CompiledEnv:
    env: CompiledEnv = _compiled_versions()[name].load()
    return env


def twin_of(spec: EnvSpec) -> CompiledEnv | None:
    """Return an id's compiled version, unless the id has since been registered differently."""
    if spec.kwargs or spec.additional_wrappers:
        return None
    if isinstance(spec.entry_point, Maker):
        return spec.entry_point.definition
    if spec.id not in compiled_version_ids():
        return None
    env = load_compiled_version(spec.id)
    return env if env.twin_of == spec.entry_point else None


def _picklable(spec: EnvSpec) -> EnvSpec:
    """Replace a "__main__:NAME" entry point with the class itself, which a worker cannot import."""
    if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:"):
        creator: Any = load_env_creator(spec.entry_point)
        return dataclasses.replace(spec, entry_point=creator)
    return spec


def _import(home: str) -> ModuleType:
    if is_file(home) and home not in sent_files:
        module = _run_file(Path(home).expanduser().resolve())
        modules_of_files[home] = module.__name__
        return module
    if str(Path.cwd()) not in sys.path:  # `python` adds it, but an installed command does not
        sys.path.append(str(Path.cwd()))
    with users_code(f"importing {home}"):
        try:
            return importlib.import_module(sent_files.get(home, home))
        except ModuleNotFoundError as error:
            if f"{home}.".startswith(f"{error.name}."):
                raise UsageError(
                    f"there is no module {home!r}; install it, or give file.py:NAME"
                ) from None
            raise


def _run_file(path: Path) -> ModuleType:
    """Run the file as it is now: Python's bytecode cache can miss an edit made within a second."""
    if not path.is_file():
        raise UsageError(f"there is no file {path}; check the path")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    name = f"_evo_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    with users_code(f"importing {path}"):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
