"""The archive that a run leaves: its elites, measured on episodes that did not select them."""

import copy
import math
from typing import Any

import numpy as np

from ...search.grid import Grid
from ...search.strategies.map_elites import MapElites
from ...storage import Arrays
from ...tables.words import counted
from ..config.budgets import archive_episodes
from ..loop.evolution import Evolution
from ..loop.scoring import episode_seeds, mean_of
from ..records import Observer


def measured_archive(evolution: Evolution, observer: Observer, is_brief: bool) -> Arrays:
    """Return the table of `MapElites.archive`, or nothing if the search has no elites.

    With `is_brief`, each elite plays no more episodes than it does in a generation.
    """
    strategy, state, settings = evolution.method.strategy, evolution.state, evolution.settings
    if not (isinstance(strategy, MapElites) and "fitness" in state):
        return {}
    # A copy, so that these episodes are not added to the run's counts of work.
    judge: Any = copy.copy(evolution.judge)
    elites, size, device = strategy.parents(state), evolution.phase.population, evolution.device
    episodes = settings.episodes
    if not is_brief:
        spent = judge.env_steps or judge.evaluations * episodes
        is_noisy = bool(state["is_noisy"][0])
        episodes = archive_episodes(settings, evolution.task.traits, len(elites), spent, is_noisy)
    observer.announce(
        f"measuring {counted(len(elites), 'elite')} on {counted(episodes, 'new episode')}"
    )
    # All elites play the same episodes, so identical networks land in the same cell.
    seeds, results = episode_seeds(settings.seed, "test", episodes, 1), []
    for first in range(0, len(elites), size):
        count = min(size, len(elites) - first)
        places = np.arange(first, first + (size if settings.together else count)) % len(elites)
        outcome = judge.play(elites.take(device.xp.asarray(places)), seeds)
        means = mean_of(outcome.returns), mean_of(outcome.descriptors)
        results.append([device.to_host(own)[:count] for own in means])
    table = strategy.archive(state, *map(np.concatenate, zip(*results, strict=True)))
    return table | {"episodes": np.full(len(table["parent"]), episodes)}


def archive_figures(evolution: Evolution) -> dict[str, Any]:
    """Return what the report says of the measured archive, if there is one."""
    if not (evolution.archive and len(fitness := evolution.archive["fitness"])):
        return {}
    cells = math.prod(Grid(evolution.state["edges"]).shape)
    return {
        "elites": len(fitness),
        "cells": cells,
        "coverage": len(fitness) / cells,
        "qd_score": float(np.sum(fitness)),
        "best_score": float(fitness[0]),
        "archive_episodes": int(evolution.archive["episodes"][0]),
    }
