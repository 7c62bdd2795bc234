"""New runs that start from a champion, and improve it by gradient."""

from pathlib import Path
from typing import Any

from ..network.model import Model
from ..run.records import Result
from ..run.store.champion_file import recorded_task
from .evolving import evolve
from .inspecting import Location, load


def finetune(run: Location, *, out: Location | None = None, **settings: Any) -> Result:
    """Tune a champion's weights into the new run directory `out`. Its wiring stays as it is.

    `settings` are those of `evo.evolve`. A generation is one bout of tuning, and the champion is
    replaced only by one that validates better.
    """
    champion = load(run)
    # Its own seed gives the episodes that it was validated and scored on, so the scores compare.
    kept = ["seed"] + ["validation_episodes", "test_episodes"] * (not isinstance(champion, Model))
    inherited = {key: champion.info[key] for key in kept if key in champion.info}
    ours: dict[str, Any] = {"strategy": "gradient", "from_run": Path(run)}
    return evolve(out=out, **recorded_task(champion, Path(run)) | inherited | ours | settings)


def prune(
    run: Location, *, out: Location | None = None, links: int | None = None, **settings: Any
) -> Result:
    """As `finetune`, with only the most important `links`: by default, as few as hold the score."""
    return finetune(run, out=out, **{"prune_to": "fewest" if links is None else links} | settings)
