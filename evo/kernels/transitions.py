"""The steps that learners take in environments that stay open from one iteration to the next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .draws import below
from .opponents import Opponents
from .scalar import Array, Integer, scalar

# The kinds of row in a batch. A NO_STEP row holds only the observation that follows the previous
# step, where an episode was truncated or the batch ends. For a step that failed, a kernel stores
# minus the fault's number as the kind.
NO_STEP, GOES_ON, TERMINAL = 0, 1, 2


class Transitions(NamedTuple):
    """A batch of transitions, as float32 on the device. The last time step is always NO_STEP."""

    inputs: Array  # [learner, input, time, environment]; the critic-only inputs come last
    outputs: Array  # [learner, output, time, environment]
    actions: Array  # the outputs with their noise, and -inf for any that a mask ruled out
    rewards: Array  # [learner, time, environment]
    kinds: Array  # [learner, time, environment]


class Environments(NamedTuple):
    """Each learner's open episodes, on the device. Collecting steps changes them in place."""

    memories: Array  # int32 [learner, environment, word]: each episode's state between steps
    # int32 [learner, environment]: the episode's steps so far. A clock of -1 - n asks for a new
    # episode whose clock starts at n, so that it is truncated n steps early.
    clocks: Array


@dataclass(frozen=True)
class Collection:
    """The settings for collecting transitions. The arrays are on the host."""

    starts: Array  # int32 [start, word], from which each new episode draws one
    scaling: Array  # [centres, gains] of the inputs
    output_scaling: Array  # [shifts, gains], applied to the actions before they are decoded
    max_steps: int
    key: np.uint64  # the key of the random draws
    # The first learner's index among all learners, so that the draws do not depend on how the
    # learners are batched.
    first_learner: int
    opponents: Opponents | None = None


@scalar
def start_for(key: Integer, environment: Integer, time: Integer, starts: Integer) -> Integer:
    """Draw the index of a new episode's start. `environment` counts across all the learners."""
    return below(key, environment, time, starts)
