"""The default population, patience and counts of episodes, for each kind of task."""

from typing import NamedTuple

from ...tasks.traits import Cost, Kind, Traits
from ..records import Score
from .settings import Settings

# In a run whose episode counts grow, one validation takes this share of the steps spent so far. It
# is capped at this many steps, or at 32 episodes if that is more.
_VALIDATION_SHARE, _VALIDATION_STEPS = 0.02, 2**13
# Where steps are cheap, that cap rises to this share of the steps spent, up to this many episodes.
_CHEAP_VALIDATION_SHARE, _CHEAP_VALIDATION_EPISODES = 0.01, 1024
# The test of such a run: its budget of steps, its fewest and most episodes, and the most episodes
# that it plays merely because they are short.
_TEST_STEPS, _TEST_EPISODES, _CHEAP_TEST_EPISODES = 100_000, (100, 20_000), 2000
_TEST_PRECISION = 0.02  # the relative standard error at which a test has enough episodes
ARCHIVE_SHARE = 0.05  # the share of a run's steps, and so of its time, for measuring its elites
# Where steps are cheap, measuring the elites gets at least this many steps. No elite needs more
# than this many episodes.
_CHEAP_ARCHIVE_STEPS, _MOST_ARCHIVE_EPISODES = 2**22, 100


class Budget(NamedTuple):
    """The defaults of the settings with these names."""

    population: int | None = None  # None: whatever fills the device
    episodes: int = 1
    finalist_episodes: int = 0
    validation_episodes: int = 1
    test_episodes: int = 1
    patience: int = 100
    finalist_share: float = 1 / 8  # of the population


# For `together`, where a generation plays in one world. It is small, as it may be drawn on screen.
ONE_WORLD = Budget(150, validation_episodes=4, test_episodes=10, patience=50)
# A robot's archive has this population for each of its learners.
REPERTOIRE = Budget(64, episodes=4, validation_episodes=64, test_episodes=100, patience=60)


def default_budget(traits: Traits, has_learners: bool = False) -> Budget:
    """Return the budget for an environment or a function. A deterministic one needs one episode."""
    is_compiled = traits.cost is Cost.ON_DEVICE
    if traits.kind is Kind.FUNCTION:
        steady = Budget(population=None if is_compiled else 256)
        # One call of an unbatched function costs little next to a generation, so its test can
        # afford more calls.
        tests = 100 if is_compiled else 1000
        noisy = steady._replace(finalist_episodes=8, validation_episodes=32, test_episodes=tests)
        return steady if traits.deterministic else noisy

    def episodes_in(steps: int, fewest: int, most: int) -> int:
        return min(max(steps // (traits.length or 1), fewest), most)

    # Short episodes are cheap, and it takes many episodes to observe a rare failure.
    noisy = Budget(test_episodes=episodes_in(20_000, 100, 1000))
    # One game's result is noisy, so play many if they are short.
    if is_compiled and traits.has_rivals:
        assert traits.max_steps is not None
        games = min(max(2**17 // traits.max_steps, 128), 2048)
        usual = Budget(episodes=32) if has_learners else Budget(256, 8, finalist_episodes=32)
        tests = min(games, 1000) if games > 128 else 100
        return usual._replace(validation_episodes=games, test_episodes=tests, patience=60)
    if is_compiled and traits.deterministic:
        return Budget(patience=60 if has_learners else 250)
    if is_compiled and has_learners:
        # A task that hints a horizon makes small gains late in a run, which take more episodes to
        # detect.
        validation = 256 if traits.hints.horizon else 64
        return noisy._replace(episodes=32, validation_episodes=validation, patience=60)
    noisy = noisy._replace(finalist_share=1 / 16)
    # A robot's step costs about as much as 100 steps of a small task, so play fewer.
    if traits.step_operations and not traits.deterministic:
        return noisy._replace(
            population=256, episodes=2, finalist_episodes=8, validation_episodes=128
        )
    if is_compiled:
        return noisy._replace(
            episodes=4, finalist_episodes=32, validation_episodes=512, patience=250
        )
    # A step in Python costs a thousand compiled ones, so derive the episode counts from step
    # budgets.
    return Budget(
        population=512 if traits.cost is Cost.NATIVE_BATCHES else 128,  # batches must be wide
        episodes=episodes_in(1000, 1, 10),
        finalist_episodes=episodes_in(4000, 4, 40),
        validation_episodes=episodes_in(100_000, 32, 1000),
        test_episodes=episodes_in(100_000, 100, 1000),
        patience=60,
    )


def archive_episodes(
    settings: Settings, traits: Traits, elites: int, spent: int, is_noisy: bool
) -> int:
    """Return how many episodes measure each elite, in a run that has `spent` steps or calls."""
    if traits.deterministic and not is_noisy:
        return 1
    is_cheap = traits.cost is Cost.ON_DEVICE and traits.length and not traits.step_operations
    steps = max(ARCHIVE_SHARE * spent, _CHEAP_ARCHIVE_STEPS if is_cheap else 0)
    affordable = int(steps / (elites * (traits.length or 1)))
    return max(settings.episodes, min(affordable, _MOST_ARCHIVE_EPISODES))


def growing_validation_episodes(steps: int, length: float, are_cheap: bool = False) -> int:
    """Return the validation episodes of a run whose budgets grow, once it has spent `steps`."""
    most = max(32, _VALIDATION_STEPS / length)
    if are_cheap:
        most = max(most, min(_CHEAP_VALIDATION_SHARE * steps / length, _CHEAP_VALIDATION_EPISODES))
    return int(min(max(_VALIDATION_SHARE * steps / length, 2), most))


def growing_test_episodes(validation: Score | None, steps: int, length: float) -> int:
    """Return the test episodes of a run whose budgets grow: many if they are noisy or cheap."""
    wanted = _TEST_STEPS / length if validation else 0
    if validation and validation.score:
        wanted = min(wanted, (validation.deviation / (_TEST_PRECISION * validation.score)) ** 2)
    cheap = min(min(steps, _TEST_STEPS) / length, _CHEAP_TEST_EPISODES)
    return int(min(max(wanted, cheap, _TEST_EPISODES[0]), _TEST_EPISODES[1]))
