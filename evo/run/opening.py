"""Open the task that some settings name, whichever kind it is."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from ..errors import UsageError, needing_extra
from ..tasks.opening import open_task
from ..tasks.task import Listener, Task
from .settings import OF_AUTO, Settings

if TYPE_CHECKING:
    from ..tasks.table.task import TableTask

AnyTask: TypeAlias = "Task | TableTask"


def chosen_and_opened(
    settings: Settings,
    given: Mapping[str, Any],
    listener: Listener,
    earlier: Mapping[str, Any] | None,
) -> tuple[Settings, AnyTask]:
    """A task that says how its episodes end does so because the score alone misleads."""
    task = opened(settings, listener, earlier)
    is_open = given.get("strategy", "auto") == "auto" and not (
        settings.options or settings.finalist_episodes or given.keys() & OF_AUTO
    )
    if not (is_open and isinstance(task, Task) and task.describes):
        return settings, task
    task.close()
    settings = Settings.checked({**given, "strategy": "map-elites"})
    return settings, opened(settings, listener, earlier)


def opened(
    settings: Settings, listener: Listener, earlier: Mapping[str, Any] | None = None
) -> AnyTask:
    """`earlier` is what a champion or a checkpoint to go on from recorded of its task."""
    if earlier is not None and bool(settings.target) != ("encoding" in earlier):
        raise UsageError(
            "a table's model and a policy cannot stand in for each other; give the other"
        )
    if not settings.target:
        return open_task(settings, listener)
    with needing_extra("tables", "reading a table"):
        from ..tasks.table.opening import open_table
    return open_table(settings.task, settings, listener.note, (earlier or {}).get("encoding"))
