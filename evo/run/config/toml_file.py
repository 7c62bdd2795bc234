"""Settings as TOML."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from ...errors import UsageError
from ...toml_text import as_toml

MAX_BYTES = 2**20


def read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path} is larger than 1 MiB; give a TOML file of settings")
        return dict(_with_texts(tomllib.loads(content.decode("utf-8-sig")), _unescaped))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f'{path} is not valid TOML: {error}; write lines like seed = 1 or strategy = "ga"'
        ) from error


def as_config(settings: Mapping[str, Any]) -> bytes:
    """Return the content of a file that `read_config` reads back."""
    return as_toml(_with_texts(settings, _escaped)).encode()


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a TOML value with `change` applied to each string in it."""
    if isinstance(value, Mapping):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _escaped(text: str) -> str:
    """Escape a file name that is not UTF-8, which TOML has no way to write."""
    return f"<bytes: {quote(os.fsencode(text))}>" if re.search("[\udc80-\udcff]", text) else text


def _unescaped(text: str) -> str:
    found = re.fullmatch("<bytes: (.*)>", text)
    return os.fsdecode(unquote_to_bytes(found[1])) if found else text
