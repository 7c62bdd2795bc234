"""The data that a run reports: a record of each generation, scores, and its result."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..network.policy import Policy
from ..tasks.task import Listener

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Figures(NamedTuple):
    """The columns of every history. The quartiles are of the mean returns, before any rescoring."""

    generation: int  # counted from 1
    best: float
    upper_quartile: float
    median: float
    lower_quartile: float
    validation: float  # of the champion so far; in self-play, its rating
    links: int  # of the champion so far
    evaluations: int  # this and what follows are running totals
    env_steps: int
    seconds: float


class Record(Figures):
    """A row of history.csv. Its tuple fields are the same for every task.

    Attributes:
        reward_terms: The champion's validation score by term, if the task names its terms.
    """

    reward_terms: Mapping[str, float] = MappingProxyType({})

    @classmethod
    def of(cls, figures: Iterable[Any], reward_terms: Mapping[str, float]) -> "Record":
        """Make a row from numbers or their texts. A term that is NaN was not measured."""
        kinds = Figures.__annotations__.values()
        record = cls(*(kind(figure) for kind, figure in zip(kinds, figures, strict=True)))
        if measured := {name: x for name, x in reward_terms.items() if not math.isnan(x)}:
            record.reward_terms = measured
        return record


def term_columns(history: list[Record]) -> dict[str, list[float]]:
    """Return each reward term's value in each generation, or NaN where it has none."""
    names = dict.fromkeys(name for record in history for name in record.reward_terms)
    return {name: [record.reward_terms.get(name, math.nan) for record in history] for name in names}


Callback = Callable[[Record], object]  # a true result ends the run


@dataclass(frozen=True)
class Score:
    """A network's mean return over some episodes.

    Attributes:
        score, deviation, episodes: The mean, the deviation of one episode's return, and the count.
        cut_at: The step count at which evo truncated episodes that did not end, if it did.
        score_is: A description of the score, set if its episodes are not held out from training.
    """

    score: float
    deviation: float
    episodes: int
    cut_at: int | None = field(default=None, kw_only=True)
    score_is: str | None = field(default=None, kw_only=True)
    unit: ClassVar[str] = "episode"

    @classmethod
    def of(cls, returns: NDArray[Any]) -> "Score":
        """Summarise some returns, leaving out any that is NaN or infinite."""
        returns = returns[np.isfinite(returns)].astype(np.float64)
        if not len(returns):
            return cls(math.nan, 0, 1)
        deviation = returns.std(ddof=1) if len(returns) > 1 else 0
        return cls(float(returns.mean()), float(deviation), len(returns))

    @property
    def standard_error(self) -> float:
        return self.deviation / math.sqrt(self.episodes)

    def remarks(self) -> dict[str, Any]:
        """Return `cut_at` and `score_is`, where they are set."""
        named = {"cut_at": self.cut_at, "score_is": self.score_is}
        return {name: value for name, value in named.items() if value}


@dataclass(frozen=True)
class MatchScore(Score):
    """A score in a game between rivals, where the higher return wins."""

    wins: int
    draws: int
    losses: int

    @classmethod
    def against(cls, returns: NDArray[Any], others: NDArray[Any]) -> "MatchScore":
        counts = (
            int(np.sum(each)) for each in (returns > others, returns == others, returns < others)
        )
        mean = Score.of(returns)
        return cls(mean.score, mean.deviation, mean.episodes, *counts)

    @property
    def elo(self) -> float:
        """The Elo lead over the opponents. One extra draw is counted, to keep it finite."""
        return 400 * math.log10(
            (2 * self.wins + self.draws + 1) / (2 * self.losses + self.draws + 1)
        )


class RowScore(Score):
    """A model's score on some rows of a table, which `episodes` counts."""

    unit: ClassVar[str] = "row"


@dataclass(frozen=True)
class Result:
    """The outcome of a finished run: its champion, its score and its history.

    Attributes:
        score, standard_error, test_episodes: The champion's held-out test, in the real environment.
        threshold, solved: The score that counts as solved, if any, and whether it was reached.
        stopped_by: "threshold", "patience", "generations", "steps", "time_limit" or "callback".
        generations, evaluations, env_steps, seconds: What the run spent.
        device, evaluator, out: Where it ran, what played the episodes, and its run directory.
        policy, history: The champion, and a row for each generation.
        details: For a table: the baselines, the counts of rows, and more. For an environment:
            `baselines`, `baseline_episodes` and `beats_baselines`, and any `cut_at`, `score_is`,
            `failed_episodes` and `reward_terms`, which add up to the score.
            For a game, also `wins`, `draws` and `losses`.
            For an archive, also `elites`, `cells`, `coverage`, `qd_score`, `best_score` and
            `archive_episodes`.
    """

    score: float
    standard_error: float
    test_episodes: int
    threshold: float | None
    solved: bool
    stopped_by: str
    generations: int
    evaluations: int
    env_steps: int
    seconds: float
    device: str
    evaluator: str
    out: Path
    policy: Policy
    history: list[Record] = field(repr=False)
    details: dict[str, Any] = field(default_factory=dict)
    _artist: ClassVar[Callable[["Result", str], "Figure"]]  # evo.api attaches it

    def plot(self, x: str = "generations") -> "Figure":
        """Return the fitness curves as a Matplotlib figure. `x` is as for `evo.plot`."""
        return Result._artist(self, x)


class Observer(Listener, Protocol):
    """Receives a run's messages and records."""

    is_shown: bool  # false in a quiet run

    def announce(self, message: str) -> None:
        """Say what the run is doing. Unlike a note, this goes unsaid in a quiet run."""

    def generation(self, record: Record, seconds_left: float | None, is_rated: bool) -> None: ...
