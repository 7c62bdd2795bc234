"""Keep private values out of a champion file, which is made to be shipped.

The file names its task's code and table, without their folders, and holds the arguments that are
single numbers or booleans. Any other argument may be a password, a path or data.
"""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...tasks.games.opponent import is_run
from ...tasks.gym.conventions import name_and_arguments
from ...tasks.naming import is_file, split
from ..config.paths import has_target
from ..config.portable import NONE, is_placeholder

WITHHELD = "<withheld>"


def may_be_private(name: str, value: Any) -> bool:
    """Return whether a setting can name a file, or is a table of arguments, as `env_kwargs` is."""
    return name in ("task", "wrappers", "opponent") or isinstance(value, Mapping)


def public(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return stored settings as a champion file may hold them."""
    return {
        name: _public(name, value, has_target(settings)) if may_be_private(name, value) else value
        for name, value in settings.items()
    }


def withheld(settings: Mapping[str, Any]) -> Iterator[str]:
    """Name each value that the settings lack because `public` left it out."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from (f"{name}.{key}" for key, item in value.items() if is_withheld(item))
        elif name == "wrappers" and isinstance(value, list):
            yield from (f"wrappers ({wrapper})" for wrapper in filter(is_withheld, value))
        elif is_withheld(value):
            yield name


def is_withheld(value: Any) -> bool:
    """Return whether a value is withheld, or is a wrapper with a withheld argument."""
    return isinstance(value, str) and WITHHELD in value


def _public(name: str, value: Any, is_table: bool) -> Any:
    if isinstance(value, Mapping):
        return {key: _public_argument(argument) for key, argument in value.items()}
    if isinstance(value, list):
        return [_public(name, item, is_table) for item in value]
    if not isinstance(value, str) or is_placeholder(value):
        return value
    if name == "wrappers":
        return _public_wrapper(value)
    if name == "opponent" and is_run(value):
        return WITHHELD
    return Path(value).name if is_table else _without_folders(value)


def _public_argument(argument: Any) -> Any:
    return argument if isinstance(argument, int | float | None) or argument == NONE else WITHHELD


def _public_wrapper(wrapper: str) -> str:
    def literal(argument: Any) -> str:
        return ast.unparse(ast.Constant(_public_argument(argument)))  # which can spell infinity

    name, arguments, keywords = name_and_arguments(wrapper)
    parts = [*map(literal, arguments), *(f"{k}={literal(item)}" for k, item in keywords.items())]
    return _without_folders(name) + (f"({', '.join(parts)})" if parts else "")


def _without_folders(reference: str) -> str:
    home, member = split(reference)
    return f"{Path(home).name}:{member}" if is_file(home) else reference
