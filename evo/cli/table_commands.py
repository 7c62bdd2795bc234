"""The commands for tables."""

from pathlib import Path
from typing import Annotated

import typer

from .flags import (
    AsJson,
    Assignments,
    Config,
    Device,
    FromRun,
    Generations,
    Hidden,
    NewFolder,
    PopulationSize,
    RunFolder,
    Seed,
    StopAt,
    TimeLimit,
    Workers,
    call,
    flag,
    keywords,
)
from .output import print_result
from .terminal import print_in_utf8

_TABLE = "A CSV, TSV, whitespace-aligned, xlsx or Parquet file."

Separator = Annotated[str | None, flag("CHAR", "What parts the cells: a character, tab or space.")]
Decimal = Annotated[str | None, flag("MARK", "The decimal mark: . or ,")]
Encoding = Annotated[str | None, flag("NAME", "The text's encoding, such as cp1250.")]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether the first row names the columns."),
]
SkipRows = Annotated[int | None, flag("N", "Rows to pass over at the top.")]
Sheet = Annotated[str | None, flag("NAME", "A workbook's sheet, by name or number.")]
Missing = Annotated[list[str] | None, flag("TEXT", "Another way to write no value; repeatable.")]


def fit(
    table: Annotated[Path | None, typer.Argument(metavar="TABLE", help=_TABLE)] = None,
    target: Annotated[
        list[str] | None, flag("COLUMN", "What to predict, by name or number; repeatable.")
    ] = None,
    out: NewFolder = None,
    task: Annotated[
        str | None, flag("KIND", "classification or regression. Default: as the target suggests.")
    ] = None,
    ignore: Annotated[list[str] | None, flag("COLUMN", "Leave it out; repeatable.")] = None,
    categorical: Annotated[
        list[str] | None, flag("COLUMN", "Take its values for categories; repeatable.")
    ] = None,
    labels_separated_by: Annotated[
        str | None, flag("TEXT", "The target has several labels to a row.")
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
    missing: Missing = None,
    seed: Seed = None,
    population: PopulationSize = None,
    hidden: Hidden = None,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    stop_at: StopAt = None,
    device: Device = None,
    workers: Workers = None,
    from_run: FromRun = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a model of a table's column. How the file is written is worked out."""
    print_result(call("fit", locals()), as_json)


def predict(
    run: RunFolder,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help=_TABLE)],
    out: Annotated[Path | None, flag("FILE", "A CSV file. Default: standard output.")] = None,
    top: Annotated[int | None, flag("K", "Only the K likeliest labels' probabilities.")] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
    missing: Missing = None,
) -> None:
    """Predict a fitted model's targets for each row of a table."""
    given = keywords(locals())
    from .. import api

    print_in_utf8()
    api.predict(**given)
