"""Every argument and flag, under the name of the keyword that it becomes."""

from pathlib import Path
from typing import Any, NamedTuple

import typer


class Flag(NamedTuple):
    """An argument or an option of a command."""

    type: Any
    parameter: Any  # Typer's description of it


def flag(type: Any, metavar: str, text: str, *names: str, default: Any = None) -> Flag:
    option = typer.Option(default, *names, metavar=metavar, help=text, show_default=False)
    return Flag(type, option)


def switch(names: str, text: str, default: bool | None = False) -> Flag:
    return Flag(bool, typer.Option(default, names, help=text))


def argument(type: Any, metavar: str, text: str, default: Any = ...) -> Flag:
    return Flag(type, typer.Argument(default, metavar=metavar, help=text))


TABLE = "A CSV, TSV, whitespace-aligned, xlsx or Parquet file."
CHAMPION = argument(Path, "RUN", "A run directory, or a champion file.")
OWN_SEED = flag(int, "N", "Default: the seed of RUN, so that the scores are comparable.")

SHARED = {
    "task": argument(str, "TASK", "A Gymnasium id, module:NAME or path/to/file.py:NAME.", None),
    "run": argument(Path, "RUN", "A run directory."),
    "out": flag(Path, "DIR", "A new run directory. Default: under runs/."),
    "seed": flag(int, "N", "The same seed gives the same run. Default: 0."),
    "population": flag(int, "P", "Networks in each generation."),
    "hidden": flag(int, "H", "The most hidden nodes. Default: 16."),
    "layers": flag(str, "W,W", "Fully connected layers in place of --hidden, such as 64,64."),
    "links": flag(int, "N", "The most links that the champion may have."),
    "body": switch("--body", "Evolve the robot's limbs too, and write body.xml.", None),
    "episodes": flag(int, "E", "Episodes that each network plays in a generation."),
    "strategy": flag(
        str,
        "NAME",
        "How to search: auto (the default), ga, neat, es, cma, map-elites, pareto, plain, ppo, "
        "gradient or rewire.",
    ),
    "descriptors": flag(
        str,
        "WHAT",
        "Keep the best network for each behaviour. A behaviour is measured by a robot's feet or "
        "position, by the task, or by indices of the last observation, such as 0,1.",
    ),
    "memory": flag(int, "M", "Outputs fed back as inputs, for a task with hidden state."),
    "generations": flag(int, "G", "Stop after this many generations in all."),
    "steps": flag(int, "N", "Stop within this many environment steps in all."),
    "time_limit": flag(float, "SECONDS", "Stop after this long in all."),
    "stop_at": flag(
        float, "SCORE", "Stop at this score, not at the task's threshold; inf never stops early."
    ),
    "device": flag(str, "NAME", "auto, cpu or cuda. auto uses a GPU if the run is large enough."),
    "evaluator": flag(
        str, "NAME", "What runs the episodes: auto, compiled, gymnasium (Python) or envpool."
    ),
    "workers": flag(int, "N", "Cores to use. Default: all that are available."),
    "scheduler": flag(str, "ADDRESS", "Play and train on this Dask scheduler's workers."),
    "env_args": flag(
        list[str], "KEY=VALUE", "A keyword for the environment; repeatable.", "--env-arg"
    ),
    "test_env_args": flag(
        list[str],
        "KEY=VALUE",
        "A keyword for the environment, in the test episodes only.",
        "--test-env-arg",
    ),
    "wrappers": flag(
        list[str],
        "MODULE:NAME",
        "A wrapper for the environment, optionally followed by (key=value); repeatable.",
        "--wrapper",
    ),
    "max_steps": flag(int, "N", "The longest episode. Default: the environment's own end."),
    "opponent": flag(str, "WHO", "In a game, score against: random, a RUN, or file.py:NAME."),
    "from_run": flag(Path, "RUN", "Start from an earlier run, or a champion file.", "--from"),
    "survivor": flag(int, "ROW", "Use this row of archive.csv in place of the champion."),
    "config": flag(Path, "FILE.toml", "A file of settings. Flags override it."),
    "assignments": flag(
        list[str], "KEY=VALUE", "Any setting in docs/settings.md; repeatable.", "--set"
    ),
    "as_json": switch("--json", "Print the figures as one JSON object."),
    "force": switch("--force", "Replace the file if it exists."),
    "separator": flag(str, "CHAR", "The column separator: a character, tab or space."),
    "decimal": flag(str, "MARK", "The decimal mark: . or ,"),
    "encoding": flag(str, "NAME", "The text's encoding, such as cp1250."),
    "header": switch("--header/--no-header", "Whether the first row names the columns.", None),
    "header_rows": flag(
        int, "N", "Header rows: the names, and any rows below them, such as units."
    ),
    "day_first": switch("--day-first/--month-first", "How to read a date like 01/02/2024.", None),
    "skip_rows": flag(int, "N", "Rows to skip at the top."),
    "sheet": flag(str, "NAME", "A workbook's sheet, by name or number."),
    "missing": flag(list[str], "TEXT", "Text that marks a missing value; repeatable."),
}
