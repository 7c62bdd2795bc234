"""The commands. Each imports what it needs as it runs, so that --help is quick."""

import math
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import typer

from ..errors import EvoError
from . import output
from .assignments import keywords, parse_grid, parse_list
from .flags import CHAMPION, OWN_SEED, SHARED, TABLE, Flag, argument, flag
from .terminal import print_in_utf8

app = typer.Typer(
    help="Evolve small neural networks, weights and wiring together. A run's best network is its "
    "champion. Try: evolve run CartPole-v1",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PRINTED_LINKS = 200  # without --json, `show` prints no formulas for a network with more links
_STOPPING = "generations steps time_limit stop_at"
_RUNNING = "device workers scheduler assignments as_json"
_EVOLVING = f"""population hidden layers links body episodes strategy descriptors memory {_STOPPING}
    device evaluator workers scheduler env_args test_env_args wrappers max_steps opponent from_run
    config assignments as_json"""
_READING = "separator decimal encoding header header_rows skip_rows sheet missing day_first"


def command(names: str, **own: Flag) -> Callable[[Any], Any]:
    """Register a command that takes these flags, in this order. `own` overrides shared flags."""
    flags = {name: own.get(name) or SHARED[name] for name in names.split()}

    def register(function: Any) -> Any:
        function.__signature__ = Signature(
            [
                Parameter(name, Parameter.KEYWORD_ONLY, default=parameter, annotation=kind)
                for name, (kind, parameter) in flags.items()
            ]
        )
        return app.command(function.__name__.rstrip("_"))(function)

    return register


def call(function: str, flags: dict[str, Any]) -> Any:
    """Call an API function, with anything that the user's code prints sent to standard error."""
    from .. import api

    with redirect_stdout(sys.stderr):
        return getattr(api, function)(**keywords(flags))


def search(function: str, flags: dict[str, Any], as_json: bool) -> None:
    """Call a function that makes a run, and print its result as soon as that is known."""
    from ..api.evolving import reporting_first

    stdout = sys.stdout

    def report(result: Any) -> None:
        with redirect_stdout(stdout):
            output.print_result(result, as_json)
        stdout.flush()

    with reporting_first(report):
        call(function, flags)


@command(f"task out seed {_EVOLVING}")
def run(as_json: bool, **flags: Any) -> None:
    """Evolve a network for a task. With no flags, the run ends by itself."""
    search("evolve", flags, as_json)


@command(
    "task env_args wrappers as_json",
    task=argument(str, "TASK", "A task as for evolve run, or a MuJoCo model's XML file."),
)
def check(as_json: bool, **flags: Any) -> int:
    """Say whether a task compiles. If it does not, list every obstacle, and exit with 1."""
    verdict = call("check", flags)
    if as_json:
        output.print_json(asdict(verdict))
    else:
        output.print_obstacles(flags["task"], verdict)
    return int(not verdict.compiled)


@command(f"run {_STOPPING} test_env_args opponent {_RUNNING}")
def resume(as_json: bool, **flags: Any) -> None:
    """Continue a run where it stopped. For a finished run, raise the limit that ended it."""
    search("resume", flags, as_json)


@command(f"run out seed {_STOPPING} {_RUNNING}", seed=OWN_SEED)
def finetune(as_json: bool, **flags: Any) -> None:
    """Improve a champion's weights by gradient, keeping its wiring."""
    search("finetune", flags, as_json)


@command(
    f"run out links seed generations time_limit {_RUNNING}",
    links=flag(int, "K", "The links to keep. Default: as few as keep the score."),
    seed=OWN_SEED,
)
def prune(as_json: bool, **flags: Any) -> None:
    """Cut a champion down to its most important links. The result is then fine-tuned."""
    search("prune", flags, as_json)


@command(
    "run env_args wrappers max_steps trials out episodes seed workers assignments as_json",
    run=argument(Path, "RUN", "A run that evolved an archive, with --descriptors."),
    env_args=flag(list[str], "KEY=VALUE", "A keyword that has changed; repeatable.", "--env-arg"),
    trials=flag(int, "N", "Episodes to play to choose a network. Default: 12."),
    episodes=flag(int, "E", "Test episodes for the choice, or 0. Default: as many as in RUN."),
    seed=flag(int, "N", "The seed of the episodes. Default: the seed of RUN."),
)
def adapt(as_json: bool, **flags: Any) -> None:
    """Find the network in an archive that suits a changed task. For example, a damaged robot."""
    output.print_adapted(call("adapt", flags), as_json)


@command(
    f"out task seeds seed grid {_EVOLVING}",
    out=flag(Path, "DIR", "The folder for the runs, their table and their plot.", default=...),
    seeds=flag(int, "N", "Runs at each point of the grid. Default: 3."),
    seed=flag(int, "N", "The first seed. Default: 0."),
    grid=flag(list[str], "KEY=A,B,...", "A setting and the values to try; repeatable."),
)
def sweep(as_json: bool, grid: list[str] | None, **flags: Any) -> None:
    """Compare seeds and settings, with a run for each. Repeat the command to resume it."""
    result = call("sweep", flags | {"grid": parse_grid(grid or [])})
    (output.print_json if as_json else output.print_sweep)(vars(result))


@command(
    f"""table target out task ignore categorical numeric labels_separated_by split test_latest
    {_READING} seed population hidden layers links generations time_limit stop_at device workers
    from_run config assignments as_json""",
    table=argument(Path, "TABLE", TABLE, None),
    target=flag(list[str], "COLUMN", "What to predict, by name or number; repeatable."),
    task=flag(str, "KIND", "classification or regression. Default: as the target suggests."),
    ignore=flag(list[str], "COLUMN", "A column to leave out; repeatable."),
    categorical=flag(list[str], "COLUMN", "A column to read as categories; repeatable."),
    numeric=flag(list[str], "COLUMN", "A column to read as numbers; repeatable."),
    split=flag(str, "HOW", "Hold out latest or random rows. Default: latest, if in time order."),
    test_latest=flag(str, "COLUMN", "Hold out the latest rows by this column, in any order."),
    labels_separated_by=flag(str, "TEXT", "The separator, if a row has several labels."),
)
def fit(as_json: bool, **flags: Any) -> None:
    """Evolve a model that predicts a column of a table. The file's format is detected."""
    search("fit", flags, as_json)


@command(
    f"run table out top {_READING}",
    table=argument(Path, "TABLE", TABLE),
    out=flag(Path, "FILE", "A CSV file. Default: standard output."),
    top=flag(int, "K", "Give probabilities for only the K likeliest labels."),
)
def predict(**flags: Any) -> None:
    """Predict a fitted model's targets for each row of a table."""
    from .. import api

    print_in_utf8()
    api.predict(**keywords(flags))


@command(
    "run survivor episodes seed test_env_args opponent workers assignments as_json",
    episodes=flag(int, "E", "Episodes to play. Default: as many as in the run's test."),
    seed=flag(int, "N", "A seed for other episodes than those of the run's test."),
)
def eval_(as_json: bool, **flags: Any) -> None:
    """Score a champion in the real environment, or on test rows."""
    output.print_score(call("evaluate", flags), as_json)


@command(
    "runs out x",
    runs=argument(list[Path], "RUN...", "Run directories."),
    out=flag(Path, "FILE", "A .png, .svg or .pdf file. Default: fitness.png."),
    x=flag(str, "AXIS", "generations (the default), steps, evaluations or seconds.", "--x"),
)
def plot(runs: list[Path], **flags: Any) -> None:
    """Draw the fitness curves of one run, or compare several. Seeds are pooled."""
    from .. import api

    print(api.plot(*runs, **keywords(flags)))


@command(
    "run out survivor force as_json",
    run=CHAMPION,
    out=flag(Path, "FILE", "A .png, .svg or .pdf file. Default: RUN/network.png."),
)
def show(as_json: bool, **flags: Any) -> None:
    """Draw a champion's network, and print it as formulas."""
    from ..api.pictures import body_picture_beside, summarise

    figures = summarise(flags["run"], flags["survivor"], math.inf if as_json else _PRINTED_LINKS)
    figures["out"] = call("show", flags)
    if "body" in figures:
        figures["body_out"] = body_picture_beside(figures["out"])
    (output.print_json if as_json else output.print_network)(figures)


@command(
    "run out survivor elites seed command max_steps opponent force assignments as_json",
    run=CHAMPION,
    out=flag(Path, "FILE.gif", "Write a GIF, and open no window."),
    survivor=flag(
        list[str], "ROW", "Play this row of archive.csv; several, as 0,17,40, side by side."
    ),
    elites=flag(int, "N", "Play N good, dissimilar networks of an archive, side by side."),
    seed=flag(int, "N", "Reset with this seed. Default: the first held-out episode's."),
    command=flag(str, "X,Y,YAW", "Hold this command. In a window, the arrow keys change it."),
    max_steps=flag(int, "N", "End the episode after this many steps."),
)
def play(as_json: bool, survivor: list[str] | None, **flags: Any) -> None:
    """Watch a champion play, in a window or as a GIF."""
    replay = call("play", flags | {"survivor": parse_list(survivor or [])})
    (output.print_json if as_json else output.print_replay)(asdict(replay))


@command(
    "run format out survivor force",
    run=CHAMPION,
    format=flag(str, "NAME", "onnx, python or c. Default: what the suffix of --out says."),
    out=flag(Path, "FILE", "Default: champion.onnx, .py or .c, beside the champion."),
)
def export(**flags: Any) -> None:
    """Write the champion as one ONNX, Python or C file."""
    print(call("export", flags))


@command("as_json")
def info(as_json: bool) -> None:
    """Show the hardware and versions, and test the GPU."""
    from ..api.machine import describe

    described = describe()
    if as_json:
        output.print_json(described)
    else:
        output.print_table({name.replace("_", " "): value for name, value in described.items()})
    if (described["gpu"] or {}).get("self_test", "passed") != "passed":
        raise EvoError("the GPU's results differ from the CPU's; use --device cpu, and report it")


@command(
    "seed device as_json", seed=flag(int, "N", "The seed of the values to check at.", default=0)
)
def gradcheck(seed: int, device: str | None, as_json: bool) -> None:
    """Check every gradient against central differences."""
    from ..api.gradient_checks import check_gradients

    reports = dict(check_gradients(seed, device or "auto"))
    output.print_gradient_checks(reports, as_json)
    if wrong := [name for name, report in reports.items() if not report]:
        raise EvoError(f"the gradient is wrong for {'; '.join(wrong)}; please report it")
