"""Start or resume a search, run it to the end, and write its reports."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from ..checks import checks_of, is_auto
from ..errors import UsageError
from ..migrations.settings import upgraded_config
from ..report.progress import Progress
from ..run.config.paths import has_target, working_folder
from ..run.config.request import without_defaults
from ..run.config.settings import Settings
from ..run.config.toml_file import read_config
from ..run.loop.interruption import interruptible
from ..run.records import Callback, Observer, Result
from ..run.run import Run
from ..run.starting import new_run, resumed_run
from ..run.store.champion_file import given_names
from ..search.strategy import Strategy
from ..tasks.parallel.workers import starting_workers_in
from .first_run import watching_the_compiler
from .inspecting import Location
from .pictures import plot

Auto = Literal["auto"] | None
_report: ContextVar[Callable[[Result], None] | None] = ContextVar("report", default=None)


def evolve(
    task: Any = None,
    *,
    out: Location | None = None,
    config: Location | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    seed: int | None = None,
    strategy: str | type[Strategy] | None = None,
    population: int | Auto = None,
    hidden: int | Auto = None,
    layers: Sequence[int] | str | None = None,
    activations: str | Sequence[str] | None = None,
    biases: bool | None = None,
    memory: int | Auto = None,
    from_run: Location | None = None,
    links: int | str | None = None,
    body: bool | str | None = None,
    body_length: Sequence[float] | Auto = None,
    body_thickness: Sequence[float] | Auto = None,
    body_fixed: Sequence[str] | Auto = None,
    generations: int | Auto = None,
    steps: int | Auto = None,
    time_limit: float | Auto = None,
    stop_at: float | Auto = None,
    patience: int | Auto = None,
    env_kwargs: Mapping[str, Any] | None = None,
    test_env_kwargs: Mapping[str, Any] | None = None,
    wrappers: Any = None,
    max_steps: int | Auto = None,
    picture_size: int | Auto = None,
    descriptors: str | Sequence[int] | None = None,
    opponent: Any = None,
    team: bool | Auto = None,
    observation_names: Sequence[str] | str | None = None,
    action_names: Sequence[str] | str | None = None,
    inputs: int | Sequence[str] | Auto = None,
    outputs: int | Sequence[str] | Auto = None,
    batched: bool | None = None,
    together: bool | None = None,
    episodes: int | Auto = None,
    finalists: int | Auto = None,
    finalist_episodes: int | Auto = None,
    validation_episodes: int | Auto = None,
    test_episodes: int | Auto = None,
    opening: int | Auto = None,
    frugal_steps: int | Auto = None,
    evolve_after: int | Auto = None,
    polish_after: int | Auto = None,
    tune_every: int | Auto = None,
    tuned: int | Auto = None,
    tune_rounds: int | Auto = None,
    tune_steps: int | Auto = None,
    learning_rate: float | Auto = None,
    batch_size: int | Auto = None,
    ent_coef: float | Auto = None,
    discount: float | Auto = None,
    gae_lambda: float | Auto = None,
    epochs: int | Auto = None,
    device: str | None = None,
    evaluator: str | None = None,
    workers: int | Auto = None,
    scheduler: Any = None,
    stall_timeout: float | Auto = None,
    checkpoint_seconds: float | Auto = None,
    **options: Any,
) -> Result:
    """Evolve a network for a task, and keep the run in a directory.

    A setting that is None comes from `config`, or else is chosen to suit the task.
    See docs/settings.md.

    Args:
        task: A Gymnasium id, "module:NAME" or "file.py:NAME", an environment's class or factory, a
            CompiledEnv, a PettingZoo game's factory, or a fitness function.
        out: A new run directory; by default, one under runs/.
        config: A TOML file of settings.
        progress: Whether to show progress on standard error.
        callback: Is given each generation's row of the history; a true result ends the run.
        scheduler: A distributed.Client, or an address, whose workers play the episodes.
        seed, strategy, population: The random seed, the search algorithm, and the number of
            networks in a generation.
        hidden, activations, biases, memory: The most hidden nodes, their possible activations,
            whether nodes have biases, and the number of outputs fed back as inputs.
        layers: In place of `hidden`, the widths of fully connected layers, such as [64, 64].
        links: The most links that the champion may have.
        from_run: An earlier run to start from. Its champion is pruned if it exceeds `links`.
        body: Whether a robot's limbs evolve too; see docs/bodies.md.
        body_length, body_thickness, body_fixed: The range of a limb's scale factors, and
            the names of the parts to leave alone.
        generations, steps, time_limit, stop_at, patience: When to stop.
        env_kwargs, wrappers, max_steps: How the environment is made.
        test_env_kwargs: Other keywords for the test episodes alone, such as later data.
        picture_size: Image observations are pooled to a grid with this many cells on a side.
        descriptors: What describes an episode's behaviour, for "map-elites". A robot has "feet"
            and "position".
        opponent: In a game, whom the champion is scored against: "random", a run, or a function
            of the observation and the mask. It is never played in training.
        team: In a PettingZoo game, whether one network plays every player. By default it does if
            their rewards are equal.
        observation_names, action_names: What `show` and the exports call each number, or each
            choice of a Discrete: a list, or text such as "x,y". They do not affect the search.
        inputs, outputs: For a fitness function, their counts or their names.
        batched: Whether the fitness function takes a population of any size, and returns a score
            for each network.
        together: Like `batched`, for networks that interact in one shared simulation: each call
            gets as many networks as a generation has. To score one network alone, the other
            places are filled with its copies, or with random networks if copies would compete.
        episodes: The episodes in each network's fitness evaluation.
        finalists, finalist_episodes: How many of a generation's best networks are scored again,
            and on how many further episodes.
        validation_episodes, test_episodes: The episodes that choose the champion, and the held-out
            episodes that score it.
        opening: Begin with CMA-ES on a linear policy, until so many generations bring no gain.
        evolve_after: The generations without a gain after which a genetic algorithm takes over
            from "ppo".
        frugal_steps: For how many environment steps "ppo" keeps its sample-efficient settings on a
            compiled task, before it switches to settings that save time.
        polish_after: The generations without a gain after which "es" refines the champion.
        tune_every, tuned: The generations between PPO fine-tunings of bred networks, and how many
            networks each one trains.
        tune_rounds, tune_steps: PPO's iterations in a generation, and the steps of each.
        learning_rate, batch_size, ent_coef, discount, gae_lambda, epochs: PPO's hyperparameters.
            Any that are given stay fixed, and are not evolved.
        device, evaluator, workers, stall_timeout, checkpoint_seconds: How it is run.
        **options: The strategy's own settings; see docs/strategies.md.
    Returns: The champion, its held-out score, and the history.
    Raises: UsageError for a setting that cannot be used; EvoError if the task or a write fails.
    """
    settings = {name: value for name, value in locals().items() if name in checks_of(Settings)}
    given = _with_earlier_names(gathered(config, settings | options))
    return _complete(partial(new_run, given, Path(out) if out else None), progress, callback)


def resume(
    run: Location,
    *,
    progress: bool = True,
    callback: Callback | None = None,
    **settings: Any,
) -> Result:
    """Continue a run from its checkpoint, to the very result it would have had without the stop.

    Args:
        run: A run directory.
        progress, callback: As for `evolve`.
        **settings: Higher budgets, such as `generations` (the total), or other `workers`. A task
            that was a Python object with no importable name is passed again, as `task=`.
            Without a `scheduler`, the run continues on this machine.
    Returns: As `evolve` does, for the whole run.
    Raises: UsageError for a setting that cannot change; EvoError for a damaged checkpoint.
    """
    changes = gathered(None, settings)
    return _complete(partial(resumed_run, Path(run), changes), progress, callback)


def gathered(config: Location | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Merge a call's settings with those of its config file. The call's take precedence."""
    from_file = upgraded_config(read_config(Path(config))) if config else {}
    return overridden(without_defaults(from_file, settings.get("strategy")), settings)


def _with_earlier_names(given: dict[str, Any]) -> dict[str, Any]:
    """Add any observation and action names that the user gave in the run `from_run`."""
    earlier = given.get("from_run")
    if is_auto(earlier) or has_target(given) or not isinstance(earlier, str | os.PathLike):
        return given
    return given_names(Path(earlier)) | given


def _complete(
    opener: Callable[[Observer], AbstractContextManager[Run]],
    progress: bool,
    callback: Callback | None,
) -> Result:
    if not (callback is None or callable(callback)):
        raise UsageError(f"callback cannot be {callback!r}; give a function of one record")
    report = _report.get()
    with (
        reporting_first(None),  # a run nested in the task must not call `report`
        interruptible(),
        starting_workers_in(working_folder()),
        Progress(progress) as display,
        watching_the_compiler(display.compiling),
        opener(display) as run,
    ):
        result = run.complete(callback)
        try:
            if report:
                display.close()
                report(result)
        finally:
            if result.history:
                plot(result.out)
    return result


@contextmanager
def reporting_first(report: Callable[[Result], None] | None) -> Iterator[None]:
    """Have `report` called with a run's result before its curves are drawn, which is slow."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def overridden(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, other in permutations(["hidden", "layers"]):
        if not is_auto(changes.get(name)):
            merged.pop(other, None)
    for name, value in changes.items():
        if isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = {**merged[name], **value}
        elif value is not None:
            merged[name] = value
    return merged
