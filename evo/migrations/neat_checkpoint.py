"""Upgrades of a checkpoint of `evo.neat`."""

from typing import Any

import numpy as np

from . import search


def to_version_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Add the population, which in version 1 was simply the one that the search asks for."""
    search.to_version_3(header["search"], arrays)
    generation, size = header["search"]["generation"], header["search"]["arguments"]["population"]
    header |= {"generation": generation, "random": None}
    arrays["population/keys"] = 1 + generation * size + np.arange(size)
    arrays["population/places"] = np.arange(size)
    arrays["population/fitness"] = np.full(size, np.nan)
