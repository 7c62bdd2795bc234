"""Pictures of what a run left behind."""

from pathlib import Path

from ..errors import UsageError
from ..run.directory import RunDirectory
from .inspecting import Location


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
