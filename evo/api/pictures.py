"""Plot, show and play a run. Matplotlib is slow to import, so each imports it when called."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..checks import or_auto, whole
from ..errors import UsageError
from ..network.model import Model, specialised
from ..network.policy import Policy
from ..report.progress import Progress
from ..report.steering import Steering
from ..report.window import no_display_needed, require_display, watch
from ..run.config.paths import AnchoredPath
from ..run.config.request import checked_request
from ..run.config.settings import Settings
from ..run.loop.interruption import interruptible
from ..run.loop.scoring import episode_seeds
from ..run.records import Result
from ..run.store.champion_file import as_asked, task_of
from ..run.store.directory import RunDirectory
from ..storage import require_replaceable, write_atomically
from ..tasks.gym.replay import Episode, rendered_episode
from .inspecting import Location, load, network_of, require_episodes
from .side_by_side import Played, players, side_by_side
from .survivors import survivor_stem

if TYPE_CHECKING:
    from ..report.picture import Picture

_REMARKS = "cut_at", "score_is", "survivor"


@dataclass(frozen=True)
class Replay:
    """The outcome of the episode that `play` showed."""

    score: float  # the episode's return
    steps: int
    seed: int  # the seed of the environment's reset
    out: Path | None = None
    speed: float = 1.0  # as a multiple of real time
    survivors: tuple[Played, ...] = ()  # if several played; `score` and `steps` are the first's


def plot(*runs: Location, out: Location | None = None, x: str = "generations") -> Path:
    """Draw the fitness curves of one run or several. Runs that differ only by seed are pooled.

    Args:
        *runs: Run directories. Given one run and no `out`, its archive or its Pareto front is
            drawn too.
        out: A .png, .svg or .pdf file; by default fitness.png.
        x: "generations", "steps", "evaluations" or "seconds".
    Returns: The picture's path.
    Raises: UsageError for an unknown axis or format; EvoError if a run has no history yet.
    """
    from ..report.archive_plot import archive_picture, front_picture
    from ..report.curves import Curves
    from ..report.fitness_plot import fitness_picture
    from ..report.picture import format_of

    directories = [RunDirectory(Path(run)) for run in runs]
    if not directories:
        raise UsageError("there is nothing to plot; give one or more run directories")
    first, alone = directories[0], len(directories) == 1
    path = Path(out or (first.plot if alone else "fitness.png"))
    format_of(path)
    curves = [Curves.read(directory) for directory in directories]
    fitness_picture(curves, x).save(path)
    for table, picture in [(first.archive, archive_picture), (first.front, front_picture)]:
        if alone and not out and table.exists():
            picture(table, curves[0].info).save(table.with_suffix(".png"))
    return path


def show(
    run: Location | Policy,
    *,
    out: Location | None = None,
    survivor: int | None = None,
    force: bool = False,
) -> Path:
    """Draw a champion's network and, if its body evolved, the old body beside the new.

    Args:
        run: A run directory, a champion file or a policy.
        out: A .png, .svg or .pdf file; by default network.png in the run directory. The bodies
            go beside it, as body.png or as NAME-body.png.
        survivor: Draw this network of the run instead, by default as survivor-ROW.png.
        force: Whether to replace a file that exists. A run's own pictures are always replaced.
    Returns: The path of the network's picture.
    Raises: UsageError for an unknown format or a file in the way.
    """
    from ..report.body_drawing import body_picture
    from ..report.picture import FORMATS, headline

    champion, source = network_of(run, survivor), Path() if isinstance(run, Policy) else Path(run)
    stem = "network" if survivor is None else survivor_stem(champion)
    beside = source / f"{stem}.png" if source.is_dir() else source.with_suffix(".png")
    force = force or (not out and source.is_dir() and not isinstance(run, Policy))
    path = _new_file(out or beside, FORMATS, force)
    if champion.body:
        of_body = _new_file(body_picture_beside(path), FORMATS, force)
        body_picture(champion.body, headline(champion.info)).save(of_body)
    _draw(champion).save(path)
    return path


def body_picture_beside(network: Path) -> Path:
    return network.with_stem("body" if network.stem == "network" else f"{network.stem}-body")


def summarise(
    run: Location, survivor: int | None = None, most_links: float = math.inf
) -> dict[str, Any]:
    """Describe a champion for `evolve show`, with formulas if it has at most `most_links` links."""
    from ..exporters.flat import observed_flags
    from ..report.diagrams.formulas import formulas
    from ..report.diagrams.live_graph import LiveGraph
    from ..report.diagrams.sensitivity import sensitivities

    champion = load(run, survivor=survivor)
    graph = LiveGraph.of(champion)
    is_small, mask = graph.link_count <= most_links, observed_flags(champion)
    return {
        "task": champion.info.get("name"),
        "score": champion.info.get("score"),
        "inputs": list(graph.inputs.values()),
        "unused_inputs": graph.unused,
        "hidden": dict(Counter(graph.activations).most_common()),
        "outputs": list(graph.outputs.values()),
        "links": graph.link_count,
        "dead_links": champion.links - graph.link_count,
        "formulas": formulas(champion, graph, mask) if is_small else [],
        "sensitivities": sensitivities(champion, graph),
        **({"body": champion.body.parts} if champion.body else {}),
    } | {name: champion.info[name] for name in _REMARKS if name in champion.info}


def play(
    run: Location,
    *,
    out: Location | None = None,
    survivor: int | Sequence[int] | None = None,
    elites: int | None = None,
    seed: int | None = None,
    command: Sequence[float] | str | None = None,
    force: bool = False,
    **settings: Any,
) -> Replay:
    """Play one episode of a champion, in a window or into a GIF.

    Args:
        run: A run directory or a champion file.
        out, force: A GIF to write, and whether to replace one that exists.
        survivor: Play this network of the run instead, by its row in archive.csv. Several play
            side by side in the GIF, from the same seed. It shows five seconds, or `max_steps`.
        elites: In place of `survivor`, play this many good elites with dissimilar behaviours.
        seed: For the environment's reset; by default, that of the first test episode.
        command: For a task that follows commands, such as (vx, vy, yaw_rate). It stays constant,
            but in a window the arrow keys change it, and only `max_steps` limits the time.
        **settings: Such as `task`, `opponent` or `max_steps`, in place of the recorded ones.
    Returns: The episode's `score`, `steps` and `seed`, and for several `survivors` each one's.
    Raises: UsageError if nothing can render or show it; EvoError if the environment fails.
    """
    from ..report.film import gif_of

    seed, networks = or_auto(whole(0))("seed", seed), players(run, survivor, elites)
    first, task = as_asked(networks[0], _playable_task(networks[0], run, settings))
    networks, info = [first, *networks[1:]], first.info
    if seed is None:
        seed = episode_seeds(info.get("seed", 0), "test", 1)[0]
    gif = AnchoredPath(_new_file(out, ("gif",), force)) if out else None
    if not gif and len(networks) > 1:
        raise UsageError("several survivors play side by side only in a GIF; give --out FILE.gif")
    if not gif:
        require_display()
    display = Progress(False)

    def rendered(network: Policy) -> AbstractContextManager[Episode]:
        return rendered_episode(task, network, seed, not gif, display, command)

    with interruptible(), no_display_needed():
        if gif and len(networks) > 1:
            content, speed, played = side_by_side(networks, rendered, "max_steps" in settings)
            write_atomically(gif.path, content)
            return Replay(played[0].score, played[0].steps, seed, gif.path, speed, played)
        with rendered(networks[0]) as episode:
            if gif:
                content, speed = gif_of(episode, episode.frame, episode.steps_per_second)
                write_atomically(gif.path, content)
                return Replay(episode.score, episode.steps, seed, gif.path, speed)
            if episode.has_own_window:
                deque(episode, maxlen=0)
            else:
                title, steering = info.get("name", ""), _steering_of(episode, settings)
                watch(episode, episode.frame, episode.steps_per_second, title, steering)
            return Replay(episode.score, episode.steps, seed)


def _steering_of(episode: Episode, changes: dict[str, Any]) -> Steering | None:
    if not episode.command_space:
        return None
    first = episode.hand_over(is_endless="max_steps" not in changes)
    return Steering(first, episode.command_space, episode.steer)


def _playable_task(champion: Policy, run: Location, changes: dict[str, Any]) -> Settings:
    if isinstance(champion, Model):
        raise UsageError(
            f"{run} is a table's model, which has no episodes; see it with evolve show, or use it "
            "with evolve predict"
        )
    given = task_of(champion, Path(run), changes)
    require_episodes(run, given)
    return checked_request(given)


def _new_file(out: Location, formats: tuple[str, ...], force: bool) -> Path:
    """Check that a picture can be written to a path, before the long work of making it."""
    from ..report.picture import format_of

    path = Path(out)
    format_of(path, formats)
    require_replaceable(path, force)
    if not path.parent.is_dir():
        raise UsageError(f"there is no folder {path.parent}; make it, or give another --out")
    return path


def _draw(policy: Policy) -> "Picture":
    from ..report.diagrams.network_drawing import network_picture

    return network_picture(specialised(policy))


def _plot_result(result: Result, x: str) -> "Picture":
    from ..report.curves import Curves
    from ..report.fitness_plot import fitness_picture

    return fitness_picture([Curves.of(str(result.out), result.history, result.policy.info, {})], x)


# Policy and Result are in lower layers than the reports, so they cannot import what draws them.
Policy._artist = _draw
Result._artist = _plot_result
