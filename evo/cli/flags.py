"""The flags that commands share, and how they become keywords of the API."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from .assignments import parse_assignments


def flag(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


TaskName = Annotated[
    str | None,
    typer.Argument(metavar="TASK", help="A Gymnasium id, module:NAME or path/to/file.py:NAME."),
]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run directory.")]
NewFolder = Annotated[Path | None, flag("DIR", "A new run directory. Default: under runs/.")]
Seed = Annotated[int | None, flag("N", "The same seed gives the same run. Default: 0.")]
PopulationSize = Annotated[int | None, flag("P", "Networks in each generation.")]
Hidden = Annotated[int | None, flag("H", "The most hidden nodes. Default: 16.")]
EpisodeCount = Annotated[int | None, flag("E", "Episodes that each network plays.")]
StrategyName = Annotated[
    str | None,
    flag("NAME", "auto, ga, neat, es, cma, map-elites, pareto, plain, gradient or rewire."),
]
Memory = Annotated[
    int | None, flag("M", "Outputs fed back as inputs, for a task with hidden state.")
]
Generations = Annotated[int | None, flag("G", "Stop after this many generations in all.")]
TimeLimit = Annotated[float | None, flag("SECONDS", "Stop after this long in all.")]
StopAt = Annotated[
    float | None,
    flag("SCORE", "Stop at this score, not at the task's threshold; inf never stops early."),
]
Device = Annotated[str | None, flag("NAME", "auto, cpu or cuda. auto takes a GPU if one works.")]
EvaluatorName = Annotated[str | None, flag("NAME", "auto, compiled, gymnasium or envpool.")]
Workers = Annotated[int | None, flag("N", "Cores to use. Default: all that are available.")]
Scheduler = Annotated[
    str | None, flag("ADDRESS", "Play the episodes on this Dask scheduler's workers.")
]
EnvArgs = Annotated[
    list[str] | None, flag("KEY=VALUE", "A keyword for the environment; repeatable.", "--env-arg")
]
Wrappers = Annotated[
    list[str] | None, flag("MODULE:NAME", "Wrap the environment; repeatable.", "--wrapper")
]
MaxSteps = Annotated[
    int | None, flag("N", "The longest episode. Default: the environment's limit, or 1000.")
]
FromRun = Annotated[
    Path | None, flag("RUN", "Start from an earlier run, or a champion file.", "--from")
]
Config = Annotated[Path | None, flag("FILE.toml", "Settings, which flags override.")]
Assignments = Annotated[list[str] | None, flag("KEY=VALUE", "Any setting; repeatable.", "--set")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")]


def keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """A flag wins over --set."""
    given = {n: value for n, value in flags.items() if value not in (None, []) and n != "as_json"}
    for_env = [f"env_kwargs.{assignment}" for assignment in given.pop("env_args", [])]
    return parse_assignments([*given.pop("assignments", []), *for_env]) | given


def call(function: str, flags: dict[str, Any]) -> Any:
    """The API loads only now, so --help is quick. What users' code prints stays off stdout."""
    from .. import api

    with redirect_stdout(sys.stderr):
        return getattr(api, function)(**keywords(flags))
