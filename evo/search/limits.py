"""Refuse at once a search that cannot fit in memory, and say what would."""

from dataclasses import dataclass
from typing import NamedTuple

from ..checks import whole
from ..errors import EvoError, UsageError
from ..kernels.device import Device
from ..kernels.host import host_memory
from ..network.layout import Layout
from .strategy import Strategy

POPULATION = whole(1, 2**24)
_TRAINING_COPIES = 10  # the gradient, two moments, and the temporaries of a step
_HOST_COPIES = 2  # a checkpoint copies the genes to the host, and then serialises them
_BYTES_PER_GENOME = 96  # fitness, ranks, parents and step sizes
_BYTES_PER_EPISODE = 16  # its return and length, and temporaries made from them


class Hardware(NamedTuple):
    """The size and the free memory of a device, as measured at one moment."""

    name: str
    default_population: int
    free_bytes: int
    host_bytes: int

    @classmethod
    def of(cls, device: Device) -> "Hardware":
        return cls(device.name, device.default_population, device.free_bytes(), host_memory())


@dataclass(frozen=True)
class Footprint:
    """The memory that networks of one layout take on one device."""

    hardware: Hardware
    layout: Layout
    kind: type[Strategy]
    episodes: int = 1
    trained: bool = False  # whether every genome is trained by gradient

    def default_population(self, wanted: int | None = None) -> int:
        """Return the strategy's share of the size that is wanted, within half of the memory."""
        kind = self.kind
        size = int((wanted or self.hardware.default_population) * kind.population_share)
        size = max(size, kind.smallest_population)
        while size >= 2 * kind.smallest_population and 2 * size > self._room():
            size //= 2
        return size

    def require(self, size: int) -> None:
        """Raise UsageError if a population of this size cannot fit."""
        for place, each, free in self._demands():
            if size * each > free:
                raise UsageError(
                    f"a population of {size:,} {self.layout} networks needs "
                    f"{size * each / 2**30:,.1f} GiB, and the {place} has {free / 2**30:,.1f} GiB; "
                    f"{_remedy(self._room() * 9 // 10)}"
                )

    def exhausted(self, size: int) -> EvoError:
        """Return the error for memory that ran out anyway, as when another program took it."""
        return EvoError(
            f"the {self.hardware.name} ran out of memory with a population of {size:,} "
            f"{self.layout} networks; {_remedy(min(size // 2, self._room()))}"
        )

    def _room(self) -> int:
        return min(free // each for _, each, free in self._demands())

    def _demands(self) -> list[tuple[str, int, int]]:
        """List each kind of memory as (name, bytes needed per genome, free bytes)."""
        genes = 4 * self.layout.genes * (self.trained or not self.kind._draws_again)
        each = (
            (self.kind.copies + _TRAINING_COPIES * self.trained) * genes
            + _BYTES_PER_GENOME
            + _BYTES_PER_EPISODE * self.episodes
        )
        on_device = self.hardware.name, each, self.hardware.free_bytes
        on_host = "host", _HOST_COPIES * genes, self.hardware.host_bytes
        return [on_device, on_host] if genes else [on_device]


def _remedy(size: int) -> str:
    smaller = f"a population of {size:,} would fit, or " if size >= 2 else ""
    return f"{smaller}use fewer hidden nodes or episodes"
