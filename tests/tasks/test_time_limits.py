"""Every evaluator cuts episodes itself."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from helpers import Notes

import evo
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task


def played(task, evaluator, monkeypatch):
    """Play more episodes than EnvPool has slots, of at most 7 steps, with one memory unit."""
    given = {"task": task, "evaluator": evaluator, "max_steps": 7, "memory": 1, "workers": 1}
    with closing(open_task(checked_request(given), Notes())) as opened:
        interface = opened.traits.interface
        act, calls = type(interface).act, iter(range(10_000))

        def counted(*args, **options):
            assert next(calls, None) is not None, "the episodes never end"
            return act(*args, **options)

        monkeypatch.setattr(type(interface), "act", counted)
        population = evo.Search(interface.inputs, interface.outputs, hidden=2, population=40).ask()
        noise = np.zeros((15, 7, interface.outputs), np.float32)
        return opened.evaluator.play(population, interface, range(15), noise)


def test_envpool_cuts_an_endless_episode_and_starts_the_next_afresh(needs, no_workers, monkeypatch):
    needs("envpool")
    task = max(name for name in gymnasium.registry if name.startswith("CliffWalking-"))  # v0 in 1.1
    ours, theirs = (played(task, e, monkeypatch) for e in ("envpool", "gymnasium"))
    assert (ours.steps == 7).all()
    np.testing.assert_array_equal(ours.returns, theirs.returns)
    np.testing.assert_allclose(ours.inputs, theirs.inputs, atol=1e-6)


@pytest.mark.parametrize("evaluator", ["compiled", "gymnasium", "envpool"])
def test_episodes_end_at_max_steps(needs, no_workers, monkeypatch, evaluator):
    if evaluator == "envpool":
        needs("envpool")
    assert (played("Pendulum-v1", evaluator, monkeypatch).steps == 7).all()
