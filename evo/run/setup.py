"""Build an `Evolution` from a request and an open task: choose a device, a plan and a judge."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..kernels.device import Device
from ..search.limits import Footprint, Hardware
from ..tasks.function.evaluator import is_deterministic
from ..tasks.function.one_world import OneWorldEvaluator
from ..tasks.task import Task
from ..tasks.traits import Cost
from .config.plan import Phase, Plan
from .config.planner import layout_of, make_plan
from .config.refusals import require_few_learners
from .config.settings import Settings
from .loop.episodic import EpisodeJudge
from .loop.evolution import Evolution
from .loop.judge import AnyTask
from .loop.methods.breeding import Breeding
from .loop.methods.learning import Learning
from .loop.methods.method import Method
from .loop.methods.one_world import OneWorld, WorldJudge
from .loop.methods.polishing import Polishing
from .loop.methods.repertoire import Repertoire
from .loop.methods.shrinking import Shrinking
from .placement import device_for
from .records import Observer
from .refine.pruning import pruned
from .store.earlier_run import EarlierRun


def blank_evolution(
    request: Settings,
    task: AnyTask,
    earlier_device: str | None = None,
    stored_plan: Mapping[str, Any] | None = None,
) -> Evolution:
    """Build an evolution with no history. A resume gives the device and the plan of its run."""
    device = device_for(request, task, earlier_device)
    traits, hardware = task.traits, Hardware.of(device)
    if isinstance(task, Task) and traits.deterministic is None:
        layout = layout_of(request, traits)
        Footprint(hardware, layout, request.strategy_class).require(request.population or 2)
        traits = replace(traits, deterministic=is_deterministic(task, layout, device))
    if not earlier_device:
        has_gpu = device.name == "cuda" and traits.cost is Cost.ON_DEVICE
        require_few_learners(request, has_gpu)
    plan = make_plan(request, traits, hardware)
    return _evolution_of(plan.restored(stored_plan) if stored_plan else plan, task, device)


def inherited_evolution(
    request: Settings, task: AnyTask, earlier: EarlierRun, observer: Observer
) -> Evolution:
    """Build an evolution that starts from an earlier run's networks, or its pruned champion."""
    links = request.links
    if not links or (isinstance(links, int) and earlier.champion.links <= links):
        return started_from(earlier, request, task)
    unpruned = started_from(earlier, replace(request, hidden=None, layers=None), task).judge
    lean = pruned(earlier.champion, links, unpruned, observer)
    evolution = started_from(EarlierRun(lean, lean.genome[None]), request, task)
    evolution.judge.evaluations = unpruned.evaluations
    evolution.judge.env_steps = unpruned.env_steps
    return evolution


def started_from(earlier: EarlierRun, request: Settings, task: AnyTask) -> Evolution:
    """Build an evolution that inherits an earlier run's networks, scaling and body."""
    interface = earlier.interface_for(task.traits.interface)
    if request.hidden is None and request.layers is None:
        request = replace(request, **earlier.champion.layout.hidden_nodes)
    evolution = blank_evolution(request, task)
    evolution.judge.interface, evolution.judge.warmed_up = interface, True
    if isinstance(task, Task) and task.workshop and earlier.champion.body:
        evolution.judge.body = task.workshop.adopted(earlier.champion.body)
    most = len(earlier.genes) if evolution.settings.descriptors else evolution.phase.population
    evolution.inherit(earlier.genes_for(evolution.method.layout, most))
    return evolution


def _evolution_of(plan: Plan, task: AnyTask, device: Device) -> Evolution:
    """Choose the task's judge, and a method for each phase."""
    if not isinstance(task, Task):
        from .loop.fitting import TableJudge  # these need the tables extra
        from .loop.methods.fitting import Fitting

        return Evolution(TableJudge(plan, task, device), [Fitting(plan.phases[0], plan, device)])
    if isinstance(task.evaluator, OneWorldEvaluator):
        task.evaluator.size = plan.phases[0].population
    methods = [_method_of(phase, task)(phase, plan, device) for phase in plan.phases]
    judge = WorldJudge if isinstance(task.evaluator, OneWorldEvaluator) else EpisodeJudge
    return Evolution(judge(plan, task, device), methods)


def _method_of(phase: Phase, task: Task) -> type[Method]:
    if isinstance(task.evaluator, OneWorldEvaluator):
        return OneWorld
    if phase.learning:
        return Repertoire if phase.tune_every else Learning
    if phase.keeps_nodes:
        return Shrinking
    return Polishing if phase.polishing_stall else Breeding
