"""Bayesian optimisation over synthetic archives, whose true scores after a change are known."""

import itertools

import numpy as np
import pytest

from evo.search.adaptation import Adaptation

PLACES = np.array(list(itertools.product(np.linspace(0, 1, 5), repeat=4)))


def damaged(random):
    """Return scores before and after damage, which spares only elites that hardly use one leg."""
    use = PLACES[:, random.integers(4)]
    before = 5000 * np.exp(-((PLACES - 0.6) ** 2).sum(axis=1)) * random.uniform(0.8, 1, len(use))
    return before, before * (0.1 + 0.9 * np.exp(-((use / 0.25) ** 2)))


def adapted(before, episode, trials=12, places=PLACES):
    search, tried = Adaptation(before, places), []
    for _ in range(trials):
        tried.append(search.ask())
        search.tell(tried[-1], episode(tried[-1]))
    return search.best(), tried


def test_twelve_trials_beat_trying_the_best_twelve():
    shares = []
    for random in map(np.random.default_rng, range(8)):
        before, after = damaged(random)
        noisy = after * random.normal(1, 0.1, len(after))
        chosen, _ = adapted(before, noisy.__getitem__)
        shares.append(
            np.array([after[chosen], after[np.argsort(-before)[:12]].max()]) / after.max()
        )
    ours, of_the_best_twelve = np.mean(shares, axis=0)
    assert ours > 0.8 and of_the_best_twelve < 0.4


def test_the_units_of_the_rewards_change_no_choice():
    before, after = damaged(np.random.default_rng(0))
    rescaled = adapted(before / 1e6 - 3, (after / 1e6 - 3).__getitem__)
    assert adapted(before, after.__getitem__) == rescaled


def test_an_unchanged_environment_keeps_the_best_elite():
    before, _ = damaged(np.random.default_rng(0))
    assert adapted(before, before.__getitem__)[0] == before.argmax()


def test_a_lucky_episode_does_not_choose_the_winner():
    search = Adaptation(np.array([10.0, 10, 0]), np.array([[0.0], [1], [0.5]]))
    for row, episode_return in [(0, 9), (0, 2), (0, 3), (1, 7), (1, 8)]:
        search.tell(row, episode_return)
    assert search.best() == 1


def test_an_elite_whose_trial_failed_is_not_chosen():
    before, after = damaged(np.random.default_rng(0))
    chosen, tried = adapted(before, lambda row: after[row] if row % 2 else np.nan)
    assert chosen % 2 and any(row % 2 == 0 for row in tried)
    assert adapted(before, lambda row: np.nan, 2)[0] is None


@pytest.mark.parametrize("before", [[0.0], [-200.0] * 9, [-1e9, *range(8)], [*[5.0] * 8, 6]])
@pytest.mark.parametrize("unit", [1, 1e9])
def test_a_flat_or_lopsided_archive_still_leads_to_the_peak(before, unit):
    places = np.linspace(0, 1, len(before))[:, None]
    chosen, _ = adapted(np.array(before), lambda row: -100 * unit * abs(row - 3), 9, places)
    assert chosen == min(3, len(before) - 1)
