"""The command that writes a champion as a file to ship."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import flag


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run directory or a champion file.")],
    format: Annotated[
        str | None, flag("NAME", "onnx, python or c. Default: what the suffix of --out says.")
    ] = None,
    out: Annotated[
        Path | None, flag("FILE", "Default: champion.onnx, .py or .c, beside the champion.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the champion as one ONNX, Python or C file."""
    from ..api import exporting

    print(exporting.export(run, format, out, force=force))


COMMANDS = [export]
