"""Errors for the parts of neat-python that evo.neat does not support, each with its reason."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from ..errors import UsageError

Class = TypeVar("Class", bound=type)

BY_HAND = "genomes that are made or changed by hand"
OWN_BREEDING = "breeding other than its own"
OWN_FUNCTIONS = "functions of your own"
OWN_CLASSES = "classes of your own"
_OWN_GENES = "genes of your own"
_SOCKETS = "evaluation over sockets"

_MODULES = {
    "iznn": "spiking networks",
    "ctrnn": "continuous-time networks",
    "gpu": "evaluators for spiking and continuous-time networks",
    "export": "export to JSON; evo.export(winner, out=...) writes C, Python or ONNX",
    "distributed": _SOCKETS,
    "aggregations": "aggregations other than sum",
    "six_util": "helpers for Python 2",
    **dict.fromkeys(["genes", "attributes", "innovation"], _OWN_GENES),
}
UNSUPPORTED = {
    **_MODULES,
    **dict.fromkeys(["DistributedEvaluator", "host_is_local"], _SOCKETS),
    **dict.fromkeys(["DefaultNodeGene", "DefaultConnectionGene", "InnovationTracker"], _OWN_GENES),
}


def unsupported(what: str) -> UsageError:
    return UsageError(f"evo.neat has no {what}; for that, use neat-python")


def refusing_getattr(module: str, reasons: dict[str, str]) -> Callable[[str], NoReturn]:
    """Return a `__getattr__` for this module, which refuses the names in `reasons`."""

    def refuse(name: str) -> NoReturn:
        if name in reasons:
            raise unsupported(f"{reasons[name]} ({module.removeprefix('evo.')}.{name})")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse


def refuses(what: str, names: str) -> Callable[[Class], Class]:
    """Return a class decorator that refuses the attributes in `names`, which spaces separate."""

    def decorate(kind: Class) -> Class:
        for name in names.split():
            setattr(kind, name, _Refused(f"{what} ({name})"))
        return kind

    return decorate


class _Refused:
    """An attribute that cannot be read, set or called. Its class can still be inspected."""

    def __init__(self, what: str) -> None:
        self._what = what

    def __get__(self, instance: object, owner: type) -> "_Refused":
        return self if instance is None else self()

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise unsupported(self._what)

    __set__ = __call__


class UnsupportedModules:
    """An importer, asked after all the others, that refuses `from evo.neat.iznn import ...`."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        package, _, module = name.rpartition(".")
        if package == "evo.neat" and module in _MODULES:
            raise unsupported(f"{_MODULES[module]} (neat.{module})")
