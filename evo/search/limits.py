"""Refuse at once a search that cannot fit in memory, and say what would."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..checks import whole
from ..errors import EvoError, UsageError
from ..kernels.device import Device
from ..network.layout import Layout

POPULATION = whole(2, 2**24)
_COPIES = 3  # at the peak: the last parents, the population, and the next parents
_BYTES_PER_GENOME = 96  # fitness, ranks, parents and step sizes
_BYTES_PER_EPISODE = 16  # its return and length, and temporaries made from them


@dataclass(frozen=True)
class Footprint:
    """The memory that networks of one layout take on one device."""

    device: Device
    layout: Layout
    episodes: int = 1

    @property
    def bytes_per_genome(self) -> int:
        genes = _COPIES * 4 * self.layout.genes
        return genes + _BYTES_PER_GENOME + _BYTES_PER_EPISODE * self.episodes

    def default_population(self, wanted: int | None = None) -> int:
        """What is wanted or else fills the device, halved until it leaves half the memory free."""
        size = wanted or self.device.default_population
        while size >= 4 and 2 * size > self._room():
            size //= 2
        return size

    def require(self, size: int) -> None:
        if size > self._room():
            free = self.device.free_bytes() / 2**30
            raise UsageError(
                f"a population of {size:,} {self.layout} networks needs "
                f"{size * self.bytes_per_genome / 2**30:,.1f} GiB, and the {self.device.name} has "
                f"{free:,.1f} GiB; {_remedy(self._room() * 9 // 10)}"
            )

    @contextmanager
    def explained(self, size: int) -> Iterator[None]:
        """For memory that runs out all the same, as when another program takes it."""
        try:
            yield
        except MemoryError as error:
            raise EvoError(
                f"the {self.device.name} ran out of memory with a population of {size:,} "
                f"{self.layout} networks; {_remedy(min(size // 2, self._room()))}"
            ) from error

    def _room(self) -> int:
        return self.device.free_bytes() // self.bytes_per_genome


def _remedy(size: int) -> str:
    smaller = f"a population of {size:,} would fit, or " if size >= 2 else ""
    return f"{smaller}use fewer hidden nodes or episodes"
