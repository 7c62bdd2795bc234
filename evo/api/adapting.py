"""Find the elite of an archive that works in a changed environment, in a few real episodes."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..checks import checks_of, one_of, or_auto, whole
from ..errors import EvoError
from ..kernels.cpu.device import Cpu
from ..network.policy import Policy
from ..report.progress import Progress
from ..run.config.paths import AnchoredPath, working_folder
from ..run.config.request import checked_request
from ..run.config.settings import Settings
from ..run.config.toml_file import as_config
from ..run.loop.interruption import interruptible
from ..run.loop.scoring import episode_seeds, held_out_score
from ..run.records import Score
from ..run.store.champion_file import task_of
from ..run.store.directory import RunDirectory
from ..run.store.withholding import public
from ..search.adaptation import Adaptation
from ..storage import write_atomically
from ..tasks.choose import open_task
from ..tasks.gym.sequential import sequential_episodes
from ..tasks.gym.spec import with_model_found
from ..tasks.naming import note_imports
from ..tasks.parallel.workers import starting_workers_in
from ..tasks.settings import overlaid
from ..toml_text import as_toml
from .inspecting import Location, require_episodes
from .survivors import Kept

_TRIALS = whole(1, 200)  # fitting the Gaussian process is cubic in the number of trials
_SETTING = one_of("task", "env_kwargs", "wrappers", "max_steps", "workers", "stall_timeout")


class Trial(NamedTuple):
    """One episode of an elite in the changed environment, and a row of trials.csv."""

    survivor: int  # the elite's row in archive.csv
    archive_score: float  # the elite's score before the environment changed
    score: float  # NaN if the episode failed
    steps: int
    seed: int  # the seed of the environment's reset


@dataclass(frozen=True)
class Adapted:
    """The outcome of `adapt`. The scores are None if there were no test episodes."""

    survivor: int  # the chosen elite's row in archive.csv
    trials: list[Trial]
    out: Path
    policy: Policy = field(repr=False)
    test_episodes: int = 0
    score: float | None = None
    standard_error: float | None = None
    champion_score: float | None = None  # the run's own champion, on the same episodes
    champion_standard_error: float | None = None


def adapt(
    run: Location,
    *,
    trials: int = 12,
    out: Location | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Adapted:
    """Find the elite that does best in a changed environment, and write it as a champion.

    Args:
        run: The directory of a run that evolved an archive.
        trials: The episodes to play in the changed environment, to choose an elite.
        out: A new directory; by default, one under runs/.
        episodes: Test episodes, which score the chosen elite and the run's champion. By default
            as many as in the run's own test; with 0, only the trials are played.
        seed: The seed of the trials and the test episodes; by default, the run's.
        progress: Whether to show each trial on standard error.
        **settings: What has changed. `env_kwargs` are merged over the run's; `task`, `wrappers`
            and `max_steps` replace the run's. `workers` and `stall_timeout` apply to the test.
    Returns: The chosen `survivor` and its `policy`, the `trials`, and the test's `score` beside
        the `champion_score`.
    Raises: UsageError for a run with no archive, changed spaces or an `out` in use; EvoError
        if the environment or a write fails.
    """
    trials, episodes = _TRIALS("trials", trials), or_auto(whole(0, 2**20))("episodes", episodes)
    seed, kept = or_auto(whole(0))("seed", seed), Kept.by(Path(run))
    champion, archive, changed = kept.champion, kept.archive, _changed_task(kept, settings)
    seed = champion.info.get("seed", 0) if seed is None else seed
    episodes = champion.info.get("test_episodes", 100) if episodes is None else episodes
    search, played = Adaptation(archive.fitness, archive.places), []
    with (
        interruptible(),
        starting_workers_in(working_folder()),
        Progress(progress) as display,
        _new_directory(out, champion.info.get("name", "run")) as directory,
    ):
        note_imports([changed.task, *changed.wrappers], display.note)
        with sequential_episodes(changed, champion) as play:
            # Use generation 1's seeds, because generation 0's chose the run's champion.
            for episode_seed in episode_seeds(seed, "validation", trials, generation=1):
                episode = play(kept.survivor(row := search.ask()), episode_seed)
                search.tell(row, episode.score)
                before = float(archive.fitness[row])
                played.append(Trial(row, before, episode.score, episode.steps, episode_seed))
                display.announce(f"trial {len(played)}: survivor {row} scores {episode.score:.5g}")
        if (chosen := search.best()) is None:
            raise EvoError("every trial's reward was NaN or infinite; mend the changed environment")
        elite = kept.survivor(chosen)
        elite.info |= {"task": as_toml(public(changed.task_definition())), "seed": seed}
        _write(directory, elite, changed, played)  # now, so that a failed test loses no trial
        adapted = Adapted(chosen, played, directory.path, elite)
        if not episodes:
            return adapted
        display.announce(f"testing survivor {chosen} and the run's champion")
        name, test, old = _tested(elite, champion, changed, seed, episodes, display)
        elite.info |= {"name": name, "score": test.score, "test_episodes": episodes}
        elite.info |= test.remarks()
        elite.save(directory.champion)
    return replace(
        adapted,
        test_episodes=test.episodes,
        score=test.score,
        standard_error=test.standard_error,
        champion_score=old.score if old else None,
        champion_standard_error=old.standard_error if old else None,
    )


def _changed_task(kept: Kept, changes: Mapping[str, Any]) -> Settings:
    """Return the run's task settings with the changes applied, in its test episodes too."""
    others = {_SETTING("setting", n): value for n, value in changes.items() if value is not None}
    keywords = checks_of(Settings)["env_kwargs"]("env_kwargs", others.pop("env_kwargs", {}))
    given = task_of(kept.champion, kept.run, others)
    require_episodes(kept.run, given)
    keywords, tested = with_model_found(keywords), given.get("test_env_kwargs", {})
    given["env_kwargs"] = overlaid(given.get("env_kwargs", {}), keywords)
    given["test_env_kwargs"] = overlaid(tested, {n: keywords[n] for n in keywords if n in tested})
    return checked_request(given)


@contextmanager
def _new_directory(out: Location | None, task: str) -> Iterator[RunDirectory]:
    """Lock an unused directory, and remove it afterwards unless a champion was written there."""
    runs = AnchoredPath("runs").path
    directory = RunDirectory(out) if out else RunDirectory.named_after(f"{task}-adapted", runs)
    directory.require_unused()
    with directory.locked():
        directory.require_unused()
        try:
            yield directory
        finally:
            if not directory.champion.exists():
                directory.discard()
            else:
                with suppress(OSError):
                    directory.history.unlink()  # it is empty, and only held the lock


def _write(directory: RunDirectory, elite: Policy, task: Settings, trials: list[Trial]) -> None:
    """Write the champion, trials.csv, and a config.toml with the task's full settings.

    The config is needed because a champion file omits settings that may be private.
    """
    write_atomically(directory.config, as_config(task.task_definition()))
    elite.save(directory.champion)
    rows = [("trial", *Trial._fields), *((n, *trial) for n, trial in enumerate(trials, 1))]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    write_atomically(directory.path / "trials.csv", text.encode())


def _tested(
    elite: Policy, champion: Policy, settings: Settings, seed: int, episodes: int, display: Progress
) -> tuple[str, Score, Score | None]:
    """Return the task's name, the elite's score, and the champion's unless its episodes fail."""
    seen = elite.interface.observations
    with closing(open_task(settings, display, may_compile=False, earlier=seen)) as task:
        score = held_out_score(task, elite, seed, episodes, Cpu(), display.note).score
        try:
            old = held_out_score(task, champion, seed, episodes, Cpu(), display.note).score
        except EvoError as error:  # the old champion may fail in the changed environment
            display.note(f"warning: the run's champion has no score, because {error}")
            old = None
        return task.name, score, old
