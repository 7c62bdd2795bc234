"""From settings and a task to an evolution that is ready to run, with every "auto" decided."""

import math
from pathlib import Path

from ..kernels.choose import choose_device
from ..network.layout import Layout
from ..search.limits import Footprint
from ..search.search import Search
from ..tasks.task import Task
from .ancestry import Ancestry
from .evolution import Evolution
from .settings import Settings

DEFAULT_HIDDEN = 16


def new_evolution(settings: Settings, task: Task) -> Evolution:
    if not settings.from_run:
        return blank_evolution(settings, task)
    ancestry = Ancestry.load(Path(settings.from_run))
    interface = ancestry.interface_for(task.interface)
    evolution = blank_evolution(
        settings.with_defaults(hidden=ancestry.champion.layout.hidden), task
    )
    search = evolution.search
    search._start_from(ancestry.genes_for(search.layout, search.size))
    evolution.interface, evolution.warmed_up = interface, True
    return evolution


def blank_evolution(settings: Settings, task: Task) -> Evolution:
    # A batched function is handed the device's arrays, so it gets CuPy's only by asking.
    wanted = "cpu" if settings.batched and settings.device == "auto" else settings.device
    device = choose_device(wanted, settings.workers)
    settings = settings.with_defaults(hidden=DEFAULT_HIDDEN)
    effort = task.effort(settings.hidden, device)
    settings = settings.with_defaults(
        episodes=effort.episodes,
        finalist_episodes=effort.finalist_episodes,
        validation_episodes=effort.validation_episodes,
        test_episodes=effort.test_episodes,
    )
    layout = Layout.checked(task.interface.inputs, settings.hidden, task.interface.outputs)
    footprint = Footprint(device, layout, settings.episodes)
    settings = settings.with_defaults(population=footprint.default_population(effort.population))
    settings = settings.with_defaults(
        finalists=math.ceil(settings.population * effort.finalist_share)
    )
    footprint.require(settings.population)
    finalists = min(settings.finalists, settings.population)
    Footprint(device, layout, settings.finalist_episodes).require(finalists)
    search = Search(
        layout.inputs,
        layout.outputs,
        hidden=layout.hidden,
        population=settings.population,
        strategy=settings.strategy,
        seed=settings.seed,
        device=device,
        **settings.options,
    )
    return Evolution(settings, task, search, effort.patience)
