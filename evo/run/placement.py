"""Choose a run's device.

"auto" takes a GPU if the run has enough parallel work, and a trial there matches the CPU's results.
"""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Array
from ..kernels.choose import choose_device, workload_obstacle
from ..kernels.cpu.device import Cpu
from ..kernels.cuda.driver import GENOMES_PER_MULTIPROCESSOR, Driver
from ..kernels.device import Device
from ..kernels.host import host_memory
from ..network.layout import Layout
from ..network.population import Population
from ..search.ask_tell import Search
from ..search.limits import Hardware
from ..search.operators import Initialisation, Operators
from ..search.strategies.es import Es
from ..search.strategy import Strategy
from ..tasks.classes.evaluator import ClassEvaluator
from ..tasks.compiled.devices import TRIAL_NETWORKS, trial_rollouts, trial_transitions
from ..tasks.compiled.evaluator import CompiledEvaluator
from ..tasks.task import Task
from ..tasks.traits import Cost, Traits
from .config.plan import Plan
from .config.planner import make_plan
from .config.settings import Settings
from .loop.judge import AnyTask

_TRIAL_ROWS = 4
# Every link takes part, and the weights are too small for a deep network to magnify rounding.
_TRIAL_WEIGHTS = Initialisation(link_density=1, initial_weight_scale=1)


def device_for(request: Settings, task: AnyTask, earlier_device: str | None) -> Device:
    """Open the device for a run. Under "auto", a resumed run keeps its `earlier_device`."""
    traits = task.traits
    if request.device == "auto" and earlier_device == "cpu":
        return Cpu(request.workers)

    def obstacle(driver: Driver) -> str | None:
        reason = None if earlier_device else _obstacle(request, traits, driver)
        return reason and f"{reason}; --device cuda takes it anyway"

    @cache
    def plan_on_gpu() -> Plan:
        return make_plan(request, traits, Hardware.of(choose_device("cuda")))

    def trial(device: Device) -> dict[str, Array]:
        return _trial(plan_on_gpu(), task, device)

    return choose_device(request.device, request.workers, obstacle, trial)


def _obstacle(request: Settings, traits: Traits, driver: Driver) -> str | None:
    """Say why the run would gain nothing from this card, without importing a CUDA library."""
    if traits.arrays_on_gpu:
        return None  # the task's arrays are on the GPU, where the CPU cannot read them
    if request.batched or request.together:
        return "the fitness function may not take CuPy's arrays"
    if traits.cost is not Cost.ON_DEVICE:
        return "this task's networks are scored on the CPU"
    population = GENOMES_PER_MULTIPROCESSOR * driver.multiprocessors
    plan = make_plan(request, traits, Hardware("cuda", population, sys.maxsize, host_memory()))
    phase, settings = plan.phases[-1], plan.settings
    if plan.widens:  # judge by the first PPO phase, which plays few episodes at a time
        phase = next(each for each in plan.phases if each.learning)
    if phase.learning:
        jobs = (settings.tuned or phase.population) * (phase.learning.environments or 1)
    elif traits.rows:
        jobs = phase.population * min(settings.batch_rows, traits.rows[0])
    else:
        jobs = phase.population * settings.episodes
    return workload_obstacle(driver, jobs, traits.step_operations)


def _trial(plan: Plan, task: AnyTask, device: Device) -> dict[str, Array]:
    """Run each phase's kernels on a few networks, for a comparison between two devices."""
    results: dict[str, Array] = {}
    evaluator = task.evaluator if isinstance(task, Task) else None
    for phase in plan.phases:
        layout = plan.layout_of(phase)
        operators = Operators(layout, device, 0, plan.settings.activations)
        networks = operators.initialise(TRIAL_NETWORKS, _TRIAL_WEIGHTS)
        own = {"breeding": _bred(phase.strategy, phase.options, layout, plan.settings, device)}
        if phase.polishing_stall:
            own["polishing"] = _bred(Es, {}, layout, plan.settings, device)
        own |= _forward_and_back(networks)
        if isinstance(evaluator, CompiledEvaluator | ClassEvaluator):
            own |= trial_rollouts(evaluator, networks, task.traits.interface)
            if phase.learning:
                own |= trial_transitions(evaluator, networks, task.traits.interface)
        results |= {f"{name} ({phase})": array for name, array in own.items()}
    return results


def _bred(
    strategy: type[Strategy],
    options: Mapping[str, Any],
    layout: Layout,
    settings: Settings,
    device: Device,
) -> Array:
    """Return the genes of a small search's first two generations.

    The second is bred from the state of a search on the CPU, because rounding differences alone
    can rotate CMA-ES's eigenvectors.
    """
    size = max(TRIAL_NETWORKS, strategy.smallest_population)
    arguments = {"activations": settings.activations, "biases": settings.biases, **options}
    reference, search = (
        Search(**layout.sizes, population=size, strategy=strategy, device=each, **arguments)
        for each in (Cpu(1), device)
    )
    axes = len(options.get("bounds") or ()) or 1  # the number of descriptors, for MAP-Elites
    fitness, descriptors = np.arange(size), np.random.default_rng(0).random((size, axes))
    reference.ask()
    reference.tell(fitness, descriptors)
    first = search.ask().genes.copy()
    search.tell(fitness, descriptors)
    search._restore(*reference._stored())
    return np.stack([first, search.ask().genes])


def _forward_and_back(networks: Population) -> dict[str, Array]:
    layout, device = networks.layout, networks.device
    rows = np.random.default_rng(0).standard_normal((1, _TRIAL_ROWS, layout.inputs), np.float32)
    outputs, backward = device.forward_and_back(layout, networks.genes, device.xp.asarray(rows))
    return {"the forward pass": outputs, "the gradient": backward(outputs.copy())}
