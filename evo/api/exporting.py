"""Write a champion as a file that runs without evo."""

import os
from pathlib import Path
from types import NoneType

from ..checks import instance
from ..errors import UsageError
from ..exporters import SUFFIXES, exported
from ..exporters.origin import Origin, body_file_of
from ..network.policy import Policy
from ..report.archive import survivor_text
from ..run.store.champion_file import champion_path
from ..run.store.directory import RunDirectory
from ..storage import require_replaceable, write_atomically, writing
from .inspecting import Location, network_of
from .survivors import survivor_stem

_SOURCE = instance((Policy, str, os.PathLike), "a run directory, a champion file or a policy")
_DESTINATION = instance((str, os.PathLike, NoneType), "the path of a file")
_FORMATS = {suffix: name for name, suffix in SUFFIXES.items()}


def export(
    run: Location | Policy,
    format: str | None = None,
    out: Location | None = None,
    *,
    survivor: int | None = None,
    force: bool = False,
) -> Path:
    """Write a policy or a table's model as one file that runs without evo.

    An evolved body is written beside it, as NAME-body.xml.

    Args:
        run: A run directory, a champion file or a policy.
        format: "onnx", "python" or "c"; by default, what the suffix of `out` says.
        out: The file; by default it lies beside the champion's.
        survivor: Export this network of the run instead, by default as survivor-ROW.
        force: Whether to replace a file that exists.
    Returns: The file's path.
    Raises: UsageError for an unknown format or a file in the way; EvoError if the write fails.
    """
    _SOURCE("run", run)
    format = _checked_format(format, _DESTINATION("out", out))
    champion = network_of(run, survivor)
    stored = Path("champion.safetensors") if isinstance(run, Policy) else champion_path(Path(run))
    named = stored if survivor is None else stored.with_name(survivor_stem(champion))
    path = Path(out or named.with_suffix(SUFFIXES[format]))
    _require_room(path, stored, force)
    origin = Origin(path.stem, str(champion.info.get("name", "")), survivor_text(champion.info))
    content = exported(champion, format, origin)
    if champion.body:
        model, text = path.with_name(body_file_of(path.stem)), champion.body.xml.encode()
        # An export in another format may already have written the same body file.
        if not (model.is_file() and model.read_bytes() == text):
            _require_room(model, stored, force)
            write_atomically(model, text)
    write_atomically(path, content)
    return path


def _checked_format(format: str | None, out: Location | None) -> str:
    known, implied = ", ".join(SUFFIXES), _FORMATS.get(Path(out or "").suffix.lower())
    if format is None:
        if implied is None:
            raise UsageError(
                f"no format was given; give --format with one of {known}, "
                f"or an --out that ends in one of {', '.join(_FORMATS)}"
            )
        return implied
    if (name := str(format).lower()) not in SUFFIXES:
        raise UsageError(f"unknown format {format!r}; choose from {known}")
    if implied not in (None, name):
        raise UsageError(f"{out} is named as {implied}, not {name}; end it in {SUFFIXES[name]}")
    return name


def _require_room(path: Path, champion: Path, force: bool) -> None:
    with writing(path):
        if not path.exists():
            return
    if not path.is_file():
        raise UsageError(f"{path} is not a file; give --out the name of one")
    of_the_run = champion, *RunDirectory(champion.parent).files
    if path.resolve() in [each.resolve() for each in of_the_run]:
        raise UsageError(f"writing to {path} would damage the run; give another --out")
    require_replaceable(path, force)
