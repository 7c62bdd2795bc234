"""Load a run's champion, and score it."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks import or_auto, whole
from ..errors import UsageError, needing_extra
from ..kernels.cpu.device import Cpu
from ..network.model import Model, specialised
from ..network.policy import Policy
from ..network.population import Population
from ..report.progress import Progress
from ..run.config.paths import working_folder
from ..run.config.request import checked_request
from ..run.config.settings import EPISODES, Settings
from ..run.loop.interruption import interruptible
from ..run.loop.scoring import held_out_score
from ..run.records import Score
from ..run.store.champion_file import as_asked, champion_path, task_of
from ..tasks.choose import open_task
from ..tasks.parallel.workers import starting_workers_in
from ..tasks.task import require_same_spaces
from .survivors import Kept

Location = str | os.PathLike[str]


def load(run: Location, *, survivor: int | None = None) -> Policy:
    """Load a champion. This runs no code from the file.

    Args:
        run: A run directory or a champion file.
        survivor: Another network that the strategy kept, by its number, as in archive.csv.
    Returns: A policy or, for a table, a `Model`.
    Raises: UsageError if there is none; EvoError if the file is damaged or from a newer evo.
    """
    if survivor is None:
        return specialised(Policy.load(champion_path(Path(run))))
    return Kept.by(Path(run)).survivor(survivor)


def network_of(run: Location | Policy, survivor: int | None) -> Policy:
    """Load a network of a run, unless a policy is given in its place."""
    if not isinstance(run, Policy):
        return load(run, survivor=survivor)
    if survivor is not None:
        raise UsageError("a policy has no survivors; give its run directory, or leave out survivor")
    return specialised(run)


def require_episodes(run: Location, task: dict[str, Any]) -> None:
    """Refuse a run whose task, as `task_of` gives it, is a fitness function."""
    if task.get("inputs", "auto") != "auto":
        raise UsageError(
            f"{run} is for a fitness function, which has no episodes; see it with evolve show"
        )


def evaluate(
    run: Location,
    *,
    survivor: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    **settings: Any,
) -> Score:
    """Score a champion in the real environment, on episodes or rows that it was not selected on.

    Args:
        run: A run directory or a champion file.
        survivor: Score this network of the run instead, as `load` gives it.
        episodes, seed: The number of episodes and their seed; by default, those of the run's test.
        **settings: Such as `task`, `opponent` or `workers`, in place of the recorded ones. A
            champion file outside its run directory needs any that it omits as private.
    Returns: The mean `score`, with its `standard_error`, `deviation` and `episodes`; in a game
        between rivals, also its `wins`, `draws` and `losses`.
    Raises: UsageError if the task has other spaces; EvoError if it fails.
    """
    episodes, seed = or_auto(EPISODES)("episodes", episodes), or_auto(whole(0))("seed", seed)
    policy = load(run, survivor=survivor)
    given = task_of(policy, Path(run), settings)
    if isinstance(policy, Model):  # a model from a scikit-learn estimator records no task
        given.setdefault("target", [target.name for target in policy._encoding.targets])
    if "test_env_kwargs" in given.keys() - settings.keys():  # the caller's own keywords win
        own, tested = settings.get("env_kwargs") or {}, given["test_env_kwargs"]
        given["test_env_kwargs"] = {name: tested[name] for name in tested if name not in own}
    policy, checked = as_asked(policy, checked_request(given))
    if isinstance(policy, Model):
        if episodes is not None or seed is not None:
            raise UsageError("a table's model is scored on rows; leave out episodes and seed")
        return _on_rows(policy, checked)
    seed = policy.info.get("seed", 0) if seed is None else seed
    episodes = episodes or policy.info.get("test_episodes", 100)
    seen = policy.interface.observations
    with (
        interruptible(),
        starting_workers_in(working_folder()),
        Progress(False) as display,
        closing(open_task(checked, display, may_compile=False, earlier=seen)) as task,
    ):
        require_same_spaces(task.name, task.traits.interface, policy.interface)
        score = held_out_score(task, policy, seed, episodes, Cpu(), display.note).score
    # `score_is` warns that the episodes were seen in training, which is untrue of a changed task.
    is_changed = settings.keys() & {"task", "env_kwargs", "wrappers"}
    return replace(score, score_is=None) if is_changed else score


def _on_rows(model: Policy, settings: Settings) -> Score:
    with needing_extra("tables", "reading a table"):
        from ..run.loop.fitting import score_on
        from ..tasks.table.preparing import rows_to_score
    examples = rows_to_score(settings.task, settings, model.info, Progress(False).note)
    return score_on(examples, Population._of(model.genome, model.layout, Cpu()))
