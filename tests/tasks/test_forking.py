"""The test episodes of a classic-control task, shared with forks of the process."""

import os
import sys

import numpy as np
import psutil
import pytest
from helpers import small_run

from evo.tasks.gym.episodes import GymnasiumScorer

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.usefixtures("search_only"),
]


def scores(workers, **settings):
    result = small_run("CartPole-v1", generations=1, test_episodes=80, workers=workers, **settings)
    return np.array([result.score, result.standard_error, result.test_episodes])


def refuse():
    raise BlockingIOError


@pytest.mark.parametrize("settings", [{}, {"time_limit": 600}])
def test_forks_play_their_share_and_change_no_score(monkeypatch, settings):
    expected, play, here = scores(1, **settings), GymnasiumScorer.__call__, []
    monkeypatch.setattr(
        GymnasiumScorer,
        "__call__",
        lambda self, chunk, beat: here.extend(chunk.seeds) or play(self, chunk, beat),
    )
    before = psutil.Process().children()
    np.testing.assert_array_equal(scores(3, **settings), expected)
    assert 0 < len(here) < 40 and psutil.Process().children() == before


@pytest.mark.parametrize("fault", ["dies", "cannot start"])
def test_the_episodes_of_a_failed_fork_are_played_in_the_parent(monkeypatch, fault):
    expected, fork = scores(1), os.fork
    monkeypatch.setattr(os, "fork", (lambda: fork() or os._exit(1)) if fault == "dies" else refuse)
    np.testing.assert_array_equal(scores(3), expected)
