"""Keywords that belong to `gymnasium.make` leave a task compiled."""

from contextlib import closing

import pytest
from helpers import Notes, small_run

import evo
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task

pytestmark = pytest.mark.usefixtures("no_workers")


@pytest.mark.parametrize(
    ("task", "keywords", "max_steps", "limit"),
    [
        ("Pendulum-v1", {"max_episode_steps": 30}, None, 30),
        ("Pendulum-v1", {"max_episode_steps": 300}, None, 300),
        ("Pendulum-v1", {"max_episode_steps": 30}, 50, 30),
        ("Pendulum-v1", {"max_episode_steps": 30}, 20, 20),
        ("CartPole-v1", {"disable_env_checker": True, "render_mode": None}, None, 500),
        ("InvertedPendulum-v5", {"max_episode_steps": 30, "disable_env_checker": True}, None, 30),
    ],
)
def test_make_keywords_leave_a_task_compiled(needs, task, keywords, max_steps, limit):
    if task.endswith("v5"):
        needs("mujoco")
    request = checked_request({"task": task, "env_kwargs": keywords, "max_steps": max_steps})
    with closing(open_task(request, Notes())) as opened:
        assert (opened.evaluator.name, opened.traits.max_steps) == ("compiled", limit)


def test_max_episode_steps_gives_the_run_that_max_steps_gives():
    by_keyword = small_run(env_kwargs={"max_episode_steps": 30})
    assert by_keyword.score == small_run(max_steps=30).score
    assert evo.check("Pendulum-v1", env_kwargs={"max_episode_steps": 30}).compiled
