"""The rules of the strategy `auto`. docs/strategies.md lists the same.

It is one of the other strategies, with some extras: an opening, and bouts of tuning. It gives way
to whatever the user has asked for, which is in `given`.
"""

from collections.abc import Collection, Mapping
from typing import Any

from ...network.spaces import Numbers
from ...tasks.task import Task

FOR_TABLES, FOR_DESCRIBED_TASKS = "rewire", "map-elites"  # and `ga` for the rest
NO_EXTRAS = {"opening": 0, "tune_every": 0, "fresh_every": 0}
# A network that gradients have trained from new has small weights, which `ga` must step finely.
AMONG_TUNED = {"min_step": 0.015}


def extras_ruled_out(given: Mapping[str, Any], options: Collection[str]) -> dict[str, int]:
    """Whoever names a strategy gets that alone, and whoever shapes it gets it from the start."""
    if _names_a_strategy(given):
        return NO_EXTRAS
    is_shaped = options or given.keys() & {"population", "finalists", "tune_every"}
    return {"opening": 0} if is_shaped else {}


def extras_for(task: Task) -> dict[str, int]:
    if not task.max_steps:  # a fitness function has no gradient
        return NO_EXTRAS
    if task.evaluator.name == "compiled":
        return NO_EXTRAS | {"tune_every": 100}
    return {"opening": 80 * _needs_a_gait(task), "tune_every": 8, "fresh_every": 4}


def keeps_an_archive(
    task: Task, given: Mapping[str, Any], options: Collection[str], finalist_episodes: int | None
) -> bool:
    """A task that says how its episodes end does so because the score alone misleads."""
    is_for_ga = options or finalist_episodes or given.keys() & NO_EXTRAS
    return task.describes and not (_names_a_strategy(given) or is_for_ga)


def _names_a_strategy(given: Mapping[str, Any]) -> bool:
    return bool(given.get("strategy", "auto") != "auto")


def _needs_a_gait(task: Task) -> bool:
    """Several motors in long episodes, for which a few direct links are quickest to find."""
    interface = task.interface
    spaces = interface.observations, interface.actions
    is_continuous = all(isinstance(s, Numbers) and s.dtype.kind == "f" for s in spaces)
    genes = (1 + interface.inputs) * interface.outputs
    return is_continuous and interface.actions.width > 1 and task.max_steps >= 500 and genes <= 256
