"""From settings and a task to an evolution that is ready to run, with every "auto" decided."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..kernels.choose import choose_device
from ..kernels.device import Device
from ..network.layout import Layout
from ..search.limits import Footprint
from ..search.search import Search
from ..tasks.function.evaluator import is_deterministic
from ..tasks.task import Task
from .config import auto
from .config.budgets import effort_for
from .config.settings import Settings
from .loop.episodic import EpisodicEvolution
from .loop.evolution import AnyTask, Evolution
from .loop.fitting import TableEvolution
from .loop.shaping import Opening
from .records import Observer
from .refine.pruning import pruned
from .store.earlier_run import EarlierRun

if TYPE_CHECKING:
    from ..tasks.table.task import TableTask

DEFAULT_HIDDEN = 16
_BOUTS_OF_PATIENCE = 6  # where each generation is nothing but tuning
_TABLE_PATIENCE = 10


def new_evolution(
    settings: Settings, task: AnyTask, earlier_run: EarlierRun | None, observer: Observer
) -> Evolution[Any]:
    if earlier_run is None:
        return blank_evolution(settings, task)
    if settings.prune_to is None:
        return _descended(earlier_run, settings, task)
    as_it_is = dataclasses.replace(settings, hidden=earlier_run.champion.layout.hidden)
    workshop = _descended(earlier_run, as_it_is, task)
    lean = pruned(earlier_run.champion, settings.prune_to, workshop, observer)
    evolution = _descended(EarlierRun(lean, lean.genome[None]), settings, task)
    evolution.evaluations, evolution.env_steps = workshop.evaluations, workshop.env_steps
    return evolution


def blank_evolution(settings: Settings, task: AnyTask) -> Evolution[Any]:
    # A batched function is handed the device's arrays, so it gets CuPy's only by asking.
    wanted = "cpu" if settings.batched and settings.device == "auto" else settings.device
    device = choose_device(wanted, settings.workers)
    settings = settings.with_defaults(
        hidden=DEFAULT_HIDDEN, activations=list(settings.strategy_class.activations)
    )
    sizes = task.interface.inputs, settings.hidden, task.interface.outputs
    layout = Layout.checked(*sizes, settings.activations, settings.biases)
    if isinstance(task, Task):
        return _episodic(settings, task, layout, device)
    return _on_a_table(settings, task, layout, device)


def _descended(earlier_run: EarlierRun, settings: Settings, task: AnyTask) -> Evolution[Any]:
    interface = earlier_run.interface_for(task.interface)
    hidden = earlier_run.champion.layout.hidden
    evolution = blank_evolution(settings.with_defaults(hidden=hidden), task)
    search = evolution.search
    search._start_from(earlier_run.genes_for(search.layout, search.size))
    evolution.interface, evolution.warmed_up = interface, True
    return evolution


def _episodic(settings: Settings, task: Task, layout: Layout, device: Device) -> EpisodicEvolution:
    footprint = Footprint(device, layout, settings.strategy_class)
    footprint.require(settings.population or 2)  # before any network is tried
    repeats = task.repeats if task.max_steps else is_deterministic(task, layout, device)
    effort = dataclasses.asdict(effort_for(task, repeats))
    population, share, patience = map(effort.pop, ("population", "finalist_share", "patience"))
    settings = settings.with_defaults(**effort, **auto.extras_for(task))
    if settings.fresh_every and settings.tune_every and settings.strategy == "ga":
        settings = dataclasses.replace(settings, options=auto.AMONG_TUNED | dict(settings.options))
    if settings.tune_every and not task.max_steps:
        raise UsageError(
            "a fitness function has no gradient, so it cannot be fine-tuned; use another strategy "
            "with tune_every=0, or evo.tape in a loop of your own"
        )
    footprint = dataclasses.replace(footprint, episodes=settings.episodes)
    settings = settings.with_defaults(population=footprint.default_population(population))
    settings = settings.with_defaults(finalists=math.ceil(settings.population * share))
    footprint.require(settings.population)
    finalists = min(settings.finalists, settings.population)
    dataclasses.replace(footprint, episodes=settings.finalist_episodes).require(finalists)
    search = _search(settings, layout, device)
    evolution = EpisodicEvolution(settings, task, search, _patience(settings, patience))
    if settings.opening:
        evolution.opening = Opening(search)
        evolution.search = evolution.opening.search()
    return evolution


def _on_a_table(
    settings: Settings, task: "TableTask", layout: Layout, device: Device
) -> TableEvolution:
    """Training a genome costs far more than scoring it, so there are few, and fewer if large."""
    footprint = Footprint(device, layout, settings.strategy_class, trained=True)
    wanted = device.default_population * min(1, 2**12 / layout.genes) // 64
    batch = 128 if len(task.training) < 2**13 else 256
    settings = settings.with_defaults(
        population=footprint.default_population(max(4, int(wanted))),
        batch_rows=batch,
        # A generation goes over the rows a few times, within bounds, and meets every class.
        training_steps=max(
            50, min(4 * len(task.training), max(2**16, 16 * layout.outputs)) // batch
        ),
        test_episodes=max(1, len(task.test)),
    )
    footprint.require(settings.population)
    return TableEvolution(
        settings, task, _search(settings, layout, device), _patience(settings, _TABLE_PATIENCE)
    )


def _search(settings: Settings, layout: Layout, device: Device) -> Search:
    return Search(
        **layout.sizes,
        population=settings.population,
        activations=settings.activations,
        biases=settings.biases,
        strategy=settings.strategy_class,
        seed=settings.seed,
        device=device,
        **settings.options,
    )


def _patience(settings: Settings, usual: int) -> int:
    return (
        _BOUTS_OF_PATIENCE
        if settings.strategy == "gradient"
        else int(usual / settings.strategy_class.population_share)
    )
