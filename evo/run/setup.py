"""From settings to a task and a search, with every "auto" decided."""

from ..kernels.choose import choose_device
from ..network.layout import Layout
from ..search.limits import Footprint
from ..search.search import Search
from ..tasks.naming import named_task
from ..tasks.task import Task
from .settings import Settings


def open_task(settings: Settings) -> Task:
    return named_task(settings.task)


def plan_search(settings: Settings, task: Task) -> tuple[Settings, Search]:
    device = choose_device(settings.device, settings.workers)
    layout = Layout.checked(task.interface.inputs, settings.hidden, task.interface.outputs)
    settings = settings.with_defaults(
        population=Footprint(device, layout).default_population(), episodes=4
    )
    settings = settings.with_defaults(
        finalists=max(1, settings.population // 16),
        finalist_episodes=8 * settings.episodes,
        validation_episodes=512,
        test_episodes=100,
    )
    episodes = (
        settings.episodes + settings.finalist_episodes * settings.finalists // settings.population
    )
    Footprint(device, layout, episodes).require(settings.population)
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
    return settings, search
