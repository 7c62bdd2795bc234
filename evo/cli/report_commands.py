"""The commands that make something of a run: a picture, a replay or a file to ship."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import AsJson, Assignments, call, flag
from .output import print_json, print_network, print_replay

Champion = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run directory, or a champion file.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


def plot(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run directories.")],
    out: Annotated[
        Path | None, flag("FILE", "A .png, .svg or .pdf file. Default: fitness.png.")
    ] = None,
    x: Annotated[
        str, flag("AXIS", "generations (the default), steps, evaluations or seconds.", "--x")
    ] = "generations",
    force: Annotated[
        bool, typer.Option("--force", help="Not needed: a plot always replaces its file.")
    ] = False,
) -> None:
    """Draw the fitness curves of one run, or compare several. Seeds are pooled."""
    from ..api import pictures

    print(pictures.plot(*runs, out=out, x=x))


def show(
    run: Champion,
    out: Annotated[
        Path | None, flag("FILE", "A .png, .svg or .pdf file. Default: RUN/network.png.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Draw a champion's network, and describe it. A tiny one is given as formulas."""
    from ..api import pictures

    figures = pictures.summarise(run) | {"out": pictures.show(run, out=out, force=force)}
    (print_json if as_json else print_network)(figures)


def play(
    run: Champion,
    out: Annotated[Path | None, flag("FILE.gif", "Write a GIF, and open no window.")] = None,
    seed: Annotated[
        int | None, flag("N", "Reset with this seed. Default: the first held-out episode's.")
    ] = None,
    max_steps: Annotated[int | None, flag("N", "End the episode after this many steps.")] = None,
    force: Force = False,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Watch a champion play an episode, in a window or as a GIF."""
    replay = call("play", locals())
    (print_json if as_json else print_replay)(vars(replay))


def export(
    run: Champion,
    format: Annotated[
        str | None, flag("NAME", "onnx, python or c. Default: what the suffix of --out says.")
    ] = None,
    out: Annotated[
        Path | None, flag("FILE", "Default: champion.onnx, .py or .c, beside the champion.")
    ] = None,
    force: Force = False,
) -> None:
    """Write the champion as one ONNX, Python or C file."""
    from ..api import exporting

    print(exporting.export(run, format, out, force=force))
