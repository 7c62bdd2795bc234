"""Several survivors of a run in one replay: which they are, and how each is labelled."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..checks import whole
from ..errors import UsageError
from ..network.policy import Policy
from ..report.archive import descriptor_names
from ..report.text import shortened
from ..tasks.gym.replay import Episode
from .inspecting import Location, load
from .survivors import Kept

_MOST = 16  # survivors in one GIF; more would be too small to see


@dataclass(frozen=True)
class Played:
    """The outcome of one survivor's episode."""

    survivor: int
    score: float
    steps: int


def players(run: Location, survivor: Any, elites: int | None) -> list[Policy]:
    """Load the networks that `play` is asked for."""
    if survivor is None and elites is None:
        return [load(run)]
    if not (survivor is None or elites is None):
        raise UsageError("survivor and elites both choose who plays; leave out one of them")
    kept = Kept.by(Path(run))
    rows: list[Any]
    if survivor is None:
        rows = kept.archive.far_apart(whole(1, _MOST)("elites", elites))
    else:
        is_several = isinstance(survivor, Iterable) and not isinstance(survivor, str)
        rows = list(survivor) if is_several else [survivor]
    if not 1 <= len(rows) <= _MOST:
        raise UsageError(f"{len(rows):,} survivors cannot play side by side; give 1 to {_MOST}")
    return list(map(kept.survivor, rows))


def side_by_side(
    survivors: Sequence[Policy],
    rendered: Callable[[Policy], AbstractContextManager[Episode]],
    is_whole: bool,
) -> tuple[bytes, float, tuple[Played, ...]]:
    """Return a GIF of the survivors' episodes, its speed, and how each episode went."""
    from ..report.contact_sheet import sheet_of, tile_of

    reels, played = [], []
    for survivor in survivors:
        with rendered(survivor) as episode:
            pace = episode.steps_per_second
            reels.append(tile_of(episode, episode.frame, pace, len(survivors), is_whole))
        played.append(Played(survivor.info["survivor"]["row"], episode.score, episode.steps))
    labels = [_label(survivor.info["survivor"]) for survivor in survivors]
    return *sheet_of(reels, _title(survivors[0].info), labels), tuple(played)


def _title(info: dict[str, Any]) -> str:
    """Return a title with the task and the descriptors' names, which do not fit on a tile."""
    names = descriptor_names(info, len(info["survivor"].get("descriptors", ())))
    return shortened(info.get("name", ""), 36) + f", by ({', '.join(names)})" * bool(names)


def _label(which: dict[str, Any]) -> list[str]:
    if "fitness" not in which:
        return [f"row {which['row']}"]
    descriptors = ", ".join(f"{x:.2f}" if abs(x) < 1 else f"{x:.3g}" for x in which["descriptors"])
    return [f"row {which['row']}, score {which['fitness']:.5g}", f"({descriptors})"]
