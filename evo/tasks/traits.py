"""The measured traits of a task, from which a run is planned. Its name is not among them."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ..network.interface import Interface


class Kind(Enum):
    ENVIRONMENT = auto()
    FUNCTION = auto()
    TABLE = auto()


class Cost(Enum):
    """The ways to score networks, from the cheapest to the most expensive."""

    ON_DEVICE = auto()  # all at once, in a kernel or in array operations
    NATIVE_BATCHES = auto()  # in native code, called from Python at each step
    PYTHON = auto()  # one at a time


class Hints(NamedTuple):
    """Facts about a compiled task that help its learners."""

    horizon: float | None = None  # the number of steps over which an action affects the rewards
    privileged: int = 0  # the number of extra observations that only the critic sees
    # The left-right symmetry, as signed permutations (numbered from 1) of the critic's observation
    # and of the action.
    mirror: tuple[tuple[int, ...], tuple[int, ...]] | None = None


@dataclass(frozen=True)
class Traits:
    """The facts about a task that the planner may use."""

    kind: Kind
    cost: Cost
    interface: Interface  # with observations not yet scaled
    # Whether a network's score is the same for every seed. None until that has been measured.
    deterministic: bool | None = False
    max_steps: int | None = None  # the step at which an episode is truncated
    threshold: float | None = None  # the score that counts as solved
    gives_descriptors: bool = False  # as far as is known before any episode
    step_operations: int | None = None  # the length of a compiled robot's program
    hints: Hints = Hints()  # noqa: RUF009
    descriptor_names: tuple[str, ...] | None = None  # if evo measures the descriptors itself
    descriptor_bounds: list[list[float]] | None = None  # [descriptor, (low, high)], if it has any
    has_rivals: bool = False  # it is a game against other players
    is_team: bool = False  # it is a game in which one network plays every player
    player_names: tuple[str, ...] = ()  # set only for two players whose spaces differ
    batch: int = 1  # how many environments are always stepped together, even if fewer are needed
    arrays_on_gpu: bool = False  # it is a vector environment that keeps its observations there
    rows: tuple[int, int] | None = None  # a table's numbers of training rows and test rows
    has_time_limit: bool = True  # if false, evo chose `max_steps`, and episodes may be longer
    # Calls of `step` in one round of a game: one for each player of a team. The user's step limits
    # count rounds.
    steps_per_round: int = 1
    measured_length: int | None = None  # steps in an episode, if the actions cannot change that
    # The number of starting points that successive resets cycle through, as when each reset moves
    # to the next day of a data set.
    places: int = 1
    has_endless_places: bool = False  # each reset moves to a new starting point, with no cycle
    is_compiled_class: bool = False  # the user's gymnasium.Env class was compiled automatically

    @property
    def length(self) -> int | None:
        """The steps of a long episode, from which budgets are planned."""
        return self.measured_length or self.max_steps
