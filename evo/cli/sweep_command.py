"""The command that compares seeds and settings."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ..errors import UsageError
from .assignments import parse_assignments
from .flags import (
    AsJson,
    Assignments,
    Config,
    Device,
    EnvArgs,
    EpisodeCount,
    EvaluatorName,
    FromRun,
    Generations,
    Hidden,
    MaxSteps,
    Memory,
    PopulationSize,
    Scheduler,
    StopAt,
    StrategyName,
    TaskName,
    TimeLimit,
    Workers,
    Wrappers,
    call,
    flag,
)
from .output import print_json, print_table

if TYPE_CHECKING:
    from ..api.sweeping import Sweep

_TOKEN = re.compile(r"""\"(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)  # a quoted text, or a character


def sweep(
    out: Annotated[Path, flag("DIR", "Holds a run directory for each, the table and the plot.")],
    task: TaskName = None,
    seeds: Annotated[int | None, flag("N", "Runs at each point of the grid. Default: 3.")] = None,
    seed: Annotated[int | None, flag("N", "The first seed. Default: 0.")] = None,
    grid: Annotated[
        list[str] | None, flag("KEY=A,B,...", "A setting and the values to try; repeatable.")
    ] = None,
    population: PopulationSize = None,
    hidden: Hidden = None,
    episodes: EpisodeCount = None,
    strategy: StrategyName = None,
    memory: Memory = None,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    stop_at: StopAt = None,
    device: Device = None,
    evaluator: EvaluatorName = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    env_args: EnvArgs = None,
    wrappers: Wrappers = None,
    max_steps: MaxSteps = None,
    from_run: FromRun = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Compare seeds and settings, with a run for each. Give it again to finish what is left."""
    result = call("sweep", locals() | {"grid": _parse_grid(grid or [])})
    if as_json:
        print_json(vars(result))
    else:
        _print_summary(result)


def _parse_grid(axes: list[str]) -> dict[str, list[Any]]:
    grid = {}
    for axis in axes:
        key, _, listed = axis.partition("=")
        key, texts = key.strip().replace("-", "_"), _split(listed)
        if not all(texts):
            raise UsageError(f"--grid {axis!r} lacks a value; write KEY=A,B,...")
        if key in grid:
            raise UsageError(f"--grid has {key} twice; list all its values in one")
        grid[key] = [parse_assignments([f"value={text}"])["value"] for text in texts]
    return grid


def _split(listed: str) -> list[str]:
    """At the commas outside brackets and quotes."""
    texts, depth = [""], 0
    for token in _TOKEN.findall(listed):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            texts.append("")
        else:
            texts[-1] += token
    return [text.strip() for text in texts]


def _print_summary(result: "Sweep") -> None:
    from ..sweeps.summary import cell_text

    figures = "mean score", "deviation", "solved", "generations", "steps", "seconds", "links"
    rows = [[*result.summary[0]["settings"], *figures]]
    rows += [
        [
            *map(cell_text, point["settings"].values()),
            f"{point['score']:.5g}",
            "" if point["deviation"] is None else f"{point['deviation']:.3g}",
            f"{point['solved']} of {point['seeds']}",
            f"{point['generations']:,.0f}",
            f"{point['env_steps']:,.0f}",
            f"{point['seconds']:.1f}",
            f"{point['links']:,.0f}",
        ]
        for point in result.summary
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.rjust, row, widths)))
    print()
    print_table({"every run": result.table, "comparison": result.plot})
