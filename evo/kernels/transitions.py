"""The steps that learners take in environments that stay open from one iteration to the next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .draws import below
from .opponents import Opponents
from .scalar import Array, Integer, scalar

# The kinds of row. One with NO_STEP only shows where the step before it has led: an episode was
# cut there, or the batch ends. For a step that failed, a kernel gives minus the fault's number.
NO_STEP, GOES_ON, TERMINAL = 0, 1, 2


class Transitions(NamedTuple):
    """A batch of transitions, as float32 on the device. Each environment's last row is no step."""

    inputs: Array  # [learner, input, time, environment]; a critic's privileged ones come last
    outputs: Array  # [learner, output, time, environment]
    actions: Array  # the outputs with their noise, and -inf for any that a mask ruled out
    rewards: Array  # [learner, time, environment]
    kinds: Array  # [learner, time, environment]


class Environments(NamedTuple):
    """Each learner's open episodes, on the device. Collecting steps changes them in place."""

    memories: Array  # int32 [learner, environment, kept word]
    # int32 [learner, environment]: the steps so far. A clock of -1 - n asks for a new episode,
    # which is cut n steps early.
    clocks: Array


@dataclass(frozen=True)
class Collection:
    """The settings for collecting transitions. The arrays are on the host."""

    starts: Array  # int32 [start, word], from which each new episode draws one
    scaling: Array  # [centres, gains] of the inputs
    output_scaling: Array  # [shifts, gains], from actions to what is decoded
    max_steps: int
    key: np.uint64  # of the draws
    first_learner: int  # the number of the first, so that its draws do not depend on the batch
    opponents: Opponents | None = None


@scalar
def start_for(key: Integer, environment: Integer, time: Integer, starts: Integer) -> Integer:
    """Draw the start of a new episode. Environments are numbered through all the learners."""
    return below(key, environment, time, starts)
