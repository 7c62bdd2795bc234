"""Default evaluation budgets, by kind of task. docs/settings.md lists the same."""

from typing import NamedTuple

from ...tasks.traits import Cost, Kind, Traits
from ..records import Score
from .settings import Settings

_VALIDATION_SHARE, _VALIDATION_STEPS = 0.02, 2**13  # of the steps; more only for 32 episodes
_CHEAP_VALIDATION_SHARE, _CHEAP_VALIDATION_EPISODES = 0.01, 1024
_TEST_STEPS, _TEST_EPISODES, _CHEAP_TEST_EPISODES = 100_000, (100, 20_000), 2000
_TEST_PRECISION = 0.02  # a standard error, over the score, that needs no further episodes
ARCHIVE_SHARE = 0.05  # of a run's steps, and so of its time, with which its elites are measured
_CHEAP_ARCHIVE_STEPS, _MOST_ARCHIVE_EPISODES = 2**22, 100


class Budget(NamedTuple):
    population: int | None  # None: whatever fills the device
    episodes: int = 1
    finalist_episodes: int = 0
    validation_episodes: int = 1
    test_episodes: int = 1
    patience: int = 100
    finalist_share: float = 1 / 8


ONE_WORLD = Budget(150, validation_episodes=4, test_episodes=10, patience=50)  # it may be on screen
# Of a robot's archive with learners, where the population is for each of those.
REPERTOIRE = Budget(64, episodes=4, validation_episodes=64, test_episodes=100, patience=60)


def default_budget(traits: Traits, has_learners: bool = False) -> Budget:
    """For an environment or a function. A deterministic task gets one episode of each kind."""
    on_device = traits.cost is Cost.ON_DEVICE
    if traits.kind is Kind.FUNCTION:
        population = None if on_device else 256
        # A call for one network is a small part of a generation, unless the function is batched.
        noisy = Budget(population, 1, 8, 32, 100 if on_device else 1000)
        return Budget(population) if traits.deterministic else noisy
    # Short episodes are cheap, and it takes many to meet a rare failure.
    tests = min(max(20_000 // (traits.length or 1), 100), 1000)
    if on_device and traits.has_rivals:  # a game's result says little, so short ones are many
        assert traits.max_steps is not None
        games = min(max(2**17 // traits.max_steps, 128), 2048)
        usual = Budget(None, 32, 0) if has_learners else Budget(256, 8, 32)
        tests = min(games, 1000) if games > 128 else 100
        return usual._replace(validation_episodes=games, test_episodes=tests, patience=60)
    if on_device and has_learners:
        usual = Budget(None) if traits.deterministic else Budget(None, 32, 0, 64, tests)
        if traits.hints.horizon and not traits.deterministic:  # its late gains are small
            usual = usual._replace(validation_episodes=256)
        return usual._replace(patience=60)
    if traits.step_operations and not traits.deterministic:  # a step costs a hundred small ones
        return Budget(256, 2, 8, 128, tests, patience=100, finalist_share=1 / 16)
    if on_device and traits.deterministic:
        return Budget(None, patience=250)
    if on_device:
        return Budget(None, 4, 32, 512, tests, patience=250, finalist_share=1 / 16)

    def episodes(steps: int, fewest: int, most: int) -> int:
        """A step in Python costs a thousand compiled ones, so these budgets are in steps."""
        assert traits.length is not None
        return min(max(steps // traits.length, fewest), most)

    return Budget(
        population=512 if traits.cost is Cost.NATIVE_BATCHES else 128,  # batches must be wide
        episodes=episodes(1000, 1, 10),
        finalist_episodes=episodes(4000, 4, 40),
        validation_episodes=episodes(100_000, 32, 1000),
        test_episodes=episodes(100_000, 100, 1000),
        patience=60,
    )


def archive_episodes(
    settings: Settings, traits: Traits, elites: int, spent: int, is_noisy: bool
) -> int:
    """Return the episodes that measure each elite, once so many steps or calls are `spent`."""
    if traits.deterministic and not is_noisy:
        return 1
    is_cheap = traits.cost is Cost.ON_DEVICE and traits.length and not traits.step_operations
    steps = max(ARCHIVE_SHARE * spent, _CHEAP_ARCHIVE_STEPS if is_cheap else 0)
    affordable = int(steps / (elites * (traits.length or 1)))
    return max(settings.episodes, min(affordable, _MOST_ARCHIVE_EPISODES))


def growing_validation_episodes(steps: int, length: float, are_cheap: bool = False) -> int:
    """Return those of a run that starts small, once it has spent so many steps."""
    most = max(32, _VALIDATION_STEPS / length)
    if are_cheap:
        most = max(most, min(_CHEAP_VALIDATION_SHARE * steps / length, _CHEAP_VALIDATION_EPISODES))
    return int(min(max(_VALIDATION_SHARE * steps / length, 2), most))


def growing_test_episodes(validation: Score | None, steps: int, length: float) -> int:
    """Return many where episodes are short and noisy, or cheap enough to meet a rare failure."""
    wanted = _TEST_STEPS / length if validation else 0
    if validation and validation.score:
        wanted = min(wanted, (validation.deviation / (_TEST_PRECISION * validation.score)) ** 2)
    cheap = min(min(steps, _TEST_STEPS) / length, _CHEAP_TEST_EPISODES)
    return int(min(max(wanted, cheap, _TEST_EPISODES[0]), _TEST_EPISODES[1]))
