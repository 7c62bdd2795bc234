"""Settings typed as KEY=VALUE."""

import tomllib
from collections.abc import Iterable
from typing import Any

from ..errors import UsageError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set {assignment!r} has no value; write --set KEY=VALUE")
        settings[key.strip().replace("-", "_")] = _value(text.strip())
    return settings


def _value(text: str) -> Any:
    """As TOML would read it, with Python's spellings of numbers and truth, or else as text."""
    for read in (int, float, lambda text: tomllib.loads(f"value = {text}")["value"]):
        try:
            return read(text.lower() if text in ("True", "False") else text)
        except ValueError:
            continue
    return text
