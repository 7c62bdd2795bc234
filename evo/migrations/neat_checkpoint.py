"""Upgrades of a checkpoint of `evo.neat`."""

from typing import Any

import numpy as np

from . import search


def to_version_2(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Add the population. Version 1 stored none, and used the search's next batch of genomes."""
    search.to_version_3(header["search"], arrays)
    generation, size = header["search"]["generation"], header["search"]["arguments"]["population"]
    header |= {"generation": generation, "random": None}
    arrays["population/keys"] = 1 + generation * size + np.arange(size)
    arrays["population/places"] = np.arange(size)
    arrays["population/fitness"] = np.full(size, np.nan)
