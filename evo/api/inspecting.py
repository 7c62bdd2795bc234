"""Use what a run left behind."""

import os
from contextlib import closing
from pathlib import Path

from ..checks import or_auto, whole
from ..errors import UsageError
from ..network.policy import Policy
from ..run.directory import RunDirectory
from ..run.records import Score
from ..run.scoring import held_out_score
from ..run.settings import EPISODES, Settings
from ..run.setup import open_task

Location = str | os.PathLike[str]


def load(run: Location) -> Policy:
    """The champion in a run directory, or in a champion file. Loading runs no code."""
    path = Path(run)
    return Policy.load(RunDirectory(path).champion if path.is_dir() else path)


def evaluate(run: Location, *, episodes: int | None = None, seed: int | None = None) -> Score:
    """Play a champion in the real Gymnasium environment, on episodes it was not selected on.

    With neither `episodes` nor `seed`, these are the episodes behind the run's reported score.
    """
    episodes, seed = or_auto(EPISODES)("episodes", episodes), or_auto(whole(0))("seed", seed)
    policy = load(run)
    if "task" not in policy.info:
        raise UsageError(f"{run} names no task to play; give the champion of a run")
    settings = Settings.checked(policy.info["task"])
    with closing(open_task(settings)) as task:
        return held_out_score(
            task,
            policy,
            seed=policy.info["seed"] if seed is None else seed,
            episodes=episodes or policy.info["test_episodes"],
        )


def plot(*runs: Location, out: Location | None = None) -> Path:
    """Draw the fitness curves of one run or several, and return the picture's path."""
    from ..report.fitness_plot import plot_runs  # Matplotlib is slow to import

    directories = [RunDirectory(Path(run)) for run in runs]
    if not directories:
        raise UsageError("there is nothing to plot; give one or more run directories")
    default = directories[0].plot if len(directories) == 1 else "fitness.png"
    path = Path(out or default)
    plot_runs(directories, path)
    return path
