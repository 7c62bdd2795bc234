"""Validators for values that arrive from users. Each returns the value in its plain type."""

import dataclasses
import difflib
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from .errors import UsageError

Check = Callable[[str, Any], Any]
Checked = TypeVar("Checked")


def whole(low: int, high: int = 2**63 - 1) -> Check:
    def check(name: str, value: Any) -> int:
        if not (_is_number(value) and low <= value <= high and value == int(value)):
            span = f"of {low} or more" if high == 2**63 - 1 else f"from {low} to {high:,}"
            raise UsageError(f"{name} cannot be {value!r}; give a whole number {span}")
        return int(value)

    return check


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Check:
    def check(name: str, value: Any) -> float:
        if not (_is_number(value) and low <= value <= high) or (above and value == low):
            span = f" above {low:g}" if above else f" of {low:g} or more" * (low > -math.inf)
            span += f", up to {high:g}" * (high < math.inf)
            raise UsageError(f"{name} cannot be {value!r}; give a number{span}")
        return float(value)

    return check


def one_of(*known: str) -> Check:
    def check(name: str, value: Any) -> str:
        if value not in known:
            raise UsageError(f"unknown {name} {value!r}; {suggestion(value, known)}")
        return str(value)

    return check


def instance(kind: type | tuple[type, ...], example: str) -> Check:
    def check(name: str, value: Any) -> Any:
        if not isinstance(value, kind):
            raise UsageError(f"{name} cannot be {value!r}; give {example}")
        return value

    return check


TRUTH = instance(bool, "true or false")


def or_auto(check: Check) -> Check:
    """Extend a validator to accept None or "auto", which leave the choice to evo."""
    return lambda name, value: None if is_auto(value) else check(name, value)


def setting(default: Any, check: Check) -> Any:
    """A dataclass field that `build` validates."""
    return dataclasses.field(default_factory=lambda: default, metadata={"check": check})


def checks_of(kind: Any) -> dict[str, Check]:
    return {f.name: f.metadata["check"] for f in dataclasses.fields(kind) if f.metadata}


def build(kind: type[Checked], values: Mapping[str, Any], noun: str) -> Checked:
    """Make a dataclass of `setting` fields from a user's values."""
    checks = checks_of(kind)
    for name in values:
        one_of(*checks)(noun, name)
    return kind(**{name: checks[name](name, value) for name, value in values.items()})


def suggestion(given: object, known: Iterable[str]) -> str:
    """Suggest the known name that is nearest to an unknown one, or else list them all."""
    names = sorted(known)
    if match := nearest(given, names):
        return f"did you mean {match!r}?"
    return f"choose from {', '.join(names)}"


def nearest(given: object, known: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(str(given).lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def is_auto(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == "auto")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
