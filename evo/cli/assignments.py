"""Parse flags into the API's keywords: KEY=VALUE, TABLE.KEY=VALUE, KEY=A,B and A,B."""

import ast
import json
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ..errors import UsageError

_TOKEN = re.compile(r"""\"(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)  # a quoted text, or a character


def keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the API's keywords for a command's flags. A flag overrides --set."""
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    if "descriptors" in given:
        places = parse_list([given["descriptors"]])
        given["descriptors"] = places if isinstance(places[0], int) else given["descriptors"]
    for_env = [f"env_kwargs.{assignment}" for assignment in given.pop("env_args", [])]
    for_env += [f"test_env_kwargs.{assignment}" for assignment in given.pop("test_env_args", [])]
    return parse_assignments([*given.pop("assignments", []), *for_env]) | given


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"{assignment!r} has no value; write KEY=VALUE")
        *outer, name = key.strip().replace("-", "_").split(".")
        table = settings
        for part in outer:
            if not isinstance(table.get(part), dict):
                table[part] = {}
            table = table[part]
        table[name] = _value(text.strip())
    return settings


def parse_list(texts: Iterable[str]) -> list[Any]:
    """Return the values of a flag that may be repeated, or list them as A,B or [A,B]."""
    return [_value(item) for text in texts for item in _split(text.strip().strip("[]"))]


def parse_grid(axes: list[str]) -> dict[str, list[Any]]:
    grid = {}
    for axis in axes:
        key, _, listed = axis.partition("=")
        key, texts = key.strip().replace("-", "_"), _split(listed)
        if not all(texts):
            raise UsageError(f"--grid {axis!r} lacks a value; write KEY=A,B,...")
        if key in grid:
            raise UsageError(f"--grid has {key} twice; list all its values in one")
        grid[key] = [_value(text) for text in texts]
    return grid


def _split(listed: str) -> list[str]:
    """Split a text at the commas outside brackets and quotes."""
    texts, depth = [""], 0
    for token in _TOKEN.findall(listed):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            texts.append("")
        else:
            texts[-1] += token
    return [text.strip() for text in texts]


def _value(text: str) -> Any:
    """Parse a value as TOML, JSON or Python would, or else keep it as text."""
    if text == "None":
        return None
    for read in (int, float, lambda text: tomllib.loads(f"value = {text}")["value"]):
        try:
            return read(text.lower() if text in ("True", "False") else text)
        except ValueError:
            continue
    for parse in (json.loads, ast.literal_eval) if text.startswith(("{", "[", "(")) else ():
        with suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text
