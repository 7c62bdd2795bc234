"""Choose where a scorer runs: in worker processes on this machine, or on a Dask cluster."""

from collections.abc import Iterable

from ...errors import UsageError, needing_extra
from ...kernels.host import available_cores
from ..settings import TaskSettings
from ..task import Listener
from .jobs import Pool, Scorer
from .workers import pool_for


def require_local(what: str, settings: TaskSettings) -> None:
    if settings.scheduler:
        raise UsageError(
            f"{what} runs in this process, so it cannot use a cluster; leave out one or the other"
        )


def chosen_pool(
    scorer: Scorer,
    settings: TaskSettings,
    usual_timeout: float,
    listener: Listener,
    sources: Iterable[str] = (),
) -> Pool:
    """Start a pool for a scorer. A cluster also gets the `sources` files, to compile the task."""
    timeout = settings.stall_timeout or usual_timeout
    if not settings.scheduler:
        return pool_for(scorer, settings.workers or available_cores(), timeout, listener)
    with needing_extra("cluster", "a scheduler"):
        from .cluster.bundle import packed
        from .cluster.pool import ClusterPool
    return ClusterPool(settings.scheduler, packed(scorer, sources), timeout, listener)
