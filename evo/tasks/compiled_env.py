"""The public way to define an environment that runs inside the rollout kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from ..kernels.dynamics import Dynamics


@dataclass(frozen=True, kw_only=True, eq=False)
class CompiledEnv:
    """An environment made of plain functions over a state, which is a tuple of floats.

    start(random) gives a first state, drawing from a NumPy generator. It runs as Python.
    step(state, action) gives (state, reward, terminated). The action is an int for a Discrete
    space, and a tuple of floats for a Box.
    observe(state) gives a tuple of floats. Without it the state is the observation.

    `step`, `observe` and what they call are compiled, in float32, for every device.
    `twin_of` is the entry point of the Gymnasium environment that this one reproduces, if any.
    """

    start: Callable[[np.random.Generator], Any]
    step: Callable[[Any, Any], tuple[Any, float, bool]]
    observe: Callable[[Any], Any] | None = None
    observation_space: Box
    action_space: Box | Discrete
    max_steps: int
    reward_threshold: float | None = None
    twin_of: str | None = None

    def _first_state(self, seed: int) -> Any:
        """Seeded as Gymnasium seeds an environment, so a twin can start from the same state."""
        return self.start(np.random.default_rng(seed))

    @cached_property
    def _dynamics(self) -> Dynamics:
        actions = self.action_space
        choices, bounds = None, []
        if isinstance(actions, Discrete):
            choices = range(int(actions.start), int(actions.start + actions.n))
        else:
            bounds = list(zip(actions.low.tolist(), actions.high.tolist(), strict=True))
        return Dynamics(
            self.observe,
            self.step,
            state_size=len(self._first_state(0)),
            inputs=self.observation_space.shape[0],
            choices=choices,
            bounds=bounds,
        )
