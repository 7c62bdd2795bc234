"""Refuse at once a search that cannot fit in memory."""

from ..checks import whole
from ..errors import UsageError
from ..kernels.device import Device
from ..network.layout import Layout

POPULATION = whole(2, 2**24)
_COPIES = 3  # at the peak: the last parents, the population, and the next parents
_BYTES_PER_GENOME = 96  # fitness, ranks, parents and step sizes
_BYTES_PER_EPISODE = 24  # its return and length, and their float64 copies


def require_memory(device: Device, layout: Layout, size: int, episodes: int = 1) -> None:
    each = _COPIES * 4 * layout.genes + _BYTES_PER_GENOME + _BYTES_PER_EPISODE * episodes
    free = device.free_bytes()
    if size * each > free:
        raise UsageError(
            f"a population of {size:,} {layout} networks needs {size * each / 2**30:,.1f} GiB "
            f"and the {device.name} has {free / 2**30:,.1f} GiB; a population of "
            f"{int(0.9 * free // each):,} would fit, or use fewer hidden nodes or episodes"
        )
