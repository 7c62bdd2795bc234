"""The commands. Each imports what it needs as it runs, so that --help is quick."""

from typing import Annotated

import typer

from ..errors import EvoError
from . import report_commands, sweep_command, table_commands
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
    NewFolder,
    PopulationSize,
    RunFolder,
    Scheduler,
    Seed,
    StopAt,
    StrategyName,
    TaskName,
    TimeLimit,
    Workers,
    Wrappers,
    call,
    flag,
)
from .output import print_gradient_checks, print_json, print_result, print_table, score_text

app = typer.Typer(
    help="Evolve small networks, weights and wiring together. Try: evolve run CartPole-v1",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

OwnSeed = Annotated[int | None, flag("N", "Default: that of RUN, so that the scores compare.")]


@app.command()
def run(
    task: TaskName = None,
    out: NewFolder = None,
    seed: Seed = None,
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
    """Evolve a champion for a task. With no flags, the run ends by itself."""
    print_result(call("evolve", locals()), as_json)


@app.command()
def resume(
    run: RunFolder,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    stop_at: StopAt = None,
    device: Device = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Continue a run exactly. To take a finished one further, raise what ended it."""
    print_result(call("resume", locals()), as_json)


@app.command()
def finetune(
    run: RunFolder,
    out: NewFolder = None,
    seed: OwnSeed = None,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    stop_at: StopAt = None,
    device: Device = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Improve a champion's weights by gradient, keeping its wiring."""
    print_result(call("finetune", locals()), as_json)


@app.command()
def prune(
    run: RunFolder,
    out: NewFolder = None,
    links: Annotated[int | None, flag("K", "Default: as few as hold the score.")] = None,
    seed: OwnSeed = None,
    generations: Generations = None,
    time_limit: TimeLimit = None,
    device: Device = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Keep only a champion's most important links, and tune them."""
    print_result(call("prune", locals()), as_json)


app.command()(sweep_command.sweep)
app.command()(table_commands.fit)
app.command()(table_commands.predict)


@app.command("eval")
def evaluate(
    run: RunFolder,
    episodes: Annotated[int | None, flag("E", "Default: as many as scored the run.")] = None,
    seed: Annotated[int | None, flag("N", "Draws other episodes than scored the run.")] = None,
    workers: Workers = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Score a champion in the real environment, or on test rows."""
    played = call("evaluate", locals())
    if as_json:
        print_json(vars(played) | {"standard_error": played.standard_error})
    else:
        print_table(
            {"score": score_text(played.score, played.standard_error, played.episodes, played.unit)}
        )


app.command()(report_commands.plot)
app.command()(report_commands.show)
app.command()(report_commands.play)
app.command()(report_commands.export)


@app.command()
def info(as_json: AsJson = False) -> None:
    """Show the hardware and versions, and test the GPU."""
    from ..api.machine import describe

    described = describe()
    if as_json:
        print_json(described)
    else:
        print_table({name.replace("_", " "): value for name, value in described.items()})
    if (described["gpu"] or {}).get("self_test", "passed") != "passed":
        raise EvoError("the GPU's results differ from the CPU's; use --device cpu, and report it")


@app.command()
def gradcheck(
    seed: Annotated[int, flag("N", "Draws other values to check at.")] = 0,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Check every gradient against central differences."""
    from ..api.gradient_checks import check_gradients

    reports = dict(check_gradients(seed, device or "auto"))
    print_gradient_checks(reports, as_json)
    if wrong := [name for name, report in reports.items() if not report]:
        raise EvoError(f"the gradient is wrong for {'; '.join(wrong)}; please report it")
