"""How much to spend on each kind of task. docs/settings.md lists the same."""

from dataclasses import dataclass, replace

from ..network.interface import Interface
from ..network.spaces import Numbers


@dataclass(frozen=True)
class Effort:
    """The defaults that suit a task's cost and noise. No clock and no name has a say in them."""

    population: int | None  # None: whatever fills the device
    episodes: int
    finalist_episodes: int
    validation_episodes: int
    test_episodes: int
    patience: int
    finalist_share: float = 1 / 8
    opening: int = 0  # none
    tune_every: int = 0  # never
    fresh_every: int = 0  # never
    tuned: int = 1
    tune_rounds: int = 40
    tune_steps: int = 8192


def compiled_effort(is_random: bool) -> Effort:
    if not is_random:
        return Effort(None, 1, 0, 1, 1, patience=250, tune_every=100)
    return Effort(None, 4, 32, 512, 100, patience=250, finalist_share=1 / 16, tune_every=100)


def stepped_effort(interface: Interface, max_steps: int) -> Effort:
    """A step in Python costs a thousand compiled ones. Short episodes are cheap, so play more."""

    def episodes(steps: int, fewest: int, most: int) -> int:
        return min(max(steps // max_steps, fewest), most)

    return Effort(
        population=128,
        episodes=episodes(1000, 1, 10),
        finalist_episodes=episodes(4000, 4, 40),
        validation_episodes=episodes(100_000, 32, 1000),
        test_episodes=episodes(100_000, 100, 1000),
        patience=60,
        opening=80 * _suits_an_opening(interface, max_steps),
        tune_every=8,
        fresh_every=4,
    )


def envpool_effort(interface: Interface, max_steps: int) -> Effort:
    """EnvPool is quick only on wide batches, so the population is larger."""
    return replace(stepped_effort(interface, max_steps), population=512)


def _suits_an_opening(interface: Interface, max_steps: int) -> bool:
    """Several motors in long episodes: a gait, which a few direct links are quickest to find."""
    is_continuous = all(
        isinstance(s, Numbers) and s.dtype.kind == "f"
        for s in (interface.observations, interface.actions)
    )
    genes = (1 + interface.inputs) * interface.outputs
    return is_continuous and interface.actions.width > 1 and max_steps >= 500 and genes <= 256
