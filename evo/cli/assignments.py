"""Settings typed as KEY=VALUE, or TABLE.KEY=VALUE."""

import tomllib
from collections.abc import Iterable
from typing import Any

from ..errors import UsageError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"{assignment!r} has no value; write KEY=VALUE")
        name, dot, entry = key.strip().replace("-", "_").partition(".")
        table = settings.get(name) if isinstance(settings.get(name), dict) else None
        value = _value(text.strip())
        settings[name] = (table or {}) | {entry: value} if dot else value
    return settings


def _value(text: str) -> Any:
    """As TOML would read it, or as Python spells numbers, truth and None, or else as text."""
    if text == "None":
        return None
    for read in (int, float, lambda text: tomllib.loads(f"value = {text}")["value"]):
        try:
            return read(text.lower() if text in ("True", "False") else text)
        except ValueError:
            continue
    return text
