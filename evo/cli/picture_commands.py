"""The commands that make pictures."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import flag


def plot(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run directories.")],
    out: Annotated[Path | None, flag("FILE", "A .png, .svg or .pdf file.")] = None,
) -> None:
    """Draw the fitness curves of one run, or compare several."""
    from .. import api

    print(api.plot(*runs, out=out))


COMMANDS = [plot]
