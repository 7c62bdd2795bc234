"""Measure how far single compiled steps of a robot lie from MuJoCo's."""

import numpy as np

from evo.kernels.cpu.device import Cpu
from evo.network.layout import Layout
from evo.network.population import Population
from evo.tasks.compiled.comparison import Trial
from evo.tasks.compiled.evaluator import CompiledEvaluator
from evo.tasks.gym.spaces import interface_of


def errors_in_random_play(env, steps):
    """Compile a `CompiledEnv`, and return its `step_errors`."""
    return step_errors(CompiledEvaluator(env, env.max_steps), steps)


def step_errors(evaluator, steps=256, champion=None):
    """Return each step's largest error in the observation or reward, over their largest entry or 1.

    The steps are those of random play, or of a `champion`.
    """
    if champion:
        interface, layout, genome = champion.interface, champion.layout, champion.genome
    else:
        interface = interface_of(evaluator.env.make(), 0)
        layout = Layout(interface.inputs, 1, interface.outputs, layers=(1,))
        genome = np.zeros(layout.shape, np.float32)
    network = Population._of(genome, layout, Cpu(1))
    trial, count = Trial(evaluator, network, interface, range(steps), not champion), 1
    while count < steps and sum(len(each.rewards) for each in trial.recorded(count)) < steps:
        count += 1
    expected, found = (
        np.column_stack([each.after * each.goes_on[:, None], each.rewards])
        for each in trial.steps(trial.recorded(count))
    )
    errors = np.abs(found - expected).max(axis=1) / np.abs(expected).max(axis=1, initial=1)
    return np.nan_to_num(errors, nan=np.inf)
