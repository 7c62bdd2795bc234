"""The commands and their flags. Each imports what it needs as it runs, so that --help is quick."""

import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import EvoError
from .assignments import parse_assignments
from .output import print_json, print_result, print_table, score_text

app = typer.Typer(
    help="Evolve small networks, weights and wiring together. Try: evolve run CartPole-v1",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _flag(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")]
Generations = Annotated[int | None, _flag("G", "Stop after this many generations in all.")]
TimeLimit = Annotated[float | None, _flag("SECONDS", "Stop after this long in all.")]
StopAt = Annotated[
    float | None,
    _flag("SCORE", "Stop at this score, not at the task's threshold; inf never stops early."),
]
Device = Annotated[str | None, _flag("NAME", "auto, cpu or cuda. auto takes a GPU if one works.")]
Workers = Annotated[int | None, _flag("N", "Cores to use. Default: all that are available.")]
Assignments = Annotated[list[str] | None, _flag("KEY=VALUE", "Any setting; repeatable.", "--set")]


@app.command()
def run(
    task: Annotated[
        str | None,
        typer.Argument(metavar="TASK", help="A Gymnasium id, module:NAME or path/to/file.py:NAME."),
    ] = None,
    out: Annotated[Path | None, _flag("DIR", "A new run directory. Default: under runs/.")] = None,
    seed: Annotated[int | None, _flag("N", "The same seed gives the same run. Default: 0.")] = None,
    population: Annotated[int | None, _flag("P", "Networks in each generation.")] = None,
    hidden: Annotated[int | None, _flag("H", "The most hidden nodes. Default: 16.")] = None,
    episodes: Annotated[int | None, _flag("E", "Episodes that each network plays.")] = None,
    strategy: Annotated[str | None, _flag("NAME", "auto, ga or plain.")] = None,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    stop_at: StopAt = None,
    device: Device = None,
    evaluator: Annotated[str | None, _flag("NAME", "auto, compiled, gymnasium or envpool.")] = None,
    workers: Workers = None,
    env_args: Annotated[
        list[str] | None,
        _flag("KEY=VALUE", "A keyword for the environment; repeatable.", "--env-arg"),
    ] = None,
    wrappers: Annotated[
        list[str] | None, _flag("MODULE:NAME", "Wrap the environment; repeatable.", "--wrapper")
    ] = None,
    max_steps: Annotated[
        int | None, _flag("N", "The longest episode. Default: the environment's limit, or 1000.")
    ] = None,
    from_run: Annotated[
        Path | None, _flag("RUN", "Start from an earlier run, or a champion file.", "--from")
    ] = None,
    config: Annotated[Path | None, _flag("FILE.toml", "Settings, which flags override.")] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a champion for a task. With no flags, the run ends by itself."""
    flags = dict(locals())
    from ..api import evolve

    with _only_figures_on_stdout():
        result = evolve(**_settings(flags))
    print_result(result, as_json)


@app.command()
def resume(
    run: RunFolder,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    stop_at: StopAt = None,
    device: Device = None,
    workers: Workers = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Continue a run exactly. To take a finished one further, raise what ended it."""
    flags = dict(locals())
    from .. import api

    with _only_figures_on_stdout():
        result = api.resume(**_settings(flags))
    print_result(result, as_json)


@app.command("eval")
def evaluate(
    run: RunFolder,
    episodes: Annotated[int | None, _flag("E", "Default: as many as scored the run.")] = None,
    seed: Annotated[int | None, _flag("N", "Draws other episodes than scored the run.")] = None,
    workers: Workers = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Score a champion in the real Gymnasium environment."""
    flags = dict(locals())
    from .. import api

    with _only_figures_on_stdout():
        played = api.evaluate(**_settings(flags))
    if as_json:
        print_json(vars(played) | {"standard_error": played.standard_error})
    else:
        print_table({"score": score_text(played.score, played.standard_error, played.episodes)})


@app.command()
def plot(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run directories.")],
    out: Annotated[Path | None, _flag("FILE", "A .png, .svg or .pdf file.")] = None,
) -> None:
    """Draw the fitness curves of one run, or compare several."""
    from .. import api

    print(api.plot(*runs, out=out))


@app.command()
def info(as_json: AsJson = False) -> None:
    """Show the hardware, the library versions and what is built in, and test the GPU."""
    from ..api.machine import describe

    described = describe()
    (print_json if as_json else print_table)(described)
    if (described["gpu"] or {}).get("self_test", "passed") != "passed":
        raise EvoError("the GPU's results differ from the CPU's; use --device cpu, and report it")


def _settings(flags: dict[str, Any]) -> dict[str, Any]:
    """Keywords for the API from a command's flags, which win over --set."""
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    del given["as_json"]
    keywords = [f"env_kwargs.{assignment}" for assignment in given.pop("env_args", [])]
    return parse_assignments([*given.pop("assignments", []), *keywords]) | given


def _only_figures_on_stdout() -> AbstractContextManager[Any]:
    """A user's environment may print, and that must not end up in the JSON."""
    return redirect_stdout(sys.stderr)
