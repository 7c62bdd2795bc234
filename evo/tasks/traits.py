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

    horizon: float | None = None  # the steps over which an action matters
    privileged: int = 0  # the further numbers that a critic observes
    # The reflections of all that a critic observes, and of the action.
    mirror: tuple[tuple[int, ...], tuple[int, ...]] | None = None


@dataclass(frozen=True)
class Traits:
    """The facts about a task that the planner may use."""

    kind: Kind
    cost: Cost
    interface: Interface  # with observations not yet scaled
    deterministic: bool | None = False  # whatever the seed; None until networks have been tried
    max_steps: int | None = None  # at which an episode is cut
    threshold: float | None = None  # the score that counts as solved
    gives_descriptors: bool = False  # as far as is known before any episode
    step_operations: int | None = None  # in the program of a compiled robot
    hints: Hints = Hints()  # noqa: RUF009
    descriptor_names: tuple[str, ...] | None = None  # if evo measures the descriptors itself
    descriptor_bounds: list[list[float]] | None = None  # [descriptor, (low, high)], if it has any
    has_rivals: bool = False  # it is a game against other players
    is_team: bool = False  # it is a game in which one network plays every player
    player_names: tuple[str, ...] = ()  # of two players whose spaces differ
    batch: int = 1  # environments that are stepped together, needed or not
    arrays_on_gpu: bool = False  # it is a vector environment that keeps its observations there
    rows: tuple[int, int] | None = None  # of a table: for training, and for the test
    has_time_limit: bool = True  # or else `max_steps` is ours, and episodes may be longer
    steps_per_round: int = 1  # a team takes a step for each player, and users count rounds
    measured_length: int | None = None  # of an episode, if the actions cannot change it
    places: int = 1  # the starts that its resets cycle through, such as days of data
    has_endless_places: bool = False  # its resets never come back to an earlier start
    is_compiled_class: bool = False  # evo compiled it unasked, from the user's gymnasium.Env

    @property
    def length(self) -> int | None:
        """The steps of a long episode, from which budgets are planned."""
        return self.measured_length or self.max_steps
