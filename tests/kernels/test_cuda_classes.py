"""A user's class in the fused kernels, where it can also truncate an episode, or raise."""

from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

from evo.kernels.cpu.device import Cpu
from evo.kernels.transitions import GOES_ON, NO_STEP, TERMINAL, Transitions
from evo.network.layout import Layout
from evo.network.population import Population
from evo.tasks.classes.evaluator import ClassEvaluator, ClassTask, NeedsPython
from evo.tasks.gym.spaces import interface_of
from evo.tasks.gym.spec import EnvironmentSpec
from evo.tasks.settings import TaskSettings
from evo.tasks.task import trial_genes

SEEDS, STEPS = range(5), 3


class Walk(gymnasium.Env):
    """Shows its clock and a noisy position. Its third step is the last, in the way of `ending`."""

    observation_space = Box(-np.inf, np.inf, (2,))
    action_space = Box(-1, 1, (1,))

    def __init__(self, ending):
        self.ending = ending

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock, self.position = 0, self.np_random.uniform(-1, 1)
        return self.seen(), {}

    def seen(self):
        return np.array([self.clock, self.position], np.float32)

    def step(self, action):
        self.clock += 1
        self.position += action[0] + self.np_random.uniform(-0.1, 0.1)
        is_last = self.clock == STEPS
        if is_last and self.ending == "raises":
            raise RuntimeError("the gears jammed")
        ends = is_last and self.ending == "terminated", is_last and self.ending == "truncated"
        return self.seen(), 1 + self.position**2, *ends, {}


def prepared(ending, device):
    spec = EnvironmentSpec.of(TaskSettings(task=partial(Walk, ending)))
    interface, layout = interface_of(Walk(ending)), Layout(2, 3, 1)
    networks = Population(layout, device.xp.asarray(trial_genes(layout, 2)), device)
    return closing(ClassEvaluator(ClassTask(spec, interface, 1000))), networks, interface


def played(ending, device):
    opened, networks, interface = prepared(ending, device)
    with opened as evaluator:
        outcome = evaluator.play(networks, interface, SEEDS, np.full((5, 4, 1), 0.1, np.float32))
    return type(outcome)(*map(device.to_host, outcome))


def collected(ending, device):
    """Return two batches, of which the second takes up the open episodes of the first."""
    (opened, networks, interface), still_open, batches = prepared(ending, device), {}, []
    with opened as evaluator:
        for key in map(np.uint64, range(2)):
            noise = np.random.default_rng(key).standard_normal((2, 1, 6, 32), np.float32)
            given = SEEDS, device.xp.asarray(noise), still_open, key, 0
            batch, still_open = evaluator.collect(networks, interface, *given)
            batches.append(Transitions(*map(device.to_host, batch)))
    return batches


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_a_class_plays_as_on_the_cpu(gpu, ending):
    ours, theirs = played(ending, gpu), played(ending, Cpu())
    assert (ours.steps == STEPS).all()
    for found, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("ending", "clocks", "kinds"),
    [
        ("terminated", [0, 1, 2, 0, 1, 2], [GOES_ON, GOES_ON, TERMINAL, GOES_ON, GOES_ON, NO_STEP]),
        ("truncated", [0, 1, 2, 3, 0, 1], [GOES_ON, GOES_ON, GOES_ON, NO_STEP, GOES_ON, NO_STEP]),
    ],
)
def test_collecting_records_where_a_truncated_episode_has_led(device, ending, clocks, kinds):
    first, second = collected(ending, device)
    assert (first.inputs[:, 0].swapaxes(1, 2) == clocks).all()
    assert (first.kinds.swapaxes(1, 2) == kinds).all()
    np.testing.assert_array_equal(first.rewards > 0, first.kinds != NO_STEP)
    np.testing.assert_array_equal(second.inputs[:, :, 0], first.inputs[:, :, -1])


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_a_class_collects_as_on_the_cpu(gpu, ending):
    for ours, theirs in zip(collected(ending, gpu), collected(ending, Cpu()), strict=True):
        for name in ("inputs", "rewards", "kinds"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)


@pytest.mark.parametrize("work", [played, collected])
def test_an_exception_is_left_to_python_with_its_line(device, work):
    with pytest.raises(NeedsPython, match=r"the gears jammed.*test_cuda_classes.py, line"):
        work("raises", device)
