"""How much to spend on each kind of task. docs/settings.md lists the same."""

from dataclasses import dataclass

from ...tasks.task import Task


@dataclass(frozen=True)
class Effort:
    """The defaults that suit a task's cost and noise. No clock and no name has a say in them."""

    population: int | None  # None: whatever fills the device
    episodes: int = 1
    finalist_episodes: int = 0
    validation_episodes: int = 1
    test_episodes: int = 1
    patience: int = 100
    finalist_share: float = 1 / 8
    tuned: int = 1
    tune_rounds: int = 40
    tune_steps: int = 8192


def effort_for(task: Task, repeats: bool) -> Effort:
    """A task that `repeats` its scores needs no second opinions."""
    match task.evaluator.name:
        case "compiled" if repeats:
            return Effort(None, patience=250)
        case "compiled":
            return Effort(None, 4, 32, 512, 100, patience=250, finalist_share=1 / 16)
        case "function" | "batched" as name:
            population = None if name == "batched" else 256
            return Effort(population) if repeats else Effort(population, 1, 8, 32, 100)
        case "envpool":  # it is quick only on wide batches
            return _stepped(512, task.max_steps)
        case _:
            return _stepped(128, task.max_steps)


def _stepped(population: int, max_steps: int) -> Effort:
    """A step in Python costs a thousand compiled ones. Short episodes are cheap, so play more."""

    def episodes(steps: int, fewest: int, most: int) -> int:
        return min(max(steps // max_steps, fewest), most)

    return Effort(
        population,
        episodes=episodes(1000, 1, 10),
        finalist_episodes=episodes(4000, 4, 40),
        validation_episodes=episodes(100_000, 32, 1000),
        test_episodes=episodes(100_000, 100, 1000),
        patience=60,
    )
