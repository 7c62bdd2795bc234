"""Make a task's environment, or compare its compiled class with its Python."""

from contextlib import closing

from helpers import Notes

from evo.kernels.cpu.device import Cpu
from evo.network.layout import Layout
from evo.network.population import Population
from evo.run.config.request import checked_request
from evo.tasks.choose import open_task
from evo.tasks.classes.comparison import ClassComparison
from evo.tasks.gym.spec import EnvironmentSpec
from evo.tasks.task import trial_genes


def spec_of(task):
    return EnvironmentSpec.of(checked_request({"task": task}))


def idle_network(interface):
    layout = Layout(interface.inputs, 1, interface.outputs)
    return Population._of(0 * trial_genes(layout, 1)[0], layout, Cpu(1))


def difference(evaluator, steps=200):
    """Say how the two differ in random play, if they do."""
    interface = evaluator.task.interface
    comparison = ClassComparison(evaluator, steps)
    return comparison.disagreement(idle_network(interface), interface, [0], True)


def opened(task):
    request = checked_request({"task": task, "evaluator": "compiled", "workers": 1})
    return closing(open_task(request, Notes()))
