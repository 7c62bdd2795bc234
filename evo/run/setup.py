"""From a request and an open task to an evolution that is ready to run: measure, plan, build."""

from dataclasses import replace
from typing import Any

from ..search.limits import Footprint, Hardware
from ..tasks.function.evaluator import is_deterministic
from ..tasks.task import Task
from .config.planner import layout_of, make_plan
from .config.settings import Settings
from .loop.episodic import EpisodicEvolution
from .loop.evolution import AnyTask, Evolution
from .loop.learning import LearningEvolution
from .loop.one_world import OneWorldEvolution
from .loop.self_play import WITH_SELF_PLAY
from .loop.starting_small import GrowingEvolution
from .placement import device_for
from .records import Observer
from .refine.pruning import pruned
from .store.earlier_run import EarlierRun


def blank_evolution(
    request: Settings, task: AnyTask, earlier_device: str | None = None
) -> Evolution[Any]:
    """Build an evolution with no history. A resume names the device that its run has used."""
    device = device_for(request, task, earlier_device)
    traits, hardware = task.traits, Hardware.of(device)
    if not isinstance(task, Task):
        from .loop.fitting import TableEvolution  # it needs the tables extra

        return TableEvolution(make_plan(request, traits, hardware), task, device)
    if traits.deterministic is None:
        layout = layout_of(request, traits)
        Footprint(hardware, layout, request.strategy_class).require(request.population or 2)
        traits = replace(traits, deterministic=is_deterministic(task, layout, device))
    plan = make_plan(request, traits, hardware)
    if request.together:
        return OneWorldEvolution(plan, task, device)
    kind = LearningEvolution if any(phase.learning for phase in plan.phases) else EpisodicEvolution
    kind = GrowingEvolution if plan.starts_small else kind
    return (WITH_SELF_PLAY[kind] if traits.has_rivals else kind)(plan, task, device)


def inherited_evolution(
    request: Settings, task: AnyTask, earlier: EarlierRun, observer: Observer
) -> Evolution[Any]:
    """Build an evolution that starts from an earlier run's networks, or its pruned champion."""
    if request.prune_to is None:
        return started_from(earlier, request, task)
    unpruned = started_from(earlier, replace(request, hidden=None, layers=None), task)
    lean = pruned(earlier.champion, request.prune_to, unpruned, observer)
    evolution = started_from(EarlierRun(lean, lean.genome[None]), request, task)
    evolution.evaluations, evolution.env_steps = unpruned.evaluations, unpruned.env_steps
    return evolution


def started_from(earlier: EarlierRun, request: Settings, task: AnyTask) -> Evolution[Any]:
    interface = earlier.interface_for(task.traits.interface)
    if request.hidden is None and request.layers is None:
        request = replace(request, **earlier.champion.layout.hidden_nodes)
    evolution = blank_evolution(request, task)
    search = evolution.search
    search._start_from(earlier.genes_for(search.layout, search.size))
    evolution.interface, evolution.warmed_up = interface, True
    return evolution
