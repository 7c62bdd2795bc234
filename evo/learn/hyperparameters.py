"""PPO's hyperparameters and their schedules. `run/config/presets.py` chooses them for a task."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .symmetry import Reflection

# The hyperparameters that evolve. A learner's `factors` multiply them, in this order. For the
# discount and lambda, a factor multiplies the horizon 1 / (1 - x).
EVOLVED = "learning_rate", "ent_coef", "discount", "gae_lambda", "links"
_LEAST_ANNEALED = 0.15  # the smallest factor to which annealing lowers target_kl and ent_coef
_FEWEST_LINKS = 256  # without a `links` setting, the pruning schedule leaves at least this many
_CUTTING_POWER = 1.5  # the first links to go matter least, so they go fastest


class Scheduled(NamedTuple):
    """The values of the scheduled hyperparameters in one iteration, each as [learner]."""

    target_kl: Array
    ent_coef: Array
    choice_ent_coef: Array
    discount: Array
    gae_lambda: Array
    max_std: Array  # of the action noise


@dataclass(frozen=True)
class Hyperparameters:
    """PPO's hyperparameters, with the defaults for compiled environments.

    Schedules count the steps of one learner. Checkpoints store the fields by name.
    """

    learning_rate: float | None = None  # None steers the actor's rate towards `target_kl`
    target_kl: float = 0.03  # from the policy before an iteration to the policy after it
    annealing_steps: float | None = None  # steps until target_kl and ent_coef have halved
    highest_rate: float = 1e-2  # the actor's learning rate is this, times a factor set by the KL
    discount: float | None = None  # None raises it from 0.99 towards last_discount
    last_discount: float = 0.994
    discount_steps: float = 1e7  # after which the horizon has risen halfway
    gae_lambda: float = 0.95
    ent_coef: float = 0.02  # the entropy bonus of continuous actions
    choice_ent_coef: float = 0.01  # the entropy bonus of discrete actions
    entropy_steps: float | None = None  # after which choice_ent_coef has halved
    # TD errors are clipped at this multiple of their mean size. A push or a new goal causes a large
    # error, which says nothing about the action.
    largest_surprise: float | None = None
    privileged: int = 0  # the number of inputs that only the critic has
    mirror: tuple[Reflection, ...] = ()  # of the critic's inputs and of the outputs, to tie weights
    fixed: tuple[str, ...] = ()  # the names among EVOLVED that selection must leave alone

    # The environment steps in one iteration. Short iterations learn fastest at first, and long ones
    # reach higher scores, so the length grows during a run.
    first_steps: int = 2**14
    fewest_steps: int = 2**14  # the minimum after the first few iterations
    most_steps: int = 2**16
    environments: int | None = 256  # stepped in parallel; with None, whole episodes are played
    fewest_episodes: int = 2  # per iteration, when whole episodes are played
    iterations: int | None = 8  # per generation; with None, generations lengthen as the run goes on
    epochs: int = 1
    minibatches: int = 16
    batch_size: int | None = None  # rows per minibatch; if set, it overrides `minibatches`
    # The share of each minibatch that the critic trains on. Neighbouring steps have similar
    # returns, so a part is enough.
    critic_share: float = 0.5
    critic_rate: float = 3e-3
    flag_deviation: float = 0.1  # the smallest deviation by which a binary input is divided

    # The ceiling on the action noise: first_noise / (1 + steps / settling_steps) ** settling_power
    first_noise: float = 0.6
    settling_steps: float = 1e7
    settling_power: float = 0.25

    cutting_steps: float | None = 5e5  # after which a third of the links are left; None keeps all
    kept_share: float = 1 / 5  # the share of the links at which scheduled pruning stops
    # The steps before the first selection among learners. Selecting early favours a cautious gait.
    contest_steps: float = 1.2e7

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Hyperparameters":
        given = cls(**stored)
        return replace(given, fixed=tuple(given.fixed), mirror=tuple(map(tuple, given.mirror)))

    def iteration_steps(self, steps: int) -> int:
        """Return the length of the iteration that follows so many steps.

        It soon grows to four times the fewest steps. It grows further only in a long run, where
        the noise of a short iteration is what holds a good policy back.
        """
        fewest = min(self.fewest_steps, self.first_steps + steps)
        early, late = min(steps / 50, 4 * self.fewest_steps), steps / 160
        return int(min(max(fewest, early, late), self.most_steps))

    def kept_links(self, dense: int) -> float:
        """Return the number of links at which scheduled pruning stops, out of `dense`."""
        return min(dense, max(self.kept_share * dense, _FEWEST_LINKS))

    def scheduled_links(self, dense: int, floor: float, steps: float) -> float:
        """Return the links that a learner may have after so many steps, on its way to `floor`."""
        assert self.cutting_steps
        return max(floor, dense / (1 + steps / self.cutting_steps) ** _CUTTING_POWER)

    def steps_to_reach(self, dense: int, links: int) -> int:
        """Return the steps after which the schedule has come down to so many links."""
        return int((self.cutting_steps or 0) * max((dense / links) ** (1 / _CUTTING_POWER) - 1, 0))

    def at(self, steps: Array, factors: Array) -> Scheduled:
        """Return the values for learners that have trained for `steps`, times their `factors`."""
        rate, entropy, horizon, gae_horizon = factors.T[:4]
        # The discount rises over training, since a high one early on rewards standing still.
        further = (1 / (1 - self.last_discount) - 100) * steps / (steps + self.discount_steps)
        discount = 1 - 1 / (100 + further) if self.discount is None else self.discount
        annealed = np.maximum(1 / (1 + steps / (self.annealing_steps or np.inf)), _LEAST_ANNEALED)
        return Scheduled(
            self.target_kl * rate * annealed,
            self.ent_coef * entropy * annealed,
            self.choice_ent_coef * entropy / (1 + steps / (self.entropy_steps or np.inf)),
            np.maximum(1 - (1 - discount) / horizon, 0),
            np.maximum(1 - (1 - self.gae_lambda) / gae_horizon, 0),
            self.first_noise / (1 + steps / self.settling_steps) ** self.settling_power,
        )
