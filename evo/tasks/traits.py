"""The measured traits of a task, from which a run is planned. Its name is not among them."""

from dataclasses import dataclass
from enum import Enum, auto

from ..network.interface import Interface


class Kind(Enum):
    ENVIRONMENT = auto()
    FUNCTION = auto()
    TABLE = auto()


class Cost(Enum):
    """Where networks are scored, from the cheapest place to the dearest."""

    ON_DEVICE = auto()  # all at once, in a kernel or in array operations
    NATIVE_BATCHES = auto()  # in native code, called from Python at each step
    PYTHON = auto()  # one at a time


@dataclass(frozen=True)
class Traits:
    kind: Kind
    cost: Cost
    interface: Interface  # with observations not yet scaled
    deterministic: bool | None = False  # whatever the seed; None until networks have been tried
    max_steps: int | None = None  # of an episode
    threshold: float | None = None  # the score that counts as solved
    gives_descriptors: bool = False  # as far as is known before any episode
    step_operations: int | None = None  # in the program of a compiled robot
    has_rivals: bool = False  # it is a game against other players
    batch: int = 1  # environments that are stepped together, needed or not
    rows: tuple[int, int] | None = None  # of a table: for training, and for the test
