"""New runs that start from a champion, and improve it by gradient."""

from pathlib import Path
from typing import Any

from ..network.model import Model
from ..run.records import Result
from ..run.store.champion_file import task_of
from .evolving import evolve
from .inspecting import Location, load


def finetune(run: Location, *, out: Location | None = None, **settings: Any) -> Result:
    """Improve a champion's weights by gradient, in a new run. Its wiring stays as it is.

    Args:
        run: A run directory or a champion file.
        out, **settings: As for `evolve`. A generation is one fine-tuning phase.
    Returns: As `evolve` does. The champion is replaced only by one that validates better.
    Raises: UsageError for a fitness function, which has no gradient; and as `evolve` does.
    """
    champion = load(run)
    # Reuse the run's seed, and so its validation and test episodes, to make the scores comparable.
    kept = ["seed"] + ["validation_episodes", "test_episodes"] * (not isinstance(champion, Model))
    inherited = {key: champion.info[key] for key in kept if key in champion.info}
    ours: dict[str, Any] = {"strategy": "gradient", "from_run": Path(run)}
    return evolve(out=out, **task_of(champion, Path(run), inherited | ours | settings))


def prune(
    run: Location, *, out: Location | None = None, links: int | None = None, **settings: Any
) -> Result:
    """Keep a champion's most important links and fine-tune them, in a new run.

    Args:
        run, out, **settings: As for `finetune`.
        links: The most links to keep; by default, the fewest that maintain the validation score.
    Returns: As `finetune` does.
    Raises: As `finetune` does.
    """
    return finetune(run, out=out, **{"links": "fewest" if links is None else links} | settings)
